"""From what the user asks for to a plan that can be approved."""

import uuid
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from setpoint.engine.plan.candidates import OperationOptions
from setpoint.engine.plan.changes import removal, snapshot_removals
from setpoint.engine.plan.credentials import check_deletions, moved_url_warnings
from setpoint.engine.plan.decision import Decision
from setpoint.engine.plan.desired import DesiredState
from setpoint.engine.plan.edited import require_current, require_reusable, require_way_back
from setpoint.engine.plan.planner import plan_stack
from setpoint.engine.plan.policies import apply_policies
from setpoint.engine.plan.rollback import kept_by_rollback
from setpoint.engine.plan.scope import Scope, root_scope
from setpoint.engine.preflight.conflicts import find_conflicts
from setpoint.engine.preflight.deletions import with_losses
from setpoint.engine.preflight.duplicates import find_duplicates
from setpoint.engine.preflight.link_effects import with_link_effects
from setpoint.engine.preflight.ordering import plan_in_order
from setpoint.engine.preflight.quota import check_quotas
from setpoint.engine.preflight.requirements import unmet
from setpoint.engine.refresh.observer import Observer
from setpoint.engine.runtime.context import EngineContext
from setpoint.engine.state.sizes import StoredSize
from setpoint.model.bundle import Bundle
from setpoint.model.capabilities import Forecast
from setpoint.model.definitions import StackIdentity
from setpoint.model.operations import DEFAULT_TIMEOUT_MINUTES, Apply, Delete, Operation
from setpoint.model.plans import Action, Approval, Change, Plan
from setpoint.model.problems import InvalidInput, Problem, with_place
from setpoint.model.records import RootStack, Status, Verb
from setpoint.model.resource_type import Objection
from setpoint.model.values import Properties, Unknown, reveal, same
from setpoint.template.stack import load
from setpoint.template.validation import validate

_ROLLBACK_GOES_FURTHER = (
    "An earlier update did not finish. A rollback goes to the last template that was reached in full, so it "
    "also undoes that update's changes to properties, and removes the rules and roles that they added."
)


@dataclass(frozen=True)
class Request:
    stack: str
    bundle: Bundle | None
    """None destroys the stack."""
    replace: Sequence[str] = ()
    converge: bool = False
    rollback: bool = False
    timeout_minutes: float = DEFAULT_TIMEOUT_MINUTES
    ignore_existing: bool = False
    """Go on although the project has objects that look like the stack's own."""
    stored_template: bool = False
    """Whether the template is the one that the stack was last given."""
    rolling_back: bool = False
    """Plan a rollback of the stack's unfinished operation. Such a plan is only shown."""
    restored: Mapping[str, Properties] = field(default_factory=dict)
    """By path, the properties that name a snapshot's copies."""


@dataclass(frozen=True)
class Proposal:
    request: Request
    plan: Plan
    operation: Operation = field(repr=False)
    """The operation that would carry the plan out. It is not stored until the plan is applied."""
    basis: tuple[str, int] | None
    """The id and version of the stack that was planned against, if there was one."""
    needed: bool
    """False if applying would change nothing at all, not even the stored template."""
    problems: Sequence[Problem] = ()
    """Warnings about the template."""
    description: str = ""
    creates: Sequence[DesiredState] = field(default=(), repr=False)
    """The resources for which it makes a new object."""
    refusals: Sequence[str] = ()
    """The blockers for which Heat's API refuses the request itself."""
    ignored: Sequence[str] = ()
    """The ids of the leftovers that it passes over. They are recorded, so no later plan stops at them."""


def basis_of(root: RootStack) -> tuple[str, int] | None:
    return None if root.verb is Verb.INIT else (root.id, root.version)


async def propose(engine: EngineContext, request: Request) -> Proposal:
    with engine.redactor.scrubbing_problems():
        return await _propose(engine, request)


async def _propose(engine: EngineContext, request: Request) -> Proposal:
    if request.rolling_back:
        require_way_back(engine.tree.root)
    duplicates, warnings = await find_duplicates(engine)
    if request.bundle is None:
        proposal = await propose_destroy(engine, request)
    else:
        proposal = await propose_template(engine, request, request.bundle)
    plan = proposal.plan
    if problems := list(check_deletions(engine, plan)):
        raise InvalidInput(*problems)
    if plan.changes:
        warnings = [*warnings, *moved_url_warnings(engine)]
    plan = replace(
        plan, changes=(*(t.change for t in duplicates), *plan.changes), warnings=(*warnings, *plan.warnings)
    )
    proposal.operation.approval = Approval.of(plan)
    return replace(
        proposal, plan=engine.redactor.scrub_plan(plan), needed=proposal.needed or bool(duplicates)
    )


async def propose_template(
    engine: EngineContext, request: Request, bundle: Bundle, *, with_quotas: bool = True
) -> Proposal:
    with engine.redactor.scrubbing_problems():
        return await _propose_up(engine, request, bundle, with_quotas)


def _new_operation(root: RootStack, request: Request, verb: Verb, revision_id: str | None) -> Operation:
    return Operation(
        root_id=root.id,
        stack_key=root.key,
        action=Delete() if verb is Verb.DELETE else Apply(),
        verb=verb,
        revision_id=revision_id,
        restored={path: dict(copies) for path, copies in request.restored.items()},
        converge=request.converge,
        rollback=request.rollback,
        timeout_minutes=request.timeout_minutes,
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
    changes, blockers = await with_losses(engine, changes, destroys=True)
    if not target and not request.rolling_back:
        changes += snapshot_removals(engine)
    plan = Plan(request.stack, tuple(changes), blockers=tuple(blockers))
    return Proposal(request, plan, operation, basis, needed=tree.root.epoch > 0, refusals=blockers)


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


async def _propose_up(engine: EngineContext, request: Request, bundle: Bundle, with_quotas: bool) -> Proposal:
    root, basis = engine.tree.root, basis_of(engine.tree.root)
    if request.stored_template:
        require_reusable(root)
        require_current(root, root.revision_id)
    if request.rollback:
        require_way_back(root)
    identity = StackIdentity(
        root.name, root.id if basis else Unknown("", "stack id"), root.project_id, root.region
    )
    problems = validate(bundle, engine.catalog, identity, held=StoredSize(engine.tree)).problems
    if not all(problem.warning for problem in problems):
        raise InvalidInput(*problems)

    unchanged = root.revision_id is not None and _same_bundle(engine.store.revision(root.revision_id), bundle)
    operation = _operation_for(engine, request, root.revision_id if unchanged else uuid.uuid4().hex)
    options = _options(engine, request, operation)
    observer, definition = Observer(engine), load(bundle, engine.catalog, identity)
    if not unchanged:
        _check_immutable_parameters(Scope(observer, definition, identity))
    apply_policies(engine, bundle, definition)
    draft = await plan_in_order(
        observer, lambda options: plan_stack(Scope(observer, definition, identity), options), options
    )
    await _preflight(engine, draft.decisions)

    changes = _without_kept(engine, draft.changes, options) if request.rolling_back else draft.changes
    changes = with_link_effects(engine, changes, draft.decisions)
    changes, losses = await with_losses(engine, changes, draft.decisions)
    warnings, excess = await check_quotas(engine, draft.decisions, changes) if with_quotas else ([], [])
    conflicts = [] if request.rolling_back else await find_conflicts(engine, draft)
    refusals = [*draft.blockers, *losses, *excess, *conflicts]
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
        plan, template_warnings=tuple(engine.redactor.scrub(with_place(each)) for each in problems)
    )
    operation.action = Apply(bundle, sorted(draft.validated_names), acts_later=draft.acts_later)
    reached = unchanged and root.status is Status.COMPLETE and root.good_revision_id == root.revision_id
    needed = bool(plan.changes) or not reached or draft.tidies
    return Proposal(
        request,
        plan,
        operation,
        basis,
        needed,
        problems,
        definition.description,
        refusals=refusals,
        creates=[each.desired for each in draft.decisions if each.action in (Action.CREATE, Action.REPLACE)],
    )


async def _preflight(engine: EngineContext, decisions: Sequence[Decision]) -> None:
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
        return [bundle.template, dict(bundle.files), list(bundle.environments), dict(bundle.parameters)]

    return same(parts(stored), parts(given))


def _operation_for(engine: EngineContext, request: Request, revision_id: str | None) -> Operation:
    """The operation for a request. If an unfinished one had the same goal, the new one continues it."""
    tree = engine.tree
    operation = _new_operation(
        tree.root, request, Verb.UPDATE if tree.root.good_revision_id else Verb.CREATE, revision_id
    )
    earlier, already_asked = tree.operation, {}
    same_goal = earlier and (earlier.verb, earlier.revision_id) == (operation.verb, revision_id)
    if earlier and same_goal and tree.root.status is not Status.COMPLETE:
        operation.origin_id, already_asked = earlier.origin_id, earlier.replace
    operation.replace = {
        path: already_asked.get(path) or tree.require(path)[0].id for path in request.replace
    }
    return operation


def _check_immutable_parameters(scope: Scope) -> None:
    engine, definition = scope.observer.engine, scope.definition
    if not definition.immutable_parameters or not (good := engine.tree.root.good_revision_id):
        return
    before = root_scope(scope.observer, engine.store.revision(good)).definition.parameters
    changed = [
        Problem(
            f"Parameter {name!r} is immutable, and cannot be changed once the stack exists.",
            code=("immutable", name),
        )
        for name in sorted(definition.immutable_parameters & before.keys())
        if not same(reveal(before[name]), reveal(definition.parameters[name]))
    ]
    if changed:
        raise InvalidInput(*changed)
