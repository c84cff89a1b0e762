"""What a plan needs to know of a server: its dependencies, the cost of a change, and its quotas."""

from collections.abc import Iterator
from weakref import WeakKeyDictionary

from setpoint.cloud.memo import Memo
from setpoint.model.cloud import Cloud
from setpoint.model.plans import Action, Disruption
from setpoint.model.requirements import Requirement
from setpoint.model.resource_type import Effect, Sibling, Siblings
from setpoint.model.steps import State
from setpoint.model.values import Json, Properties, Value
from setpoint.resources.neutron.floating_links import routes_to
from setpoint.resources.nova import versions
from setpoint.resources.nova.server import api, block_devices, detached, networks
from setpoint.resources.rest_requests import segment

_POLICY_EFFECTS = {
    "RESIZE": Effect.UPDATE,
    "IGNORE": Effect.UPDATE,
    "REBUILD": Effect.REBUILD,
    "REBUILD_PRESERVE_EPHEMERAL": Effect.REBUILD,
}
# A group of servers shares one request for its flavor.
_flavors: WeakKeyDictionary[Cloud, Memo] = WeakKeyDictionary()


def implicit_edges(me: Sibling, siblings: Siblings) -> Iterator[Sibling]:
    for entry in _listed(me.properties.get("networks")):
        if isinstance(entry, dict) and entry.get("floating_ip"):
            yield from routes_to(entry.get("port"), siblings)
    for group in _listed(me.properties.get("security_groups")):
        if isinstance(group, str):
            yield from siblings.where("OS::Neutron::SecurityGroup", "name", group)
    if me.properties.get("key_name"):
        yield from siblings.where("OS::Nova::KeyPair", "name", me.properties["key_name"])


def effect(key: str, before: Properties, after: Properties) -> Effect | None:
    """None where the schema decides."""
    if key == "admin_user":
        return Effect.UPDATE  # As in Heat it does nothing, so it is no reason to lose a disk.
    if key in block_devices.KEYS and detached.is_only_change(key, before, after):
        return Effect.UPDATE
    if key not in ("flavor", "image", "user_data"):
        return None
    if not before[key] and not after[key]:
        return Effect.NONE
    chosen = _POLICY_EFFECTS.get(after[f"{key}_update_policy"], Effect.REPLACE)
    if key == "image" and not (before[key] and after[key]):
        return Effect.REPLACE
    given_root = any(
        each.get("device_name") in block_devices.ROOT_DEVICES for each in block_devices.declared(before)
    )
    if key == "image" and given_root and block_devices.given_volumes(before):
        return Effect.REPLACE  # A rebuild would wipe a volume that is not the server's own.
    if key == "user_data" and chosen is Effect.REBUILD and after["personality"]:
        return Effect.REPLACE  # No version of the compute API takes both in one rebuild.
    return chosen


def lost_data(state: State) -> str | None:
    """The root disk, if it may hold anything. The server's other disks are in its cascade."""
    server = state.observed
    if api.never_ran(server) or (not server and state.data.get("boot_failed")):
        return None
    return "the server's disk" if (server["image"] if server else state.properties["image"]) else None


def disruption(action: Action, before: Properties, changed: Properties) -> Disruption | None:
    if action is not Action.UPDATE:
        return "reboot" if action is Action.REPLACE else None
    after = {**before, **changed}
    if "flavor" in changed or any(effect(key, before, after) is Effect.REBUILD for key in changed):
        return "reboot"
    if "networks" not in changed:
        return None
    known = [entry for entry in _listed(after["networks"]) if isinstance(entry, dict)]
    kept = networks.entries({"networks": known}) if known or not after["networks"] else []
    return None if all(entry in kept for entry in networks.entries(before)) else "network"


def requirements(action: Action, old: State | None, changed: Properties) -> Iterator[Requirement]:
    if old is None:
        return
    if action is Action.REPLACE:
        marked = block_devices.attached_volumes(old.observed)
        for volume_id in block_devices.given_volumes(changed):
            if isinstance(volume_id, str) and marked.get(volume_id):
                yield Requirement(
                    versions.feature(versions.UPDATE_ATTACHMENT),
                    f"Keeping volume {volume_id}, which Nova deletes with the old server,",
                    advice="Detach it first, or give the new server a copy of it.",
                )
        return
    after = {**old.properties, **changed}
    rebuilt = {key for key in changed if effect(key, old.properties, after) is Effect.REBUILD}
    for key, version, purpose, applies in (
        ("user_data", versions.REBUILD_USER_DATA, "A rebuild with new user data", True),
        ("image", versions.REIMAGE_VOLUME, "A rebuild of a root volume", old.observed.get("image") == ""),
    ):
        if applies and key in rebuilt:
            advice = f"Set {key}_update_policy to REPLACE."
            yield Requirement(versions.feature(version), purpose, (key,), advice)


async def demand(cloud: Cloud, properties: Properties) -> dict[str, int]:
    needs = {"compute.instances": 1}
    if isinstance(properties["flavor"], str) and (size := await flavor(cloud, properties["flavor"])):
        needs |= {"compute.cores": size["vcpus"], "compute.ram": size["ram"]}
    needs["network.port"] = sum(
        isinstance(entry, dict) and not entry.get("port") and entry.get("allocate_network") != "none"
        for entry in _listed(properties["networks"] or [{}])
    )
    sizes = [device.get("volume_size") for device in block_devices.new_volumes(properties)]
    needs["volume.volumes"] = len(sizes)
    needs["volume.gigabytes"] = sum(size for size in sizes if isinstance(size, int))
    return {quota: amount for quota, amount in needs.items() if amount}


def _listed(value: Value) -> list[Value]:
    return value if isinstance(value, list) else []


async def flavor(cloud: Cloud, flavor_id: str) -> Json:
    path = f"/flavors/{segment(flavor_id)}"
    answer = await _flavors.setdefault(cloud, Memo()).once(path, lambda: cloud.compute.get_or_none(path))
    return answer and answer["flavor"]
