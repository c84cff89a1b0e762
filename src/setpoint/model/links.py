"""Who answers for a link, such as a grant or a route, which has no room for a token.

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
"""The key in `data` that says that some of them were made by another resource."""


@dataclass(frozen=True)
class Hold:
    link: Link
    ours: bool = True
    """A resource made or adopted it. Otherwise it was there before, and is never removed."""
    declared: bool = True
    """Otherwise an update has dropped it, and keeps it only for a resource that is about to declare it."""
    before: Json = None
    """What it took the place of."""


def as_record(holds: Iterable[Hold]) -> list[Json]:
    return [[list(each.link), each.ours, each.declared, each.before] for each in holds]


def from_record(record: Json) -> list[Hold]:
    """The API's `adopt` takes `data` from its caller, so whatever is not a hold is passed over."""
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
    """For messages."""
    hold: Hold
    physical_id: str | None
    properties: Properties
    here: bool
    """It is in the same root stack."""
    leaving: bool
    spared: bool
    """It is retained or external, so its links outlive it."""

    @property
    def stays(self) -> bool:
        return self.hold.declared and (self.spared or not self.leaving)

    @property
    def keeps(self) -> bool:
        """Whether the link is left to it. Of several that leave together, the last one removes it."""
        return self.stays or (self.hold.declared and self.hold.ours and self.here)


class Links(Protocol):
    """The links of all stacks of the project, as one instance sees them."""

    @property
    def converging(self) -> bool:
        """Whether the operation was approved to undo drift."""

    def held(self) -> Mapping[Link, Hold]:
        """Its own."""

    def reindex(self) -> None:
        """Its record has just been saved."""

    def was_retained(self, link: Link) -> bool:
        """Whether a resource of another stack shared this link with it, and left it in the cloud."""

    def is_managed(self, object_id: str) -> bool:
        """Whether a resource of the same root stack manages this object."""

    def is_going(self, object_id: str) -> bool:
        """Whether the operation deletes this object, with no way back, and so every link that ends at it."""

    def holders(self, link: Link) -> Sequence[Holder]:
        """The others that hold a link which starts like this."""

    def holder(self, link: Link, test: Callable[[Holder], bool] = bool) -> Holder | None:
        """The first of them that passes. Every member of a group may hold the same link."""

    def declared_elsewhere(self, link: Link) -> str | None:
        """The resource, of this stack or another, that stays and declares a link which starts like this.

        If this instance holds such links itself, only those count.
        """

    async def in_template(self, link: Link, *, afresh: bool = False) -> str | None:
        """Another resource that has exactly this link in the template which the operation is reaching.

        That is worked out once, from the ids of that moment, unless it is asked for `afresh`.
        """
