"""A plan as data, and the approval that is made from it."""

from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property
from typing import Literal, NamedTuple, TypeAlias

from setpoint.model.removals import Cascaded
from setpoint.model.values import Json

Disruption: TypeAlias = Literal["reboot", "network"]


class Action(StrEnum):
    CREATE = "create"
    UPDATE = "update"
    REPLACE = "replace"
    RECOVER = "recover"
    DELETE = "delete"
    RETAIN = "retain"
    IMPORT = "import"


@dataclass(frozen=True, slots=True)
class Difference:
    """One changed property. The values are safe to show."""

    property: str
    old: Json
    new: Json
    effect: str = "update"
    """`update`, `rebuild` or `replace`."""
    known: bool = True
    """False if the new value is known only after apply, and so may turn out the same."""


@dataclass(frozen=True, slots=True)
class Change:
    resource: str
    action: Action
    reason: str
    resource_type: str
    loses: str | None = None
    """The data that is lost for good."""
    differences: tuple[Difference, ...] = ()
    because_of: tuple[str, ...] = ()
    """The resources whose changes drag this one along."""
    delete_first: bool = False
    """It is deleted before its successor, or whatever needs its place, is made."""
    disruption: Disruption | None = None
    cascade: tuple[Cascaded, ...] = ()
    """What the cloud deletes with it, besides resources that have changes of their own."""
    left_behind: tuple[Cascaded, ...] = ()
    """What was attached to it, stays in the cloud, and belongs to no resource."""
    subtree: bool = False
    """Its members cannot be told yet, so any of them may be replaced or deleted."""
    instance_id: str = ""
    """The instance that it deletes, replaces or retains, or that has vanished and is made again."""
    snapshot: bool = False
    """A snapshot is taken before that instance is deleted."""
    digest: str = ""
    """Of the values that will be sent, to tell a stale plan."""

    @property
    def data_loss(self) -> bool:
        return self.loses is not None

    @property
    def destructive(self) -> bool:
        return self.data_loss or self.subtree or self.action in (Action.REPLACE, Action.DELETE)


@dataclass(frozen=True, slots=True)
class Roll:
    """The order in which a group's members change."""

    group: str
    batches: tuple[tuple[str, ...], ...]
    pause: float
    min_in_service: int
    spares: tuple[str, ...] = ()
    """The members that are made only to serve meanwhile."""
    leaving: tuple[str, ...] = ()
    """The members that are deleted after the last batch, the spares among them."""


@dataclass(frozen=True)
class Plan:
    stack: str
    changes: tuple[Change, ...]
    warnings: tuple[str, ...] = ()
    blockers: tuple[str, ...] = ()
    """Why it cannot be applied, such as a loss that cannot be avoided, or a restricted action."""
    rolls: tuple[Roll, ...] = ()
    template_warnings: tuple[str, ...] = ()
    """Each with its place. A terminal shows them apart from the plan, with the line that they are about."""

    @cached_property
    def dragged_along(self) -> dict[str, list[str]]:
        """For each resource, those that change because it does."""
        dragged: dict[str, list[str]] = {}
        for change in self.changes:
            for cause in change.because_of:
                dragged.setdefault(cause, []).append(change.resource)
        return dragged


class Grant(NamedTuple):
    """One destructive action that was agreed to."""

    path: str
    action: Action
    data_loss: bool
    subtree: bool = False
    first: bool = True
    """Its data may be lost before the rest of the stack has succeeded."""
    cascade: str = ""
    """The ids, with spaces between, of the other objects whose data may go with it."""

    def covers(self, action: Action, data_loss: bool, first: bool) -> bool:
        # Replacing includes deleting the old instance, and is worse than any change in place.
        losing = self.data_loss and (self.first or not first)
        return self.action in (action, Action.REPLACE) and (losing or not data_loss)


@dataclass(frozen=True)
class Approval:
    """The destructive actions that were agreed to."""

    grants: tuple[Grant, ...] = ()

    @cached_property
    def _by_path(self) -> dict[str, list[Grant]]:
        by_path: dict[str, list[Grant]] = {}
        for grant in self.grants:
            by_path.setdefault(grant.path, []).append(grant)
        return by_path

    @classmethod
    def of(cls, plan: Plan) -> "Approval":
        spares = (f"{roll.group}/{name}" for roll in plan.rolls for name in roll.spares)
        grants = [Grant(path, Action.DELETE, data_loss=True, subtree=True) for path in spares]
        named = (change for change in plan.changes if change.destructive or _is_made_again(change))
        return cls((*grants, *map(_grant, named)))

    @classmethod
    def of_everything(cls) -> "Approval":
        return cls((Grant("", Action.REPLACE, data_loss=True, subtree=True),))

    def without(self, path: str) -> "Approval":
        """For when another object has come to stand at this path, of which nobody has agreed to anything."""

        def touches(grant: Grant) -> bool:
            above = grant.subtree and (not grant.path or path.startswith(f"{grant.path}/"))
            return above or f"{grant.path}/".startswith(f"{path}/")

        return Approval(tuple(grant for grant in self.grants if not touches(grant)))

    def allows(self, path: str, action: Action, data_loss: bool, *, first: bool = False) -> bool:
        return any(grant.covers(action, data_loss, first) for grant in self._reaching(path))

    def allows_cascade(self, path: str, object_id: str, *, first: bool = False) -> bool:
        """Whether this object's data may go with the resource at this path."""
        lossy = (grant for grant in self._reaching(path) if grant.data_loss and (grant.first or not first))
        return any(grant.subtree or object_id in grant.cascade.split() for grant in lossy)

    def allows_all(self, plan: Plan) -> bool:
        return all(
            self.allows(grant.path, grant.action, grant.data_loss, first=grant.first)
            and all(
                self.allows_cascade(grant.path, each, first=grant.first) for each in grant.cascade.split()
            )
            for grant in Approval.of(plan).grants
        )

    def _reaching(self, path: str) -> list[Grant]:
        segments = path.split("/")
        above = ("/".join(segments[:depth]) for depth in range(len(segments)))
        grants = [grant for prefix in above for grant in self._by_path.get(prefix, ()) if grant.subtree]
        return [*self._by_path.get(path, ()), *grants]


def _is_made_again(change: Change) -> bool:
    return change.action is Action.CREATE and bool(change.instance_id)


def _grant(change: Change) -> Grant:
    if change.subtree:
        return Grant(change.resource, Action.REPLACE, change.data_loss, subtree=True)
    action = Action.UPDATE if change.action is Action.RECOVER else change.action
    cascade = " ".join(each.id for each in change.cascade if each.holds_data)
    return Grant(change.resource, action, change.data_loss, False, change.delete_first, cascade)
