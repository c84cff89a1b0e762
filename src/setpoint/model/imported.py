"""What `ResourceType.inherit` is given and returns when a resource is imported from Heat."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Protocol

from setpoint.model.values import Json

HEAT_COPY = "heat:"
"""With the id of a copy that Heat made for a snapshot, the token of that copy, which bears no mark."""


@dataclass(frozen=True)
class HeatRecords:
    """What Heat keeps of a resource for itself."""

    data: Mapping[str, str] = field(default_factory=dict)
    metadata: Mapping[str, Json] = field(default_factory=dict)
    user_id: str | None = None
    """The user whose stack it is."""
    is_replaced: bool = False
    """Whether Heat has begun a successor, for which it first takes away such things as a server's ports."""


class HeatResource(Protocol):
    """A read-only view of one resource, through Heat's API or its database."""

    @property
    def records(self) -> HeatRecords | None:
        """Only a takeover has these. The service then answers at the URLs that Heat issued."""

    @property
    def members(self) -> Sequence[str]:
        """For a group, the names of its members, oldest first."""

    async def attributes(self, *names: str) -> dict[str, Json]:
        """The value of each, or None where Heat gives none."""

    async def software_config(self, config_id: str) -> Json:
        """The config, or None if Heat does not have it."""

    async def software_deployment(self, deployment_id: str) -> Json:
        """The deployment, or None if Heat does not have it."""


@dataclass(frozen=True)
class ImportedState:
    """The initial state of an imported instance, in place of what `create` would have saved."""

    physical_id: str | None = None
    """The id, if it is not the one that Heat shows."""
    data: Mapping[str, Json] = field(default_factory=dict)
    parts: Mapping[str, str] = field(default_factory=dict)
    """The secondary objects that are deleted with it, as if `make` had made them."""
    observed: Mapping[str, Json] = field(default_factory=dict)
    """What its first `read` finds as `context.observed`."""
    attributes: Mapping[str, Json] = field(default_factory=dict)
    """The attributes, and `REFERENCE`, that keep these values until it is replaced.

    They are for what Heat issued and others embed, such as a signal URL in a server's user data.
    """
    signals: Mapping[str, Json] = field(default_factory=dict)
    """The bodies of the signals that it holds, by their ids."""
    released: bool = False
    """Whether it has given something up for a successor, which `reclaim` takes back."""
    caveat: str | None = None
    """What does not carry over, as a sentence that follows the resource's path."""
