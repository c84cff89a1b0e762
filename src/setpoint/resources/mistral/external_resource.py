"""OS::Mistral::ExternalResource.

The execution that is under way is stored as `data["run"]` before it is started, so none runs twice.
"""

import hashlib
import json
import uuid
from collections.abc import Mapping

from setpoint.model.capabilities import ChangeRules, HealthChecks, Suspendable
from setpoint.model.imported import HeatResource, ImportedState
from setpoint.model.removals import DELETES
from setpoint.model.resource_type import Effect, ResourceType
from setpoint.model.schema import Attribute, Property
from setpoint.model.steps import Context, Failed, ReadContext, State, Update
from setpoint.model.values import Json, Properties, Value, same
from setpoint.resources.mistral import executions
from setpoint.resources.mistral.base import SERVICE

_ACTION = {
    "workflow": Property("string", "The workflow's name or id.", required=True, refers_to="mistral.workflow"),
    "params": Property("map", "Settings for the execution, such as `env` or `task_name`.", default={}),
}
_OCCASIONS = {
    "CREATE": "created",
    "UPDATE": "updated",
    "SUSPEND": "suspended",
    "RESUME": "resumed",
    "DELETE": "deleted",
}


class ExternalResource(ResourceType, ChangeRules, HealthChecks, Suspendable):
    """Something that workflows of your own create, update and delete."""

    name = "OS::Mistral::ExternalResource"
    service = SERVICE
    properties = {
        "actions": Property(
            "map",
            "The workflow for each action; an action that has none does nothing.",
            required=True,
            properties={
                action: Property("map", f"What runs when the resource is {done}.", properties=_ACTION)
                for action, done in _OCCASIONS.items()
            },
        ),
        "input": Property("map", "The inputs of every one of its workflows.", default={}, updatable=True),
        "description": Property("string", "The description of each execution.", default="Heat managed"),
        "replace_on_change_inputs": Property(
            "list", "The inputs whose change replaces the resource.", default=[]
        ),
        "always_update": Property(
            "boolean", "Whether `UPDATE` runs at every update of the stack.", default=False
        ),
    }
    attributes = {
        "output": Attribute(
            "map", "The outputs of all its executions, merged.", follows=["input", "always_update"]
        )
    }

    def effect(self, key: str, before: Properties, after: Properties) -> Effect:
        if key != "input":
            return super().effect(key, before, after)
        old, new, names = before[key] or {}, after[key] or {}, after["replace_on_change_inputs"] or []
        if not (isinstance(names, list) and isinstance(new, dict)):
            return Effect.REPLACE if names else Effect.UPDATE
        return Effect.UPDATE if all(same(old.get(each), new.get(each)) for each in names) else Effect.REPLACE

    def always_updated(self, properties: Properties) -> str | None:
        return "always_update" if properties["always_update"] is True else None

    def loses_data(self, state: State) -> str | None:
        return "whatever its DELETE workflow removes" if _workflow(state, "DELETE") else None

    def carries_token(self, state: State) -> bool:
        return False

    def reference(self, state: State) -> Value:
        return str(state.data.get("outputs", {}).get("resource_id") or state.physical_id)[:255]

    def attribute(self, state: State, name: str) -> Value:
        return state.data.get("outputs", {}) if name == "output" else None

    def broken(self, state: State) -> str | None:
        return "its CREATE workflow failed" if state.data.get("ended", {}).get("CREATE") is False else None

    async def inherit(self, context: ReadContext, heat: HeatResource) -> ImportedState:
        outputs = heat.records.data.get("outputs") if heat.records else None
        outputs = outputs or (await heat.attributes("output"))["output"]
        data = {"outputs": executions.decoded(outputs), "ended": {"CREATE": context.made}}
        return ImportedState(context.physical_id or context.resource_name, data)

    async def read(self, context: ReadContext, wanted: frozenset[str]) -> Mapping[str, Json] | None:
        return None if context.data.get("ended", {}).get("DELETE") else {}

    async def create(self, context: Context) -> str:
        """The id that the execution of `CREATE` will have."""
        return str(uuid.uuid5(uuid.NAMESPACE_OID, context.token))

    async def finish(self, context: Context) -> Mapping[str, Json]:
        if context.made:
            await _settle(context)
        elif not context.data.get("ended", {}).get("CREATE"):
            await _run(context, "CREATE")
        if context.data.get("ended", {}).get("DELETE"):
            raise Failed("Its DELETE workflow has run. The next update creates it anew.")
        return {}

    async def update(self, context: Context, update: Update) -> Mapping[str, Json]:
        await _run(context, "UPDATE")
        return {}

    async def suspend(self, context: Context) -> None:
        await _run(context, "SUSPEND")

    async def resume(self, context: Context) -> None:
        await _run(context, "RESUME")

    async def delete(self, context: Context) -> None:
        """`DELETE` also clears up after a `CREATE` that failed, but not after one that never began."""
        if context.data.get("run", {}).get("action") != "DELETE":
            await _settle(context)
        ended = context.data.get("ended", {})
        if (context.made or "CREATE" in ended) and not ended.get("DELETE"):
            await _run(context, "DELETE")


def _workflow(state: State, action: str) -> Json:
    return (state.properties.get("actions") or {}).get(action)


async def _run(context: Context, action: str) -> None:
    if not (asked := _workflow(context, action)):
        return
    inputs = context.properties["input"]
    run = {"action": action, "inputs": hashlib.sha256(json.dumps(inputs).encode()).hexdigest()}
    if not run.items() <= context.data.get("run", {}).items():
        await _settle(context)
        context.save(run=run | {"id": context.id if action == "CREATE" else str(uuid.uuid4())})
    execution_id = context.data["run"]["id"]
    params = {**(asked["params"] or {}), "description": context.properties["description"]}
    if action != "CREATE":
        params["env"] = {**params.get("env", {}), "heat_extresource_data": context.data.get("outputs", {})}
    if action == "DELETE":
        params[DELETES] = context.id
    await executions.start(context.cloud, execution_id, asked["workflow"], inputs, params)
    if (execution := await _settle(context)) is None:
        raise Failed(f"The execution {execution_id} has been deleted.")
    if execution["state"] != "SUCCESS":
        said = context.quoted(execution.get("state_info") or "no reason is given")
        raise Failed(
            f"The execution {execution_id} of its {action} workflow went to {execution['state']}: {said}"
        )


async def _settle(context: Context) -> Json:
    """Wait for the execution that is under way, record its outcome, and return it. None if there is none."""
    if not (run := context.data.get("run")):
        return None
    execution = await executions.when_ended(context, run["id"], f"its {run['action']} workflow to end")
    if execution:
        succeeded = execution["state"] == "SUCCESS"
        outputs = executions.decoded(execution.get("output")) if succeeded else {}
        context.save(
            ended={**context.data.get("ended", {}), run["action"]: succeeded},
            outputs={**context.data.get("outputs", {}), **outputs},
        )
    context.save(run=None)
    return execution
