"""One resource of a template beside one object that may be its own."""

from dataclasses import dataclass, field, replace
from typing import cast

from setpoint.engine.apply.lifecycle import new_instance
from setpoint.engine.operations.pinning import pin_names, repin
from setpoint.engine.plan.credentials import declared_fields
from setpoint.engine.plan.desired import DesiredState, evaluate
from setpoint.engine.plan.pins import PropertyPath
from setpoint.engine.plan.scope import Scope
from setpoint.engine.state import transitions
from setpoint.model.capabilities import Adoptable
from setpoint.model.capture import Found
from setpoint.model.problems import SetpointError
from setpoint.model.records import ResourceInstance
from setpoint.model.values import Properties, is_known, same


@dataclass
class Resource:
    """A resource as the template declares it. A value that needs what has not been found is None."""

    scope: Scope
    desired: DesiredState
    unknown: list[str]
    """The properties that have such a value."""
    instance: ResourceInstance
    """It has no object, and is in no tree."""
    unresolved: dict[PropertyPath, str]

    @classmethod
    async def of(cls, scope: Scope, name: str) -> "Resource":
        whole = await scope.observer.resolve(lambda: evaluate(scope, name))
        unknown = [key for key, value in whole.properties.items() if not is_known(value)]
        desired = replace(
            whole,
            properties={**whole.properties, **dict.fromkeys(unknown)},
            metadata=whole.metadata if is_known(whole.metadata) else None,
        )
        root = scope.observer.engine.tree.root
        instance = new_instance(desired, cast(str, scope.stack_id), cast(str, scope.identity.name), root)
        transitions.declare(instance, declared_fields(scope, desired, instance, desired.properties))
        return cls(scope, desired, unknown, instance, await pin_names(scope, desired, instance))

    @property
    def path(self) -> str:
        return self.desired.path

    async def beside(self, found: Found) -> "Match | None":
        """Read the object as this resource's. None if it does not exist."""
        pins = {kind: dict(each) for kind, each in self.instance.pins.items()}
        instance = replace(
            self.instance,
            physical_id=found.id,
            pins=pins,
            data=dict(found.data),
            observed=dict(found.observed),
        )
        observation = await self.scope.observer.read(instance)
        if observation.error:
            raise SetpointError(f"{self.path} cannot be read: {observation.error}")
        if (seen := observation.instance) is None:
            return None
        caveats = repin(self.desired, seen, dict(self.unresolved))
        return Match(self, found, seen, [*found.caveats, *caveats])


@dataclass
class Match:
    resource: Resource
    found: Found
    instance: ResourceInstance
    caveats: list[str]
    evidence: str = ""
    """How it was found, as the end of a sentence."""
    actual: Properties = field(init=False)
    """The properties that could be compared, as the object has them."""

    def __post_init__(self) -> None:
        kind = self.resource.desired.type
        self.actual = (kind.actual_properties if isinstance(kind, Adoptable) else kind.live_properties)(
            self.instance
        )

    @property
    def differences(self) -> Properties:
        declared = self.instance.properties
        return {key: value for key, value in self.actual.items() if not same(value, declared.get(key))}
