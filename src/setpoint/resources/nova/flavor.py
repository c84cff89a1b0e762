"""OS::Nova::Flavor"""

from collections.abc import Iterable, Mapping, Sequence
from functools import partial

from setpoint.model.capabilities import Linking, Naming
from setpoint.model.cloud import CloudError, Conflict
from setpoint.model.links import HOLDS, Hold
from setpoint.model.removals import Cascaded, Link
from setpoint.model.schema import Attribute, Property
from setpoint.model.steps import Blocked, Context, ReadContext, State, Update
from setpoint.model.values import Json, Properties, Value
from setpoint.resources import holds
from setpoint.resources.nova import versions
from setpoint.resources.rest import RestType
from setpoint.resources.rest_fields import may_equal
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


class Flavor(RestType, Linking, Naming):
    """The size of a server."""

    name = "OS::Nova::Flavor"
    properties = {
        "tenants": Property(
            "list",
            "The projects that may use a flavor that is not public.",
            default=[],
            updatable=True,
            items=Property("string", refers_to="keystone.project"),
        ),
        "flavorid": Property("string", "An id for the flavor; otherwise one is generated."),
        "name": Property("string", "The flavor's name, generated if left out."),
        "ram": Property("integer", "A server's memory, in MiB.", required=True),
        "vcpus": Property("integer", "How many virtual CPUs a server gets.", required=True),
        "disk": Property("integer", "The root disk in GiB, or 0 for the size of the image.", default=0),
        "swap": Property("integer", "The swap disk, in MiB.", default=0),
        "ephemeral": Property("integer", "A further local disk, in GiB.", default=0),
        "rxtx_factor": Property(
            "number", "A factor on network bandwidth, which current hypervisors ignore.", default=1.0
        ),
        "extra_specs": Property(
            "map", "Settings for the scheduler and hypervisor, such as `hw:cpu_policy`.", updatable=True
        ),
        "is_public": Property("boolean", "Whether every project may use the flavor.", default=True),
    }
    attributes = {
        "is_public": Attribute("boolean", "Whether every project may use it."),
        "extra_specs": Attribute("map", "Its settings for the scheduler and hypervisor."),
    }
    service, path, envelope, provides = "compute", "/flavors", "flavor", "nova.flavor"
    administrative = True
    version = min_version = versions.FLAVOR_EXTRA_SPECS
    finder, keeps_token = InDescription(), False
    renamed = {
        "flavorid": "id",
        "ephemeral": "OS-FLV-EXT-DATA:ephemeral",
        "is_public": "os-flavor-access:is_public",
    }
    not_fields = frozenset({"tenants", "extra_specs"})

    def body(self, state: State, properties: Properties) -> dict[str, Json]:
        chosen = {"name": properties["name"] or None, "flavorid": _chosen_id(properties)}
        return super().body(state, {**properties, **chosen})

    def delete_first(self, old: State, properties: Properties) -> bool:
        return shares_key(old, properties, "name") or may_equal(old.physical_id, _chosen_id(properties))

    def attribute(self, state: State, name: str) -> Value:
        return super().attribute(state, self.renamed.get(name, name))

    def agrees(self, key: str, live: Json, wanted: Json) -> bool:
        """Before compute 2.75, no swap is shown as an empty string."""
        return super().agrees(key, live or 0 if key == "swap" else live, wanted)

    def live_properties(self, state: State) -> Properties:
        specs = drifted_entries(state, "extra_specs", state.observed["extra_specs"])
        return {**specs, **drifted_links(state, "tenants")}

    def links(self, state: State) -> Iterable[Link]:
        return access_links(
            state, [] if state.properties.get("is_public") else state.properties.get("tenants") or ()
        )

    async def cascade(self, context: ReadContext) -> Sequence[Cascaded]:
        item = await self.fetch_or_none(context)
        return (
            cascaded_access(context, await self._tenants(context))
            if item and not item[self.field("is_public")]
            else ()
        )

    async def candidates(self, context: ReadContext, filters: Mapping[str, Json]) -> list[Json]:
        return await self.listing(context.cloud, is_public="None")

    async def meaning(self, context: Context, error: CloudError, deleting: bool) -> Exception:
        return Blocked(str(error)) if isinstance(error, Conflict) else error

    async def related(self, context: ReadContext, item: Json, wanted: frozenset[str]) -> dict[str, Json]:
        if item[self.field("is_public")] or not context.properties["tenants"]:
            return {}
        return {"tenants": await self._tenants(context)}

    async def _tenants(self, context: ReadContext) -> list[str]:
        access = await context.cloud.compute.listing(
            f"{self.url(context.id)}/os-flavor-access", "flavor_access"
        )
        return [each["tenant_id"] for each in access]

    async def settle(self, context: Context, item: Json, update: Update | None) -> Json:
        def tenants(properties: Properties) -> list[str]:
            """A private flavor that names nobody is for the stack's own project."""
            return (
                [] if properties["is_public"] else properties["tenants"] or [context.cloud.login.project_id]
            )

        nova, url = context.cloud.compute, self.url(context.id)

        async def change(action: str, project: str) -> None:
            await nova.post(f"{url}/action", {f"{action}TenantAccess": {"tenant": project}})

        if update and HOLDS not in context.data:  # Its properties alone do not name the stack's own project.
            holds.record(context, map(Hold, access_links(context, tenants(update.before))))
        if update is None or "tenants" in update.keys:
            wanted = tenants(context.properties)
            await give_access(context, wanted, partial(self._tenants, context), partial(change, "add"))
            await revoke_access(context, wanted, partial(change, "remove"))
        entries, removed = changed_entries(context, update, "extra_specs")
        for key in removed:
            await nova.delete(f"{url}/os-extra_specs/{segment(key)}")
        if entries:
            await nova.post(f"{url}/os-extra_specs", {"extra_specs": entries})
        return await self.fetch(context) if entries or removed else item


def _chosen_id(properties: Properties) -> Value:
    return None if properties["flavorid"] in ("", "auto") else properties["flavorid"]
