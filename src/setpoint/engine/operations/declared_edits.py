"""The moves and adoptions that a stacks file declares. Each is made only if it has not been, so it can stay.

They change trees through an `Editor`, so that a plan rehearses the very code that records them.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from setpoint.engine.apply.lifecycle import add_instance
from setpoint.engine.operations import adoption, edits
from setpoint.engine.operations.edits import Edit, Editor
from setpoint.engine.plan.desired import DesiredState, evaluate
from setpoint.engine.plan.scope import Outcome, Scope, root_scope
from setpoint.engine.refresh.observer import Observer
from setpoint.engine.runtime.context import EngineContext
from setpoint.engine.state import transitions
from setpoint.engine.state.containers import declared_type, is_container
from setpoint.engine.state.protection import follow_move
from setpoint.engine.state.redaction import shown_id
from setpoint.engine.state.tree import Tree
from setpoint.model.bundle import Bundle
from setpoint.model.declarations import Move
from setpoint.model.plans import Action, Change
from setpoint.model.problems import InvalidInput, Problem, did_you_mean
from setpoint.model.records import ResourceInstance, Status, Verb
from setpoint.model.values import is_known


@dataclass
class DeclaredEdits:
    """Makes the edits of one stack. `bundle` is the template that it is about to be given."""

    engine: EngineContext
    editor: Editor
    bundle: Bundle
    changes: list[Change] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)

    def is_pending(self, move: Move, source: Tree) -> bool:
        """Whether a move into this stack, out of this tree, is yet to be made."""
        is_done, is_own = bool(self.engine.tree.at(move.new_path)), move.source == move.target
        if not source.at(move.old_path):
            return False
        if is_own and is_done and self._declares(move.old_path):
            return False  # The old name has been given to another resource since.
        if is_own and (is_done or self._declares(move.old_path)):
            raise _conflict(move, both_exist=is_done)
        return not is_done

    async def move(self, move: Move) -> None:
        self.make_place(move.new_path)
        self._carry_out(await edits.move(self.engine, move.old_path, move.new_path))

    async def take(self, move: Move, source: Tree) -> None:
        """Take a resource out of another stack's tree. Its rows change their owner in this stack's commit."""
        tree, instances, origin = self.engine.tree, source.at(move.old_path), f"{move.source}:{move.old_path}"
        inside = source.inside(*instances)
        if any(each.credentials or each.guest or each.hooks for each in (*instances, *inside)):
            raise InvalidInput(
                f"{origin} cannot move to another stack, since guests or hooks call it in that one."
            )
        stack_id = self.make_place(move.new_path)

        def carry_out(editor: Editor) -> None:
            follow_move(source.root, move.old_path, tree.root, move.new_path)
            for each in (*instances, *inside):
                if inner := source.inner_stack(each):
                    tree.nested[inner] = source.nested.pop(inner)
                    editor.journal.put(tree.nested[inner])
                source.remove(each)
            for each in inside:
                tree.add(each)
                editor.journal.put(each)
            for each in instances:
                edits.place(tree, editor, each, stack_id, move.new_path, origin)

        reason = f"it is moved from {origin}, with no change in the cloud"
        change = Change(move.new_path, Action.IMPORT, reason, instances[0].type_name)
        edit = {"command": "adopt", "path": move.new_path}
        self._carry_out(await edits.recorded(self.engine, edit, [change], carry_out))

    def let_go(self, move: Move) -> None:
        """For a plan of the stack that a resource leaves: take it out of the tree, if it is still there."""
        tree = self.engine.tree
        if instances := tree.at(move.old_path):
            reason = f"it is moved to {move.target}:{move.new_path}, with no change in the cloud"
            self.changes.append(Change(move.old_path, Action.RETAIN, reason, instances[0].type_name))
            for each in (*tree.inside(*instances), *instances):
                tree.remove(each)

    def is_leaving(self, move: Move, target: Tree) -> bool:
        """Whether a move out of this stack, into this tree, is yet to be made."""
        if not self.engine.tree.at(move.old_path):
            return False
        is_done, is_declared = bool(target.at(move.new_path)), self._declares(move.old_path)
        if is_done != is_declared:
            raise _conflict(move, both_exist=is_done)
        return not is_done

    def check_empty(self, move: Move, source: Tree) -> None:
        """For a move with nothing at either path. The old one may be misspelt, or its stack destroyed."""
        if not self._declares(move.new_path):
            return
        scope = self._scope_of(move.new_path, making=False)
        assert scope
        kind = declared_type(scope.definition.resources[move.new_path.rpartition("/")[2]]).name
        missing = f"There is no {move.source}:{move.old_path} to move"
        alike = [path for path, each in source.walk(source.root.id) if each.kind == kind]
        if move.source == move.target:
            leaving = [path for path in alike if not self._declares(path)]
            hint = f"Did you mean {' or '.join(leaving[:3])}, which would be removed?" if leaving else None
        else:
            hint = did_you_mean(move.old_path, alike)
        if hint:
            advice = f"{hint} If not, take that entry out of `moved`."
            raise InvalidInput(Problem(f"{missing} to {move.new_path}.", suggestion=advice))
        self.warnings.append(f"{missing}, so {move.new_path} is made anew.")

    async def adopt(self, adoptions: Mapping[str, str]) -> None:
        """Adopt these objects, each after those that it refers to."""
        waiting = {path: id_ for path, id_ in adoptions.items() if not await self._is_adopted(path, id_)}
        while waiting:
            refusals, count = [], len(waiting)
            for path, id_ in list(waiting.items()):
                try:
                    self.make_place(path)
                    edit = await adoption.adopt(self.engine, path, id_, self.bundle, stores=False)
                except InvalidInput as refusal:
                    refusals.append(refusal)
                else:
                    self._carry_out(edit)
                    del waiting[path]
            if len(refusals) == count:
                raise InvalidInput(*(problem for each in refusals for problem in each.problems))

    async def _is_adopted(self, path: str, physical_id: str) -> bool:
        held = [each for each in self.engine.tree.at(path) if each.physical_id]
        if held and all(each.physical_id != physical_id for each in held):
            # An object that was adopted, and has been replaced since, is gone or retained.
            named = replace(held[0], physical_id=physical_id, data={}, observed={})
            if (
                not self.engine.store.was_retained(physical_id)
                and (await Observer(self.engine).read(named)).instance
            ):
                message = (
                    f"{physical_id} cannot be adopted, since {path} stands for {shown_id(held[0])} already."
                )
                advice = f"Take that entry out of `adopt`, or `forget` {path} first."
                raise InvalidInput(Problem(message, suggestion=advice))
            self.warnings.append(
                f"{path} stands for {shown_id(held[0])} already, so {physical_id} is not adopted."
            )
        return bool(held)

    def _carry_out(self, edit: Edit) -> None:
        edit.carry_out(self.editor)
        self.changes += edit.plan.changes
        self.warnings += [each for each in edit.plan.warnings if each != edits.OUTDATED]
        if self.engine.tree.root.verb is Verb.INIT:
            self.editor.recorder.mark_root(Verb.ADOPT, Status.COMPLETE, "Started with resources that exist")

    def _declares(self, path: str) -> bool:
        scope = self._scope_of(path, making=False)
        return scope is not None and path.rpartition("/")[2] in scope.definition.resources

    def require_declared(self, path: str) -> None:
        if not self._declares(path):
            scope, name = self._scope_of(path, making=False), path.rpartition("/")[2]
            hint = did_you_mean(name, scope.definition.resources) if scope else None
            raise InvalidInput(
                Problem(
                    f"The template of stack {self.engine.tree.root.name} has no resource {path!r}.",
                    None,
                    hint,
                )
            )

    def make_place(self, path: str) -> str:
        """The id of the stack that declares this path. Nested stacks on the way are added if they are new."""
        self.require_declared(path)
        scope = self._scope_of(path, making=True)
        assert scope and scope.stack_id
        return scope.stack_id

    def _scope_of(self, path: str, *, making: bool) -> Scope | None:
        """The stack that would have this path, with every resource's values taken as unknown."""
        scope: Scope | None = root_scope(Observer(self.engine), self.bundle)
        for parent in path.split("/")[:-1]:
            declared = scope and scope.definition.resources.get(parent)
            if not (scope and declared and is_container(declared_type(declared))):
                return None
            scope.outcomes = {name: Outcome() for name in scope.definition.resources}
            desired = evaluate(scope, parent)
            holder = next(iter(self.engine.tree.instances(scope.stack_id, parent)), None)
            if holder and holder.kind != desired.type.name:
                return None
            if making and holder is None:
                holder = self._add_stack(scope, desired)
            scope = scope.open(parent, holder, desired.marked).inner
        return scope

    def _add_stack(self, scope: Scope, desired: DesiredState) -> ResourceInstance:
        holder = add_instance(self.engine.tree, desired, scope.identity)
        plain = (
            key
            for key, value in desired.properties.items()
            if is_known(value) and key not in desired.secret_keys
        )
        transitions.declare(
            holder,
            {
                "properties": dict.fromkeys(desired.properties)
                | {key: desired.properties[key] for key in plain}
            },
        )
        self.editor.recorder.mark(
            desired.path, holder, Verb.INIT, Status.COMPLETE, "Added for what moves into it"
        )
        return holder


async def move_into(engine: EngineContext, old_path: str, new_path: str, bundle: Bundle) -> Edit:
    """A move to a path of this template, which may lead into a nested stack or a group that is new."""
    DeclaredEdits(engine, edits.Rehearsal(engine), bundle).require_declared(new_path)
    return await edits.move(
        engine, old_path, new_path, lambda editor: DeclaredEdits(engine, editor, bundle).make_place(new_path)
    )


async def announce_departure(engine: EngineContext, editor: Editor, move: Move) -> None:
    """Record in the stack that a resource is about to leave that its stored template no longer holds."""
    tree = engine.tree
    instances = tree.at(move.old_path)
    leaving = {each.id for each in (*instances, *tree.inside(*instances))}

    def carry_out(editor: Editor) -> None:
        # Or this stack would take the object for a duplicate of its own, and delete it.
        for each in [each for each in tree.unconfirmed_creates.values() if each.instance.id in leaving]:
            editor.journal.drop(tree.unconfirmed_creates.pop(each.id))
        for instance in instances:
            editor.journal.put(instance)  # The nested stacks that it leaves change too.

    edit = {"command": "move", "path": move.old_path, "to": f"{move.target}:{move.new_path}"}
    (await edits.recorded(engine, edit, [], carry_out)).carry_out(editor)


def _conflict(move: Move, *, both_exist: bool) -> InvalidInput:
    is_own = move.source == move.target
    old, new = (
        (move.old_path, move.new_path)
        if is_own
        else (f"{move.source}:{move.old_path}", f"{move.target}:{move.new_path}")
    )
    if both_exist:
        why, advice = "both of them exist", "Take that entry out of `moved`, or `forget` one of them."
    else:
        why, advice = f"the template of stack {move.source} still has it", "Take it out of that template."
    return InvalidInput(Problem(f"{old} cannot be moved to {new}, since {why}.", suggestion=advice))
