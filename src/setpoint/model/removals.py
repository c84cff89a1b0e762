"""What a request takes away from the cloud, and what the cloud takes away with an object."""

from dataclasses import dataclass
from typing import Literal, TypeAlias

Link: TypeAlias = tuple[str, ...]
"""A tie between objects, which several resources may declare: its kind, and then what it joins.

| Link | Ends |
|---|---|
| `grant`, `membership` | The segments of its path in Keystone |
| `floating_ip` | The floating IP, and the port |
| `gateway` | The router, and the network |
| `router_interface` | The router, and the subnet or the port |
| `route` | The router, the destination and the next hop |
| `volume_attachment`, `port_attachment` | The server, and the volume or the port |
| `sub_port` | The trunk, and the port |
| `qos` | The specification, and the volume type |
| `access` | The flavor, volume type or image, and the project |
| `database_access` | The database instance, the user and the database |
| `host` | The aggregate, and the host |
"""

DELETES = "setpoint_deletes"
"""The parameter in which a workflow's execution names the resource that it deletes."""


@dataclass(frozen=True)
class Removal:
    """A request that deletes, rebuilds, revokes, detaches or releases something."""

    verb: Literal["delete", "rebuild", "unlink"]
    service: str
    path: tuple[str, ...]
    """The segments of the path of the object that is deleted or rebuilt, or else of the request's."""
    links: tuple[Link, ...] = ()
    """What an `unlink` removes. A link has only the ends that the request names."""
    partial: bool = False
    """A `rebuild` takes only a part of the object, such as one database."""

    def __str__(self) -> str:
        return f"{self.verb} /{'/'.join(self.path)}"


@dataclass(frozen=True)
class Cascaded:
    """An object whose fate is tied to the deletion of another, such as a network's subnet."""

    noun: str
    id: str
    """The physical id that a resource for it would have."""
    own: bool = True
    """It was made for the deleted object, or is useless without it. Otherwise it is somebody else's."""
    given: bool = False
    """It is older than the deleted object, and counts as `own` only because the template says so."""
    holds_data: bool = False
    can_spare: bool = False
    """The type's `spare` can keep it from being deleted."""
    stays: bool = False
    """The cloud leaves it behind."""
    blocks: bool = False
    """The cloud refuses the deletion while this exists."""
    in_snapshot: bool = False
    """The type's `snapshot` depends on it, so the cloud refuses to delete it once that is made."""
    deferred: bool = False
    """The other object is gone, and the type's `delete` has yet to do for this what the cloud could not."""

    def __str__(self) -> str:
        return f"{self.noun} {self.id}"


@dataclass(frozen=True)
class Usage:
    """Something that keeps the cloud from deleting an object, such as a port on a subnet."""

    description: str
    ids: tuple[str, ...]
    """The physical ids of the resources that may stand for it, the closest first: a port, then its server."""
    lets_go: bool = False
    """The user of the object can move to its successor, and so need not be replaced with it."""
    tokens: tuple[str, ...] = ()
    """The tokens that the user carries, which tell its resource if that has not stored the id."""


@dataclass(frozen=True)
class Allocation:
    """Something exclusive that an object has now, such as a fixed address."""

    description: str
    ids: tuple[str, ...]
    """The physical ids of the resources that may hold it, the closest first: a port, then its server."""
    releasable: bool = True
    """The holder's `release` can give it up for another resource of the same type."""
    given_up_first: bool = False
    """The holder's update gives it up before it takes anything, so two resources can swap theirs."""
    key: str = ""
    """The property that asks for it, if an update that leaves that alone can do without it."""
    in_place_only: bool = False
    """A successor would not need it."""
    taken_by: str = ""
    """Describes the holder if that got it by hand, in which case no update gives it up."""
