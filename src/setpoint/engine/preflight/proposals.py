"""From what the user asks for to a plan that can be approved."""

import asyncio
import uuid
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from setpoint.engine.plan.candidates import OperationOptions
from setpoint.engine.plan.changes import removal, snapshot_removals
from setpoint.engine.plan.credentials import check_deletions, moved_url_warnings
from setpoint.engine.plan.decision import Decision
from setpoint.engine.plan.edited import require_current, require_reusable, require_way_back
from setpoint.engine.plan.planner import plan_stack
from setpoint.engine.plan.policies import apply_policies, weakening_warnings
from setpoint.engine.plan.rollback import kept_by_rollback
from setpoint.engine.plan.scope import Scope, root_scope
from setpoint.engine.plan.selection import Selection, left_out_users
from setpoint.engine.preflight.conflicts import find_conflicts
from setpoint.engine.preflight.declared import check_paths, consumer_blockers, has_new_declarations
from setpoint.engine.preflight.deletions import listing_first, with_losses
from setpoint.engine.preflight.details import defaults_taken, output_changes, outputs_of, with_details
from setpoint.engine.preflight.drift import Refresh, refresh
from setpoint.engine.preflight.duplicates import find_duplicates
from setpoint.engine.preflight.link_effects import with_link_effects
from setpoint.engine.preflight.ordering import plan_in_order
from setpoint.engine.preflight.protection import protection_blockers
from setpoint.engine.preflight.quota import check_quotas
from setpoint.engine.preflight.requests import Proposal, Request, basis_of
from setpoint.engine.preflight.requirements import require_messaging, unmet
from setpoint.engine.preflight.users import OutsideUsers, without_repeats
from setpoint.engine.refresh.observer import Observer
from setpoint.engine.runtime.context import EngineContext
from setpoint.engine.state import protection
from setpoint.engine.state.sizes import StoredSize
from setpoint.model.bundle import Bundle
from setpoint.model.capabilities import Forecast
from setpoint.model.definitions import StackDefinition, StackIdentity
from setpoint.model.history import HistoryEntry
from setpoint.model.operations import Apply, Delete, Operation
from setpoint.model.plans import Action, Approval, Change, Plan
from setpoint.model.problems import InvalidInput, Problem, with_place
from setpoint.model.records import RootStack, Status, Verb
from setpoint.model.resource_type import Objection
from setpoint.model.values import Properties, Unknown, is_known, reveal, same
from setpoint.template.stack import load
from setpoint.template.validation import validate

_ROLLBACK_GOES_FURTHER = (
    "An earlier update did not finish. A rollback goes to the last template that was reached in full, so it "
    "also undoes that update's changes to properties, and removes the rules and roles that they added."
)


_PARTIAL = "Some resources are left out, so the stack may differ from its template until a full update."


async def propose(engine: EngineContext, request: Request, stored: EngineContext | None = None) -> Proposal:
    """Plan for a user to review. `stored` is the stack before any edits that `engine` has been given."""
    with engine.redactor.scrubbing_problems():
        return await _propose(engine, request, stored or engine)


async def _propose(engine: EngineContext, request: Request, stored: EngineContext) -> Proposal:
    if request.rolling_back:
        require_way_back(engine.tree.root)
    duplicates, warnings = await find_duplicates(engine)
    found = await refresh(engine, request.declared.ignored_drift) if request.refresh else Refresh()
    if request.bundle is None:
        proposal = await propose_destroy(engine, request)
    else:
        proposal = await _propose_up(engine, request, request.bundle, missing=found.missing)
        proposal = await _with_outputs(engine, stored, proposal)
    plan = with_details(engine, proposal.plan, proposal.draft.decisions, found.changed)
    plan = replace(plan, drift=tuple(each for each in found.drift if each.status != "unchecked"))
    if plan.changes:
        warnings += [f"{each.resource}: {each.reason}." for each in found.drift if each.status == "unchecked"]
    if problems := list(check_deletions(engine, plan)):
        raise InvalidInput(*problems)
    if plan.changes:
        warnings = [*warnings, *moved_url_warnings(engine)]
    plan = replace(
        plan, changes=(*(t.change for t in duplicates), *plan.changes), warnings=(*warnings, *plan.warnings)
    )
    proposal.operation.approval, proposal.operation.entry = Approval.of(plan), HistoryEntry.of(plan)
    return replace(
        proposal, plan=engine.redactor.scrub_plan(plan), needed=proposal.needed or bool(duplicates)
    )


async def _with_outputs(engine: EngineContext, stored: EngineContext, proposal: Proposal) -> Proposal:
    plan, scope, revision_id = proposal.plan, proposal.draft.scope, stored.tree.root.revision_id
    if not (proposal.needed and scope):
        return proposal
    before = None
    with suppress(InvalidInput):  # Its types may no longer be installed.
        before = root_scope(Observer(stored), engine.store.revision(revision_id)) if revision_id else None
    old, new = await outputs_of(before), await outputs_of(scope)
    engine.redactor.note(old)
    warnings = (*plan.warnings, *defaults_taken(before, scope))
    plan = replace(plan, outputs=tuple(output_changes(engine, old, new)), warnings=warnings)
    return replace(proposal, plan=plan, outputs=new)


async def propose_template(
    engine: EngineContext, request: Request, bundle: Bundle, *, with_quotas: bool = True
) -> Proposal:
    with engine.redactor.scrubbing_problems():
        return await _propose_up(engine, request, bundle, with_quotas=with_quotas)


def _new_operation(root: RootStack, request: Request, verb: Verb, revision_id: str | None) -> Operation:
    return Operation(
        root_id=root.id,
        stack_key=root.key,
        action=Delete() if verb is Verb.DELETE else Apply(),
        verb=verb,
        revision_id=revision_id,
        restored={path: dict(copies) for path, copies in request.restored.items()},
        generated=dict(request.generated),
        converge=request.converge,
        rollback=request.rollback,
        timeout_minutes=request.timeout_minutes,
        ignored_drift=request.declared.ignored_drift,
        protects=request.declared.protects,
        inputs=request.declared.inputs,
    )


async def propose_destroy(engine: EngineContext, request: Request, target: str = "") -> Proposal:
    """Plan the deletion of the stack, or of only the nested stack at the path `target`."""
    tree, basis = engine.tree, basis_of(engine.tree.root)
    changes = [
        change
        for instance in (tree.at(target) if target else reversed(tree.members(tree.root.id)))
        for change in removal(engine, target or instance.name, instance, "the stack is destroyed")
    ]
    operation = _new_operation(tree.root, request, Verb.DELETE, None)
    if tree.operation and tree.operation.verb is Verb.DELETE:
        operation.origin_id = tree.operation.origin_id
    if request.rolling_back:
        changes = _without_kept(engine, changes, _options(engine, request, operation))
    changes = with_link_effects(engine, changes)
    first = [each.name for key in request.together_with for each in engine.store.roots(key=key, living=True)]
    listed = await listing_first(engine, changes)
    (changes, blockers), in_use = await asyncio.gather(
        with_losses(listed, changes, destroys=True, destroyed_first=first),
        _in_use(listed, request, changes, request.together_with),
    )
    in_use = without_repeats(in_use, blockers)
    warnings = []
    if (
        first
    ):  # What is in the way may be theirs, as a rule in a security group is. It is planned again after them.
        warnings = [
            f"Unless this goes with {', '.join(first)}, it will block the stack. {each}" for each in blockers
        ]
        blockers = []
    whole = not target and not request.rolling_back
    protection.declare(tree.root, operation.protects)
    if whole and basis:
        blockers += consumer_blockers(engine, request.together_with)
    blockers = [*protection_blockers(tree, changes, destroys=whole), *blockers]
    if whole:
        changes += snapshot_removals(engine)
    plan = Plan(request.stack, tuple(changes), tuple(warnings), (*blockers, *in_use))
    return Proposal(request, plan, operation, basis, needed=tree.root.epoch > 0, refusals=blockers)


async def _in_use(
    engine: EngineContext, request: Request, changes: Sequence[Change], planned_too: Sequence[str]
) -> list[str]:
    """A rollback goes as far as it can, so nothing that is in use blocks it."""
    return [] if request.rolling_back else await OutsideUsers(engine, changes, planned_too).blockers()


def _options(engine: EngineContext, request: Request, operation: Operation) -> OperationOptions:
    if request.rolling_back and (undone := engine.tree.operation):
        return OperationOptions(origin_id=undone.origin_id, operation_id=undone.id, rolling_back=True)
    return OperationOptions.of(operation)


def _without_kept(
    engine: EngineContext, changes: Sequence[Change], options: OperationOptions
) -> list[Change]:
    stored = engine.tree.paths()
    removals = [change for change in changes if change.action in (Action.DELETE, Action.RETAIN)]
    unwanted = (stored[change.instance_id][1] for change in removals if change.instance_id)
    kept = kept_by_rollback(engine, options, unwanted)
    return [each for each in changes if each.action is Action.REPLACE or each.instance_id not in kept]


async def _propose_up(
    engine: EngineContext,
    request: Request,
    bundle: Bundle,
    *,
    with_quotas: bool = True,
    missing: Sequence[str] = (),
) -> Proposal:
    root, basis = engine.tree.root, basis_of(engine.tree.root)
    if request.stored_template:
        require_reusable(root)
        require_current(root, root.revision_id)
    selection = Selection(request.targets, request.excluded) if request.targets or request.excluded else None
    if request.rollback and selection:
        raise InvalidInput("An update that leaves resources out cannot be rolled back.")
    if request.rollback:
        require_way_back(root)
    exists = basis or engine.tree.size
    identity = StackIdentity(
        root.name, root.id if exists else Unknown("", "stack id"), root.project_id, root.region
    )
    problems = validate(bundle, engine.catalog, identity, held=StoredSize(engine.tree)).problems
    if not all(problem.warning for problem in problems):
        raise InvalidInput(*problems)
    if not request.rolling_back:
        require_messaging(engine.cloud, bundle)

    unchanged = root.revision_id is not None and _same_bundle(engine.store.revision(root.revision_id), bundle)
    operation = _operation_for(engine, request, root.revision_id if unchanged else uuid.uuid4().hex)
    operation.missing = list(missing)
    options = replace(_options(engine, request, operation), selection=selection)
    observer, definition = Observer(engine), load(bundle, engine.catalog, identity)
    if not unchanged:
        _check_against_last_good(Scope(observer, definition, identity))
    for changed in apply_policies(engine, bundle, definition):
        engine.tree.outdate(changed)
    protected = list(root.protected)
    protection.declare(root, operation.protects)
    draft = await plan_in_order(
        observer, lambda options: plan_stack(Scope(observer, definition, identity), options), options
    )
    await check_objections(engine, draft.decisions)

    changes = _without_kept(engine, draft.changes, options) if request.rolling_back else draft.changes
    changes = with_link_effects(engine, changes, draft.decisions)
    # A stack that takes this one's outputs is updated after it, and may then let go.
    followers = [*request.together_with, *(each[0] for each in engine.store.consumers(root))]
    listed = await listing_first(engine, changes)
    (changes, losses), in_use = await asyncio.gather(
        with_losses(listed, changes, draft.decisions), _in_use(listed, request, changes, followers)
    )
    losses += without_repeats(in_use, losses)
    warnings, excess = await check_quotas(engine, draft.decisions, changes) if with_quotas else ([], [])
    conflicts = [] if request.rolling_back else await find_conflicts(engine, draft)
    refusals = [*protection_blockers(engine.tree, changes), *draft.blockers, *losses, *excess, *conflicts]
    refusals += left_out_users(engine.tree, draft.held, changes)
    if basis and not (unchanged or request.rolling_back):
        refusals += consumer_blockers(engine, request.together_with, definition.outputs)
    warnings += check_paths(engine, request.declared, draft)
    warnings += [f"{path} was updated by itself, and goes back to this template." for path in draft.reverted]
    warnings += () if request.rolling_back else weakening_warnings(draft.weakened)
    if draft.held:
        operation.held = draft.held
        warnings.append(_PARTIAL)
    if (unfinished := engine.tree.operation) and unfinished.adopted and not unfinished.succeeded:
        creating = {each.resource for each in changes if each.action is Action.CREATE}
        if missed := sorted(creating & unfinished.adopted.keys()):
            warnings.append(
                f"The adoption did not reach {', '.join(missed)}. This makes new objects for them."
            )
    if request.rollback and root.good_revision_id not in (None, root.revision_id):
        warnings.append(_ROLLBACK_GOES_FURTHER)
    plan = Plan(
        root.name, tuple(changes), tuple(warnings), (*refusals, *draft.restrictions), tuple(draft.rolls)
    )
    plan = replace(
        plan,
        template_warnings=tuple(engine.redactor.scrub(with_place(each)) for each in problems),
        protects=tuple(each for each in operation.protects if each not in protected),
    )
    operation.action = Apply(bundle, sorted(draft.validated_names), acts_later=draft.acts_later)
    reached = unchanged and root.status is Status.COMPLETE and root.good_revision_id == root.revision_id
    needed = (
        bool(plan.changes)
        or not reached
        or draft.tidies
        or bool(draft.weakened)
        or has_new_declarations(engine, operation, protected)
    )
    return Proposal(
        request,
        plan,
        operation,
        basis,
        needed,
        problems,
        definition.description,
        refusals=refusals,
        draft=draft,
        creates=[each.desired for each in draft.decisions if each.action in (Action.CREATE, Action.REPLACE)],
    )


async def check_objections(engine: EngineContext, decisions: Sequence[Decision]) -> None:
    problems = [
        replace(decision.desired.definition.problem(objection.message, objection.path), code=objection.code)
        for decision in decisions
        if (objection := await _objection(engine, decision))
    ]
    if problems:
        raise InvalidInput(*problems)


async def _objection(engine: EngineContext, decision: Decision) -> Objection | None:
    forecast, cloud = Forecast.of(decision.desired.type), engine.cloud
    if objection := await unmet(cloud, decision):
        return objection
    return await forecast.preflight(cloud, decision.properties, engine.callback_config)


def _same_bundle(stored: Bundle, given: Bundle) -> bool:
    def parts(bundle: Bundle) -> list[object]:
        return [
            bundle.template,
            dict(bundle.files),
            list(bundle.environments),
            dict(bundle.parameters),
            list(bundle.hidden),
        ]

    return same(parts(stored), parts(given))


def _operation_for(engine: EngineContext, request: Request, revision_id: str | None) -> Operation:
    """The operation for a request. If an unfinished one had the same goal, the new one continues it."""
    tree = engine.tree
    # A stack whose update failed in Heat has been created, though no revision of it was reached here.
    is_created = tree.root.good_revision_id or tree.root.verb is Verb.UPDATE
    operation = _new_operation(tree.root, request, Verb.UPDATE if is_created else Verb.CREATE, revision_id)
    earlier, already_asked = tree.operation, {}
    same_goal = earlier and (earlier.verb, earlier.revision_id) == (operation.verb, revision_id)
    if earlier and same_goal and tree.root.status is not Status.COMPLETE:
        operation.origin_id, already_asked = earlier.origin_id, earlier.replace
    operation.replace = {
        path: already_asked.get(path) or tree.require(path)[0].id for path in request.replace
    }
    return operation


def _check_against_last_good(scope: Scope) -> None:
    engine, definition = scope.observer.engine, scope.definition
    if not definition.immutable_parameters or not (good := engine.tree.root.good_revision_id):
        return
    before = root_scope(scope.observer, engine.store.revision(good)).definition.parameters
    check_immutable_parameters(definition, before)


def check_immutable_parameters(definition: StackDefinition, before: Properties) -> None:
    changed = [
        Problem(
            f"Parameter {name!r} is immutable, and cannot be changed once the stack exists.",
            None,
            "It is no longer given: is an environment file missing?"
            if name in definition.defaulted_parameters
            else None,
            code=("immutable", name),
        )
        for name in sorted(definition.immutable_parameters & before.keys())
        if is_known(definition.parameters[name])
        and not same(reveal(before[name]), reveal(definition.parameters[name]))
    ]
    if changed:
        raise InvalidInput(*changed)
