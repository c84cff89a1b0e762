"""The contract of a type whose resource is a nested stack, with a template that its properties name."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from typing import ClassVar, Protocol, runtime_checkable

from setpoint.model.bundle import Bundle
from setpoint.model.cloud import Cloud
from setpoint.model.definitions import Inclusion, StackIdentity
from setpoint.model.resource_type import ResourceType
from setpoint.model.values import Json, Properties, Value


@dataclass(frozen=True)
class Included:
    """The nested stack, as its parent sees it."""

    resource: str
    """Its name in the parent's template."""
    identity: StackIdentity
    outputs: Collection[str]
    output: Callable[[str], Value]


class StackType(ResourceType):
    """A type that is one nested stack. The engine runs the stack, so the type has no steps.

    Unlike other types, it is given properties with their `Secret` wrappers.
    """

    local = True
    minutes_key: ClassVar[str] = ""
    """The property that limits how long a change of the stack may take, if there is one."""

    def inclusion(self, properties: Properties) -> Inclusion | None:
        """The stack's template and parameters, or None if they depend on something unknown."""
        raise NotImplementedError

    def stack_reference(self, stack: Included) -> Value:
        raise NotImplementedError

    def stack_attribute(self, stack: Included, name: str, path: Sequence[Value]) -> Value:
        raise NotImplementedError


@runtime_checkable
class StackRunner(Protocol):
    """What the engine's `Context` also offers, for a type that is a stack in a cloud without Heat."""

    async def run_stack(self, cloud: Cloud, name: str, bundle: Bundle | None, minutes: float | None) -> Json:
        """Bring a root stack in that cloud to the bundle, or destroy it. Returns the stack's API form."""
