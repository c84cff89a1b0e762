"""OS::Glance::WebImage"""

from collections.abc import Iterable

from setpoint.model.callbacks import CallbackConfig
from setpoint.model.cloud import Cloud
from setpoint.model.resource_type import Objection
from setpoint.model.schema import AllowedPattern, AllowedValues, Property, Range
from setpoint.model.steps import Context, Failed, State, Update
from setpoint.model.values import Json, Properties, is_known
from setpoint.resources.glance.base_image import BaseImage

_AMAZON = ("ami", "ari", "aki")
_DISK_FORMATS = (*_AMAZON, "vhd", "vhdx", "vmdk", "raw", "qcow2", "vdi", "iso", "ploop")
_CONTAINER_FORMATS = (*_AMAZON, "bare", "ovf", "ova", "docker")
_VISIBILITIES = ("public", "private", "community", "shared")
_UUID = AllowedPattern("^" + "-".join(f"([0-9a-fA-F]){{{length}}}" for length in (8, 4, 4, 4, 12)) + "$")
_METHOD = "web-download"
_IMPORT_LOCK = "os_glance_import_task"
"""Glance sets it before it accepts an import, and removes it when that ends, well or not."""


class WebImage(BaseImage):
    """An image that Glance downloads from a URL."""

    name = "OS::Glance::WebImage"
    properties = {
        "name": Property("string", "The image's name, generated if left out."),
        "id": Property("string", "A UUID for the image; otherwise Glance picks one."),
        "min_disk": Property(
            "integer",
            "GiB of root disk that a server needs for this image.",
            default=0,
            constraints=[Range(min=0)],
        ),
        "min_ram": Property(
            "integer",
            "MiB of memory that a server needs for this image.",
            default=0,
            constraints=[Range(min=0)],
        ),
        "protected": Property(
            "boolean", "Whether Glance refuses to delete the image.", default=False, updatable=True
        ),
        "disk_format": Property(
            "string",
            "How the disk's data is laid out in the file.",
            required=True,
            constraints=[AllowedValues(_DISK_FORMATS)],
        ),
        "container_format": Property(
            "string",
            "What the disk is wrapped in, or `bare` for nothing.",
            required=True,
            constraints=[AllowedValues(_CONTAINER_FORMATS)],
        ),
        "location": Property("string", "The URL from which Glance downloads the data.", required=True),
        "tags": Property("list", "Labels by which images can be filtered.", updatable=True),
        "architecture": Property(
            "string", "The CPU that the image runs on, such as `x86_64`.", updatable=True
        ),
        "os_distro": Property(
            "string", "The guest's distribution in lower case, such as `debian`.", updatable=True
        ),
        "os_version": Property("string", "The release of that distribution.", updatable=True),
        "owner": Property("string", "The id of the project that is to own the image.", updatable=True),
        "kernel_id": Property(
            "string", "The id of a separate kernel image to boot with.", updatable=True, constraints=[_UUID]
        ),
        "ramdisk_id": Property(
            "string", "The id of a separate ramdisk image to boot with.", updatable=True, constraints=[_UUID]
        ),
        "extra_properties": Property(
            "map", "Further image properties, such as `hw_disk_bus`.", default={}, updatable=True
        ),
        "visibility": Property(
            "string",
            "Which projects can find and boot the image.",
            default="private",
            updatable=True,
            constraints=[AllowedValues(_VISIBILITIES)],
        ),
        "active": Property(
            "boolean",
            "False deactivates the image, so that users cannot boot or download it.",
            default=True,
            updatable=True,
        ),
        "members": Property(
            "list",
            "Ids of the projects that a `shared` image is shared with.",
            updatable=True,
            items=Property("string"),
        ),
    }

    def check(self, properties: Properties) -> Iterable[Objection]:
        disk, container = properties["disk_format"], properties["container_format"]
        if container in _AMAZON and is_known(disk) and disk != container:
            yield Objection(
                f"The container format '{container}' needs the same disk format", ("disk_format",)
            )
        members, visibility = properties["members"], properties["visibility"]
        if isinstance(members, list) and members and is_known(visibility) and visibility != "shared":
            yield Objection("'members' needs 'visibility' to be 'shared'", ("members",))

    def loses_data(self, state: State) -> str | None:
        return "the image's data" if state.made else None

    async def preflight(
        self, cloud: Cloud, properties: Properties, callback_config: CallbackConfig
    ) -> Objection | None:
        offer = await cloud.image.get_or_none("/info/import")
        if offer and _METHOD in offer["import-methods"]["value"]:
            return None
        return Objection(f"This cloud's Glance does not offer the import method '{_METHOD}'", ("location",))

    async def settle(self, context: Context, item: Json, update: Update | None) -> Json:
        if update is None:
            item = await self._download(context, item)
        return await super().settle(context, item, update)

    async def _download(self, context: Context, item: Json) -> Json:
        def has_data(item: Json) -> bool:
            if item is None or item["status"] in self.failed or _is_idle(item):
                raise Failed(f"Glance could not import the image {context.id} from its location")
            # An import that finds its image deactivated before it has ended throws the data away.
            too_early = _IMPORT_LOCK in item and not context.properties["active"]
            return item["status"] in ("active", "deactivated") and not too_early

        if _is_idle(item):
            method = {"name": _METHOD, "uri": context.properties["location"]}
            await context.cloud.image.post(f"{self.url(context.id)}/import", {"method": method})
        return await self.wait_for(context, has_data, "downloaded")


def _is_idle(image: Json) -> bool:
    return bool(image["status"] == "queued" and _IMPORT_LOCK not in image)
