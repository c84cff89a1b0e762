"""Do what a signal asks of one resource, such as starting a workflow. No status changes."""

from setpoint.engine.apply.execution import Execution
from setpoint.engine.apply.lifecycle import Lifecycle
from setpoint.engine.apply.run import Run
from setpoint.model.operations import Act, Operation
from setpoint.model.problems import SetpointError
from setpoint.model.records import Verb
from setpoint.model.steps import Failed


async def run(execution: Execution, operation: Operation, action: Act) -> bool:
    path = operation.target
    instance = execution.engine.tree.at(path)[0]

    async def work(run: Run) -> bool:
        try:
            if (
                not instance.made
                or instance.external
                or instance.is_suspended
                or instance.verb is Verb.DELETE
            ):
                raise Failed(
                    f"It takes no signal, since it is {'external' if instance.external else instance.state}."
                )
            run.recorder.note(path, instance, await Lifecycle(run, path, instance).act(action.body))
        except SetpointError as error:
            run.recorder.note_failure(path, instance, "SIGNAL", str(error))
            run.fail(path, None, error)
            return False
        return True

    return not await execution.perform(operation, work)
