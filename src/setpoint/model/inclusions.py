"""The contract of a type whose resource is a nested stack, with a template that its properties name."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from typing import ClassVar

from setpoint.model.definitions import Inclusion, StackIdentity
from setpoint.model.resource_type import ResourceType
from setpoint.model.values import Properties, Value


@dataclass(frozen=True)
class Included:
    """The nested stack, as its parent sees it."""

    identity: StackIdentity
    outputs: Collection[str]
    output: Callable[[str], Value]


class StackType(ResourceType):
    """The engine runs the stack, so the type has no steps. Its properties have their secrets marked."""

    local = True
    minutes_key: ClassVar[str]
    """The property that limits how long a change of the stack may take."""

    def inclusion(self, properties: Properties) -> Inclusion | None:
        """None if it depends on something unknown."""
        raise NotImplementedError

    def stack_reference(self, stack: Included) -> Value:
        raise NotImplementedError

    def stack_attribute(self, stack: Included, name: str, path: Sequence[Value]) -> Value:
        raise NotImplementedError
