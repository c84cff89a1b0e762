"""A takeover of one stack from beginning to end: work it out in memory, check its plan, and store it."""

import uuid
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, fields, replace

from setpoint.engine.apply.execution import Execution
from setpoint.engine.operations.importing.proposal import is_as_imported
from setpoint.engine.operations.takeover.changes import heat_digest, is_unchanged, own_digest
from setpoint.engine.operations.takeover.importer import TakeoverImporter
from setpoint.engine.plan.candidates import OperationOptions
from setpoint.engine.plan.planner import plan_stack
from setpoint.engine.plan.scope import root_identity, root_scope
from setpoint.engine.refresh.observer import Observer
from setpoint.engine.runtime.context import EngineContext
from setpoint.engine.state.names import join
from setpoint.engine.state.redaction import shown_id
from setpoint.engine.state.tree import Tree
from setpoint.model.bundle import Bundle
from setpoint.model.callbacks import Signal
from setpoint.model.capabilities import StackSnapshots
from setpoint.model.heat import HeatSnapshot, HeatStack, Takeover
from setpoint.model.operations import Apply, Operation, StackSnapshot, StackTrust
from setpoint.model.plans import Change
from setpoint.model.problems import InvalidInput, Problem, SetpointError
from setpoint.model.records import Event, RootStack, Status, Verb
from setpoint.model.values import Json, Secret, timestamp
from setpoint.store.rows import Record
from setpoint.store.store import StoredStack
from setpoint.template.validation import validate

_OF_THE_CLAIM = ("epoch", "version", "committed_at")


class ChangedHere(InvalidInput):
    """The stack cannot be read from Heat anew, so someone must choose which side's records count."""


@dataclass(frozen=True)
class TakenOver:
    """A planned takeover. Nothing is stored until `carry_out`."""

    source: HeatStack
    bundle: Bundle
    tree: Tree
    signals: Sequence[Signal]
    snapshots: Sequence[StackSnapshot]
    events: Sequence[Event]
    warnings: Sequence[str]
    leftovers: Sequence[Json] = ()

    def check_room(self, present: EngineContext) -> None:
        check_room(present, self.source)

    def carry_out(self, execution: Execution) -> None:
        """Record the stack and all that belongs to it, to be stored in one commit."""
        journal, tree, root = execution.journal, execution.engine.tree, self.tree.root
        assert root.revision_id
        tree.root.revision_id = None
        execution.store_revision(root.revision_id, self.bundle)
        for name in (each.name for each in fields(RootStack) if each.name not in _OF_THE_CLAIM):
            setattr(tree.root, name, getattr(root, name))
        instances = [instance for _, instance in self.tree.walk(root.id)]
        records: list[Record] = [*self.tree.nested.values(), *instances, *self.signals, *self.snapshots]
        for record in records:
            journal.put(record)
        for event in self.events:
            journal.add_event(event)
        if trust := self.source.trust:
            journal.put(StackTrust(id=root.id, trust=trust))
        takeover = Takeover(
            id=root.id,
            name=root.name,
            project_id=root.project_id,
            region=root.region,
            heat_digest=heat_digest(self.source),
            own_digest=own_digest(self.tree, self.snapshots, trust),
            stacks={each.id: timestamp(each.updated_at) for _, each in self.source.walk()},
            leftovers=list(self.leftovers),
        )
        journal.put(takeover)


def check_room(present: EngineContext, source: HeatStack) -> None:
    """Refuse unless the name is free, or is held by a copy of this very stack that nothing has changed."""
    root, store = present.tree.root, present.store
    earlier = store.site.takeovers(source.id).get(source.id)
    if root.epoch and root.id != source.id:
        raise InvalidInput(f"Its project has another stack named {root.name} here, with the id {root.id}.")
    if earlier and not (root.epoch and is_unchanged(store, root, earlier)):
        raise ChangedHere("It has changed since its takeover, both in Heat and here.")
    if not earlier and store.roots(id=source.id, living=True) and not is_as_imported(store, root):
        raise ChangedHere("It was imported, and has been changed or renamed here.")


async def propose_takeover(present: EngineContext, source: HeatStack) -> TakenOver:
    """Plan a takeover. `present` has the stack that now has its name here, or else a new one."""
    check_room(present, source)
    place, revision_id = present.tree.root, uuid.uuid4().hex
    root = RootStack(
        id=source.id,
        key=place.key,
        name=source.name,
        auth_url=present.cloud.login.auth_url,
        region=place.region,
        project_id=source.project_id,
        project_name=present.cloud.login.project_name or source.project_name,
        revision_id=revision_id,
        good_revision_id=revision_id if source.is_settled else None,
        stack_user_project_id=source.user_project_id,
        owner=source.owner,
        tags=list(source.tags),
        timeout_minutes=source.timeout_minutes,
        rollback=source.rollback,
        created_at=source.created_at,
    )
    engine = replace(present, tree=Tree(StoredStack(root, [], [], [], None)))
    engine.redactor.note(
        [Secret(each) for _, stack in source.walk() for row in stack.rows for each in row.secrets]
    )
    with engine.redactor.scrubbing_problems():
        return await _build(engine, source)


async def _build(engine: EngineContext, source: HeatStack) -> TakenOver:
    root, bundle = engine.tree.root, source.templates[source.template_id]()
    if errors := validate(bundle, engine.catalog, root_identity(root)).errors:
        raise InvalidInput(*errors)
    operation = Operation(
        root_id=root.id, stack_key=root.key, action=Apply(), verb=Verb.ADOPT, revision_id=root.revision_id
    )
    scope, importer = root_scope(Observer(engine), bundle), TakeoverImporter(engine, operation)
    await importer.stack(source, "", scope)
    if importer.problems:
        raise InvalidInput(*importer.problems)
    importer.keep_status(root, source)
    root.description, root.validated_names = scope.definition.description, sorted(set(root.validated_names))
    warnings = sorted(importer.warnings)
    if source.is_complete and source.is_settled and not importer.has_unread:
        warnings += await _check_plan(engine, bundle, operation)
    if any(each.status is Status.IN_PROGRESS for _, each in source.walk()):
        warnings.append("Heat has not finished with it. Unless it does, the stack is taken over as failed.")
    snapshots = list(_snapshots(engine, source.snapshots, warnings))
    for path, stack in source.walk():
        if path and stack.snapshots:
            warnings.append(
                f"The snapshots of {path} are not kept. Their images and backups stay in the cloud."
            )
    events = _events(engine, source)
    scrubbed = list(map(engine.redactor.scrub, warnings))
    return TakenOver(source, bundle, engine.tree, importer.signals, snapshots, events, scrubbed)


async def _check_plan(engine: EngineContext, bundle: Bundle, operation: Operation) -> list[str]:
    """Refuse a complete stack that an update to its own template would harm. Returns what else that does."""
    options, observer = OperationOptions(origin_id=operation.id, operation_id=operation.id), Observer(engine)
    changes = (await observer.resolve(lambda: plan_stack(root_scope(observer, bundle), options))).changes
    if harmful := [each for each in changes if each.destructive]:
        advice = "Give Heat a template that says what the stack is now."
        raise InvalidInput(*(Problem(_described(each), None, advice) for each in harmful))
    return list(map(_described, changes))


def _described(change: Change) -> str:
    return f"An update to the same template would {change.action} {change.resource}: {change.reason}."


def _snapshots(
    engine: EngineContext, snapshots: Sequence[HeatSnapshot], warnings: list[str]
) -> Iterator[StackSnapshot]:
    tokens: set[str] = set()
    for heats in snapshots:
        snapshot = StackSnapshot(id=heats.id, name=heats.name, created_at=heats.created_at)
        snapshot.status = Status.COMPLETE if heats.status == Status.COMPLETE else Status.FAILED
        snapshot.reason = engine.redactor.scrub(heats.reason)
        try:
            snapshot.bundle = heats.bundle() if heats.bundle else None
        except SetpointError as error:
            warnings.append(f"The snapshot {heats.name or heats.id} cannot be restored: {error}")
        for name, (type_name, data) in heats.resources.items():
            instance = next(iter(engine.tree.at(name)), None)
            kind = engine.catalog.get(
                instance.kind if instance and instance.type_name == type_name else type_name
            )
            copy = kind.inherit_copy(instance, data) if isinstance(kind, StackSnapshots) else None
            # A snapshot that failed still names the copies of the one before it.
            if kind and copy and copy[0] not in tokens:
                tokens.add(copy[0])
                snapshot.resources[name] = {"kind": kind.name, "token": copy[0], "properties": dict(copy[1])}
        yield snapshot


def _events(engine: EngineContext, source: HeatStack) -> list[Event]:
    masked_ids = {each.physical_id: shown_id(each) for _, each in engine.tree.walk(source.id)}
    events = [
        replace(
            event,
            path=path if event.is_stacks_own else join(path, event.path),
            physical_id=masked_ids.get(event.physical_id, event.physical_id),
            reason=engine.redactor.scrub(event.reason),
        )
        for path, stack in source.walk()
        for event in stack.events
    ]
    return sorted(events, key=lambda event: event.number or 0)
