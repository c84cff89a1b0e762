"""Abandon a stack: forget it, and leave all of its resources in the cloud."""

import time

from setpoint.engine.apply.deletion import let_go
from setpoint.engine.apply.execution import Execution
from setpoint.engine.apply.links import retain_links
from setpoint.engine.operations.admission import require_idle
from setpoint.engine.runtime.context import Setting
from setpoint.model.operations import (
    Abandon,
    Operation,
    new_operation,
)
from setpoint.model.records import Status, Verb


def admit(setting: Setting) -> Operation:
    require_idle(setting.tree.root)
    return new_operation(setting.tree.root, Abandon(), Verb.DELETE)


async def run(execution: Execution, operation: Operation, action: Abandon) -> bool:
    setting, journal, root = execution.setting, execution.journal, execution.setting.tree.root
    for instance in setting.tree.members(root.id):
        retain_links(setting, journal, instance)
        let_go(setting.tree, journal, instance)
    for checkpoint in setting.store.listings.checkpoints(root.id):
        journal.drop(checkpoint)
    root.revision_id = root.good_revision_id = None
    root.deleted_at = time.time()
    execution.recorder.mark_root(Verb.DELETE, Status.COMPLETE, "Abandoned: its resources stay")
    return True
