"""OS::Mistral::CronTrigger."""

from collections.abc import Iterable, Mapping
from dataclasses import replace

from setpoint.model.capture import Found, Project
from setpoint.model.imported import HeatResource, ImportedState
from setpoint.model.resource_type import Objection
from setpoint.model.schema import Attribute, Custom, Property
from setpoint.model.steps import Context, ReadContext, State
from setpoint.model.values import Json, Properties
from setpoint.resources.capturing import public_part, set_only, withheld
from setpoint.resources.mistral.base import MistralType, naming_workflow
from setpoint.resources.mistral.executions import decoded
from setpoint.resources.rest_capturing import changed
from setpoint.resources.rest_finders import shares_key

_SCHEDULE = ("workflow", "pattern", "first_time", "count")
_SPENT = {"remaining_executions": 0, "next_execution_time": None}


class CronTrigger(MistralType):
    """Runs a workflow on a schedule."""

    name = "OS::Mistral::CronTrigger"
    properties = {
        "name": Property("string", "The trigger's name, generated if left out."),
        "pattern": Property(
            "string", "When it fires, as in a crontab.", constraints=[Custom("cron_expression")]
        ),
        "workflow": Property(
            "map",
            "What it runs.",
            required=True,
            properties={
                "name": Property(
                    "string", "The workflow's name or id.", required=True, refers_to="mistral.workflow"
                ),
                "input": Property("map", "Values for the workflow's inputs."),
            },
        ),
        "first_time": Property("string", "When it first fires, as `YYYY-MM-DD HH:MM` in UTC."),
        "count": Property("integer", "How many times it fires."),
    }
    attributes = {
        "next_execution_time": Attribute("string", "When it fires next, in UTC.", live=True),
        "remaining_executions": Attribute("integer", "How many more times it fires.", live=True),
    }
    path = "/cron_triggers"
    renamed = {"first_time": "first_execution_time", "count": "remaining_executions"}
    not_fields = frozenset({"workflow"})

    def check(self, properties: Properties) -> Iterable[Objection]:
        if not (properties["pattern"] or properties["first_time"]):
            yield Objection("A cron trigger needs pattern or first_time")

    def delete_first(self, old: State, properties: Properties) -> bool:
        """Mistral also refuses a second trigger with the same schedule, if that is given in full."""
        is_twin = all(properties[key] for key in _SCHEDULE) and shares_key(old, properties, *_SCHEDULE)
        return is_twin or super().delete_first(old, properties)

    def agrees(self, key: str, live: Json, wanted: Json) -> bool:
        """The count goes down, and the time is shown with seconds."""
        if key == "first_time":
            return str(live).startswith(str(wanted))
        return key == "count" or super().agrees(key, live, wanted)

    async def found(self, project: Project, item: Json, plain: Found) -> Found | None:
        inputs, first = decoded(item.get("workflow_input")), item.get("first_execution_time")
        is_due = first and first == item.get("next_execution_time")
        caveats = list(withheld(inputs, "input"))
        if decoded(item.get("workflow_params")):
            caveats.append("has parameters for its workflow, for which Heat has no property.")
        workflow = set_only(name=item["workflow_id"], input=public_part(inputs))
        properties = changed(plain, workflow=workflow, first_time=first[:16] if is_due else None)
        return replace(plain, properties=properties, caveats=caveats, part_of=[item["name"]])

    async def inherit(self, context: ReadContext, heat: HeatResource) -> ImportedState:
        return replace(await super().inherit(context, heat), observed={"name": context.physical_id})

    async def post(self, context: Context, body: Json) -> str:
        workflow = context.properties["workflow"]
        named = await naming_workflow(context.cloud, workflow["name"])
        return await super().post(context, {**body, **named, "workflow_input": workflow["input"] or {}})

    async def read(self, context: ReadContext, wanted: frozenset[str]) -> Mapping[str, Json] | None:
        """Mistral deletes a trigger that has fired for the last time. Making it anew would fire it again."""
        item = await super().read(context, wanted)
        runs_out = context.properties.get("count") or not context.properties.get("pattern")
        return {**context.observed, **_SPENT} if item is None and runs_out and context.observed else item
