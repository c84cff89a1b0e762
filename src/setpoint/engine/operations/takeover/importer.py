"""Builds in memory an instance for each of Heat's rows, with its status.

A row that the stack's template has reached gets that template's values, so that the next plan is empty. Any
other, such as one that a failed update left behind, gets the values that Heat last applied to it.
"""

import uuid
from contextlib import suppress
from dataclasses import asdict, replace
from functools import partial

from setpoint.engine.operations.importing.inheritor import Inheritor, Missing
from setpoint.engine.plan.desired import DesiredState, evaluate
from setpoint.engine.plan.policies import safer_policy
from setpoint.engine.plan.scope import Scope
from setpoint.engine.refresh.observer import Observer
from setpoint.engine.runtime.context import EngineContext
from setpoint.engine.runtime.walk import walk
from setpoint.engine.state import transitions
from setpoint.engine.state.containers import declared_type, is_container
from setpoint.engine.state.names import join, shortened
from setpoint.model.callbacks import Signal
from setpoint.model.capabilities import Naming
from setpoint.model.cloud import CloudError
from setpoint.model.definitions import StackDefinition, StackIdentity
from setpoint.model.groups import GroupType
from setpoint.model.heat import HeatRow, HeatStack
from setpoint.model.imported import HeatResource, ImportedState
from setpoint.model.operations import Operation
from setpoint.model.problems import InvalidInput, SetpointError
from setpoint.model.reasons import Reason
from setpoint.model.records import Progress, ResourceInstance, Status, Verb
from setpoint.model.resource_type import REMOTE_TEMPLATE
from setpoint.model.steps import Failed
from setpoint.model.values import Json, Secret, Value, is_known, reveal, same
from setpoint.template.stack import load_leniently

_STOPPED = Reason.interrupted("Heat was stopped")
_MARKED_UNHEALTHY = "state changed by resource_mark_unhealthy api"


class TakeoverImporter(Inheritor):
    def __init__(self, engine: EngineContext, operation: Operation) -> None:
        super().__init__(engine, operation)
        self.signals: list[Signal] = []
        self.has_unread = False
        """Whether an object is gone or cannot be read, so that a plan may lack its attributes."""
        self._updated_alone: set[str] = set()
        self._by_row: dict[int, ResourceInstance] = {}
        self._definitions: dict[tuple[str, int], StackDefinition] = {}

    async def stack(self, source: HeatStack, path: str, scope: Scope | None) -> None:
        """Add a stack's rows. `scope` is None for one that its root's template has not reached."""
        others: dict[str, list[HeatRow]] = {}
        for row in (each for each in source.rows if each.exists):
            others.setdefault(row.name, []).append(row)

        async def visit(name: str) -> bool:
            for row in others.pop(name, ()):
                with self._noting_problems(join(path, name)):
                    await self._row(source, row, path, scope)
            return True

        if scope:
            # Heat has checked these names, and what they named may be gone by now.
            self._tree.root.validated_names += [check.digest for check in scope.definition.name_checks]
            await walk(scope.edges, visit)
        for name in list(others):
            await visit(name)
        for row in (each for each in source.rows if each.id in self._by_row):
            self._require(source, row)

    async def _row(self, stack: HeatStack, row: HeatRow, path: str, scope: Scope | None) -> None:
        desired = await self._declared(stack, row, scope) if scope else None
        is_declared = desired is not None
        if scope is None or desired is None:
            scope, desired = await self._recorded(stack, row, path)
        instance = self._by_row[row.id] = self._instance_of(scope, desired, row)
        transitions.declare(instance, {"rank": int(row is stack.resources[row.name])})
        if not is_declared:
            instance.revision_id = None
        self._keep_safer_policy(stack, row, desired, instance)
        if is_container(desired.type) and not instance.external:
            await self._container(scope, desired, instance, row, is_declared=is_declared)
        else:
            await self._add_object(scope, desired, instance, row, is_stack=row.nested is not None)
            if not instance.made:
                del scope.outcomes[row.name]
        self.keep_status(instance, row)

    def _keep_safer_policy(
        self, stack: HeatStack, row: HeatRow, desired: DesiredState, instance: ResourceInstance
    ) -> None:
        """A nested stack may have been updated by itself, and a failed update may have added a policy."""
        for template_id in {row.template_id, stack.template_id}:
            with suppress(SetpointError):
                resource = self._definition(stack, template_id).resources.get(row.name)
                if resource and transitions.set_policy(instance, safer_policy(instance, resource)):
                    self._warn(desired, f"has the deletion policy {instance.deletion_policy} from Heat.")

    async def _declared(self, stack: HeatStack, row: HeatRow, scope: Scope) -> DesiredState | None:
        """What the template says of a row, if Heat has brought the row to it."""
        is_current = row is stack.resources[row.name] and row.template_id == stack.template_id
        is_changing = row.status is not Status.COMPLETE and row.verb in (Verb.UPDATE, Verb.RESTORE)
        if not is_current or is_changing or row.verb is Verb.DELETE or row.name not in scope.edges:
            return None
        try:
            desired = await scope.observer.resolve(partial(evaluate, scope, row.name))
        except SetpointError:
            return None
        if not is_known([desired.properties, desired.metadata]):
            return None
        if differing := self._differing(scope, desired, row):
            if stack.id in self._updated_alone:
                return None  # Its parent's template no longer says what it is.
            if not stack.is_settled and row.verb not in (Verb.CREATE, Verb.UPDATE):
                return None  # A check or the like has hidden that its update failed.
            keys = ", ".join(differing)
            self._warn(desired, f"is taken to be as its template says, but Heat last gave it another {keys}.")
        return desired

    def _differing(self, scope: Scope, desired: DesiredState, row: HeatRow) -> list[str]:
        if row.properties is None or desired.external_id or is_container(desired.type):
            return []
        try:
            alone = scope.definition.as_recorded(row.name, row.properties, None)
            applied = reveal(alone.resources[row.name].properties(scope))
        except SetpointError:
            return []
        keys = applied.keys() & desired.properties.keys() - {REMOTE_TEMPLATE}
        return sorted(key for key in keys if not same(applied[key], desired.properties[key]))

    async def _recorded(self, stack: HeatStack, row: HeatRow, path: str) -> tuple[Scope, DesiredState]:
        """A row as Heat last applied it. Its type and deletion policy come from the template of that time."""
        identity, observer = self._identity(stack), Observer(self._engine)
        definition = self._definition(stack, row.template_id)
        if row.name not in definition.resources:
            raise SetpointError("its template cannot be read, or has a type that is not implemented.")
        self._engine.redactor.note(dict(definition.parameters))
        metadata: Value = None
        with suppress(SetpointError):
            whole = Scope(observer, definition, identity, path)
            metadata = await observer.resolve(lambda: definition.resources[row.name].metadata(whole))
        alone = definition.as_recorded(row.name, self._marked(row.properties or {}), metadata)
        scope = Scope(observer := Observer(self._engine), alone, identity, path)
        try:
            return scope, await observer.resolve(partial(evaluate, scope, row.name))
        except InvalidInput:
            if row.physical_id or row.verb is not Verb.CREATE:
                raise
        # Nothing was made, perhaps because of these very values.
        kind = declared_type(resource := alone.resources[row.name])
        unset = dict.fromkeys(kind.properties)
        return scope, DesiredState(join(path, row.name), resource, kind, unset, dict(unset), [], None, None)

    def _definition(self, stack: HeatStack, template_id: int) -> StackDefinition:
        if (key := (stack.id, template_id)) not in self._definitions:
            bundle = stack.templates[template_id]()
            self._definitions[key] = load_leniently(bundle, self._engine.catalog, self._identity(stack))
        return self._definitions[key]

    def _identity(self, stack: HeatStack) -> StackIdentity:
        return StackIdentity(stack.name, stack.id, self._tree.root.project_id, self._tree.root.region)

    def _marked(self, value: Json) -> Value:
        """The value with each part marked that has one of the stack's secrets in it."""
        if isinstance(value, dict):
            return {key: self._marked(each) for key, each in value.items()}
        if isinstance(value, list):
            return [self._marked(each) for each in value]
        return value if self._engine.redactor.scrub_data(value) == value else Secret(value)

    def _instance_of(self, scope: Scope, desired: DesiredState, row: HeatRow) -> ResourceInstance:
        instance = self._instance(scope, desired, row.physical_id)
        instance.physical_name = shortened(row.physical_name, Naming.of(desired.type).name_limit)
        if row.status is not Status.COMPLETE and row.verb in (Verb.CREATE, Verb.ADOPT):
            transitions.declare(instance, {"made": False})
        if row.state == "CHECK_FAILED" and row.reason == _MARKED_UNHEALTHY:
            transitions.set_health(instance, unhealthy=True)
        if instance.credentials and row.credentials:
            # A signed request names only its access key, and the key of any guest is its instance's id.
            instance.id = row.credentials.access_key or instance.id
            instance.credentials["key"], instance.heat_credentials = instance.id, asdict(row.credentials)
        return instance

    def _require(self, stack: HeatStack, row: HeatRow) -> None:
        """Add what the row needed when Heat last applied it, which orders deletions."""
        instance = self._by_row[row.id]
        needed = [self._by_row[each] for each in row.requires if each in self._by_row]
        if instance.revision_id is None and not row.requires:  # Heat's legacy engine records none.
            names = self._definition(stack, row.template_id).resources[row.name].depends_on
            needed = [each for name in names for each in self._tree.instances(stack.id, name)]
        instance.requires = sorted({*instance.requires, *(each.id for each in needed)} - {instance.id})

    async def _container(
        self,
        scope: Scope,
        desired: DesiredState,
        instance: ResourceInstance,
        row: HeatRow,
        *,
        is_declared: bool,
    ) -> None:
        inner = row.nested or HeatStack(
            id=str(uuid.uuid4()),
            name=instance.physical_name,
            project_id=self._tree.root.project_id,
            template_id=0,
            verb=row.verb,
            status=row.status,
            created_at=row.created_at,
        )
        await self._add_container(scope, desired, instance, row, inner.id, inner.name)
        self.keep_status(self._tree.nested[inner.id], inner)
        if inner.is_updated_alone or instance.stack_id in self._updated_alone:
            self._updated_alone.add(inner.id)
        outcome = None
        if is_declared:
            with suppress(SetpointError):
                outcome = await scope.observer.resolve(lambda: scope.open(row.name, instance, desired.marked))
        await self.stack(inner, desired.path, outcome.inner if outcome else None)
        if outcome and outcome.inner:
            with suppress(SetpointError):  # Its reference may come from a member that has failed.
                await self._close_container(scope, instance, outcome)
        elif isinstance(desired.type, GroupType):
            instance.data = dict(desired.type.settled(instance.data))

    async def _inherit(self, desired: DesiredState, instance: ResourceInstance, source: HeatResource) -> None:
        try:
            await super()._inherit(desired, instance, source)
        except SetpointError as error:
            if (instance.made and not self._is_out_of_reach(error)) or getattr(error, "is_outage", False):
                raise

    def _take(self, desired: DesiredState, instance: ResourceInstance, imported: ImportedState) -> None:
        imported = replace(
            imported,
            # A link that Heat failed to make may be someone else's.
            physical_id=imported.physical_id if instance.made else None,
            # What Heat never issued is issued from here.
            attributes={name: value for name, value in imported.attributes.items() if value is not None},
        )
        super()._take(desired, instance, imported)
        if imported.released and instance.made:
            transitions.release(instance, None)
        self.signals += [
            Signal(id=id_, instance_id=instance.id, body=body) for id_, body in imported.signals.items()
        ]

    async def _read(self, desired: DesiredState, instance: ResourceInstance, source: HeatResource) -> bool:
        try:
            return await super()._read(desired, instance, source)
        except Missing:
            why = "is not in the cloud"
        except (CloudError, Failed) as error:
            if not self._is_out_of_reach(error):
                raise
            why = f"cannot be read without a login in its project ({error})"
        if instance.made:
            self.has_unread = True
            self._warn(desired, f"is kept on record, but {why}.")
            instance.inherited = (
                await source.attributes(*desired.type.attributes, "show") | instance.inherited
            )
        return False

    def _is_out_of_reach(self, error: SetpointError) -> bool:
        return self._engine.cloud.login.is_visiting and getattr(error, "status", 0) in (401, 403)

    def keep_status(self, record: Progress, source: Progress) -> None:
        """Give a record Heat's status and times. What Heat was working on has failed, as on its restart."""
        record.verb, record.status = source.verb, source.status
        record.created_at, record.updated_at = source.created_at, source.updated_at
        record.set_reason(Reason(self._engine.redactor.scrub(source.reason)))
        if source.status is Status.IN_PROGRESS:
            record.status = Status.FAILED
            record.set_reason(_STOPPED)
