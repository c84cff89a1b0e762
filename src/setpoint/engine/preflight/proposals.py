"""From what the user asks for to a plan that can be approved."""

import uuid
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from setpoint.engine.plan.candidates import Wishes
from setpoint.engine.plan.changes import checkpoint_removals, removal
from setpoint.engine.plan.credentials import check_deletions, moved_url_warnings
from setpoint.engine.plan.decision import Decision
from setpoint.engine.plan.desired import Wanted
from setpoint.engine.plan.edited import require_current, require_way_back
from setpoint.engine.plan.planner import plan_stack
from setpoint.engine.plan.policies import apply_policies
from setpoint.engine.plan.rollback import kept_by_rollback
from setpoint.engine.plan.scope import Scope, root_scope
from setpoint.engine.preflight.conflicts import find_conflicts
from setpoint.engine.preflight.deletions import with_losses
from setpoint.engine.preflight.duplicates import find_twins
from setpoint.engine.preflight.link_effects import with_link_effects
from setpoint.engine.preflight.ordering import plan_in_order
from setpoint.engine.preflight.quota import check_quotas
from setpoint.engine.refresh.observer import Observer
from setpoint.engine.runtime.context import Setting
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
    """The template is the one that the stack was last given."""
    rolling_back: bool = False
    """Only to be shown: what a rollback of the stack's unfinished operation would do."""
    restored: Mapping[str, Properties] = field(default_factory=dict)
    """By path, the properties that name a snapshot's copies."""


@dataclass(frozen=True)
class Proposal:
    request: Request
    plan: Plan
    operation: Operation = field(repr=False)
    """Not stored until the plan is applied."""
    basis: tuple[str, int] | None
    """The id and version of the stack that was planned against, if there was one."""
    needed: bool
    """False if applying would change nothing at all, not even the stored template."""
    problems: Sequence[Problem] = ()
    """Warnings about the template."""
    description: str = ""
    creates: Sequence[Wanted] = field(default=(), repr=False)
    """The resources for which it makes a new object."""
    refusals: Sequence[str] = ()
    """Those of the plan's blockers for which Heat's API does not take the request."""


def basis_of(root: RootStack) -> tuple[str, int] | None:
    return None if root.verb is Verb.INIT else (root.id, root.version)


async def propose(setting: Setting, request: Request) -> Proposal:
    with setting.redactor.scrubbing_problems():
        return await _propose(setting, request)


async def _propose(setting: Setting, request: Request) -> Proposal:
    if request.rolling_back:
        require_way_back(setting.tree.root)
    twins, warnings = await find_twins(setting)
    if request.bundle is None:
        proposal = await propose_destroy(setting, request)
    else:
        proposal = await propose_template(setting, request, request.bundle)
    plan = proposal.plan
    if problems := list(check_deletions(setting, plan)):
        raise InvalidInput(*problems)
    if plan.changes:
        warnings = [*warnings, *moved_url_warnings(setting)]
    plan = replace(
        plan, changes=(*(t.change for t in twins), *plan.changes), warnings=(*warnings, *plan.warnings)
    )
    proposal.operation.approval = Approval.of(plan)
    return replace(proposal, plan=setting.redactor.scrub_plan(plan), needed=proposal.needed or bool(twins))


async def propose_template(
    setting: Setting, request: Request, bundle: Bundle, *, with_quotas: bool = True
) -> Proposal:
    with setting.redactor.scrubbing_problems():
        return await _propose_up(setting, request, bundle, with_quotas)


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


async def propose_destroy(setting: Setting, request: Request, target: str = "") -> Proposal:
    """`target` is the path of a nested stack, if only that is to go."""
    tree, basis = setting.tree, basis_of(setting.tree.root)
    changes = [
        change
        for instance in (tree.at(target) if target else reversed(tree.members(tree.root.id)))
        for change in removal(setting, target or instance.name, instance, "the stack is destroyed")
    ]
    operation = _new_operation(tree.root, request, Verb.DELETE, None)
    if tree.operation and tree.operation.verb is Verb.DELETE:
        operation.origin_id = tree.operation.origin_id
    if request.rolling_back:
        changes = _without_kept(setting, changes, _wishes(setting, request, operation))
    changes = with_link_effects(setting, changes)
    changes, blockers = await with_losses(setting, changes, destroys=True)
    if not target and not request.rolling_back:
        changes += checkpoint_removals(setting)
    plan = Plan(request.stack, tuple(changes), blockers=tuple(blockers))
    return Proposal(request, plan, operation, basis, needed=tree.root.epoch > 0, refusals=blockers)


def _wishes(setting: Setting, request: Request, operation: Operation) -> Wishes:
    if request.rolling_back and (undone := setting.tree.operation):
        return Wishes(origin_id=undone.origin_id, operation_id=undone.id, rolling_back=True)
    return Wishes.of(operation)


def _without_kept(setting: Setting, changes: Sequence[Change], wishes: Wishes) -> list[Change]:
    stored = setting.tree.paths()
    removals = [change for change in changes if change.action in (Action.DELETE, Action.RETAIN)]
    unwanted = (stored[change.instance_id][1] for change in removals if change.instance_id)
    kept = kept_by_rollback(setting, wishes, unwanted)
    return [each for each in changes if each.action is Action.REPLACE or each.instance_id not in kept]


async def _propose_up(setting: Setting, request: Request, bundle: Bundle, with_quotas: bool) -> Proposal:
    root, basis = setting.tree.root, basis_of(setting.tree.root)
    if request.stored_template:
        require_current(root, root.revision_id)
    if request.rollback:
        require_way_back(root)
    identity = StackIdentity(
        root.name, root.id if basis else Unknown("", "stack id"), root.project_id, root.region
    )
    problems = validate(bundle, setting.catalog, identity, held=StoredSize(setting.tree)).problems
    if not all(problem.warning for problem in problems):
        raise InvalidInput(*problems)

    unchanged = root.revision_id is not None and _same_bundle(
        setting.store.revision(root.revision_id), bundle
    )
    operation = _operation_for(setting, request, root.revision_id if unchanged else uuid.uuid4().hex)
    wishes = _wishes(setting, request, operation)
    observer, definition = Observer(setting), load(bundle, setting.catalog, identity)
    if not unchanged:
        _check_immutable_parameters(Scope(observer, definition, identity))
    apply_policies(setting, bundle, definition)
    draft = await plan_in_order(
        observer, lambda wishes: plan_stack(Scope(observer, definition, identity), wishes), wishes
    )
    await _preflight(setting, draft.decisions)

    changes = _without_kept(setting, draft.changes, wishes) if request.rolling_back else draft.changes
    changes = with_link_effects(setting, changes, draft.decisions)
    changes, losses = await with_losses(setting, changes, draft.decisions)
    warnings, excess = await check_quotas(setting, draft.decisions, changes) if with_quotas else ([], [])
    conflicts = [] if request.rolling_back else await find_conflicts(setting, draft)
    refusals = [*draft.blockers, *losses, *excess, *conflicts]
    if request.rollback and root.good_revision_id not in (None, root.revision_id):
        warnings.append(_ROLLBACK_GOES_FURTHER)
    plan = Plan(
        root.name, tuple(changes), tuple(warnings), (*refusals, *draft.restrictions), tuple(draft.rolls)
    )
    plan = replace(
        plan, template_warnings=tuple(setting.redactor.scrub(with_place(each)) for each in problems)
    )
    operation.action = Apply(bundle, sorted(draft.vouched_names), acts_later=draft.acts_later)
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
        creates=[each.wanted for each in draft.decisions if each.action in (Action.CREATE, Action.REPLACE)],
    )


async def _preflight(setting: Setting, decisions: Sequence[Decision]) -> None:
    problems = [
        replace(decision.wanted.definition.problem(objection.message, objection.path), code=objection.code)
        for decision in decisions
        if (objection := await _objection(setting, decision))
    ]
    if problems:
        raise InvalidInput(*problems)


async def _objection(setting: Setting, decision: Decision) -> Objection | None:
    kind, cloud = decision.wanted.type, setting.cloud
    if kind.service and not cloud.offers(kind.service):
        return Objection(f"{kind.name} needs the {kind.service} service, which this cloud does not have.")
    if kind.extension and not await cloud.has_extension(kind.extension):
        return Objection(f"{kind.name} needs Neutron's extension {kind.extension}, which this cloud lacks.")
    return await Forecast.of(kind).preflight(cloud, decision.properties, setting.venue)


def _same_bundle(stored: Bundle, given: Bundle) -> bool:
    def parts(bundle: Bundle) -> list[object]:
        return [bundle.template, dict(bundle.files), list(bundle.environments), dict(bundle.parameters)]

    return same(parts(stored), parts(given))


def _operation_for(setting: Setting, request: Request, revision_id: str | None) -> Operation:
    """Asking again for what an unfinished operation was doing carries that operation on."""
    tree = setting.tree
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
    setting, definition = scope.observer.setting, scope.definition
    if not definition.immutable_parameters or not (good := setting.tree.root.good_revision_id):
        return
    before = root_scope(scope.observer, setting.store.revision(good)).definition.parameters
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
