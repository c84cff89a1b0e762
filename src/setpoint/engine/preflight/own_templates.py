"""Plans the update of a nested stack by itself. It changes the tree, which must be one that is only read."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import cast

from setpoint.engine.plan.candidates import OperationOptions
from setpoint.engine.plan.planner import Draft, plan_stack
from setpoint.engine.plan.policies import apply_policies
from setpoint.engine.plan.scope import Outcome, Scope, open_stored, root_scope
from setpoint.engine.preflight.conflicts import find_conflicts
from setpoint.engine.preflight.deletions import with_losses
from setpoint.engine.preflight.link_effects import with_link_effects
from setpoint.engine.preflight.ordering import plan_in_order
from setpoint.engine.preflight.proposals import check_immutable_parameters, check_objections
from setpoint.engine.preflight.protection import protection_blockers
from setpoint.engine.refresh.observer import Observer
from setpoint.engine.runtime.context import EngineContext
from setpoint.engine.state.names import is_within
from setpoint.engine.state.own_templates import set_own_template
from setpoint.engine.state.sizes import StoredSize
from setpoint.model.bundle import Bundle
from setpoint.model.groups import GroupType, ScalableType
from setpoint.model.operations import DEFAULT_TIMEOUT_MINUTES, OwnTemplate, StackOptions
from setpoint.model.plans import Action, Change, Plan
from setpoint.model.problems import InvalidInput
from setpoint.model.values import leaves
from setpoint.template.stack import Stack
from setpoint.template.validation import validate


@dataclass(frozen=True)
class NestedProposal:
    own: OwnTemplate
    scope: Scope
    """The nested stack as it will be."""
    plan: Plan
    """Its blockers are those for which the request is refused."""


async def propose_own_template(
    engine: EngineContext, path: str, bundle: Bundle, options: StackOptions
) -> NestedProposal:
    with engine.redactor.scrubbing_problems():
        return await _propose(engine, path, bundle, options)


async def _propose(engine: EngineContext, path: str, bundle: Bundle, options: StackOptions) -> NestedProposal:
    tree, observer = engine.tree, Observer(engine, in_place=True)
    above, holder = engine.store.revision(tree.root.revision_id or ""), tree.at(path)[0]
    definition = await observer.resolve(lambda: _checked(*open_stored(observer, above, path), bundle))
    is_group = isinstance(engine.type_of(holder), GroupType)
    own = OwnTemplate(bundle, list(definition.resources), options, holder.properties if is_group else {})
    set_own_template(tree.nested[holder.physical_id or ""], own)
    for changed in apply_policies(engine, bundle, definition, holder.physical_id):
        engine.tree.outdate(changed)
    displaced: dict[str, str] = {}

    def plan(planning: OperationOptions) -> Draft:
        displaced.update(planning.displaced)
        return plan_stack(cast(Scope, open_stored(observer, above, path)[1].inner), planning)

    minutes = options.timeout_minutes or DEFAULT_TIMEOUT_MINUTES
    draft = await plan_in_order(
        observer, plan, OperationOptions(converge=options.converge, timeout_minutes=minutes)
    )
    await check_objections(engine, draft.decisions)
    changes = with_link_effects(engine, draft.changes, draft.decisions)
    changes, losses = await with_losses(engine, changes, draft.decisions)
    blockers = [*protection_blockers(tree, changes), *draft.blockers, *losses]
    blockers += [*await find_conflicts(engine, draft), *_outside_users(engine, path, changes, displaced)]
    assert draft.scope
    return NestedProposal(own, draft.scope, Plan(tree.root.name, tuple(changes), blockers=tuple(blockers)))


def _checked(parent: Scope, stored: Outcome, bundle: Bundle) -> Stack:
    """The stack that the bundle declares in place of the stored one. Raises `InvalidInput`."""
    assert stored.inner and stored.instance
    engine, above, name = parent.observer.engine, cast(Stack, parent.definition), stored.instance.name
    identity, placement = stored.inner.identity, above.placement(name, parent)
    report = validate(bundle, engine.catalog, identity, held=StoredSize(engine.tree), placement=placement)
    if not all(problem.warning for problem in report.problems):
        raise InvalidInput(*report.problems)
    definition = above.own(name, bundle, parent, identity)
    engine.redactor.note(dict(definition.parameters))
    check_immutable_parameters(definition, (stored.own_definition or stored.inner.definition).parameters)
    if isinstance(kind := engine.type_of(stored.instance), GroupType):
        _check_members(definition, scales=kind.has_lasting_members)
    return definition


def _check_members(group: Stack, *, scales: bool) -> None:
    if not group.scope.template.dialect.hot:
        raise InvalidInput("The template of a group's stack must be a HOT template.")
    for member in group.resources.values() if scales else ():
        if member.depends_on:
            problem = member.problem("Any member of this group may leave it, so none can depend on another.")
            raise InvalidInput(replace(problem, suggestion="Put both in a nested template."))


async def losses_by_reverting(engine: EngineContext, draft: Draft, plan: Plan) -> list[str]:
    """A refusal for all data that a nested stack's own template added, and that the root's update deletes.

    The API shows no plan, and whoever updates the root may not know what was added below it. A scaling
    group is exempt: its members come and go.
    """
    tree = engine.tree
    tops = [each for each in draft.reverted if not isinstance(engine.type_of(tree.at(each)[0]), ScalableType)]
    lost = [
        (top, change)
        for top in tops
        for change in plan.changes
        if change.action is Action.DELETE and change.instance_id and change.loses
        if is_within(change.resource, top) and not _is_declared(draft, change.resource)
    ]
    if lost and (revision_id := tree.root.good_revision_id):
        observer, bundle = Observer(engine), engine.store.revision(revision_id)
        with suppress(InvalidInput):  # What the root's last template declared is removed on purpose.
            last = await observer.resolve(
                lambda: plan_stack(root_scope(observer, bundle), OperationOptions())
            )
            lost = [(top, change) for top, change in lost if not _is_declared(last, change.resource)]
    return [
        f"{change.resource}: It would be deleted with {change.loses}, since {top} was updated by itself and "
        "this update undoes that. Add it to this template, or first update that stack to remove it."
        for top, change in lost
    ]


def _is_declared(draft: Draft, path: str) -> bool:
    stack, _, name = path.rpartition("/")
    return name in draft.edges.get(stack, ())


def _outside_users(
    engine: EngineContext, top: str, changes: Sequence[Change], displaced: dict[str, str]
) -> Iterator[str]:
    """A blocker for each object that goes while a resource outside the nested stack still has it."""
    stored = engine.tree.paths()
    going = {
        stored[each.instance_id][1].physical_id: each.resource
        for each in changes
        if each.action in (Action.DELETE, Action.REPLACE)
        and each.instance_id in stored
        and not engine.type_of(stored[each.instance_id][1]).local
    }
    for path, user in stored.values() if going else ():
        if is_within(path, top) or engine.type_of(user).local or engine.tree.inner_stack(user):
            continue
        named = (going.get(leaf) for leaf in leaves(user.properties) if isinstance(leaf, str))
        if used := displaced.get(user.id) or next(filter(None, named), None):
            yield f"{used}: {path} uses it, and is outside this nested stack. Update the root stack instead."
