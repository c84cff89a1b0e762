"""Create, adopt or update a stack: bring it to a template.

The rules here are those of Heat's API. A command is admitted by its plan instead: see `Stacks.apply`.
"""

import uuid
from collections.abc import Mapping
from dataclasses import replace

import msgspec

from setpoint.engine.apply.execution import Execution
from setpoint.engine.operations.admission import queued_update
from setpoint.engine.operations.trusts import release_trust
from setpoint.engine.plan.edited import require_current, require_reusable
from setpoint.engine.plan.ownership import holders
from setpoint.engine.preflight.own_templates import losses_by_reverting
from setpoint.engine.preflight.proposals import propose_template
from setpoint.engine.preflight.requests import Proposal, Request
from setpoint.engine.runtime.context import EngineContext
from setpoint.engine.state import protection
from setpoint.engine.state.names import check_stack_name
from setpoint.model.bundle import Bundle
from setpoint.model.history import HistoryEntry
from setpoint.model.operations import (
    DEFAULT_TIMEOUT_MINUTES,
    Apply,
    NotNow,
    Operation,
    StackExists,
    StackOptions,
    StackTrust,
    new_operation,
)
from setpoint.model.records import StackInput, Verb
from setpoint.model.values import Json, Properties


async def admit_create(
    engine: EngineContext, bundle: Bundle, options: StackOptions, adopted: dict[str, Json] | None = None
) -> Operation:
    """Admit a create or an adopt, and fill in the new root stack, which is stored with the operation."""
    check_new(engine, adopted or {})
    root, verb = engine.tree.root, Verb.CREATE if adopted is None else Verb.ADOPT
    proposal = await propose_unattended(engine, verb, bundle, options)
    options.note_on(root)
    root.revision_id, root.description = proposal.operation.revision_id, proposal.description
    return replace(proposal.operation, adopted=adopted)


def check_new(engine: EngineContext, adopted: Mapping[str, Json]) -> None:
    """Refuse a bad or taken name, and objects to adopt that are managed already, going by their ids."""
    check_stack_name((root := engine.tree.root).name)
    if root.verb is not Verb.INIT:
        raise StackExists(f"There is a stack named {root.name} already.")
    for path, given in adopted.items():
        for stack, holder in holders(engine, given["id"]) if given["id"] else ():
            if not holder.external and not engine.type_of(holder).local:
                raise NotNow(f"The object for {path} is already managed, as {holder.name} of stack {stack}.")


async def admit_update(
    engine: EngineContext, bundle: Bundle, options: StackOptions, *, stored_template: bool = False
) -> Operation:
    root = engine.tree.root
    if root.is_suspended or root.verb is Verb.DELETE:
        doing = "is suspended" if root.is_suspended else "is being deleted"
        raise NotNow(f"Stack {root.name} cannot be updated while it {doing}.")
    if stored_template:
        require_reusable(root)
        if not queued_update(engine):
            require_current(root, root.revision_id)
    proposal = await propose_unattended(engine, Verb.UPDATE, bundle, options)
    if losses := await losses_by_reverting(engine, proposal.draft, proposal.plan):
        raise NotNow(engine.redactor.scrub(" ".join(losses)))
    return proposal.operation


async def propose_unattended(
    engine: EngineContext,
    verb: Verb,
    bundle: Bundle,
    options: StackOptions,
    restored: Mapping[str, Properties] | None = None,
    generated: Mapping[str, Json] | None = None,
) -> Proposal:
    """Plan an operation for the API. Others may run first, so the plan only decides whether to refuse it."""
    root = engine.tree.root
    request = Request(
        root.name,
        bundle,
        converge=options.converge,
        rollback=options.rollback,
        restored=restored or {},
        generated=generated or {},
    )
    proposal = await propose_template(engine, request, bundle, with_quotas=False)
    if proposal.refusals:
        raise NotNow(engine.redactor.scrub(" ".join(proposal.refusals)))
    planned = proposal.operation
    operation = new_operation(root, msgspec.structs.replace(planned.action, options=options), verb)
    operation.revision_id, operation.restored = uuid.uuid4().hex, planned.restored
    operation.generated = planned.generated
    operation.entry = HistoryEntry.of(proposal.plan)
    operation.converge, operation.rollback = options.converge, options.rollback
    operation.timeout_minutes = options.timeout_minutes or DEFAULT_TIMEOUT_MINUTES
    return replace(proposal, operation=operation)


async def run(execution: Execution, operation: Operation, action: Apply) -> bool:
    root = execution.engine.tree.root
    if not operation.current:
        assert action.bundle and operation.revision_id, "It has them until it has begun."
        execution.store_revision(operation.revision_id, action.bundle, action.validated_names)
        if action.options:
            action.options.note_on(root)
        if operation.trust:
            release_trust(execution.journal, execution.engine.store.operations.trust(root.id))
            execution.journal.put(StackTrust(id=root.id, trust=operation.trust))
        if operation.by_command:  # Only a service's queued template is read from the operation.
            operation.action = msgspec.structs.replace(action, bundle=None)
    protection.declare(root, operation.protects)
    recorded = _record_inputs(execution, operation)
    if (succeeded := await execution.reach(operation)) and not operation.held:
        for each in recorded:
            if (each.source_key, each.output) not in (operation.inputs or ()):
                execution.journal.drop(each)
    if succeeded:
        protection.declare(root, operation.protects, at_end=True)
    return succeeded


def _record_inputs(execution: Execution, operation: Operation) -> list[StackInput]:
    """Add the operation's inputs to the stack's. Returns the earlier ones, which count until it succeeds."""
    if operation.inputs is None:
        return []
    earlier = execution.engine.store.inputs(execution.engine.tree.root)
    for key, output in set(operation.inputs) - {(each.source_key, each.output) for each in earlier}:
        execution.journal.put(StackInput(id=uuid.uuid4().hex, source_key=key, output=output))
    return earlier
