"""Changes to what is stored that leave the cloud alone: forget and move, and what they share with adopt.

Each checks its input and gives the plan, with the function that carries it out under the claim.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Protocol

from setpoint.engine.apply.deletion import abandon
from setpoint.engine.apply.links import retain_links
from setpoint.engine.plan.edited import SNAPSHOT
from setpoint.engine.plan.scope import Scope, root_scope
from setpoint.engine.refresh.observer import Observer
from setpoint.engine.runtime.context import EngineContext
from setpoint.engine.runtime.journal import Writer
from setpoint.engine.runtime.recorder import Recorder
from setpoint.engine.state.names import paths_above
from setpoint.engine.state.own_templates import nested_stack
from setpoint.engine.state.protection import follow_move, protection_of, refusal
from setpoint.engine.state.redaction import shown_id
from setpoint.engine.state.tree import Tree
from setpoint.model.bundle import Bundle
from setpoint.model.plans import Action, Change, Plan
from setpoint.model.problems import InvalidInput, Problem, SetpointError
from setpoint.model.records import Event, NestedStack, ResourceInstance, Status, Verb
from setpoint.store.rows import Record

OUTDATED = (
    "The stored template does not have this change. Until the stack is updated with one that has, "
    "--existing, a rollback, resume and scaling are refused."
)


class Editor(Protocol):
    """What an edit is recorded with: an `Execution`, or for a plan a `Rehearsal`."""

    @property
    def journal(self) -> Writer: ...
    @property
    def recorder(self) -> Recorder: ...

    def store_revision(self, revision_id: str, bundle: Bundle) -> None: ...


class Rehearsal:
    """Lets edits change a tree that is only read, and stores nothing."""

    def __init__(self, engine: EngineContext) -> None:
        self.journal, self._tree = self, engine.tree
        self.recorder = Recorder(engine.tree, engine.redactor, self, None)

    def store_revision(self, revision_id: str, bundle: Bundle) -> None: ...
    def add_event(self, event: Event) -> None: ...

    def put(self, record: Record) -> None:
        if isinstance(record, ResourceInstance | NestedStack):
            self._tree.outdate(record)

    drop = put


@dataclass(frozen=True)
class Edit:
    action: str
    """Its name in the stack's history."""
    plan: Plan
    carry_out: Callable[[Editor], None]
    path: str = ""
    """What it is about, if its plan has no changes."""


async def forget(engine: EngineContext, path: str) -> Edit:
    tree = engine.tree
    instances = tree.require(path)
    for instance in instances:
        if (protected := protection_of(tree, instance)) is not None:
            raise SetpointError(f"{path}: {refusal(tree.root, protected, 'forgotten')}")
    inside = [pair for instance in instances for pair in tree.walk(tree.inner_stack(instance), path)]
    changes = []
    for at, each in (*((path, instance) for instance in instances), *inside):
        kind = engine.type_of(each)
        loses = kind.loses_data(each) if kind.local else None
        stays = "only the stack has it" if loses else "stays as it is"
        reason = f"{shown_id(each) or 'it'} is no longer managed, and {stays}"
        changes.append(Change(at, Action.RETAIN, reason, each.type_name, loses))

    def carry_out(editor: Editor) -> None:
        for instance in instances:
            editor.recorder.mark(
                path, instance, Verb.DELETE, Status.COMPLETE, "Forgotten: it stays in the cloud"
            )
            retain_links(engine, editor.journal, instance)
            abandon(tree, editor.journal, instance)

    return await recorded(engine, {"command": "forget", "path": path}, changes, carry_out)


async def move(
    engine: EngineContext, old_path: str, new_path: str, make_place: Callable[[Editor], str] | None = None
) -> Edit:
    """`make_place` adds the nested stacks that the new path needs, and gives the id of the innermost."""
    tree = engine.tree
    instances = tree.require(old_path)
    parent, _, name = new_path.rpartition("/")
    holders = tree.at(parent) if parent else ()
    if parent and not holders and not make_place:
        advice = "If that is a new nested stack or group, give the template that has it with -t."
        raise InvalidInput(Problem(f"Stack {tree.root.name} has no resource {parent!r}.", suggestion=advice))
    existing = tree.inner_stack(holders[0]) if holders else tree.root.id
    if not name or existing is None:
        raise InvalidInput(
            f"{new_path!r} is not a place for a resource: it must be a name in this or a nested stack."
        )
    if tree.at(new_path):
        raise InvalidInput(f"There is a resource {new_path!r} already.")
    if new_path.startswith(f"{old_path}/"):
        raise InvalidInput(f"{old_path} cannot be moved into itself.")
    reason = f"it is moved from {old_path}, with no change in the cloud"

    def carry_out(editor: Editor) -> None:
        stack_id = make_place(editor) if make_place else existing
        follow_move(tree.root, old_path, tree.root, new_path)
        for instance in instances:
            editor.journal.put(instance)  # The nested stacks that it leaves change too.
            tree.remove(instance)
            place(tree, editor, instance, stack_id, new_path, old_path)

    change = Change(new_path, Action.IMPORT, reason, instances[0].type_name)
    return await recorded(engine, {"command": "move", "path": old_path, "to": new_path}, [change], carry_out)


def place(
    tree: Tree, editor: Editor, instance: ResourceInstance, stack_id: str, path: str, origin: str
) -> None:
    """Put an instance that has been taken out of a tree at this path, which is in the stack of this id."""
    instance.stack_id, instance.name = stack_id, path.rpartition("/")[2]
    tree.add(instance)
    if inner := tree.inner_stack(instance):
        tree.nested[inner].parent_id = stack_id
    # A failure stays a failure, so that the next `up` still looks into it.
    why = instance.reason if instance.status is Status.FAILED else f"Moved from {origin}"
    editor.recorder.mark(path, instance, instance.verb, instance.status, why)


async def recorded(
    engine: EngineContext,
    edit: dict[str, str],
    changes: Sequence[Change],
    carry_out: Callable[[Editor], None],
    warnings: Sequence[str] = (),
) -> Edit:
    """Build the `Edit`. Carrying it out also records each stored template that would undo it."""
    root, operation = engine.tree.root, engine.tree.operation
    edits = list(root.edits)
    bundles = {
        each: engine.store.revision(each)
        for each in sorted(filter(None, {root.revision_id, root.good_revision_id}))
    }
    snapshots = engine.store.listings.snapshots(root.id)
    bundles |= {SNAPSHOT + each.id: each.bundle for each in snapshots if each.bundle}
    for revision_id, bundle in bundles.items():
        if undone := [each for each in edits if each["revision"] == revision_id and _undoes(edit, each)]:
            edits.remove(undone[-1])
        elif edit["command"] == "forget" and revision_id.startswith(SNAPSHOT):
            continue  # A restore makes another, and leaves the forgotten one alone.
        elif not await _agrees(engine, bundle, edit):
            edits.append(edit | {"revision": revision_id})
    if any(each["revision"] == root.revision_id for each in edits):
        warnings = [*warnings, OUTDATED]

    def carry_out_all(editor: Editor) -> None:
        root.edits = edits
        if operation:
            for path in filter(None, (edit["path"], edit.get("to"))):
                operation.approval = operation.approval.without(path)
            editor.journal.put(operation)
        carry_out(editor)

    return Edit(
        edit["command"],
        engine.redactor.scrub_plan(Plan(root.name, tuple(changes), tuple(warnings))),
        carry_out_all,
    )


def _undoes(edit: dict[str, str], earlier: dict[str, str]) -> bool:
    if edit["command"] == "move":
        return (edit["path"], edit["to"]) == (earlier.get("to"), earlier["path"])
    return edit["path"] == earlier["path"] and {edit["command"], earlier["command"]} == {"adopt", "forget"}


async def _agrees(engine: EngineContext, bundle: Bundle, edit: dict[str, str]) -> bool:
    """Whether the template already says what the edit makes true."""
    observer = Observer(engine)
    paths = [each for each in (edit["path"], edit.get("to")) if each]
    above = (each for path in paths for each in paths_above(path))
    stacks = (nested_stack(engine.tree, holder) for path in above for holder in engine.tree.at(path))
    if any(each and (each.own or each.good_own) for each in stacks):
        return False  # It has two templates, its own and its parent's.

    def judge() -> bool:
        scope = root_scope(observer, bundle)
        if edit["command"] == "move":
            return _declares(scope, edit["to"]) and not _declares(scope, edit["path"])
        return _declares(scope, edit["path"]) == (edit["command"] == "adopt")

    try:
        return await observer.resolve(judge)
    except SetpointError:
        return False


def _declares(scope: Scope, path: str) -> bool:
    name, _, rest = path.partition("/")
    if name not in scope.definition.resources or not rest:
        return name in scope.definition.resources
    inner = scope.outcome(name).inner
    return inner is not None and _declares(inner, rest)
