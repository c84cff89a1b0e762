"""OS::Heat::SoftwareDeployment."""

import hashlib
import json
import time
import uuid
from collections.abc import Iterable, Mapping

from setpoint.model.callbacks import CallbackConfig, SignalRefused, SignalResult
from setpoint.model.capabilities import (
    Callbacks,
    ChangeRules,
    Forecast,
    GuestMetadata,
    HealthChecks,
    SiblingChecks,
    Suspendable,
)
from setpoint.model.cloud import Cloud
from setpoint.model.imported import HeatResource, ImportedState
from setpoint.model.problems import InvalidInput, Problem, did_you_mean
from setpoint.model.resource_type import Objection, ResourceType, Sibling, Siblings
from setpoint.model.schema import AllowedValues, Attribute, Property
from setpoint.model.steps import Context, Failed, NeedsReplacement, ReadContext, State, Update
from setpoint.model.values import Json, Properties, Value, is_known, same
from setpoint.resources.heat import agent, deployment_runs
from setpoint.resources.heat.config import UNGROUPED, find_config, shown
from setpoint.resources.heat.transports import (
    changed_while_waiting,
    lacks_swift,
    refuse_heats_queue,
    signal_transport,
    waits,
)
from setpoint.resources.swift import temp_urls

KINDS = frozenset({"OS::Heat::SoftwareDeployment", "OS::Heat::StructuredDeployment"})
_ACTIONS = ("CREATE", "UPDATE", "DELETE", "SUSPEND", "RESUME")


class SoftwareDeployment(
    ResourceType, Callbacks, ChangeRules, Forecast, GuestMetadata, HealthChecks, SiblingChecks, Suspendable
):
    """Puts a config into a server's metadata at each of its actions, and waits for the guest's answer."""

    name = "OS::Heat::SoftwareDeployment"
    local = has_credentials = always_listens = True
    properties = {
        "config": Property("string", "A reference to the config to run.", updatable=True),
        "server": Property("string", "A reference to the server that runs it.", required=True),
        "input_values": Property("map", "Values for the config's inputs, by name.", updatable=True),
        "actions": Property(
            "list",
            "The actions at which the config runs, unless it is a component.",
            default=["CREATE", "UPDATE"],
            updatable=True,
            constraints=[AllowedValues(_ACTIONS)],
        ),
        "name": Property(
            "string", "The name by which the guest's agent orders its deployments.", updatable=True
        ),
        "signal_transport": signal_transport("CFN_SIGNAL"),
    }
    attributes = {
        "deploy_stdout": Attribute("string", "What the last run wrote to standard output."),
        "deploy_stderr": Attribute("string", "What the last run wrote to standard error."),
        "deploy_status_code": Attribute("string", "The exit status of the last run."),
    }

    def check_among(self, me: Sibling, siblings: Siblings) -> Iterable[Objection]:
        server = siblings.target(me.properties["server"])
        if server and server.properties.get("user_data_format") in ("RAW", "HEAT_CFNTOOLS"):
            message = f"{server.name} needs user_data_format SOFTWARE_CONFIG to take deployments"
            yield Objection(message, ("server",))

    def knows_attribute(self, name: str) -> bool:
        """Any other name is an output of its config."""
        return True

    def requires_replacement(self, state: State, properties: Properties, metadata: Value) -> str | None:
        if not state.made:
            return changed_while_waiting(state, properties)
        flagged = [
            each
            for each in deployment_runs.current(state).get("config", {}).get("inputs", ())
            if each.get("replace_on_change")
        ]
        if not flagged or same(state.properties["input_values"], properties["input_values"]):
            return None
        if not isinstance(properties["input_values"], dict | None):
            return "an input that says replace_on_change may change"
        return deployment_runs.needs_new_deployment(state, deployment_runs.given_inputs(flagged, properties))

    def calls_back(self, properties: Properties) -> str | None:
        return waits(properties)

    async def preflight(
        self, cloud: Cloud, properties: Properties, callback_config: CallbackConfig
    ) -> Objection | None:
        return lacks_swift(cloud, properties)

    def calls_back_when_deleted(self, state: State) -> bool:
        return bool(waits(state.properties)) and "DELETE" in state.data.get("actions", ())

    def guest(self, properties: Properties) -> str | None:
        return str(properties["server"]) if is_known(properties["server"]) else None

    def signal(self, state: State, body: Json, round_id: str) -> SignalResult:
        if not isinstance(body, dict | None):
            raise SignalRefused("The signal must be a JSON object of outputs.")
        run, body = deployment_runs.current(state), body or {}
        if run.get("status") != deployment_runs.RUNNING or round_id not in ("", run["id"]):
            return SignalResult()
        answer = deployment_runs.outputs_in(run, body)
        outcome = "failed" if deployment_runs.faults(run, answer) else "succeeded"
        return SignalResult(f"Signal: deployment {state.physical_id} {outcome}", run["id"], answer)

    def attribute(self, state: State, name: str) -> Value:
        outputs, known = state.data.get("outputs", {}), [*self.attributes, *state.data.get("declared", ())]
        if name == "show":
            return deployment_runs.record(state, waiting=False)
        if name not in outputs and name not in known:
            raise InvalidInput(
                Problem(f"The deployment has no output {name!r}.", None, did_you_mean(name, known))
            )
        return outputs.get(name)

    def broken(self, state: State) -> str | None:
        return state.observed.get("fault")

    def derive(self, context: Context, config: Json, inputs: Mapping[str, Json]) -> Json:
        """What the guest gets of the source's `config`."""
        return config or ""

    async def inherit(self, context: ReadContext, heat: HeatResource) -> ImportedState:
        """One that is only imported gets no `actions`, so that its deletion waits for no guest."""
        refuse_heats_queue(context, heat)
        config_id = context.properties["config"]
        config = (config_id and await heat.software_config(config_id)) or {}
        record = (context.physical_id and await heat.software_deployment(context.id)) or {}
        declared = [each["name"] for each in config.get("outputs") or ()]
        data = {"declared": declared, "outputs": record.get("output_values") or {}}
        if heat.records is None:
            caveat = "cannot reach its guest, which polls Heat: until its server is replaced, a change fails."
            return ImportedState(data=data, caveat=caveat)
        data["actions"] = _actions(context.properties, config)
        if record and (derived := await heat.software_config(record["config_id"])):
            data["round"] = deployment_runs.inherited(record, derived)
        url = heat.records.data.get("swift_signal_url")
        return ImportedState(data=data | temp_urls.inherited(context, "signals", url))

    async def create(self, context: Context) -> str:
        return str(uuid.uuid4())

    async def finish(self, context: Context) -> Mapping[str, Json]:
        return await self._act(context, "CREATE")

    async def read(self, context: ReadContext, wanted: frozenset[str]) -> Mapping[str, Json] | None:
        """Report a failed or abandoned run. An interrupted one, or one that was answered late, is sound."""
        run = deployment_runs.current(context)
        if run.get("action") == "DELETE":
            return {"fault": "its server has been told that it is deleted"}
        if run.get("status") != deployment_runs.RUNNING:
            return {"fault": "it failed on its server"} if run.get("status") == "FAILED" else {}
        return {"fault": "its server did not answer"} if await deployment_runs.is_abandoned(context) else {}

    async def update(self, context: Context, update: Update) -> Mapping[str, Json]:
        return await self._act(context, "UPDATE")

    async def suspend(self, context: Context) -> None:
        if not context.data.get("suspended"):
            await self._act(context, "SUSPEND")
            context.save(suspended=True, resumed=None)

    async def resume(self, context: Context) -> None:
        if not context.data.get("resumed"):
            await self._act(context, "RESUME")
            context.save(suspended=None, resumed=True)

    async def delete(self, context: Context) -> None:
        run = deployment_runs.current(context)
        done = (run.get("action"), run.get("status")) == ("DELETE", "COMPLETE")
        if (
            "DELETE" in context.data.get("actions", ())
            and not done
            and await deployment_runs.server_exists(context)
        ):
            await self._act(context, "DELETE")
        await deployment_runs.withdraw(context)
        await temp_urls.remove(context, "signals")

    async def _act(self, context: Context, action: str) -> Mapping[str, Json]:
        key = hashlib.sha256(json.dumps([action, context.properties]).encode()).hexdigest()
        run = deployment_runs.current(context)
        carries_on = (run.get("key"), run.get("status")) == (key, deployment_runs.RUNNING)
        if (carries_on and not await deployment_runs.is_abandoned(context)) or await self._begin(
            context, action, key
        ):
            await deployment_runs.publish(context)
            if context.properties["signal_transport"] == "NO_SIGNAL":
                deployment_runs.note(context, "COMPLETE", "Sent to its server")
            else:
                await deployment_runs.await_answer(context)
        return {}

    async def _begin(self, context: Context, action: str, key: str) -> bool:
        """Begin a run for this action. False if the guest has nothing to do at it."""
        properties, source = context.properties, {}
        if properties["config"]:
            if found := await find_config(context, properties["config"]):
                source = shown(found)
            elif action == "DELETE":
                return False
            else:
                raise Failed("Its config is not the id of a software config of this project.")
        inputs = deployment_runs.given_inputs(source.get("inputs", []), properties)
        if action == "UPDATE" and (reason := deployment_runs.needs_new_deployment(context, inputs)):
            raise NeedsReplacement(reason)
        actions, outputs = _actions(properties, source), source.get("outputs", [])
        context.save(actions=actions, declared=[each["name"] for each in outputs])
        if action not in actions:
            return False
        if (server := await context.lookup(properties["server"])) and agent.polls_heat(server):
            if action == "DELETE":
                return False
            raise Failed(
                "Its server was imported, and has a guest that polls Heat, so it would never see this. "
                "Replace the server first."
            )

        if properties["signal_transport"] == "TEMP_URL_SIGNAL":
            await temp_urls.make(context, "signals")
        round_id = str(uuid.uuid4())
        inputs += deployment_runs.own_inputs(context, action, round_id)
        config = {
            "name": properties["name"] or source.get("name") or context.physical_name,
            "group": source.get("group") or UNGROUPED,
            "config": self.derive(
                context, source.get("config"), {each["name"]: each["value"] for each in inputs}
            ),
            "inputs": inputs,
            "outputs": outputs,
            "options": source.get("options") or {},
        }
        context.save(
            round={"id": round_id, "key": key, "action": action, "config": config, "began_at": time.time()}
        )
        deployment_runs.note(
            context, deployment_runs.RUNNING, "Sent to its server", input_values=properties["input_values"]
        )
        return True


def _actions(properties: Properties, config: Mapping[str, Json]) -> list[str]:
    """The actions at which the guest has something to do. A component lists its own."""
    if config.get("group") == "component" and isinstance(config["config"], dict):
        return [each for part in config["config"].get("configs", ()) for each in part.get("actions", ())]
    return list(properties["actions"] or [])
