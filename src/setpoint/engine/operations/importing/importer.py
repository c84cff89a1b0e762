"""Walks a template beside Heat's resources, and builds in memory the instances that `up` would have left."""

import uuid
from dataclasses import replace
from typing import cast

from setpoint.engine.apply.lifecycle import new_instance
from setpoint.engine.operations.importing import heat
from setpoint.engine.operations.importing.evidence import Evidence
from setpoint.engine.operations.pinning import pin_names, repin
from setpoint.engine.plan.credentials import declared_fields
from setpoint.engine.plan.desired import DesiredState, evaluate
from setpoint.engine.plan.ownership import check_unmanaged
from setpoint.engine.plan.scope import Outcome, Scope
from setpoint.engine.refresh.reading import ReadingContext
from setpoint.engine.runtime.context import EngineContext
from setpoint.engine.runtime.walk import walk
from setpoint.engine.state import transitions
from setpoint.engine.state.containers import is_container
from setpoint.engine.state.names import GENERATED_NAME, join
from setpoint.model.capabilities import ChangeRules, GuestMetadata, HealthChecks
from setpoint.model.groups import GroupType
from setpoint.model.inclusions import StackType
from setpoint.model.operations import Operation
from setpoint.model.problems import InvalidInput, Problem, SetpointError
from setpoint.model.records import NestedStack, ResourceInstance, Verb
from setpoint.model.values import reveal


class HeatImporter:
    """Adds Heat's resources to the engine's tree. It collects all problems instead of stopping at one."""

    def __init__(self, engine: EngineContext, operation: Operation, evidence: Evidence) -> None:
        self._engine, self._tree = engine, engine.tree
        self._operation, self._evidence = operation, evidence
        self.problems: list[Problem] = []
        self.warnings: list[str] = []

    async def stack(self, scope: Scope, source: heat.Stack) -> bool:
        # Heat has checked these names, and what they named may be gone by now.
        self._tree.root.validated_names += [check.digest for check in scope.definition.name_checks]
        declared, present = scope.definition.resources.keys(), source.resources.keys()
        for name in sorted(declared ^ present):
            where = (
                "in Heat but not in the template" if name in present else "in the template but not in Heat"
            )
            advice = "Check the hidden parameters, or update the stack in Heat until it is complete."
            self.problems.append(Problem(f"{join(scope.path, name)} is {where}.", suggestion=advice))
        if declared != present:
            return False

        async def visit(name: str) -> bool:
            try:
                return await self._resource(scope, source.resources[name])
            except InvalidInput as error:
                self.problems += error.problems
            except SetpointError as error:
                self.problems.append(Problem(f"{join(scope.path, name)} cannot be imported: {error}"))
            return False

        return await walk(scope.edges, visit)

    async def _resource(self, scope: Scope, source: heat.Resource) -> bool:
        desired = await scope.observer.resolve(lambda: evaluate(scope, source.name))
        instance = self._instance(scope, desired, source)
        if is_container(desired.type):
            return await self._container(scope, desired, instance, source)
        if source.nested:
            raise SetpointError(
                f"Heat runs it as a nested stack, and here it is a plain {desired.type.name}."
            )
        if instance.external:
            await self._read(desired, instance)
        else:
            await self._object(scope, desired, instance, source)
        self._tree.add(instance)
        scope.outcomes[instance.name] = Outcome(instance, secret_keys=instance.secret_keys)
        return True

    def _instance(self, scope: Scope, desired: DesiredState, source: heat.Resource) -> ResourceInstance:
        instance = new_instance(desired, cast(str, scope.stack_id), scope.identity.name, self._tree.root)
        before = (self._tree.instances(scope.stack_id, name)[0] for name in scope.edges[source.name])
        fields = declared_fields(scope, desired, instance, desired.properties)
        transitions.declare(instance, fields | {"requires": sorted(each.id for each in before)})
        transitions.enter_service(instance, {})
        physical_id, revision_id = desired.external_id or source.physical_id, self._operation.revision_id
        return replace(
            instance,
            verb=Verb.ADOPT,
            physical_id=physical_id,
            revision_id=revision_id,
            operation_id=self._operation.id,
        )

    async def _container(
        self, scope: Scope, desired: DesiredState, instance: ResourceInstance, source: heat.Resource
    ) -> bool:
        """Import a nested stack or group. It keeps Heat's id and name, which its members may refer to."""
        inner = source.nested
        if inner is None and isinstance(desired.type, StackType) and source.physical_id:
            inner = await heat.find_stack(self._engine.cloud, source.physical_id)
            self._warn(desired, f"is the separate stack {inner.name} in Heat, which must abandon that too.")
        inner = inner or heat.Stack(source.stack.api, instance.physical_name, str(uuid.uuid4()))
        transitions.declare(instance, {"physical_id": inner.id, "physical_name": inner.name})
        await pin_names(scope, desired, instance)
        await self._inherit(desired, instance, source)
        self._tree.add(instance)
        self._tree.nested[inner.id] = NestedStack(
            id=inner.id, parent_id=instance.stack_id, name=inner.name, created_at=instance.created_at
        )
        outcome = await scope.observer.resolve(lambda: scope.open(instance.name, instance, desired.marked))
        assert outcome.inner, "All values are known by now."
        if not await self.stack(outcome.inner, inner):
            return False
        if isinstance(desired.type, GroupType) and outcome.expansion:
            instance.data = dict(outcome.expansion.data)
            instance.data = dict(
                desired.type.settled(desired.type.completed(instance, 0))
            )  # No cooldown begins.
        scope.outcomes[instance.name] = outcome
        instance.reference = reveal(await scope.observer.resolve(lambda: scope.reference(instance.name)))
        return True

    async def _object(
        self, scope: Scope, desired: DesiredState, instance: ResourceInstance, source: heat.Resource
    ) -> None:
        kind = desired.type
        if kind.service and not self._engine.cloud.offers(kind.service):
            raise SetpointError(f"{kind.name} needs the {kind.service} service, which this cloud lacks.")
        if self._evidence.is_needed and desired.secret_keys:
            place = f"the properties of {desired.path}"
            if not self._evidence.weigh(place, desired.marked, await source.applied()):
                self._warn(desired, "has secret properties that differ from those that Heat last applied.")
        unresolved = await pin_names(scope, desired, instance)
        if kind.local and instance.physical_id is None:
            transitions.declare(instance, {"physical_id": instance.physical_name})
        await self._inherit(desired, instance, source)
        await self._read(desired, instance)
        self._keep_generated_name(desired, instance, source.physical_id or "")
        instance.guest = GuestMetadata.of(kind).guest(instance.properties)
        if not kind.local:
            for caveat in repin(desired, instance, unresolved):
                self._warn(desired, caveat)
            check_unmanaged(self._engine, instance, here=False)
        if reason := HealthChecks.of(kind).broken(instance):
            self._warn(desired, f"is imported as it is, although {reason}.")
        if reason := ChangeRules.of(kind).always_replaced(instance.properties):
            self._warn(desired, f"is replaced by every `up`, as by every update in Heat: {reason}.")

    async def _inherit(
        self, desired: DesiredState, instance: ResourceInstance, source: heat.Resource
    ) -> None:
        imported = await desired.type.inherit(ReadingContext(self._engine, instance), source)
        transitions.declare(instance, {"physical_id": imported.physical_id or instance.physical_id})
        transitions.set_parts(instance, imported.parts)
        instance.data = dict(imported.data)
        instance.observed, instance.inherited = dict(imported.observed), dict(imported.attributes)
        if imported.caveat:
            self._warn(desired, imported.caveat)

    async def _read(self, desired: DesiredState, instance: ResourceInstance) -> None:
        kind, physical_id = desired.type, instance.physical_id
        observed = (
            await kind.read(ReadingContext(self._engine, instance), frozenset()) if physical_id else None
        )
        if observed is None:
            advice = "If it has been deleted, mark it unhealthy in Heat and update the stack there."
            message = f"{desired.path}: this login finds no {kind.name} with the id {physical_id!r}."
            raise InvalidInput(Problem(message, suggestion=advice))
        instance.observed = dict(observed)

    @staticmethod
    def _keep_generated_name(desired: DesiredState, instance: ResourceInstance, heats_id: str) -> None:
        name = instance.observed.get("name")
        unnamed = "name" in desired.type.properties and not instance.properties["name"]
        if name and isinstance(name, str) and (unnamed or GENERATED_NAME.fullmatch(name)):
            instance.physical_name = name
        elif GENERATED_NAME.fullmatch(heats_id):
            instance.physical_name = heats_id

    def _warn(self, desired: DesiredState, sentence: str) -> None:
        self.warnings.append(f"{desired.path} {sentence}")
