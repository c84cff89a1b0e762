"""OS::Cinder::VolumeType"""

from collections.abc import Iterable, Mapping, Sequence
from functools import partial

from setpoint.model.capabilities import Linking, Naming
from setpoint.model.removals import Cascaded, Link
from setpoint.model.resource_type import Objection
from setpoint.model.schema import Property
from setpoint.model.steps import Context, ReadContext, State, Update
from setpoint.model.values import Json, Properties
from setpoint.resources import holds
from setpoint.resources.cinder.base_setting import CinderSetting
from setpoint.resources.rest_finders import InDescription, shares_key
from setpoint.resources.rest_links import (
    access_links,
    cascaded_access,
    changed_entries,
    drifted_entries,
    drifted_links,
    give_access,
    revoke_access,
)
from setpoint.resources.rest_requests import segment


class VolumeType(CinderSetting, Linking, Naming):
    """A class of volumes, which the scheduler matches to back ends."""

    name = "OS::Cinder::VolumeType"
    properties = {
        "name": Property(
            "string", "The name by which volumes ask for this type.", required=True, updatable=True
        ),
        "metadata": Property("map", "The extra specs, such as `volume_backend_name`.", updatable=True),
        "is_public": Property(
            "boolean", "Whether every project may use the type.", default=True, updatable=True
        ),
        "description": Property("string", "A note on the type.", updatable=True),
        "projects": Property(
            "list",
            "The projects that may use a type that is not public.",
            default=[],
            updatable=True,
            items=Property("string", refers_to="keystone.project"),
        ),
    }
    path, envelope, listing_key, provides = "/types", "volume_type", "volume_types", "cinder.vtype"
    finder, keeps_token = InDescription(), False
    administrative = True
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

    def links(self, state: State) -> Iterable[Link]:
        return access_links(state, _projects(state.properties))

    async def cascade(self, context: ReadContext) -> Sequence[Cascaded]:
        if (item := await self.fetch_or_none(context)) is None:
            return ()
        found = [] if item["is_public"] else cascaded_access(context, await self._listed(context))
        if specs := item.get("qos_specs_id"):
            found.append(holds.cascaded(context, "QoS association", ("qos", specs, context.id)))
        if await context.cloud.volume.get_or_none(f"{self.url(context.id)}/encryption"):
            found.append(Cascaded("encryption", context.id))
        return found

    async def candidates(self, context: ReadContext, filters: Mapping[str, Json]) -> list[Json]:
        return await self.listing(context.cloud, is_public="None")

    async def related(self, context: ReadContext, item: Json, wanted: frozenset[str]) -> dict[str, Json]:
        if item["is_public"] or not context.properties["projects"]:
            return {}
        return {"projects": await self._listed(context)}

    async def _listed(self, context: ReadContext) -> list[str]:
        path = f"{self.url(context.id)}/os-volume-type-access"
        access = await context.cloud.volume.listing(path, "volume_type_access")
        return [each["project_id"] for each in access]

    async def post(self, context: Context, body: Json) -> str:
        body["os-volume-type-access:is_public"] = body.pop("is_public")
        return await super().post(context, body)

    async def update(self, context: Context, update: Update) -> Mapping[str, Json]:
        async def revoke(project: str) -> None:
            if not (await self.fetch(context))[
                "is_public"
            ]:  # Access can be changed only while it is private.
                await self._change_access(context, "remove", project)

        await revoke_access(context, _projects(context.properties), revoke)
        return await super().update(context, update)

    async def settle(self, context: Context, item: Json, update: Update | None) -> Json:
        if update is None or "projects" in update.keys:
            give = partial(self._change_access, context, "add")
            await give_access(context, _projects(context.properties), partial(self._listed, context), give)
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
    return properties.get("projects") or []
