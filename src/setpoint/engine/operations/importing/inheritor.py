"""What an import and a takeover share: building the instance for an object or a stack that Heat made."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import cast

from setpoint.engine.apply.lifecycle import new_instance
from setpoint.engine.operations.pinning import pin_names, repin
from setpoint.engine.plan.credentials import declared_fields
from setpoint.engine.plan.desired import DesiredState
from setpoint.engine.plan.ownership import check_unmanaged
from setpoint.engine.plan.scope import Outcome, Scope
from setpoint.engine.refresh.reading import ReadingContext
from setpoint.engine.runtime.context import EngineContext
from setpoint.engine.state import transitions
from setpoint.engine.state.names import GENERATED_NAME
from setpoint.model.capabilities import ChangeRules, GuestMetadata, HealthChecks
from setpoint.model.groups import GroupType
from setpoint.model.imported import HeatResource, ImportedState
from setpoint.model.operations import Operation
from setpoint.model.problems import InvalidInput, Problem, SetpointError
from setpoint.model.records import NestedStack, ResourceInstance, Verb
from setpoint.model.values import reveal


class Inheritor:
    """Adds instances to the engine's tree, in memory. It collects all problems instead of stopping at one."""

    def __init__(self, engine: EngineContext, operation: Operation) -> None:
        self._engine, self._tree, self._operation = engine, engine.tree, operation
        self.problems: list[Problem] = []
        self.warnings: list[str] = []

    @contextmanager
    def _noting_problems(self, path: str) -> Iterator[None]:
        try:
            yield
        except InvalidInput as error:
            self.problems += error.problems
        except SetpointError as error:
            self.problems.append(Problem(f"{path} cannot be imported: {error}"))

    def _instance(self, scope: Scope, desired: DesiredState, physical_id: str | None) -> ResourceInstance:
        instance = new_instance(desired, cast(str, scope.stack_id), scope.identity.name, self._tree.root)
        fields = declared_fields(scope, desired, instance, desired.properties)
        transitions.declare(instance, fields | {"requires": sorted(scope.required_ids(instance.name))})
        transitions.enter_service(instance, {})
        return replace(
            instance,
            verb=Verb.ADOPT,
            physical_id=desired.external_id or physical_id,
            revision_id=self._operation.revision_id,
            operation_id=self._operation.id,
        )

    async def _add_container(
        self,
        scope: Scope,
        desired: DesiredState,
        instance: ResourceInstance,
        source: HeatResource,
        stack_id: str,
        name: str,
    ) -> None:
        """Add a nested stack or group. It keeps Heat's id and name, which its members may refer to."""
        transitions.declare(instance, {"physical_id": stack_id, "physical_name": name})
        await pin_names(scope, desired, instance)
        await self._inherit(desired, instance, source)
        self._tree.add(instance)
        self._tree.nested[stack_id] = NestedStack(
            id=stack_id, parent_id=instance.stack_id, name=name, created_at=instance.created_at
        )

    async def _close_container(self, scope: Scope, instance: ResourceInstance, outcome: Outcome) -> None:
        """Record what follows from the members of a nested stack or group, once those have been added."""
        if isinstance(kind := self._engine.type_of(instance), GroupType) and outcome.expansion:
            instance.data = dict(outcome.expansion.data)
            instance.data = dict(kind.settled(kind.completed(instance, 0)))  # No cooldown begins.
        scope.outcomes[instance.name] = outcome
        instance.reference = reveal(await scope.observer.resolve(lambda: scope.reference(instance.name)))

    async def _add_object(
        self,
        scope: Scope,
        desired: DesiredState,
        instance: ResourceInstance,
        source: HeatResource,
        *,
        is_stack: bool,
    ) -> None:
        if is_stack:
            raise SetpointError(
                f"Heat runs it as a nested stack, and here it is a plain {desired.type.name}."
            )
        if instance.external:
            await self._read(desired, instance, source)
        else:
            await self._take_object(scope, desired, instance, source)
        self._tree.add(instance)
        scope.outcomes[instance.name] = Outcome(instance, secret_keys=instance.secret_keys)

    async def _take_object(
        self, scope: Scope, desired: DesiredState, instance: ResourceInstance, source: HeatResource
    ) -> None:
        kind, heats_id = desired.type, instance.physical_id or ""
        if kind.service and not self._engine.cloud.offers(kind.service):
            raise SetpointError(f"{kind.name} needs the {kind.service} service, which this cloud lacks.")
        unresolved = await pin_names(scope, desired, instance)
        if kind.local and instance.made and instance.physical_id is None:
            transitions.declare(instance, {"physical_id": instance.physical_name})
        await self._inherit(desired, instance, source)
        instance.guest = GuestMetadata.of(kind).guest(instance.properties)
        is_there = await self._read(desired, instance, source)
        if instance.physical_id and not kind.local:
            check_unmanaged(self._engine, instance, here=False)
        if not is_there:
            return
        _keep_generated_name(desired, instance, heats_id)
        for caveat in () if kind.local else repin(desired, instance, unresolved):
            self._warn(desired, caveat)
        if instance.made and (reason := HealthChecks.of(kind).broken(instance)):
            self._warn(desired, f"is imported as it is, although {reason}.")
        if reason := ChangeRules.of(kind).always_replaced(instance.properties):
            self._warn(desired, f"is replaced by every `up`, as by every update in Heat: {reason}.")

    async def _inherit(self, desired: DesiredState, instance: ResourceInstance, source: HeatResource) -> None:
        self._take(
            desired, instance, await desired.type.inherit(ReadingContext(self._engine, instance), source)
        )

    def _take(self, desired: DesiredState, instance: ResourceInstance, imported: ImportedState) -> None:
        transitions.declare(instance, {"physical_id": imported.physical_id or instance.physical_id})
        transitions.set_parts(instance, imported.parts)
        instance.data = dict(imported.data)
        instance.observed, instance.inherited = dict(imported.observed), dict(imported.attributes)
        if imported.caveat:
            self._warn(desired, imported.caveat)

    async def _read(self, desired: DesiredState, instance: ResourceInstance, source: HeatResource) -> bool:
        """Read the object. Returns whether it is there, where a subclass does not refuse one that is not."""
        kind, physical_id = desired.type, instance.physical_id
        observed = (
            await kind.read(ReadingContext(self._engine, instance), frozenset()) if physical_id else None
        )
        if observed is None:
            advice = "If it has been deleted, mark it unhealthy in Heat and update the stack there."
            message = f"{desired.path}: this login finds no {kind.name} with the id {physical_id!r}."
            raise Missing(Problem(message, suggestion=advice))
        instance.observed = dict(observed)
        return True

    def _warn(self, desired: DesiredState, sentence: str) -> None:
        self.warnings.append(f"{desired.path} {sentence}")


class Missing(InvalidInput):
    """The cloud does not have the object that Heat has on record."""


def _keep_generated_name(desired: DesiredState, instance: ResourceInstance, heats_id: str) -> None:
    name = instance.observed.get("name")
    unnamed = "name" in desired.type.properties and not instance.properties["name"]
    if name and isinstance(name, str) and (unnamed or GENERATED_NAME.fullmatch(name)):
        instance.physical_name = name
    elif GENERATED_NAME.fullmatch(heats_id):
        instance.physical_name = heats_id
