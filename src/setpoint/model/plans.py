"""A plan as data, and the approval that is made from it."""

from collections.abc import Iterable
from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property
from typing import Literal, NamedTuple, TypeAlias

from setpoint.model.drift import Drift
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
    """The object is deleted before its successor, or whatever needs its place, is made."""
    disruption: Disruption | None = None
    cascade: tuple[Cascaded, ...] = ()
    """What the cloud deletes with it, besides resources that have changes of their own."""
    left_behind: tuple[Cascaded, ...] = ()
    """What was attached to it, stays in the cloud, and belongs to no resource."""
    subtree: bool = False
    """The members of this stack or group are not known yet, so any of them may be replaced or deleted."""
    instance_id: str = ""
    """The instance that it deletes, replaces or retains, or that has vanished and is made again."""
    snapshot: bool = False
    """A snapshot is taken before that instance is deleted."""
    digest: str = ""
    """A digest of the values that will be sent, by which a stale plan is detected."""
    overwrites: tuple[str, ...] = ()
    """The properties whose changes by hand it undoes."""
    before: dict[str, Json] | None = None
    after: dict[str, Json] | None = None
    """All its properties that are set, safe to show. None where there is no object."""

    @property
    def data_loss(self) -> bool:
        return self.loses is not None

    @property
    def destructive(self) -> bool:
        return self.data_loss or self.subtree or self.action in (Action.REPLACE, Action.DELETE)


@dataclass(frozen=True, slots=True)
class Roll:
    """A group's rolling update: the batches in which its members change."""

    group: str
    batches: tuple[tuple[str, ...], ...]
    pause: float
    min_in_service: int
    surge_members: tuple[str, ...] = ()
    """The members that are made only to keep up the capacity during the update."""
    leaving: tuple[str, ...] = ()
    """The members that are deleted after the last batch, including the surge members."""


@dataclass(frozen=True, slots=True)
class OutputChange:
    """The values are safe to show."""

    name: str
    action: Action
    before: Json
    after: Json


@dataclass(frozen=True)
class Plan:
    stack: str
    changes: tuple[Change, ...]
    warnings: tuple[str, ...] = ()
    blockers: tuple[str, ...] = ()
    """Why it cannot be applied, such as a loss that cannot be avoided, or a restricted action."""
    rolls: tuple[Roll, ...] = ()
    template_warnings: tuple[str, ...] = ()
    """Warnings about the template, each with its place. A terminal shows them apart from the plan."""
    drift: tuple[Drift, ...] = ()
    outputs: tuple[OutputChange, ...] = ()
    groups: tuple[str, ...] = ()
    """The paths of the groups, whose members may be shown as one."""
    protects: tuple[str, ...] = ()
    """The paths that it begins to protect. The empty one is the stack."""
    blocker_codes: tuple[tuple[str, ...], ...] = ()
    """For the blockers that a front door says more about: the kind, and then its data, as in a `Problem`."""

    @cached_property
    def dragged_along(self) -> dict[str, list[str]]:
        """For each resource, those that change because it does."""
        dragged: dict[str, list[str]] = {}
        for change in self.changes:
            for cause in change.because_of:
                dragged.setdefault(cause, []).append(change.resource)
        return dragged


def unknown_subtrees(changes: Iterable[Change]) -> tuple[str, ...]:
    """The prefixes of the paths that may change in any way, since their stacks' members are not known."""
    return tuple(f"{change.resource}/" for change in changes if change.subtree)


def goes_beyond(later: Plan, approved: Plan) -> bool:
    """Whether a plan destroys something, or overwrites a change by hand, that the approved one did not."""

    def overwritten(plan: Plan) -> set[tuple[str, str]]:
        return {(change.resource, key) for change in plan.changes for key in change.overwrites}

    allowed = Approval.of(approved).allows_all(later) and overwritten(later) <= overwritten(approved)
    return not (allowed and _destroys_the_same_objects(later, approved))


def _destroys_the_same_objects(later: Plan, approved: Plan) -> bool:
    """An approval goes by paths, but another object may have come to be at one."""
    named = {(change.resource, change.instance_id) for change in approved.changes}
    adopted = {change.resource for change in approved.changes if change.action is Action.IMPORT}
    unknown = tuple(f"{each.path}/" for each in Approval.of(approved).actions if each.subtree)
    return all(
        (change.resource, change.instance_id) in named
        or change.resource in adopted
        or f"{change.resource}/".startswith(unknown)
        for change in later.changes
        if change.destructive and change.instance_id
    )


class ApprovedAction(NamedTuple):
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

    actions: tuple[ApprovedAction, ...] = ()

    @cached_property
    def _by_path(self) -> dict[str, list[ApprovedAction]]:
        by_path: dict[str, list[ApprovedAction]] = {}
        for approved in self.actions:
            by_path.setdefault(approved.path, []).append(approved)
        return by_path

    @classmethod
    def of(cls, plan: Plan) -> "Approval":
        surge_members = (f"{roll.group}/{name}" for roll in plan.rolls for name in roll.surge_members)
        actions = [
            ApprovedAction(path, Action.DELETE, data_loss=True, subtree=True) for path in surge_members
        ]
        named = (change for change in plan.changes if change.destructive or _is_made_again(change))
        return cls((*actions, *map(_approved, named)))

    @classmethod
    def of_everything(cls, within: str = "") -> "Approval":
        return cls((ApprovedAction(within, Action.REPLACE, data_loss=True, subtree=True),))

    def without(self, path: str) -> "Approval":
        """This approval without what covers the path, for when a different object has come to be there."""

        def touches(approved: ApprovedAction) -> bool:
            above = approved.subtree and (not approved.path or path.startswith(f"{approved.path}/"))
            return above or f"{approved.path}/".startswith(f"{path}/")

        return Approval(tuple(approved for approved in self.actions if not touches(approved)))

    def allows(self, path: str, action: Action, data_loss: bool, *, first: bool = False) -> bool:
        return any(approved.covers(action, data_loss, first) for approved in self._reaching(path))

    def allows_cascade(self, path: str, object_id: str, *, first: bool = False) -> bool:
        """Whether this object's data may go with the resource at this path."""
        lossy = (
            approved
            for approved in self._reaching(path)
            if approved.data_loss and (approved.first or not first)
        )
        return any(approved.subtree or object_id in approved.cascade.split() for approved in lossy)

    def allows_all(self, plan: Plan) -> bool:
        return all(
            self.allows(approved.path, approved.action, approved.data_loss, first=approved.first)
            and all(
                self.allows_cascade(approved.path, each, first=approved.first)
                for each in approved.cascade.split()
            )
            for approved in Approval.of(plan).actions
        )

    def _reaching(self, path: str) -> list[ApprovedAction]:
        segments = path.split("/")
        above = ("/".join(segments[:depth]) for depth in range(len(segments)))
        actions = [
            approved for prefix in above for approved in self._by_path.get(prefix, ()) if approved.subtree
        ]
        return [*self._by_path.get(path, ()), *actions]


def _is_made_again(change: Change) -> bool:
    return change.action is Action.CREATE and bool(change.instance_id)


def _approved(change: Change) -> ApprovedAction:
    if change.subtree:
        return ApprovedAction(change.resource, Action.REPLACE, change.data_loss, subtree=True)
    action = Action.UPDATE if change.action is Action.RECOVER else change.action
    cascade = " ".join(each.id for each in change.cascade if each.holds_data)
    return ApprovedAction(change.resource, action, change.data_loss, False, change.delete_first, cascade)
