"""Delete a stack, or one of its nested stacks, which the next update then makes again."""

from dataclasses import replace
from functools import partial

from setpoint.engine.apply.deletion import delete_instances
from setpoint.engine.apply.execution import Execution
from setpoint.engine.operations.admission import require_idle
from setpoint.engine.preflight.proposals import propose_destroy
from setpoint.engine.preflight.requests import Request
from setpoint.engine.runtime.context import EngineContext
from setpoint.model.history import HistoryEntry
from setpoint.model.operations import Delete, NotNow, Operation, new_operation
from setpoint.model.reasons import STARTED
from setpoint.model.records import Status, Verb


async def admit(engine: EngineContext, target: str = "") -> Operation:
    root = engine.tree.root
    if target or root.verb is Verb.DELETE:
        require_idle(root)
    proposal = await propose_destroy(engine, Request(root.name, None), target)
    if proposal.refusals:
        raise NotNow(engine.redactor.scrub(" ".join(proposal.refusals)))
    refusal = engine.redactor.scrub(" ".join(proposal.plan.blockers))
    if refusal and target:
        raise NotNow(refusal)
    operation = new_operation(root, Delete(refusal=refusal), Verb.DELETE, target)
    return operation if refusal else replace(operation, entry=HistoryEntry.of(proposal.plan))


async def run(execution: Execution, operation: Operation, action: Delete) -> bool:
    if action.refusal:
        execution.recorder.mark_root(Verb.DELETE, Status.IN_PROGRESS, STARTED)
        execution.recorder.mark_root(Verb.DELETE, Status.FAILED, f"Nothing was deleted. {action.refusal}")
        return False
    if not operation.target:
        return await execution.reach(operation)
    to_delete = execution.engine.tree.at(operation.target)
    return not await execution.perform(operation, partial(delete_instances, to_delete=to_delete))
