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
from setpoint.model.records import Verb


async def admit(engine: EngineContext, target: str = "") -> Operation:
    root = engine.tree.root
    if target or root.verb is Verb.DELETE:
        require_idle(root)
    proposal = await propose_destroy(engine, Request(root.name, None), target)
    if proposal.refusals:
        raise NotNow(engine.redactor.scrub(" ".join(proposal.refusals)))
    return replace(new_operation(root, Delete(), Verb.DELETE, target), entry=HistoryEntry.of(proposal.plan))


async def run(execution: Execution, operation: Operation, action: Delete) -> bool:
    if not operation.target:
        return await execution.reach(operation)
    to_delete = execution.engine.tree.at(operation.target)
    return not await execution.perform(operation, partial(delete_instances, to_delete=to_delete))
