"""Ownership of links, such as grants and routes, which cannot carry a token that names their maker.

Each instance keeps a record of the links that it holds. One that has no record, because it was adopted or
imported, holds all that its type's `links` gives, as its own.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Protocol

from setpoint.model.removals import Link
from setpoint.model.values import Json, Properties

HOLDS = "holds"
"""The key of the record in an instance's `data`."""
TAKEN_OVER = "took_links_over"
"""The key in `data` that says that some of the links were made by another resource."""


@dataclass(frozen=True)
class Hold:
    """One instance's claim on a link."""

    link: Link
    ours: bool = True
    """A resource made or adopted the link. Otherwise it was there before, and is never removed."""
    declared: bool = True
    """False once an update has dropped the link, and keeps it only for a resource about to declare it."""
    before: Json = None
    """What the link displaced."""


def as_record(holds: Iterable[Hold]) -> list[Json]:
    return [[list(each.link), each.ours, each.declared, each.before] for each in holds]


def from_record(record: Json) -> list[Hold]:
    """The holds in a stored record. Malformed entries are skipped: the API's `adopt` takes any `data`."""
    holds = []
    for entry in record if isinstance(record, list) else ():
        match entry:
            case [[*link], bool(ours), bool(declared), before] if link and all(
                isinstance(end, str) for end in link
            ):
                holds.append(Hold(tuple(link), ours, declared, before))
    return holds


@dataclass(frozen=True)
class Holder:
    """Another instance that holds a link."""

    name: str
    """The resource's name, as messages give it."""
    hold: Hold
    physical_id: str | None
    properties: Properties
    here: bool
    """The holder is in the same root stack."""
    leaving: bool
    spared: bool
    """The holder is retained or external, so its links outlive it."""

    @property
    def stays(self) -> bool:
        return self.hold.declared and (self.spared or not self.leaving)

    @property
    def keeps(self) -> bool:
        """Whether the link must be left to this holder. Of several that leave, the last one removes it."""
        return self.stays or (self.hold.declared and self.hold.ours and self.here)


class Links(Protocol):
    """The links of all stacks of the project, as one instance sees them."""

    @property
    def converging(self) -> bool:
        """Whether the operation was approved to undo drift."""

    def held(self) -> Mapping[Link, Hold]:
        """The holds of this instance."""

    def reindex(self) -> None:
        """Refresh the index of holders after this instance's record has been saved."""

    def was_retained(self, link: Link) -> bool:
        """Whether a resource of another stack shared this link with it, and left it in the cloud."""

    def is_managed(self, object_id: str) -> bool:
        """Whether a resource of the same root stack manages this object."""

    def is_going(self, object_id: str) -> bool:
        """Whether the operation deletes this object, with no way back, and so every link that ends at it."""

    def holders(self, link: Link) -> Sequence[Holder]:
        """The other instances that hold a link with this prefix."""

    def holder(self, link: Link, test: Callable[[Holder], bool] = bool) -> Holder | None:
        """The first of `holders` that passes the test. It stops early, since a whole group may hold one."""

    def declared_elsewhere(self, link: Link) -> str | None:
        """The resource, of this stack or another, that stays and declares a link with this prefix.

        If this instance holds such links itself, only those count.
        """


class ChangingLinks(Links, Protocol):
    """The same, for a step that makes or drops links."""

    async def in_template(self, link: Link, *, afresh: bool = False) -> str | None:
        """Another resource that has exactly this link in the template that the operation is applying.

        The template's links are computed once, with the ids known then, unless `afresh` is set.
        """
