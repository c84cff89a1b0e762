"""The properties and attributes of OS::Mistral::Workflow."""

from setpoint.model.schema import AllowedValues, Attribute, Length, Property

POLICIES = {
    "retry": Property("map", "How a task that fails is repeated, such as its `count` and `delay`."),
    "wait_before": Property("integer", "Seconds to wait before a task begins."),
    "wait_after": Property("integer", "Seconds to wait after a task, before those that follow it."),
    "pause_before": Property("boolean", "Whether the execution pauses before a task until it is resumed."),
    "timeout": Property("integer", "Seconds after which an unfinished task fails."),
    "concurrency": Property("integer", "The most items of `with_items` that run at once."),
}
_DEFAULTS = {
    "on_success": Property("list", "The tasks to run next after a success."),
    "on_error": Property("list", "The tasks to run next after a failure."),
    "on_complete": Property("list", "The tasks to run next, whatever the outcome."),
    "requires": Property("list", "In a reverse workflow, the tasks that have to run first."),
    **POLICIES,
}
_TASK = {
    "name": Property("string", "The name by which other tasks refer to it.", required=True),
    "description": Property("string", "A note on the task."),
    "action": Property("string", "The action that it runs, unless it has a `workflow`."),
    "workflow": Property(
        "string", "The workflow that it runs, unless it has an `action`.", refers_to="mistral.workflow"
    ),
    "input": Property("map", "The values for its action or workflow."),
    "publish": Property("map", "Variables that it sets for later tasks."),
    "with_items": Property("string", "A list, for each item of which it runs once."),
    "keep_result": Property("boolean", "Whether its result is stored once it has ended."),
    "target": Property("string", "The group of executors that runs its action."),
    "join": Property("string", "How many incoming branches it waits for: `all`, `one` or a number."),
    "policies": Property("map", "An old place for `retry`, `timeout` and the like.", status="hidden"),
    **_DEFAULTS,
}
PROPERTIES = {
    "name": Property("string", "The workflow's name, generated if left out."),
    "type": Property(
        "string",
        "Whether each task names those that follow it, or those that it requires.",
        required=True,
        updatable=True,
        constraints=[AllowedValues(["direct", "reverse"])],
    ),
    "description": Property("string", "A note on the workflow.", updatable=True),
    "tags": Property("list", "Labels for the workflow.", updatable=True),
    "input": Property("map", "Its inputs, each with the value for a signal that gives none.", updatable=True),
    "output": Property("map", "What an execution returns, with Mistral's expressions.", updatable=True),
    "params": Property(
        "map", "Settings for each signal's execution; a reverse workflow needs `task_name`.", updatable=True
    ),
    "use_request_body_as_input": Property(
        "boolean", "Whether a signal's body is the inputs, not a map of `input` and `params`.", updatable=True
    ),
    "task_defaults": Property("map", "Settings for every task.", properties=_DEFAULTS, updatable=True),
    "tasks": Property(
        "list",
        "The workflow's steps.",
        required=True,
        updatable=True,
        items=Property("map", properties=_TASK),
        constraints=[Length(min=1)],
    ),
}
ATTRIBUTES = {
    "data": Attribute("map", "Its `name` and its `input`.", follows=["input"]),
    "alarm_url": Attribute("string", "A signed URL, a POST to which runs it with no login.", secret=True),
    "executions": Attribute("list", "The executions that signals have started, newest first.", live=True),
}
