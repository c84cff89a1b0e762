"""One round of a deployment: the config that the guest is given for an action, and its answer.

The current round is kept as `data["round"]`. Its id is that of the config, by which the guest's agent knows
that there is something new to run.
"""

from collections.abc import Iterator, Mapping

from setpoint.model.steps import Context, State
from setpoint.model.values import Json, Properties
from setpoint.resources.heat.config import described
from setpoint.resources.heat.transports import pass_of

STANDARD_OUTPUTS = ("deploy_stdout", "deploy_stderr", "deploy_status_code")
RUNNING = "IN_PROGRESS"


def current(state: State) -> Mapping[str, Json]:
    return state.data.get("round") or {}


def given_inputs(declared: list[Json], properties: Properties) -> list[Json]:
    """The config's inputs with their values, and then the values that it does not declare."""
    values = dict(properties["input_values"] or {})
    inputs = [
        each | {"value": values.pop(each["name"], each.get("default"))} for each in map(described, declared)
    ]
    return [*inputs, *(_input(name, value) for name, value in values.items())]


def own_inputs(context: Context, action: str, round_id: str) -> Iterator[Json]:
    """What tells the agent which action this is, and how to answer."""
    given, transport = pass_of(context), context.properties["signal_transport"]
    values = {
        "server_id": context.properties["server"],
        "action": action,
        "stack_id": given.stack_path,
        "resource_name": given.resource,
        "signal_transport": transport,
    }
    if transport in ("CFN_SIGNAL", "TEMP_URL_SIGNAL"):
        verb = "POST" if transport == "CFN_SIGNAL" else "PUT"
        values |= {"signal_id": given.signed_url("signal", round_id), "signal_verb": verb}
    elif transport == "HEAT_SIGNAL":
        values |= {key: value for key, value in given.login.items() if value} | {"username": given.key}
    return (_input(f"deploy_{name}", value) for name, value in values.items())


def _input(name: Json, value: Json) -> Json:
    return {"name": str(name), "type": "String", "description": "", "value": value}


def needs_new_deployment(state: State, inputs: list[Json]) -> str | None:
    """The reason, if an input that says `replace_on_change` has changed since the last round."""
    before = {each["name"]: each["value"] for each in current(state).get("config", {}).get("inputs", ())}
    for each in inputs:
        if each.get("replace_on_change") and before.get(each["name"], each["value"]) != each["value"]:
            return f"its input {each['name']} changes, and says replace_on_change"
    return None


def faults(round_: Mapping[str, Json], answer: Mapping[str, Json]) -> dict[str, Json]:
    """The outputs in which the guest reports a failure."""
    errors = (each["name"] for each in round_["config"]["outputs"] if each.get("error_output"))
    found = {name: answer[name] for name in errors if name in answer}
    code = answer.get("deploy_status_code")
    return {"deploy_status_code": code, **found} if code and str(code) != "0" else found


def explain(context: Context, found: Mapping[str, Json], answer: Mapping[str, Json]) -> str:
    parts = [
        f"It exited with status {context.quoted(value)}"
        if name == "deploy_status_code"
        else f"{name}: {context.quoted(value)}"
        for name, value in found.items()
    ]
    if stderr := answer.get("deploy_stderr"):
        parts.append(f"Standard error: {context.quoted(stderr)}")
    return f"The deployment failed on its server. {'. '.join(parts)}"
