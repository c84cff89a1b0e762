"""Walks a template beside Heat's resources, and builds in memory the instances that `up` would have left."""

import uuid

from setpoint.engine.operations.importing import heat
from setpoint.engine.operations.importing.evidence import Evidence
from setpoint.engine.operations.importing.inheritor import Inheritor
from setpoint.engine.plan.desired import DesiredState, evaluate
from setpoint.engine.plan.scope import Scope
from setpoint.engine.runtime.context import EngineContext
from setpoint.engine.runtime.walk import walk
from setpoint.engine.state.containers import is_container
from setpoint.engine.state.names import join
from setpoint.model.inclusions import StackType
from setpoint.model.operations import Operation
from setpoint.model.problems import Problem
from setpoint.model.records import ResourceInstance


class HeatImporter(Inheritor):
    """Adds the resources of a complete stack, as Heat's API shows them, to the engine's tree."""

    def __init__(self, engine: EngineContext, operation: Operation, evidence: Evidence) -> None:
        super().__init__(engine, operation)
        self._evidence = evidence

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
            with self._noting_problems(join(scope.path, name)):
                return await self._resource(scope, source.resources[name])
            return False

        return await walk(scope.edges, visit)

    async def _resource(self, scope: Scope, source: heat.Resource) -> bool:
        desired = await scope.observer.resolve(lambda: evaluate(scope, source.name))
        instance = self._instance(scope, desired, source.physical_id)
        if is_container(desired.type):
            return await self._container(scope, desired, instance, source)
        if self._evidence.is_needed and desired.secret_keys and not instance.external:
            place = f"the properties of {desired.path}"
            if not self._evidence.weigh(place, desired.marked, await source.applied()):
                self._warn(desired, "has secret properties that differ from those that Heat last applied.")
        await self._add_object(scope, desired, instance, source, is_stack=source.nested is not None)
        return True

    async def _container(
        self, scope: Scope, desired: DesiredState, instance: ResourceInstance, source: heat.Resource
    ) -> bool:
        inner = source.nested
        if inner is None and isinstance(desired.type, StackType) and source.physical_id:
            inner = await heat.find_stack(self._engine.cloud, source.physical_id)  # A root stack there.
        inner = inner or heat.Stack(source.stack.api, instance.physical_name, str(uuid.uuid4()))
        await self._add_container(scope, desired, instance, source, inner.id, inner.name)
        outcome = await scope.observer.resolve(lambda: scope.open(instance.name, instance, desired.marked))
        assert outcome.inner, "All values are known by now."
        if not await self.stack(outcome.inner, inner):
            return False
        await self._close_container(scope, instance, outcome)
        return True
