"""Abandon a stack: forget it, and leave all of its resources in the cloud."""

import time

from setpoint.engine.apply.deletion import abandon
from setpoint.engine.apply.execution import Execution
from setpoint.engine.apply.links import retain_links
from setpoint.engine.operations.admission import queued, require_idle
from setpoint.engine.runtime.context import EngineContext
from setpoint.engine.state.protection import refusal
from setpoint.model.operations import (
    Abandon,
    InProgress,
    NotNow,
    Operation,
    new_operation,
)
from setpoint.model.records import Status, Verb


def admit(engine: EngineContext) -> Operation:
    require_idle(root := engine.tree.root)
    if queued(engine):  # A scaling leaves the stack's status alone, and the export would miss what it makes.
        raise InProgress(f"Stack {root.name} already has an action in progress.")
    if root.protected:
        raise NotNow(f"Stack {root.name}: {refusal(root, root.protected[0], 'abandoned')}")
    return new_operation(engine.tree.root, Abandon(), Verb.DELETE)


async def run(execution: Execution, operation: Operation, action: Abandon) -> bool:
    engine, journal, root = execution.engine, execution.journal, execution.engine.tree.root
    if root.protected:  # It was protected while this was being admitted.
        execution.recorder.mark_root(root.verb, Status.FAILED, refusal(root, root.protected[0], "abandoned"))
        return False
    for instance in engine.tree.members(root.id):
        retain_links(engine, journal, instance)
        abandon(engine.tree, journal, instance)
    for snapshot in engine.store.listings.snapshots(root.id):
        journal.drop(snapshot)
    root.revision_id = root.good_revision_id = None
    root.deleted_at = time.time()
    root.imported_from = None  # If Heat has it, it is Heat's alone again, and not to be released.
    execution.recorder.mark_root(Verb.DELETE, Status.COMPLETE, "Abandoned: its resources stay")
    return True
