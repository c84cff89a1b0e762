"""From what the user asks for to a plan that can be approved."""

import time
import uuid
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from setpoint.engine.observer import Observer
from setpoint.engine.planning.candidates import Wishes
from setpoint.engine.planning.changes import removal
from setpoint.engine.planning.decision import Decision
from setpoint.engine.planning.passes import check_deletions, moved_url_warnings
from setpoint.engine.planning.planner import plan_stack
from setpoint.engine.planning.quota import quota_warnings
from setpoint.engine.planning.scope import Scope, root_scope
from setpoint.engine.planning.wanted import Wanted
from setpoint.engine.reading import Setting
from setpoint.engine.running.twins import find_twins
from setpoint.model.bundle import Bundle
from setpoint.model.definitions import StackIdentity
from setpoint.model.plans import Action, Approval, Plan
from setpoint.model.problems import InvalidInput, Problem
from setpoint.model.records import Operation, RootStack, Status, Verb
from setpoint.model.resource_type import Objection
from setpoint.model.values import Unknown, reveal, same
from setpoint.template.stack import load
from setpoint.template.validation import validate


@dataclass(frozen=True)
class Request:
    stack: str
    bundle: Bundle | None
    """None destroys the stack."""
    replace: Sequence[str] = ()
    converge: bool = False
    rollback: bool = False
    timeout_minutes: float = 60
    ignore_existing: bool = False
    """Go on although the project has objects that look like the stack's own."""


@dataclass(frozen=True)
class Proposal:
    request: Request
    plan: Plan
    operation: Operation
    """Not stored until the plan is applied."""
    basis: tuple[str, int] | None
    """The id and version of the stack that was planned against, if there was one."""
    needed: bool
    """False if applying would change nothing at all, not even the stored template."""
    problems: Sequence[Problem] = ()
    """Warnings about the template."""
    vouched_names: Sequence[str] = field(default=(), repr=False)
    description: str = ""
    acts_later: bool = False
    """A signal will be able to change the cloud, with no user there to log in."""
    creates: Sequence[Wanted] = field(default=(), repr=False)
    """The resources for which it makes a new object."""


def basis_of(root: RootStack) -> tuple[str, int] | None:
    return None if root.verb is Verb.INIT else (root.id, root.version)


async def propose(setting: Setting, request: Request) -> Proposal:
    twins, warnings = await find_twins(setting)
    if request.bundle is None:
        proposal = _propose_destroy(setting, request)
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
    return replace(proposal, plan=plan, needed=proposal.needed or bool(twins))


async def propose_template(
    setting: Setting, request: Request, bundle: Bundle, *, check_quotas: bool = True
) -> Proposal:
    with setting.redactor.scrubbing_problems():
        return await _propose_up(setting, request, bundle, check_quotas)


def _new_operation(request: Request, verb: Verb, revision_id: str | None) -> Operation:
    return Operation(
        id=uuid.uuid4().hex,
        verb=verb,
        revision_id=revision_id,
        approval=Approval(),
        converge=request.converge,
        rollback=request.rollback,
        timeout_minutes=request.timeout_minutes,
        created_at=time.time(),
    )


def _propose_destroy(setting: Setting, request: Request) -> Proposal:
    tree, basis = setting.tree, basis_of(setting.tree.root)
    changes = [
        change
        for instance in reversed(tree.members(tree.root.id))
        for change in removal(setting, instance.name, instance, "the stack is destroyed")
    ]
    operation = _new_operation(request, Verb.DELETE, None)
    if tree.operation and tree.operation.verb is Verb.DELETE:
        operation.id = tree.operation.id  # It is carried on, so the hooks that were cleared stay so.
    operation.approval = Approval.of_everything()
    return Proposal(
        request, Plan(request.stack, tuple(changes)), operation, basis, needed=tree.root.epoch > 0
    )


async def _propose_up(setting: Setting, request: Request, bundle: Bundle, check_quotas: bool) -> Proposal:
    root, basis = setting.tree.root, basis_of(setting.tree.root)
    identity = StackIdentity(
        root.name, root.id if basis else Unknown("", "stack id"), root.project_id, root.region
    )
    problems = validate(bundle, setting.catalog, identity).problems
    if not all(problem.warning for problem in problems):
        raise InvalidInput(*problems)

    unchanged = root.revision_id is not None and _same_bundle(
        setting.store.revision(root.revision_id), bundle
    )
    operation = _operation_for(setting, request, root.revision_id if unchanged else uuid.uuid4().hex)
    wishes = Wishes(
        frozenset(operation.replace.values()),
        request.converge,
        operation.id,
        timeout_minutes=request.timeout_minutes,
    )
    observer, definition = Observer(setting), load(bundle, setting.catalog, identity)
    if not unchanged:
        _check_immutable_parameters(Scope(observer, definition, identity))
    draft = await observer.settle(lambda: plan_stack(Scope(observer, definition, identity), wishes))

    await _preflight(setting, draft.decisions)
    warnings = await quota_warnings(setting.cloud, draft.decisions) if check_quotas else []
    plan = Plan(root.name, tuple(draft.changes), tuple(warnings), tuple(draft.blockers), tuple(draft.rolls))
    operation.approval = Approval.of(plan)
    needed = bool(plan.changes) or not unchanged or root.status is not Status.COMPLETE or draft.tidies
    return Proposal(
        request,
        plan,
        operation,
        basis,
        needed,
        problems,
        sorted(draft.vouched_names),
        definition.description,
        draft.acts_later,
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
    return await kind.preflight(cloud, decision.properties, setting.venue)


def _same_bundle(stored: Bundle, given: Bundle) -> bool:
    def parts(bundle: Bundle) -> list[object]:
        return [bundle.template, dict(bundle.files), list(bundle.environments), dict(bundle.parameters)]

    return same(parts(stored), parts(given))


def _operation_for(setting: Setting, request: Request, revision_id: str | None) -> Operation:
    """Asking again for what an unfinished operation was doing carries that operation on."""
    tree = setting.tree
    operation = _new_operation(
        request, Verb.UPDATE if tree.root.good_revision_id else Verb.CREATE, revision_id
    )
    earlier, already_asked = tree.operation, {}
    same_goal = earlier and (earlier.verb, earlier.revision_id) == (operation.verb, revision_id)
    if earlier and same_goal and tree.root.status is not Status.COMPLETE:
        operation.id, already_asked = earlier.id, earlier.replace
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
