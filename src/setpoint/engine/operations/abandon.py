"""Abandon a stack: forget it, and leave all of its resources in the cloud."""

import time

from setpoint.engine.operations.admission import new_operation, require_idle
from setpoint.engine.reading import Setting
from setpoint.engine.running.execution import Execution
from setpoint.engine.running.links import retain_links
from setpoint.engine.running.sweep import let_go
from setpoint.model.operations import (
    Abandon,
    Operation,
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
