"""What workflows and cron triggers have in common.

Heat knows each by its name. Here it is known by its id, since Mistral takes a name for any object that the
login can see: a public one, or for an administrator any project's.
"""

import re

from setpoint.model.cloud import Cloud
from setpoint.model.imported import HeatResource, ImportedState
from setpoint.model.steps import Context, Failed, ReadContext, State
from setpoint.model.values import Json, Value
from setpoint.resources.rest import RestType
from setpoint.resources.rest_finders import ByUniqueKey

SERVICE = "workflow"
_UUID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}")


async def own(cloud: Cloud, collection: str, name: Json = None) -> list[Json]:
    """The project's objects, or those with this name. Heat has no namespaces."""
    project = cloud.login.project_id
    query = {"project_id": project} | ({"name": f"eq:{name}"} if name else {})
    items = await cloud.service(SERVICE).listing(f"/{collection}", collection, query)
    return [
        each
        for each in items
        if each["project_id"] == project and not each.get("namespace") and name in (None, each["name"])
    ]


async def naming_workflow(cloud: Cloud, text: str) -> dict[str, Json]:
    """The field by which a request names a workflow. The project's own goes before another of that name."""
    if _UUID.fullmatch(text):
        return {"workflow_id": text}
    found = await own(cloud, "workflows", text)
    return {"workflow_id": found[0]["id"]} if found else {"workflow_name": text}


class MistralType(RestType):
    service = SERVICE
    finder = ByUniqueKey("name")

    def reference(self, state: State) -> Value:
        return state.observed.get("name") or state.properties.get("name") or state.physical_name

    def require_own(self, context: ReadContext, item: Json) -> None:
        """For an object that was adopted by its name."""
        if item["project_id"] != context.cloud.login.project_id:
            raise Failed(f"The {self.noun} {context.id} belongs to another project, so it is left as it is.")

    async def listing(
        self, cloud: Cloud, state: State | None = None, /, *, most: int = 0, **query: Json
    ) -> list[Json]:
        return await own(cloud, self.listed_as(self.path), query.get("name"))

    async def inherit(self, context: ReadContext, heat: HeatResource) -> ImportedState:
        found = await self.listing(context.cloud, name=context.id) if context.physical_id else []
        # An id that nothing has, so that the name is not taken for another project's object.
        absent = context.physical_id and f"{context.token}-absent"
        return ImportedState(found[0]["id"] if found else absent)

    async def delete(self, context: Context) -> None:
        if context.physical_id and (item := await self.fetch_or_none(context)):
            self.require_own(context, item)
            await super().delete(context)
