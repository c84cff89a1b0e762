"""OS::Cinder::VolumeType"""

from collections.abc import Iterable, Mapping
from contextlib import suppress

from setpoint.model.cloud import Conflict, NotFound
from setpoint.model.resource_type import Objection
from setpoint.model.schema import Property
from setpoint.model.steps import Context, State, Update
from setpoint.model.values import Json, Properties
from setpoint.resources.cinder.base_setting import CinderSetting
from setpoint.resources.rest_finders import InDescription, shares_key
from setpoint.resources.rest_links import changed_entries, changed_links, drifted_entries, drifted_links
from setpoint.resources.rest_requests import segment


class VolumeType(CinderSetting):
    """A class of volumes, which the scheduler matches to back ends."""

    name = "OS::Cinder::VolumeType"
    properties = {
        "name": Property("string", required=True, updatable=True),
        "metadata": Property("map", updatable=True),
        "is_public": Property("boolean", default=True, updatable=True),
        "description": Property("string", updatable=True),
        "projects": Property(
            "list", default=[], updatable=True, items=Property("string", refers_to="keystone.project")
        ),
    }
    path, envelope, listing_key, provides = "/types", "volume_type", "volume_types", "cinder.vtype"
    finder, keeps_token = InDescription(), False
    not_fields = frozenset({"metadata", "projects"})
    blanks = {"description": ""}

    def check(self, properties: Properties) -> Iterable[Objection]:
        if (
            isinstance(properties["projects"], list)
            and properties["projects"]
            and properties["is_public"] is True
        ):
            yield Objection("A public volume type cannot have 'projects'", ("projects",))

    def delete_first(self, old: State, properties: Properties) -> bool:
        return shares_key(old, properties, "name")

    def live_properties(self, state: State) -> Properties:
        metadata = drifted_entries(state, "metadata", state.observed.get("extra_specs") or {})
        return {**super().live_properties(state), **metadata, **drifted_links(state, "projects")}

    async def candidates(self, context: Context, filters: Mapping[str, Json]) -> list[Json]:
        return await self.listing(context.cloud, is_public="None")

    async def related(self, context: Context, item: Json, wanted: frozenset[str]) -> dict[str, Json]:
        if item["is_public"] or not context.properties["projects"]:
            return {}
        path = f"{self.url(context.id)}/os-volume-type-access"
        access = await context.cloud.volume.listing(path, "volume_type_access")
        return {"projects": [each["project_id"] for each in access]}

    async def post(self, context: Context, body: Json) -> str:
        body["os-volume-type-access:is_public"] = body.pop("is_public")
        return await super().post(context, body)

    async def update(self, context: Context, update: Update) -> Mapping[str, Json]:
        # Access can be changed only while it is private.
        removed = changed_links(context, update, _projects)[1]
        for project in removed if removed and not (await self.fetch(context))["is_public"] else ():
            with suppress(NotFound):
                await self._change_access(context, "remove", project)
        return await super().update(context, update)

    async def settle(self, context: Context, item: Json, update: Update | None) -> Json:
        for project in changed_links(context, update, _projects)[0]:
            with suppress(Conflict):
                await self._change_access(context, "add", project)
        cinder, path = context.cloud.volume, f"{self.url(context.id)}/extra_specs"
        entries, removed = changed_entries(context, update, "metadata")
        for key in removed:
            await cinder.delete(f"{path}/{segment(key)}")
        if entries:
            await cinder.post(path, {"extra_specs": entries})
        return await self.fetch(context) if entries or removed else item

    async def _change_access(self, context: Context, action: str, project: str) -> None:
        body = {f"{action}ProjectAccess": {"project": project}}
        await context.cloud.volume.post(f"{self.url(context.id)}/action", body)


def _projects(properties: Properties) -> list[str]:
    return properties["projects"] or []
