"""OS::Manila::ShareType"""

from collections.abc import Mapping, Sequence

from setpoint.model.capabilities import Naming
from setpoint.model.removals import Cascaded
from setpoint.model.schema import Property
from setpoint.model.steps import Context, ReadContext, State, Update
from setpoint.model.values import Json, Properties
from setpoint.resources.manila.base import ManilaType
from setpoint.resources.rest_finders import ByUniqueKey
from setpoint.resources.rest_links import as_texts, cascaded_access, changed_entries, drifted_entries
from setpoint.resources.rest_requests import segment

_SPECS = ("driver_handles_share_servers", "snapshot_support")
"""The properties that Manila keeps among the extra specs."""
_IS_PUBLIC = "share_type_access:is_public"


class ShareType(ManilaType, Naming):
    """A class of shares, which the scheduler matches to back ends."""

    name = "OS::Manila::ShareType"
    properties = {
        "name": Property("string", "The name by which shares ask for this type.", required=True),
        "is_public": Property("boolean", "Whether every project may use the type.", default=True),
        "driver_handles_share_servers": Property(
            "boolean", "Whether its shares get servers of their own, on a share network.", required=True
        ),
        "extra_specs": Property(
            "map", "What else a back end must have, such as `share_backend_name`.", updatable=True
        ),
        "snapshot_support": Property(
            "boolean", "Whether a back end must be able to take snapshots.", default=True
        ),
    }
    path, envelope, provides = "/types", "share_type", "manila.share_type"
    listing_key, listing_suffix = "share_types", ""
    finder, administrative = ByUniqueKey("name"), True
    renamed = {"is_public": _IS_PUBLIC}
    not_fields = frozenset({"extra_specs", *_SPECS})

    def merges(self, key: str) -> bool:
        return key == "extra_specs"

    def live_properties(self, state: State) -> Properties:
        return drifted_entries(state, "extra_specs", state.observed.get("extra_specs") or {})

    async def candidates(self, context: ReadContext, filters: Mapping[str, Json]) -> list[Json]:
        return await self.listing(context.cloud, is_public="all")

    async def cascade(self, context: ReadContext) -> Sequence[Cascaded]:
        if (item := await self.fetch_or_none(context)) is None or item[_IS_PUBLIC]:
            return ()
        path = f"{self.url(context.id)}/share_type_access"
        access = await self.api(context.cloud).listing(path, "share_type_access", version=self.version)
        return cascaded_access(context, [each["project_id"] for each in access])

    async def post(self, context: Context, body: Json) -> str:
        specs = {**_own_specs(context), **as_texts(context.properties["extra_specs"])}
        return await super().post(context, {**body, "extra_specs": specs})

    async def settle(self, context: Context, item: Json, update: Update | None) -> Json:
        if update is None:
            return item
        api, path, own = self.api(context.cloud), f"{self.url(context.id)}/extra_specs", _own_specs(context)
        entries, removed = changed_entries(context, update, "extra_specs")
        for key in removed:
            if key in own:
                entries[key] = own[key]
            else:
                await api.delete(f"{path}/{segment(key)}", version=self.version)
        if entries:
            await api.post(path, {"extra_specs": entries}, version=self.version)
        return await self.fetch(context)


def _own_specs(state: State) -> dict[str, str]:
    return {key: str(state.properties[key]) for key in _SPECS}
