"""OS::Zaqar::MistralTrigger."""

import json
from collections.abc import Iterable, Sequence, Set
from dataclasses import replace

from setpoint.model.callbacks import CallbackConfig
from setpoint.model.capture import Found, Project
from setpoint.model.cloud import Cloud
from setpoint.model.resource_type import Objection
from setpoint.model.schema import Property
from setpoint.model.steps import Context, ReadContext, State
from setpoint.model.values import Json, Properties, is_known, same
from setpoint.resources.capturing import public_part, set_only, withheld
from setpoint.resources.mistral.base import SERVICE as MISTRAL
from setpoint.resources.mistral.base import naming_workflow
from setpoint.resources.zaqar.base import MESSAGE, PROPERTIES, SubscriptionType, execution_in

_POSTED = ("workflow_id", "params", "input")


class MistralTrigger(SubscriptionType):
    """Runs a workflow for each message of a queue, which it gets as `env().notification`."""

    name = "OS::Zaqar::MistralTrigger"
    properties = {
        **PROPERTIES,
        "workflow_id": Property(
            "string",
            "The workflow's name or id.",
            required=True,
            updatable=True,
            refers_to="mistral.workflow",
        ),
        "params": Property("map", "Settings for each execution, such as `env`.", default={}, updatable=True),
        "input": Property("map", "Values for the workflow's inputs.", default={}, updatable=True),
    }
    not_fields = frozenset(_POSTED)

    def field(self, key: str) -> str:
        return key

    def body(self, state: State, properties: Properties) -> dict[str, Json]:
        params = properties["params"] or {}
        posted = {key: properties[key] or {} for key in _POSTED}
        posted["params"] = params | {"env": {**(params.get("env") or {}), "notification": MESSAGE}}
        return {
            "subscriber": state.data.get("subscriber"),
            "ttl": properties["ttl"],
            "options": {"post_data": json.dumps(posted)},
        }

    def also_sets(self, changed: Set[str]) -> Iterable[str]:
        return _POSTED if changed & set(_POSTED) else ()

    def delete_first(self, old: State, properties: Properties) -> bool:
        """Every trigger has the same subscriber."""
        return not is_known(queue := properties["queue_name"]) or queue == old.properties["queue_name"]

    def live_properties(self, state: State) -> Properties:
        live = _asked_in(state.observed)
        drifted = {key: live[key] for key in _POSTED if not same(live[key], state.properties[key] or {})}
        return {**super().live_properties(state), **drifted}

    async def preflight(
        self, cloud: Cloud, properties: Properties, callback_config: CallbackConfig
    ) -> Objection | None:
        lacks = f"{self.name} needs the {MISTRAL} service, which this cloud does not have."
        return None if cloud.offers(MISTRAL) else Objection(lacks)

    async def identify(self, context: ReadContext) -> Sequence[str] | None:
        return [each["id"] for each in await self.candidates(context, {}) if execution_in(each)]

    async def found(self, project: Project, item: Json, plain: Found) -> Found | None:
        if not execution_in(item):
            return None
        asked = _asked_in(item)
        named = await naming_workflow(project.cloud, asked["workflow_id"]) if project.offers(MISTRAL) else {}
        properties = set_only(
            workflow_id=named.get("workflow_id", asked["workflow_id"]),
            params=public_part(asked["params"]),
            input=public_part(asked["input"]),
        )
        caveats = [*withheld(asked["params"], "params"), *withheld(asked["input"], "input")]
        return replace(plain, properties={**plain.properties, **properties}, caveats=caveats)

    async def prepare(self, context: Context) -> None:
        context.save(subscriber=f"trust+{context.cloud.service(MISTRAL).root}/executions")
        await super().prepare(context)


def _asked_in(subscription: Json) -> dict[str, Json]:
    """The properties that a subscription's options stand for."""
    posted = execution_in(subscription) or {}
    params = dict(posted.get("params") or {})
    env = {key: each for key, each in params.pop("env", {}).items() if key != "notification"}
    return {
        "workflow_id": posted.get("workflow_id"),
        "params": params | set_only(env=env),
        "input": posted.get("input") or {},
    }
