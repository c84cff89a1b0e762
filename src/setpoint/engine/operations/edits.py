"""Changes to what is stored that leave the cloud alone: adopt, forget and move.

Each checks its input and gives the plan, with the function that carries it out under the claim.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import cast

from setpoint.engine.containers import declared_type, is_container
from setpoint.engine.observer import Observer
from setpoint.engine.planning.decision import stand_in
from setpoint.engine.planning.pins import Pins, PropertyPath, pin
from setpoint.engine.planning.scope import Scope, root_scope
from setpoint.engine.planning.wanted import Wanted, evaluate
from setpoint.engine.reading import Setting
from setpoint.engine.running.execution import Execution
from setpoint.engine.running.lifecycle import new_instance
from setpoint.engine.running.sweep import let_go
from setpoint.model.bundle import Bundle
from setpoint.model.cloud import UnresolvedName
from setpoint.model.plans import Action, Change, Plan
from setpoint.model.problems import InvalidInput, Problem, SetpointError, did_you_mean
from setpoint.model.records import Instance, Status, Verb
from setpoint.model.values import Value


@dataclass(frozen=True)
class Edit:
    plan: Plan
    carry_out: Callable[[Execution], None]


async def forget(setting: Setting, path: str) -> Edit:
    tree = setting.tree
    instances = tree.require(path)
    inside = [pair for instance in instances for pair in tree.walk(tree.inner_stack(instance), path)]
    changes = tuple(
        Change(
            at,
            Action.RETAIN,
            f"{each.physical_id or 'it'} is no longer managed, and stays as it is",
            each.type_name,
        )
        for at, each in (*((path, instance) for instance in instances), *inside)
    )

    def carry_out(execution: Execution) -> None:
        for instance in instances:
            execution.recorder.mark(
                path, instance, Verb.DELETE, Status.COMPLETE, "Forgotten: it stays in the cloud"
            )
            let_go(tree, execution.journal, instance)

    return Edit(Plan(tree.root.name, changes), carry_out)


async def move(setting: Setting, old_path: str, new_path: str) -> Edit:
    tree = setting.tree
    instances = tree.require(old_path)
    parent, _, name = new_path.rpartition("/")
    stack_id = tree.inner_stack(tree.require(parent)[0]) if parent else tree.root.id
    if not name or stack_id is None:
        raise InvalidInput(
            f"{new_path!r} is not a place for a resource: it must be a name in this or a nested stack."
        )
    if tree.at(new_path):
        raise InvalidInput(f"There is a resource {new_path!r} already.")
    if new_path.startswith(f"{old_path}/"):
        raise InvalidInput(f"{old_path} cannot be moved into itself.")
    change = Change(
        new_path,
        Action.IMPORT,
        f"it is moved from {old_path}, with no change in the cloud",
        instances[0].type_name,
    )

    def carry_out(execution: Execution) -> None:
        for instance in instances:
            tree.remove(instance)
            instance.stack_id, instance.name = stack_id, name
            tree.add(instance)
            if inner := tree.inner_stack(instance):
                tree.nested[inner].parent_id = stack_id
            # A failure stays a failure, so that the next `up` still looks into it.
            reason = instance.reason if instance.status is Status.FAILED else f"Moved from {old_path}"
            execution.recorder.mark(new_path, instance, instance.verb, instance.status, reason)

    return Edit(Plan(tree.root.name, (change,)), carry_out)


async def adopt(setting: Setting, path: str, physical_id: str, bundle: Bundle | None = None) -> Edit:
    """`bundle` declares the resource, if the stack's stored template does not."""
    tree, observer = setting.tree, Observer(setting)
    if bundle is None and tree.root.revision_id is None:
        raise InvalidInput(f"Stack {tree.root.name} has no template. Give one with -t.")
    top = root_scope(observer, bundle or setting.store.revision(cast(str, tree.root.revision_id)))
    try:
        scope, wanted, properties, pins = await observer.settle(lambda: _declaration(top, path))
    except InvalidInput:
        raise
    except SetpointError as error:
        raise InvalidInput(f"{path} cannot be adopted yet: {error}") from None

    sought = stand_in(wanted, physical_id)
    sought.properties = properties
    sighting = await observer.read(sought)
    if sighting.error:
        raise SetpointError(sighting.error)
    if sighting.instance is None:
        raise InvalidInput(f"There is no {wanted.type.name} with the id {physical_id!r}.")
    seen, stored = sighting.instance, tree.instances(scope.stack_id, wanted.definition.name)
    await _check_free(setting, path, seen, stored)

    def carry_out(execution: Execution) -> None:
        instance = new_instance(
            wanted, cast(str, scope.stack_id), scope.identity.name, scope.observer.setting.tree.root
        )
        instance.physical_id, instance.observed, instance.made = physical_id, seen.observed, True
        # Stored as it really is, so that the next plan shows what it takes to match the template.
        instance.properties = {**properties, **wanted.type.live_properties(seen)}
        instance.pins, instance.secret_keys, instance.metadata = pins, wanted.secret_keys, wanted.metadata
        instance.deletion_policy = wanted.definition.deletion_policy
        instance.rank = 1 + max((other.rank for other in stored), default=-1)
        tree.add(instance)
        for name, before in scope.edges.items():
            for needing in tree.instances(scope.stack_id, name)[:1]:
                if needing is instance or instance.name in before:
                    needed = (
                        each.id for other in before for each in tree.instances(scope.stack_id, other)[:1]
                    )
                    needing.requires = sorted({*needing.requires, *needed})
                    execution.journal.put(needing)
        execution.recorder.mark(path, instance, Verb.ADOPT, Status.COMPLETE, "Adopted")

    reason = f"{physical_id} is managed from now on, and will be deleted with the stack"
    return Edit(
        Plan(tree.root.name, (Change(path, Action.IMPORT, reason, wanted.definition.type_name),)), carry_out
    )


def _declaration(scope: Scope, path: str) -> tuple[Scope, Wanted, dict[str, Value], Pins]:
    *parents, name = path.split("/")
    for parent in parents:
        if (inner := scope.outcome(parent).inner) is None:
            raise InvalidInput(f"{parent} is not a nested stack or a group.")
        scope = inner
    if name not in scope.definition.resources:
        hint = did_you_mean(name, scope.definition.resources) or "Give the template that declares it with -t."
        raise InvalidInput(Problem(f"The template has no resource {path!r}.", suggestion=hint))
    resource_type = declared_type(scope.definition.resources[name])
    if resource_type.local or is_container(resource_type):
        raise InvalidInput(f"{path} is not an object in the cloud, so there is nothing to adopt.")
    wanted, observer = evaluate(scope, name), scope.observer

    def resolve(kind: str, text: Value, at: PropertyPath) -> Value:
        if isinstance(found := observer.resolve(kind, text), UnresolvedName):
            raise InvalidInput(wanted.definition.problem(str(found), at, found.suggestion))
        return found

    return scope, wanted, *pin(resource_type.properties, wanted.properties, {}, resolve)


def check_unmanaged(setting: Setting, seen: Instance, *, here: bool = True) -> None:
    """Refuse an object that another stack of the project manages, or if `here`, this one."""
    tree, physical_id = setting.tree, cast(str, seen.physical_id)
    holders = [(tree.root.name, each) for each in tree.holders(physical_id) if here]
    for stack, holder in (*holders, *setting.store.holders(physical_id, tree.root)):
        if setting.identity(holder) == setting.identity(seen) and not holder.external:
            raise InvalidInput(f"{physical_id} is already managed, as {holder.name} of stack {stack}.")


async def _check_free(setting: Setting, path: str, seen: Instance, stored: list[Instance]) -> None:
    check_unmanaged(setting, seen)
    for instance in stored:
        sighting = await Observer(setting).read(instance)
        if instance.physical_id and (sighting.instance or sighting.error):
            raise InvalidInput(
                f"{path} already stands for {instance.physical_id}. To let go of that, use `forget`."
            )
