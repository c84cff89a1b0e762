"""The contract of a type whose resource is a generated nested stack."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Protocol

from setpoint.model.resource_type import ResourceType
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


@dataclass(frozen=True)
class Expansion:
    members: Sequence[Member]
    data: Mapping[str, Json] = field(default_factory=dict)
    """To be stored, and given back to the next `expand`."""


class GroupType(ResourceType):
    """The engine runs the members as a nested stack, so a group has no steps.

    Unlike other types, it is given properties with their `Secret` wrappers, to pass on to the members.
    """

    def sample(self, properties: Properties) -> tuple[Member | None, int]:
        """For validation: a typical member, if that can be told, and how many there will be at least."""
        raise NotImplementedError

    def expand(
        self, properties: Properties, data: Mapping[str, Json], existing: Mapping[str, Value]
    ) -> Expansion | None:
        """The members, or None if they depend on something unknown. `existing` maps names to references."""
        raise NotImplementedError

    def group_attribute(
        self, expansion: Expansion, members: Facts, name: str, path: Sequence[Value]
    ) -> Value:
        raise NotImplementedError
