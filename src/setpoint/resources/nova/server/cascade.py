"""What Nova deletes with a server, and what it leaves behind."""

from collections.abc import Iterator, Mapping

from setpoint.model.removals import Cascaded
from setpoint.model.steps import ReadContext, State
from setpoint.model.values import Json
from setpoint.resources.neutron.taas.base import taps_of_port
from setpoint.resources.nova import versions
from setpoint.resources.nova.server import api, block_devices, interfaces, networks, planning, ports, volumes


async def read(context: ReadContext) -> list[Cascaded]:
    return [*await _disks(context), *await _taps(context)]


async def _taps(context: ReadContext) -> list[Cascaded]:
    """The tap services and flows on the ports that were made for the server, and so go with it."""
    cloud = context.cloud
    if not (cloud.offers("network") and await cloud.has_extension("taas")):
        return []
    entries = networks.entries(context.properties)
    all_given = all(entry.get("port") for entry in entries)
    attached = [] if all_given else await ports.attached(cloud, context.id)
    paired = networks.pair(entries, attached, interfaces.served(context))
    made = {port["id"] for index, port in paired.items() if not entries[index].get("port")}
    made.update(filter(None, ports.own(context).values()), ports.inherited(context))
    return list(dict.fromkeys([tap for port in sorted(made) for tap in await taps_of_port(cloud, port)]))


async def _disks(context: ReadContext) -> list[Cascaded]:
    # Never shared with other servers: Nova's listing shows no volumes for a cell that fails to answer.
    server = await api.fetch(context.cloud, context.id)
    if server is None:
        return list(_volumes_of_deleted_server(context))
    attached, ran = volumes.marked(context, server), not api.never_ran(server)
    can_spare = any(attached.values()) and await context.cloud.compute.supports(versions.UPDATE_ATTACHMENT)
    made, doomed = _made_volumes(context, server), block_devices.doomed_volumes(context.properties)
    cascade = [
        Cascaded(
            "volume",
            volume_id,
            own=volume_id in made or volume_id in doomed,
            given=volume_id not in made,
            holds_data=ran or volume_id not in made,
            can_spare=can_spare or volume_id in volumes.deferred(context),
            # Those that were made for a boot that failed are deleted after it.
            stays=not deleted and (ran or volume_id not in made),
            # Nova copies all the volumes of a server that runs from one, and otherwise only the root disk.
            in_snapshot=ran and not server["image"],
        )
        for volume_id, deleted in attached.items()
    ]
    if ran and await _has_ephemeral_disk(context, server):
        cascade.append(Cascaded("ephemeral disk", f"{context.id}:ephemeral", holds_data=True))
    return cascade


def _volumes_of_deleted_server(state: State) -> Iterator[Cascaded]:
    unused, attached = state.data.get("unused_volumes", ()), block_devices.attached_volumes(state.observed)
    yield from (Cascaded("volume", volume_id) for volume_id in unused)
    for volume_id in volumes.ending(state):
        yield Cascaded("volume", volume_id, given=True, holds_data=True, can_spare=True, deferred=True)
    for volume_id in _made_volumes(state, state.observed):
        if volume_id not in unused and attached.get(volume_id) is False:
            yield Cascaded("volume", volume_id, holds_data=True, stays=True)


def _made_volumes(state: State, server: Mapping[str, Json]) -> list[str]:
    """The volumes that Nova made at boot: as recorded, or else as inferred from the attachments."""
    if "made_volumes" in state.data:
        return list(state.data["made_volumes"])
    return block_devices.made_volumes(state.properties, server)


async def _has_ephemeral_disk(context: ReadContext, server: Json) -> bool:
    devices = block_devices.declared(context.properties)
    if any(device.get("ephemeral_size") or device.get("ephemeral_format") for device in devices):
        return True
    flavor = await planning.flavor(context.cloud, server["flavor"]["id"])
    return bool(flavor and flavor.get("OS-FLV-EXT-DATA:ephemeral"))
