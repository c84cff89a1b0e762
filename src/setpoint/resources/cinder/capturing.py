"""A project's volumes and their attachments as resources."""

import re
from collections.abc import Iterator, Mapping

from setpoint.model.capture import Found, Project, Reference
from setpoint.model.cloud import CloudError
from setpoint.model.values import Json
from setpoint.resources.capturing import manager_of, public_part, set_only, with_public_description, withheld
from setpoint.resources.cinder import volumes
from setpoint.resources.cinder.settings import is_read_only
from setpoint.resources.neutron.capturing import wiring
from setpoint.resources.rest_tokens import TOKEN_KEY, token_among

_USUAL_ZONE, _USUAL_TYPE = "nova", "__DEFAULT__"
_CINDERS_KEYS = ("readonly", "attached_mode", "src_backup_id")
_ROOT_DEVICE = re.compile(r"(/dev/)?x?[a-z]da")


async def by_id(project: Project) -> dict[str, Json]:
    listed = (
        await project.cloud.volume.listing("/volumes/detail", "volumes")
        if project.offers("block-storage")
        else []
    )
    return {each["id"]: each for each in listed if each["status"] != "deleting"}


def mapped_volumes(server: Json, known: Mapping[str, Json]) -> Iterator[tuple[str, int, bool]]:
    """The volumes that a server's own properties must have: its root, and those that are deleted with it.

    Each is given with its boot index, and whether it is so deleted.
    """
    attached = _attached(server)

    def device(volume_id: str) -> str:
        return (
            str(volumes.attached_servers(known[volume_id]).get(server["id"]) or "")
            if volume_id in known
            else ""
        )

    first = next(iter(attached), None)
    root = (
        None
        if server["image"]
        else next((each for each in attached if _ROOT_DEVICE.fullmatch(device(each))), first)
    )
    for each in sorted(attached, key=lambda each: (each != root, device(each), each)):
        if each == root or attached[each]:
            yield each, 0 if each == root else -1, attached[each]


async def describe_volumes(project: Project) -> list[Found]:
    known, found = await by_id(project), []
    usual_type = await _default_type(project) if known else None
    for volume in known.values():
        metadata = {
            key: each
            for key, each in volumes.without_token(volume)["metadata"].items()
            if key not in _CINDERS_KEYS
        }
        source = volume.get("source_volid") if volume.get("source_volid") in known else None
        properties = set_only(
            name=volume["name"],
            description=volume["description"],
            size=volume["size"],
            volume_type=None if volume["volume_type"] in (usual_type, _USUAL_TYPE) else volume["volume_type"],
            availability_zone=None
            if volume["availability_zone"] == _USUAL_ZONE
            else volume["availability_zone"],
            source_volid=source,
            image=None if source else (volume.get("volume_image_metadata") or {}).get("image_id"),
            metadata=public_part(metadata),
            read_only=is_read_only(volume) or None,
        )
        # A copy of a volume has its metadata, with the original's id.
        written, _, made_as = str(volume["metadata"].get(TOKEN_KEY, "")).partition(" ")
        token = token_among([written]) if made_as in ("", volume["id"]) else None
        # Nova gives no name to a volume that it makes for a server.
        servers = [] if volume["name"] else list(volumes.attached_servers(volume))
        found.append(
            Found(
                volume["id"],
                volume["name"] or "",
                properties,
                volume["created_at"],
                token,
                {key: volume.get(key) for key in ("availability_zone", "snapshot_id", "source_volid")},
                part_of=servers,
                caveats=list(withheld(metadata)),
                data={"volume_type": volume["volume_type"]},
                manager=manager_of(volume),
            )
        )
    return list(map(with_public_description, found))


async def describe_attachments(project: Project) -> list[Found]:
    """No device is named, since most hypervisors choose their own."""
    known, found = await by_id(project), []
    for server in (await wiring(project)).servers.values():
        mapped = {each for each, _, _ in mapped_volumes(server, known)}
        for volume in (each for each in _attached(server) if each in known and each not in mapped):
            properties = {"instance_uuid": Reference("nova.server", server["id"]), "volume_id": volume}
            found.append(Found(volume, "", properties, goes_with=[server["id"]], part_of=[server["id"]]))
    return found


def _attached(server: Json) -> dict[str, bool]:
    from setpoint.resources.nova.server import block_devices  # A server's modules import this one.

    return block_devices.attached_volumes(server)


async def _default_type(project: Project) -> str | None:
    try:
        answer = await project.cloud.volume.get_or_none("/types/default")
    except CloudError as error:
        if error.status not in (403, 404):
            raise
        return None
    return str(answer["volume_type"]["name"]) if answer else None
