"""The contract of a type whose resource is a generated nested stack."""

from collections.abc import Awaitable, Callable, Mapping, Sequence, Set
from dataclasses import dataclass, field
from typing import ClassVar, Protocol

from setpoint.model.batches import Rolling
from setpoint.model.callbacks import Adjustment
from setpoint.model.cloud import Cloud
from setpoint.model.problems import SetpointError
from setpoint.model.resource_type import ResourceType
from setpoint.model.steps import State
from setpoint.model.values import Json, Properties, Value


class Facts(Protocol):
    """What expressions can learn of one stack's resources. Answers may hold `Unknown` and `Secret`."""

    def reference(self, resource: str) -> Value: ...

    def attribute(self, resource: str, name: str, path: Sequence[Value] = ()) -> Value:
        """Raises `InvalidInput`, without a position, if there is no such attribute."""

    def attributes(self, resource: str) -> Value:
        """The all-attributes form of `get_attr`."""

    def availability_zones(self) -> Value: ...


@dataclass(frozen=True)
class Member:
    """A resource of a generated stack. Its properties are values, not expressions."""

    name: str
    type_name: str
    properties: Properties
    metadata: Value = None
    depends_on: Sequence[str] = ()


@dataclass(frozen=True)
class Expansion:
    """The members that a group is to have."""

    members: Sequence[Member]
    data: Mapping[str, Json] = field(default_factory=dict)
    """The group's private data, which is stored and given back to the next `expand`."""
    surge_members: Sequence[Member] = ()
    """Extra members that keep up the capacity during a rolling update, and are deleted at its end."""
    out_of_service: Sequence[Member] = ()
    """Stored members that the group still declares, but leaves out of its attributes."""


class GroupLookups(Protocol):
    """A group's lookups in the template and in the cloud."""

    def declared(self, kind: str, reference: Value) -> Member | None:
        """What the template says of the sibling of this type that has this reference."""

    def ask(self, key: str, fetch: Callable[[Cloud], Awaitable[Json]]) -> Value:
        """The cloud's answer, or an `Unknown` until the engine has fetched it."""


class Reserve(Protocol):
    def __call__(self, count: int, each: Value = None) -> None:
        """Raises `InvalidInput` if this many members, each with a copy of these values, are over a limit."""


def _no_limit(count: int, each: Value = None) -> None:
    pass


@dataclass(frozen=True)
class GroupState:
    """A group's stored state, and the circumstances of the operation that expands it."""

    data: Mapping[str, Json] = field(default_factory=dict)
    existing: Mapping[str, Value] = field(default_factory=dict)
    """The reference of each stored member, by its name."""
    failed: frozenset[str] = frozenset()
    """The stored members that are not in service."""
    path: str = ""
    update_policy: Properties = field(default_factory=dict)
    undoing: bool = False
    """The operation is a rollback."""
    as_stored: bool = False
    """Nothing is about to change: the members are wanted only for their attributes."""
    adopted: Sequence[str] = ()
    """The names of the members that are being taken over."""
    lookups: GroupLookups | None = None
    reserve: Reserve = _no_limit
    """The check of the limits. Call it before building as many members as a property asks for."""

    @property
    def sound(self) -> frozenset[str]:
        """The stored members that are in service."""
        return frozenset(self.existing) - self.failed


class GroupType(ResourceType):
    """A type that expands to members. The engine runs them as a nested stack, so the type has no steps.

    Unlike other types, it is given properties with their `Secret` wrappers, to pass on to the members.
    """

    has_lasting_members: ClassVar[bool] = False
    """Whether a member can keep a definition that was given to the group's stack itself."""

    def sample(self, properties: Properties) -> tuple[Member | None, int]:
        """For validation: a typical member, if that can be told, and how many there will be at least."""
        raise NotImplementedError

    def expand(self, properties: Properties, group_state: GroupState) -> Expansion | None:
        """The members that the group is to have, or None if they depend on something unknown."""
        raise NotImplementedError

    def with_members(self, group_state: GroupState, members: Sequence[Member]) -> Expansion:
        """The expansion of a group whose stack has been given these members by itself."""
        return Expansion(members, group_state.data)

    def redefines_members(self, before: Properties, after: Properties, update_policy: Properties) -> bool:
        """Whether this update of the group takes the place of what its members were given by themselves."""
        return True

    def rolling(self, properties: Properties, update_policy: Properties, creating: bool) -> Rolling | None:
        """The batches of a rolling update. None changes them all at once."""
        return None

    def with_surge_members(
        self,
        properties: Properties,
        group_state: GroupState,
        expansion: Expansion,
        outdated: Set[str],
        count: int,
    ) -> Expansion:
        """The expansion plus `count` members for a rolling update: surge members, or early successors."""
        raise NotImplementedError

    def completed(self, state: State, now: float) -> Mapping[str, Json]:
        """The group's data to store once a change has reached all of its members."""
        return state.data

    def settled(self, data: Mapping[str, Json]) -> Mapping[str, Json]:
        """The group's data to store once the operation has succeeded and cannot be rolled back."""
        return data

    def group_attribute(
        self, expansion: Expansion, members: Facts, name: str, path: Sequence[Value]
    ) -> Value:
        raise NotImplementedError


class BalancedType(GroupType):
    """A group that keeps other resources of its stack pointed at the members that are in service."""

    members_property: ClassVar[str]
    """The property of each balancer that the engine sets to the references of those members."""

    def balancers(self, properties: Properties) -> Sequence[str]:
        """The names of those resources."""
        raise NotImplementedError


class NoAdjustment(SetpointError):
    """A scaling signal has no effect. The message says why."""


class ScalableType(GroupType):
    """A group whose size a scaling policy can change."""

    def adjusted(
        self, state: State, sound: Set[str], adjustment: Adjustment, now: float
    ) -> Mapping[str, Json]:
        """The group's data with the new size. `sound` names the members in service. Raises `NoAdjustment`."""
        raise NotImplementedError
