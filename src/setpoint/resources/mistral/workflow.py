"""OS::Mistral::Workflow."""

import json
import uuid
from collections.abc import Iterable, Mapping, Set
from dataclasses import replace

from setpoint.model.callbacks import SignalRefused, SignalResult
from setpoint.model.capabilities import Callbacks, CustomSyntax, Naming
from setpoint.model.capture import Found, Project
from setpoint.model.cloud import CloudError
from setpoint.model.imported import HeatResource, ImportedState
from setpoint.model.resource_type import REFERENCE, Objection
from setpoint.model.steps import Blocked, Busy, Context, ReadContext, State, Update
from setpoint.model.values import Json, Properties, Value, is_known
from setpoint.resources.capturing import holds_secret
from setpoint.resources.mistral import definitions, executions
from setpoint.resources.mistral.base import MistralType
from setpoint.resources.mistral.workflow_schema import ATTRIBUTES, POLICIES, PROPERTIES
from setpoint.resources.rest_fields import maps_in

_AS_TEXT = {"Content-Type": "text/plain", "Accept": "*/*"}
_SHOWN = ("id", "workflow_name", "created_at", "updated_at", "state")


class Workflow(MistralType, Callbacks, CustomSyntax, Naming):
    """A graph of tasks, which each signal runs once."""

    name = "OS::Mistral::Workflow"
    properties, attributes = PROPERTIES, ATTRIBUTES
    path, provides = "/workflows", "mistral.workflow"
    not_fields = frozenset(PROPERTIES) - {"name"}
    has_credentials = acts_later = True
    url_attributes = frozenset({"alarm_url"})

    def translate(self, properties: dict[str, Value]) -> dict[str, Value]:
        tasks = properties.get("tasks")
        return properties | (
            {"tasks": list(map(_without_policies, tasks))} if isinstance(tasks, list) else {}
        )

    def check(self, properties: Properties) -> Iterable[Objection]:
        params = properties["params"] or {}
        if properties["type"] == "reverse" and isinstance(params, dict) and not params.get("task_name"):
            yield Objection("A reverse workflow needs task_name in params", ("params",))
        for index, task in enumerate(properties["tasks"] if isinstance(properties["tasks"], list) else ()):
            if isinstance(task, dict):
                yield from (Objection(each, ("tasks", index)) for each in _faults(task, properties["type"]))

    def unsupported(self, properties: Properties, update_policy: Properties) -> Iterable[Objection]:
        if any(task.get("policies") for task in maps_in(properties["tasks"])):
            yield Objection(f"policies can have only {', '.join(POLICIES)}.", ("tasks",))

    def predict(self, properties: Properties) -> Mapping[str, Value]:
        return {REFERENCE: properties["name"]} if properties["name"] else {}

    def also_sets(self, changed: Set[str]) -> Iterable[str]:
        return definitions.KEYS if changed & set(definitions.KEYS) else ()

    def merges(self, key: str) -> bool:
        return False

    def loses_data(self, state: State) -> str | None:
        return "the results of its executions" if state.data.get("executions") else None

    def attribute(self, state: State, name: str) -> Value:
        if name == "alarm_url":
            return state.callback.signed_url("signal") if state.callback and state.callback.url else None
        if name == "data":
            return {"name": self.reference(state), "input": state.properties["input"]}
        return super().attribute(state, name)

    def live_properties(self, state: State) -> Properties:
        live, declared = definitions.properties_in(state.observed), state.properties
        actual, wanted = definitions.sections(live), definitions.sections(declared)
        live["input"] = {key: (declared["input"] or {}).get(key) for key in live.get("input", ())}
        return {key: live.get(key) for key in definitions.KEYS if actual.get(key) != wanted.get(key)}

    def signal(self, state: State, body: Json, round_id: str) -> SignalResult:
        if not isinstance(body, dict | None):
            raise SignalRefused("The signal must be empty, or a JSON object.")
        given = {"input": body} if state.properties["use_request_body_as_input"] else body or {}
        inputs, params = given.get("input"), given.get("params")
        if not (isinstance(inputs, dict | None) and isinstance(params, dict | None)):
            raise SignalRefused("The signal's input and params must be JSON objects.")
        if (inputs or {}).keys() - (state.properties["input"] or {}).keys():
            raise SignalRefused("The signal has an input that the workflow does not declare.")
        asked = {"input": inputs or {}, "params": params or {}}
        return SignalResult("Signal: an execution is asked for", body=asked, acts=True)

    async def act(self, context: Context, body: Json, signal_id: str) -> str:
        started, execution_id = context.data.get("executions", []), str(uuid.UUID(signal_id))
        if execution_id not in started:
            context.save(executions=[execution_id, *started])
        inputs, params = ((context.properties[key] or {}) | body[key] for key in ("input", "params"))
        await executions.start(context.cloud, execution_id, context.id, inputs, params)
        return f"Started the execution {execution_id}"

    async def related(self, context: ReadContext, item: Json, wanted: frozenset[str]) -> dict[str, Json]:
        if "executions" not in wanted:
            return {}
        return {
            "executions": [
                {key: each.get(key) for key in _SHOWN}
                | {key: executions.decoded(each.get(key)) for key in ("input", "output")}
                for each in await _executions(context)
            ]
        }

    async def found(self, project: Project, item: Json, plain: Found) -> Found | None:
        """One with a secret, or with a key that Heat lacks, is invalid, and so is left out with a warning."""
        written = definitions.properties_in(item)
        if item.get("namespace"):
            return None
        if written.get("type") == "reverse":  # Mistral does not keep the task that a signal is to reach.
            written["params"] = {"task_name": written["tasks"][-1]["name"]}
        caveats = []
        if any(value is not None for value in written.get("input", {}).values()):
            caveats.append("has defaults for its inputs, which after an update only a signal gives.")
        properties = {"name": item["name"], **({} if holds_secret(written) else written)}
        return replace(plain, properties=properties, caveats=caveats, part_of=[item["name"]])

    async def inherit(self, context: ReadContext, heat: HeatResource) -> ImportedState:
        if heat.records:
            started = [each for each in heat.records.data.get("executions", "").split(",") if each]
        else:
            started = [each["id"] for each in (await heat.attributes("executions"))["executions"] or ()]
        caveat = "keeps Heat's URL, so alarms still call Heat. Replace it to get a new one."
        return replace(
            await super().inherit(context, heat),
            data={"executions": started},
            attributes=await heat.attributes("alarm_url"),
            caveat=None if heat.records else caveat,
        )

    async def meaning(self, context: Context, error: CloudError, deleting: bool) -> Exception:
        return Blocked(str(error)) if deleting and "triggers associated" in error.message else error

    async def post(self, context: Context, body: Json) -> str:
        text = definitions.text(body["name"], context.properties).encode()
        answer = await self.api(context.cloud).exchange("POST", self.path, headers=_AS_TEXT, body=text)
        return str(json.loads(answer.content)["workflows"][0]["id"])

    async def update(self, context: Context, update: Update) -> Mapping[str, Json]:
        item = await self.fetch(context)
        if update.keys & set(definitions.KEYS):
            self.require_own(context, item)
            text = definitions.text(item["name"], context.properties).encode()
            kept = {"scope": item["scope"], "namespace": item.get("namespace") or ""}
            url = self.url(item["id"])
            await self.api(context.cloud).exchange("PUT", url, kept, headers=_AS_TEXT, body=text)
        return dict(await self.fetch(context))

    async def delete(self, context: Context) -> None:
        """As in Heat, the executions of its signals go too, and none is cut short."""
        started = await _executions(context)
        if running := [each["id"] for each in started if not executions.has_ended(each)]:
            raise Busy(f"Its execution {running[0]} has not ended. Wait for it, or cancel it.")
        await super().delete(context)
        for each in started:
            await executions.delete(context.cloud, each["id"])


async def _executions(context: ReadContext) -> list[Json]:
    found = [await executions.fetch(context.cloud, each) for each in context.data.get("executions", ())]
    return [each for each in found if each]


def _without_policies(task: Value) -> Value:
    if not (isinstance(task, dict) and isinstance(policies := task.get("policies"), dict)):
        return task
    moved = {key: each for key, each in policies.items() if key in POLICIES and task.get(key) is None}
    return task | moved | {"policies": {key: policies[key] for key in policies if key not in moved} or None}


def _faults(task: Properties, kind: Value) -> Iterable[str]:
    given = [task[key] for key in ("action", "workflow") if task.get(key)]
    if len(given) != 1:
        yield "A task needs either action or workflow, and not both"
    if kind == "direct" and task.get("requires") is not None:
        yield "Only the tasks of a reverse workflow can have requires"
    if task.get("concurrency") is not None and task.get("with_items") is None:
        yield "concurrency needs with_items"
    for key in task["policies"] if task.get("policies") and is_known(task["policies"]) else ():
        if task.get(key) is not None:
            yield f"{key} is given both in the task and in its policies"
