"""Deletes the objects made by requests that landed after they had been given up for lost."""

import asyncio
from dataclasses import replace

from setpoint.engine.apply.approval import is_approved
from setpoint.engine.apply.lifecycle import Lifecycle
from setpoint.engine.apply.run import Run
from setpoint.engine.preflight.duplicates import Duplicate, find_duplicates
from setpoint.engine.state import transitions
from setpoint.model.plans import Action
from setpoint.model.records import Status, UnconfirmedCreate, Verb


async def delete_duplicates(run: Run) -> None:
    def forget(unconfirmed: UnconfirmedCreate) -> None:
        run.journal.drop(run.tree.unconfirmed_creates.pop(unconfirmed.id))

    duplicates, warnings = await find_duplicates(run.engine, forget)
    run.warnings += [warning for warning in warnings if warning not in run.warnings]

    async def delete(duplicate: Duplicate) -> None:
        # A duplicate has no row: if this is cut short, its token finds it again.
        instance = replace(duplicate.instance, id=f"twin-{duplicate.instance.physical_id}", made=False)
        run.journal.ignore(instance)
        if not is_approved(run, duplicate.path, instance, Action.DELETE, None):
            run.warnings.append(
                f"{duplicate.path}: {duplicate.change.reason}. The next plan will have its deletion."
            )
            return
        # Like a create that has failed, it was never in service and has nothing to lose.
        transitions.begin_create(instance, run.operation)
        transitions.set_policy(instance, "Delete")
        run.recorder.mark(duplicate.path, instance, Verb.DELETE, Status.IN_PROGRESS, duplicate.change.reason)
        try:
            await Lifecycle(run, duplicate.path, instance).delete()
        except Exception as error:
            run.fail(duplicate.path, instance, error)
        else:
            run.recorder.mark(
                duplicate.path, instance, Verb.DELETE, Status.COMPLETE, "The duplicate is deleted"
            )

    await asyncio.gather(*map(delete, duplicates))
