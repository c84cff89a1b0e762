"""OS::Cinder::QoSSpecs"""

from collections.abc import Iterable, Mapping, Sequence

from setpoint.model.capabilities import Naming
from setpoint.model.removals import Cascaded
from setpoint.model.resource_type import Objection
from setpoint.model.schema import Property
from setpoint.model.steps import Context, ReadContext, State, Update
from setpoint.model.values import Json, Properties
from setpoint.resources.cinder.base_setting import CinderSetting
from setpoint.resources.rest_finders import ByUniqueKey
from setpoint.resources.rest_links import as_texts, changed_entries, drifted_entries


class QoSSpecs(CinderSetting, Naming):
    """Limits on the I/O of volumes, for volume types to take."""

    name = "OS::Cinder::QoSSpecs"
    properties = {
        "name": Property("string", "The specification's name, generated if left out."),
        "specs": Property(
            "map", "The limits by Cinder's keys, such as `read_iops_sec`.", required=True, updatable=True
        ),
    }
    path, envelope, provides = "/qos-specs", "qos_specs", "cinder.qos_specs"
    administrative = True
    finder = ByUniqueKey("name")

    def unsupported(self, properties: Properties, update_policy: Properties) -> Iterable[Objection]:
        if isinstance(properties["specs"], dict) and "name" in properties["specs"]:
            yield Objection("Cinder would take this key for the name of the whole", ("specs", "name"))

    def body(self, state: State, properties: Properties) -> dict[str, Json]:
        return as_texts(properties["specs"]) | {"name": (properties["name"] or state.physical_name).strip()}

    def live_properties(self, state: State) -> Properties:
        return drifted_entries(
            state, "specs", state.observed["specs"] | {"consumer": state.observed["consumer"]}
        )

    async def cascade(self, context: ReadContext) -> Sequence[Cascaded]:
        """An association that no resource of this stack holds is somebody else's."""
        answer = await context.cloud.volume.get_or_none(f"{self.url(context.id)}/associations")
        found = []
        for each in answer["qos_associations"] if answer else ():
            holders = context.links.holders(("qos", context.id, each["id"]))
            own = bool(holders) and all(holder.here and holder.hold.ours for holder in holders)
            object_id = holders[0].physical_id if holders else None
            found.append(Cascaded("QoS association", object_id or f"{context.id}/{each['id']}", own=own))
        return list(dict.fromkeys(found))

    async def candidates(self, context: ReadContext, filters: Mapping[str, Json]) -> list[Json]:
        """Cinder accepts a filter by name, and then lists nothing."""
        return await self.listing(context.cloud)

    async def update(self, context: Context, update: Update) -> Json:
        cinder, url = context.cloud.volume, self.url(context.id)
        entries, removed = changed_entries(context, update, "specs")
        if "consumer" in removed:
            entries["consumer"] = "back-end"
        if entries:
            await cinder.put(url, self.wrapped(entries))
        if present := sorted((await self.fetch(context))["specs"].keys() & set(removed)):
            await cinder.put(f"{url}/delete_keys", {"keys": present}, repeatable=False)
        return await self.fetch(context)

    async def delete(self, context: Context) -> None:
        """Force the deletion, which takes it from the volume types that `cascade` has named."""
        if context.physical_id is not None:
            await context.cloud.volume.delete(self.url(context.id), {"force": "True"})
