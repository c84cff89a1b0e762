"""Creating a server. What can be checked at once is; the rest fails later, and leaves it in ERROR."""

import re
import secrets

from setpoint.sandbox.core import checks
from setpoint.sandbox.core.api import Call, Refusal, Reply, links
from setpoint.sandbox.core.clock import NAIVE
from setpoint.sandbox.core.cloud import Cloud, new_id
from setpoint.sandbox.core.store import Row
from setpoint.sandbox.glance import visible_image
from setpoint.sandbox.nova import block_devices, flavors, key_pairs, limits, scheduler, states, wiring
from setpoint.sandbox.nova.base import METADATA, TAGS, USER_DATA, before, route, section, since
from setpoint.sandbox.nova.servers import editable

PERSONALITY = checks.list_of(checks.record({"path": checks.text(), "contents": checks.text(2**20)}))


def _fields(call: Call) -> dict[str, checks.Check]:
    return {
        **editable(call),
        **block_devices.fields(call),
        "imageRef": lambda value: value and checks.identifier(value),
        "flavorRef": flavors.reference,
        "networks": wiring.networks_field,
        "metadata": METADATA,
        "user_data": USER_DATA,
        "security_groups": checks.list_of(checks.record({"name": checks.text(shortest=1)}, ["name"])),
        "config_drive": checks.boolean,
        **dict.fromkeys(("key_name", "adminPass", "availability_zone"), checks.text()),
        **dict.fromkeys(("min_count", "max_count"), checks.integer(1, 1)),
        **before(call, 57, {"personality": PERSONALITY}),
        **since(call, 52, {"tags": TAGS}),
        **since(call, 74, dict.fromkeys(("host", "hypervisor_hostname"), checks.text())),
    }


@route("POST", "/servers")
def create_server(call: Call) -> Reply:
    required = ("name", "flavorRef", *(["networks"] if call.version >= 37 else []))
    cloud, given = call.cloud, section(call, "server", _fields(call), *required)
    flavor = flavors.named_in_request(call, given["flavorRef"])
    zone, host = _destination(call, given)
    devices = block_devices.requested(call, given, flavor)
    on_volume = any(device.get("boot_index") == 0 for device in devices)
    if given.get("imageRef"):
        check_image(call, given["imageRef"], flavor, on_volume=on_volume)
    if given.get("key_name") and not key_pairs.find(cloud, call.user_id, given["key_name"]):
        raise Refusal(400, "Invalid key_name provided.")
    names = [group["name"] for group in given.get("security_groups", [])]
    groups, wishes = wiring.security_group_ids(call, names), wiring.wishes(call, given.get("networks"))
    limits.check_metadata(call, given.get("metadata", {}))
    limits.check_room(call, call.project_id, instances=1, cores=flavor["vcpus"], ram=flavor["ram"])

    server = new_row(call, given) | {"flavor": flavor, "zone": zone, "pinned_zone": zone}
    server |= {"image_id": given.get("imageRef"), "group_id": _group(call), "_devices": devices}
    block_devices.reserve_given(call, cloud.servers.add(server))
    details = {"wishes": wishes, "groups": groups, "host": host}
    states.begin(call, server, "create", "spawning", "server.create", **details)
    answer = {
        "id": server["id"],
        "links": links(call, f"/servers/{server['id']}"),
        "OS-DCF:diskConfig": server["OS-DCF:diskConfig"],
        "security_groups": [{"name": name} for name in names or ["default"]],
        "adminPass": given.get("adminPass") or secrets.token_urlsafe(9),
    }
    return Reply(202, {"server": answer}, {"Location": f"{call.root}/servers/{server['id']}"})


def new_row(call: Call, given: Row) -> Row:
    id = new_id()
    hostname = re.sub(r"[^a-z0-9-]", "", re.sub("[ _.]", "-", given["name"].lower()))[:63].strip("-")
    defaults: Row = {
        **dict.fromkeys(("key_name", "user_data", "description")),
        "name": None,
        "hostname": hostname or f"Server-{id}",
        "metadata": {},
        "config_drive": False,
        "accessIPv4": "",
        "accessIPv6": "",
        "OS-DCF:diskConfig": "MANUAL",
    }
    return {name: given.get(name, default) for name, default in defaults.items()} | {
        **dict.fromkeys(("host", "fault", "locked_by", "locked_reason", "launched_at", "terminated_at")),
        "id": id,
        "project_id": call.project_id,
        "user_id": call.user_id,
        "tags": sorted(set(given.get("tags", []))),
        "reservation_id": f"r-{secrets.token_hex(4)}",
        "created": call.cloud.clock.stamp(),
        "vm_state": "building",
        "power_state": 0,
        "_history": [],
        "_ports": [],
    }


def check_image(call: Call, id: str, flavor: Row, *, on_volume: bool) -> None:
    image = visible_image(call, id)
    if image is None:
        raise Refusal(400, f"Can not find requested image {id}")
    if image["status"] != "active":
        raise Refusal(400, f"Image {id} is not active.")
    if image["min_ram"] > flavor["ram"]:
        raise Refusal(400, "Flavor's memory is too small for requested image.")
    if not on_volume and 0 < flavor["disk"] < image["min_disk"]:
        raise Refusal(400, "Flavor's disk is smaller than the minimum size specified in image metadata.")


def _destination(call: Call, given: Row) -> tuple[str | None, str | None]:
    """The zone and the host that the request insists on."""
    zone, _, forced = given.get("availability_zone", "").partition(":")
    host = forced.strip(":").partition(":")[0] or given.get("host") or given.get("hypervisor_hostname")
    if host:
        call.require_admin(f"os_compute_api:servers:create:{'forced_host' if forced else 'destination'}")
        if not forced and not call.cloud.hosts.get(host):
            raise Refusal(400, f"Compute host {host} could not be found.")
    if forced:
        return None, host
    if zone and zone not in limits.zones(call.cloud):
        raise Refusal(400, "The requested availability zone is not available")
    return zone or None, host


def _group(call: Call) -> str | None:
    hints = call.body.get("os:scheduler_hints") or call.body.get("OS-SCH-HNT:scheduler_hints") or {}
    shape = checks.record({"group": checks.identifier}, closed=False)
    id = checks.checked("os:scheduler_hints", hints, shape).get("group")
    if id is None:
        return None
    group = call.cloud.server_groups.get(id)
    if group is None or not call.owns(group):
        raise Refusal(400, f"Instance group {id} could not be found.")
    members = call.cloud.servers.count("group_id", id)
    limits.check_count(call, "server_group_members", members + 1, "too many servers in group")
    return str(id)


@states.server_transition("server.create", fallible=True)
def _booted(cloud: Cloud, server: Row, job: Row) -> None:
    host = scheduler.pick_host(cloud, server, only=job["host"])
    if host is None:
        states.fail(cloud, server, job, scheduler.NO_HOST)
        return
    scheduler.place(cloud, server, host)
    if problem := _build(cloud, server, job):
        wiring.unplug(cloud, server)
        block_devices.let_go(cloud, server, keep_records=True)
        scheduler.place(cloud, server, None)
        states.fail(cloud, server, job, f"Build of instance {server['id']} aborted: {problem}")
    else:
        launched = cloud.clock.stamp(NAIVE)
        states.save(cloud, server, vm_state="active", task_state=None, launched_at=launched)


def _build(cloud: Cloud, server: Row, job: Row) -> str | None:
    """Give the server its ports and volumes. The result says what went wrong."""
    try:
        for wish in job["wishes"]:
            wiring.plug(cloud, server, wish, job["groups"])
    except Refusal:
        return "Failed to allocate the network(s), not rescheduling."
    try:
        block_devices.connect_all(cloud, server)
    except Refusal as refusal:
        return refusal.message
    return "the host could not start the guest" if states.doomed(server, job, "spawn") else None
