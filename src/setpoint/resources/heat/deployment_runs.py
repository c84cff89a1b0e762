"""One run of a deployment: the config that the guest is given for an action, and its answer.

The current run is stored as `data["round"]`. Its id is that of the config, by which the guest's agent knows
that there is something new to run.
"""

import time
from collections.abc import Iterator, Mapping
from contextlib import suppress

import iso8601

from setpoint.model.callbacks import GaveUp
from setpoint.model.cloud import NotFound
from setpoint.model.software import MetadataPublisher
from setpoint.model.steps import Context, Failed, ReadContext, State
from setpoint.model.values import Json, Properties
from setpoint.resources.heat.config import described
from setpoint.resources.heat.signal_source import UNREADABLE, SignalReader, SignalSource
from setpoint.resources.heat.transports import credentials_of
from setpoint.resources.rest_requests import segment
from setpoint.resources.swift import temp_urls

STANDARD_OUTPUTS = ("deploy_stdout", "deploy_stderr", "deploy_status_code")
RUNNING = "IN_PROGRESS"
_SERVER_CHECK_SECONDS = 15


def current(state: State) -> Mapping[str, Json]:
    return state.data.get("round") or {}


def inherited(record: Mapping[str, Json], config: Mapping[str, Json]) -> dict[str, Json]:
    """The run that Heat last gave the guest. Its config keeps its id, or the guest would run it again."""
    began_at = iso8601.parse_date(config["creation_time"]).timestamp()
    return {
        "id": config["id"],
        "key": "",
        "action": record["action"],
        "config": {key: config[key] for key in ("name", "group", "config", "inputs", "outputs", "options")},
        "began_at": began_at,
        "status": record["status"],
        "reason": record["status_reason"],
        "updated_at": record["updated_at"] or began_at,
        "input_values": record["input_values"],
        "abandoned": record["status"] == RUNNING,
    }


async def is_abandoned(context: ReadContext) -> bool:
    """Whether an operation gave up waiting for the answer, and none has come since."""
    run = current(context)
    return bool(run.get("abandoned")) and not await SignalReader(context, context, run["id"]).signals()


def given_inputs(declared: list[Json], properties: Properties) -> list[Json]:
    """The config's inputs with their values, and then the values that it does not declare."""
    values = dict(properties["input_values"] or {})
    inputs = [
        each | {"value": values.pop(each["name"], each.get("default"))} for each in map(described, declared)
    ]
    return [*inputs, *(_input(name, value) for name, value in values.items())]


def own_inputs(context: Context, action: str, round_id: str) -> Iterator[Json]:
    """What tells the agent which action this is, and how to answer."""
    given, transport = credentials_of(context), context.properties["signal_transport"]
    values = {
        "server_id": context.properties["server"],
        "action": action,
        "stack_id": given.stack_path,
        "resource_name": given.resource,
        "signal_transport": transport,
    }
    if temp_url := temp_urls.of(context, "signals"):
        values |= {"signal_id": temp_url.url("PUT", round_id), "signal_verb": "PUT"}
    elif transport == "CFN_SIGNAL":
        values |= {"signal_id": given.signed_url("signal", round_id), "signal_verb": "POST"}
    elif transport in ("HEAT_SIGNAL", "ZAQAR_SIGNAL"):
        values |= {key: value for key, value in given.login.items() if value} | {"username": given.key}
        values |= {"queue_id": round_id} if transport == "ZAQAR_SIGNAL" else {}
    return (_input(f"deploy_{name}", value) for name, value in values.items())


def _input(name: Json, value: Json) -> Json:
    return {"name": str(name), "type": "String", "description": "", "value": value}


def needs_new_deployment(state: State, inputs: list[Json]) -> str | None:
    """The reason, if an input that says `replace_on_change` has changed since the last run."""
    before = {each["name"]: each["value"] for each in current(state).get("config", {}).get("inputs", ())}
    for each in inputs:
        if each.get("replace_on_change") and before.get(each["name"], each["value"]) != each["value"]:
            return f"its input {each['name']} changes, and says replace_on_change"
    return None


def outputs_in(run: Mapping[str, Json], body: Mapping[str, Json]) -> dict[str, Json]:
    names = (*STANDARD_OUTPUTS, *(each["name"] for each in run["config"]["outputs"]))
    return {name: body[name] for name in names if name in body}


def faults(run: Mapping[str, Json], answer: Mapping[str, Json]) -> dict[str, Json]:
    """The outputs in which the guest reports a failure."""
    errors = (each["name"] for each in run["config"]["outputs"] if each.get("error_output"))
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


def note(context: Context, status: str, reason: str, **more: Json) -> None:
    context.save(
        round={
            **current(context),
            "status": status,
            "reason": reason,
            "updated_at": time.time(),
            **more,
        }
    )


async def await_answer(context: Context) -> None:
    run, signals = current(context), None
    source = SignalSource(context, context, run["id"])
    while not signals:
        deadline = time.time() + _SERVER_CHECK_SECONDS if run["action"] == "DELETE" else None
        try:
            signals = await source.until(bool, "its server's answer", run["began_at"], deadline)
        except GaveUp as cause:
            note(context, RUNNING, str(cause), abandoned=True)
            raise Failed(f"{cause}: 0 of 1 signals came from its server.") from None
        if not signals and not await server_exists(context):
            return
    context.discard(context.signals(credentials_of(context), run["id"]))
    if signals[0].body is None:
        note(context, "FAILED", reason := f"Its server's answer is of no use: {UNREADABLE}.")
        raise Failed(reason)
    answer = outputs_in(run, signals[0].body)
    context.save(outputs={**context.data.get("outputs", {}), **dict.fromkeys(STANDARD_OUTPUTS), **answer})
    if found := faults(run, answer):
        note(context, "FAILED", reason := explain(context, found, answer))
        raise Failed(reason)
    note(context, "COMPLETE", "Its server has answered")


async def publish(context: Context) -> None:
    assert isinstance(context, MetadataPublisher)
    if server := await context.lookup(context.properties["server"]):
        await context.publish(server)


async def withdraw(context: Context) -> None:
    """Take its config out of what its server polls in Swift. Other transports see only what is stored."""
    server = await context.lookup(context.properties["server"])
    if server and temp_urls.of(server, "metadata"):
        context.save(round=None, actions=None)
        with suppress(NotFound):
            await publish(context)


async def server_exists(context: Context) -> bool:
    server_id = context.properties["server"]
    if (found := await context.lookup(server_id)) and found.kind == "OS::Heat::DeployedServer":
        return True
    return bool(await context.cloud.compute.get_or_none(f"/servers/{segment(server_id)}"))


def record(state: State, *, waiting: bool) -> dict[str, Json] | None:
    """The deployment in the API's form. A run for which no operation is `waiting` shows as failed."""
    if not (run := current(state)):
        return None
    cancelled = run["status"] == RUNNING and not waiting
    return {
        "id": state.physical_id,
        "server_id": state.properties["server"],
        "config_id": run["id"],
        "input_values": run["input_values"] or {},
        "output_values": state.data.get("outputs"),
        "action": run["action"],
        "status": "FAILED" if cancelled else run["status"],
        "status_reason": "Nothing waits for its answer any more" if cancelled else run["reason"],
    }
