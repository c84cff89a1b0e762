"""An import from beginning to end: work it out in memory, prove that it plans as no change, and store it."""

import uuid
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace

from setpoint.engine.apply.execution import Execution
from setpoint.engine.operations.importing.evidence import Evidence
from setpoint.engine.operations.importing.importer import HeatImporter
from setpoint.engine.operations.importing.inputs import Source
from setpoint.engine.operations.importing.shared_ownership import digest_of
from setpoint.engine.plan.candidates import OperationOptions
from setpoint.engine.plan.planner import plan_stack
from setpoint.engine.plan.scope import Scope, root_identity, root_scope
from setpoint.engine.refresh.observer import Observer
from setpoint.engine.runtime.context import EngineContext
from setpoint.engine.state.tree import Tree
from setpoint.model.bundle import Bundle
from setpoint.model.operations import Operation, finished_adoption
from setpoint.model.plans import Action, Change, Plan
from setpoint.model.problems import InvalidInput, Problem, SetpointError
from setpoint.model.records import ResourceInstance, RootStack, Status, Verb
from setpoint.model.values import Json, reveal, same
from setpoint.store.store import Store, StoredStack
from setpoint.template.validation import validate

_FROM_HEAT = ("name", "key", "description", "validated_names", "imported_from")
_OPTIONS = ("owner", "tags", "timeout_minutes", "rollback")


@dataclass(frozen=True)
class Import:
    """A planned import. Nothing is stored until `carry_out`."""

    source: Source
    bundle: Bundle
    tree: Tree
    operation: Operation
    plan: Plan

    def carry_out(self, execution: Execution) -> None:
        """Record the stack and all of its resources, to be stored in one commit."""
        tree = execution.engine.tree
        assert self.operation.revision_id
        execution.store_revision(self.operation.revision_id, self.bundle)
        for name in (*_FROM_HEAT, *_OPTIONS):
            setattr(tree.root, name, getattr(self.tree.root, name))
        tree.root.revision_id = tree.root.good_revision_id = self.operation.revision_id
        tree.root.deleted_at = None
        execution.make_current(self.operation)
        tree.nested |= self.tree.nested
        for path, instance in self.tree.walk(tree.root.id):
            tree.add(instance)
            execution.recorder.mark(path, instance, Verb.ADOPT, Status.COMPLETE, "Imported from Heat")
        reason = f"Imported from Heat's stack {self.source.stack.name}"
        execution.recorder.mark_root(Verb.ADOPT, Status.COMPLETE, reason)


def is_as_imported(store: Store, root: RootStack) -> bool:
    """Whether Heat still has the stack, and nothing has been done to it here since its import."""
    if not root.epoch or not (stored := store.read_stack(root)).root.imported_from:
        return False
    is_scaled = any(each.scaled_by for each in stored.instances)
    return not is_scaled and store.history.entries(root.id)[0].action == "import"


def check_room(store: Store, root: RootStack, source: Source) -> None:
    """Refuse an import that is a repeat, or cannot take the name of `root`."""
    if root.id == source.stack.id and is_as_imported(store, root):
        return  # It is read again, with what Heat has done since.
    if root.epoch and root.id != source.stack.id:
        raise InvalidInput(Problem(f"There is a stack {root.name!r} already.", None, "Choose another name."))
    for other in store.roots(id=source.stack.id, living=True):
        raise InvalidInput(f"Heat's stack {source.stack.name} is already managed here, as {other.name!r}.")
    if root.name != source.stack.name and source.uses_its_name:
        message = "The template uses the stack's name, so another name would change its resources."
        raise InvalidInput(Problem(message, suggestion=f"Import it as {source.stack.name}."))


async def propose_import(engine: EngineContext, source: Source, given: Mapping[str, Json]) -> Import:
    """Plan an import into `engine`'s new stack. That keeps Heat's id, as `OS::stack_id`."""
    check_room(engine.store, engine.tree.root, source)
    bundle, shown = source.bundle(given), source.shown
    root = replace(
        engine.tree.root,
        id=source.stack.id,
        epoch=0,
        owner=shown.get("stack_owner") or "",
        tags=shown.get("tags") or [],
        timeout_minutes=shown.get("timeout_mins"),
        rollback=not shown.get("disable_rollback", True),
    )
    operation = replace(finished_adoption(root, uuid.uuid4().hex), rollback=root.rollback)
    operation.timeout_minutes = root.timeout_minutes or operation.timeout_minutes
    engine = replace(engine, tree=Tree(StoredStack(root, [], [], [], None)))
    with engine.redactor.scrubbing_problems():
        warnings = await _take_over(engine, source, bundle, operation, given)
    changes = (
        Change(path, Action.IMPORT, _reason(engine, instance), instance.type_name)
        for path, instance in engine.tree.walk(root.id)
    )
    plan = Plan(root.name, tuple(changes), tuple(map(engine.redactor.scrub, warnings)))
    return Import(source, bundle, engine.tree, operation, plan)


async def _take_over(
    engine: EngineContext, source: Source, bundle: Bundle, operation: Operation, given: Mapping[str, Json]
) -> list[str]:
    """Fill the tree from Heat, and check that it plans as no change. Returns the warnings."""
    root = engine.tree.root
    if errors := validate(bundle, engine.catalog, root_identity(root)).errors:
        raise InvalidInput(*errors)
    scope = root_scope(Observer(engine), bundle)
    root.description, parameters = scope.definition.description, scope.definition.parameters
    evidence = Evidence({name: parameters.get(name, given[name]) for name in source.hidden})
    importer = HeatImporter(engine, operation, evidence)
    differing = (
        await _differing_outputs(scope, source, evidence) if await importer.stack(scope, source.stack) else []
    )
    if problems := [*evidence.problems(), *importer.problems]:
        raise InvalidInput(*problems)
    root.validated_names = sorted(set(root.validated_names))
    root.imported_from = {
        "digest": digest_of(source.stack.outline),
        "stacks": sorted(engine.tree.nested),
    }

    options, observer = OperationOptions(operation_id=operation.id), Observer(engine)
    draft = await observer.resolve(lambda: plan_stack(root_scope(observer, bundle), options))
    if draft.changes:
        raise InvalidInput(
            *(f"The next `up` would {each.action} {each.resource}: {each.reason}." for each in draft.changes)
        )
    return [*sorted(importer.warnings), *evidence.warnings(), *_stack_warnings(differing)]


async def _differing_outputs(scope: Scope, source: Source, evidence: Evidence) -> list[str]:
    async def agrees(name: str, heats: Json) -> bool:
        try:
            ours = await scope.observer.resolve(lambda: scope.output(name))
        except SetpointError:
            return False
        evidence.weigh(f"the output {name!r}", ours, heats)
        return same(reveal(ours), heats)

    outputs = (each for each in source.shown.get("outputs") or () if not each.get("output_error"))
    return [
        each["output_key"] for each in outputs if not await agrees(each["output_key"], each["output_value"])
    ]


def _stack_warnings(differing_outputs: list[str]) -> Iterator[str]:
    for name in sorted(differing_outputs):
        yield f"The output {name!r} will not have the value that Heat shows."


def _reason(engine: EngineContext, instance: ResourceInstance) -> str:
    if instance.external:
        return f"{instance.physical_id} is external, and is only read"
    if engine.tree.inner_stack(instance):
        return f"it is Heat's nested stack {instance.physical_name}"
    if engine.type_of(instance).local:
        return "it keeps its values, and has no object in the cloud"
    return f"{instance.physical_id} is managed from now on"
