"""OS::Cinder::Volume."""

import json
from collections.abc import Iterable, Mapping, Sequence

from setpoint.model.capabilities import Adoptable, Capturable, ChangeRules, StackSnapshots
from setpoint.model.capture import Found, Project
from setpoint.model.cloud import Cloud
from setpoint.model.imported import HEAT_COPY
from setpoint.model.resource_type import Effect, Objection
from setpoint.model.schema import Attribute, Property, Range
from setpoint.model.steps import Context, State
from setpoint.model.values import Json, Properties, Unknown, Value
from setpoint.resources.cinder import backups, capturing
from setpoint.resources.cinder.base_volume import BaseVolume
from setpoint.resources.cinder.settings import Settings

SOURCES = ("image", "snapshot_id", "source_volid")
RENAMED = {
    "display_name": "name",
    "display_description": "description",
    "metadata_values": "metadata",
    "attachments_list": "attachments",
}


class Volume(BaseVolume, Capturable, Adoptable, ChangeRules, StackSnapshots):
    """A block device. It can grow, but not shrink. As in Heat, its type alone decides on multiattach."""

    name = "OS::Cinder::Volume"
    properties = {
        "availability_zone": Property("string", "The Cinder zone to make the volume in."),
        "size": Property(
            "integer",
            "The size in GiB, which an update can raise but not lower.",
            updatable=True,
            constraints=[Range(min=1)],
        ),
        "snapshot_id": Property(
            "string", "A snapshot whose data the volume starts with.", refers_to="cinder.snapshot"
        ),
        "backup_id": Property(
            "string",
            "A backup to restore; a change overwrites the volume's data.",
            updatable=True,
            refers_to="cinder.backup",
        ),
        "name": Property("string", "The volume's name, generated if left out.", updatable=True),
        "description": Property("string", "A note on the volume.", updatable=True),
        "volume_type": Property(
            "string",
            "The class of storage; a change retypes the volume.",
            updatable=True,
            refers_to="cinder.vtype",
        ),
        "metadata": Property(
            "map", "Keys and values, stored with the volume as text.", updatable=True, default={}
        ),
        "imageRef": Property("string", "An old spelling of `image`.", status="hidden", moves_to="image"),
        "image": Property("string", "An image whose data the volume starts with.", refers_to="glance.image"),
        "source_volid": Property("string", "Another volume to clone.", refers_to="cinder.volume"),
        "scheduler_hints": Property("map", "Hints for Cinder's choice of a back end, such as `same_host`."),
        "read_only": Property(
            "boolean", "Whether servers get the volume without write access.", updatable=True
        ),
        "multiattach": Property(
            "boolean",
            "Ignored, since the volume type decides this.",
            default=False,
            status="hidden",
            no_effect="the volume type decides on multiattach",
        ),
    }
    attributes = {
        "availability_zone": Attribute("string", "The Cinder zone that it is in."),
        "size": Attribute("string", "Its size in GiB, as text."),
        "snapshot_id": Attribute("string", "The id of the snapshot that it came from, or the text `None`."),
        "display_name": Attribute("string", "Its name in Cinder.", follows=["name"]),
        "display_description": Attribute("string", "Its description in Cinder.", follows=["description"]),
        "volume_type": Attribute("string", "The name of its volume type."),
        "metadata": Attribute("string", "Its metadata as JSON text.", follows=["read_only", "backup_id"]),
        "source_volid": Attribute(
            "string", "The id of the volume that it was cloned from, or the text `None`."
        ),
        "status": Attribute("string", "Its present status, such as `available` or `in-use`.", live=True),
        "created_at": Attribute("string", "When Cinder made it."),
        "bootable": Attribute("string", "Whether a server can boot from it, as text.", follows=["backup_id"]),
        "metadata_values": Attribute(
            "map", "Its metadata as a map.", follows=["metadata", "read_only", "backup_id"]
        ),
        "encrypted": Attribute("string", "Whether its data is encrypted, as text.", follows=["volume_type"]),
        "attachments": Attribute(
            "string", "What `attachments_list` gives, as text.", live=True, status="deprecated"
        ),
        "attachments_list": Attribute("list", "The server and device of each present attachment.", live=True),
        "multiattach": Attribute(
            "boolean", "Whether several servers can attach it at once.", follows=["volume_type"]
        ),
    }
    unreadable = ("scheduler_hints",)

    def settings(self, properties: Properties, physical_name: str) -> Settings:
        plain = ("description", "size", "availability_zone", "volume_type", "scheduler_hints", "backup_id")
        return Settings(
            name=properties.get("name") or physical_name,
            metadata={str(key): str(value) for key, value in (properties.get("metadata") or {}).items()},
            read_only=properties.get("read_only"),
            **{key: properties.get(key) or None for key in (*plain, *SOURCES)},
        )

    def check(self, properties: Properties) -> Iterable[Objection]:
        if properties["backup_id"]:
            return
        sources = [key for key in SOURCES if properties[key] and not _may_be_empty(properties[key])]
        if len(sources) > 1:
            yield Objection(f"A volume has one source, but {' and '.join(sources)} are given", (sources[1],))
        elif properties["size"] is None and not (properties["snapshot_id"] or properties["source_volid"]):
            yield Objection("A size is needed, unless snapshot_id, source_volid or backup_id is given")

    def effect(self, key: str, before: Properties, after: Properties) -> Effect:
        if key == "multiattach":
            return Effect.NONE
        if key == "backup_id" and after[key]:
            return Effect.REBUILD
        sizes = before.get("size"), after.get("size")
        if key == "size" and isinstance(sizes[0], int) and isinstance(sizes[1], int) and sizes[1] < sizes[0]:
            others = (other for other in after if other != key and before.get(other) != after[other])
            replaced = any(self.effect(other, before, after) is Effect.REPLACE for other in others)
            return Effect.REPLACE if replaced else Effect.REFUSE
        return super().effect(key, before, after)

    def refusal(self, key: str, before: Properties, after: Properties) -> str:
        return "a volume cannot shrink"

    def attribute(self, state: State, name: str) -> Value:
        """Heat gives all but a few as text, `None` and `False` included."""
        if name == "show":
            return super().attribute(state, name)
        if name in RENAMED:
            return state.observed.get(RENAMED[name])
        value = state.observed.get(name)
        return json.dumps(value) if name == "metadata" else str(value)

    def live_properties(self, state: State) -> Properties:
        return {
            key: value for key, value in self.drift(state).items() if state.properties[key] not in (None, "")
        }

    def actual_properties(self, state: State) -> Properties:
        volume, declared = state.observed, state.properties
        image = volume.get("volume_image_metadata", {}).get("image_id")
        fixed = {key: volume.get(key) for key in ("availability_zone", "snapshot_id", "source_volid")}
        compared = {key: declared[key] for key in ("size", "name", "description", "metadata", "read_only")}
        actual = {key: value for key, value in {**compared, **fixed, "image": image}.items() if declared[key]}
        return {**actual, **self.live_properties(state)}

    async def capture(self, context: Context, token: str) -> Properties:
        return {"backup_id": await backups.capture(context, token)}

    async def unusable_copy(self, cloud: Cloud, captured: Properties) -> str | None:
        return await backups.unusable(cloud, captured["backup_id"])

    async def discard(self, cloud: Cloud, token: str) -> None:
        await backups.discard(cloud, token)

    def inherit_copy(self, state: State | None, data: Mapping[str, Json]) -> tuple[str, Properties] | None:
        backup_id = data.get("backup_id")
        return (HEAT_COPY + backup_id, {"backup_id": backup_id}) if backup_id else None

    async def describe(self, project: Project) -> Sequence[Found]:
        return await capturing.describe_volumes(project)


def _may_be_empty(value: Value) -> bool:
    """A resource's id never is."""
    return isinstance(value, Unknown) and bool(value.attribute or value.derivation)
