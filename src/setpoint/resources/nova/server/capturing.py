"""A project's servers as resources, each with the ports that Nova made for it."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping

from setpoint.model.capture import AddressOf, Found, Project, Reference
from setpoint.model.values import Json, Value
from setpoint.resources.capturing import public_part, set_only, withheld
from setpoint.resources.cinder import capturing as cinder
from setpoint.resources.neutron.capturing import Wiring, addresses_of, wiring
from setpoint.resources.nova import server_group
from setpoint.resources.nova.server import api, ports
from setpoint.resources.rest_tokens import is_own_tag, token_among

UNREADABLE = ("user_data", "user_data_format", "personality", "scheduler_hints")
_USUAL_ZONE = "nova"


async def describe(project: Project) -> list[Found]:
    wires, volumes = await wiring(project), await cinder.by_id(project)
    groups = {
        member: group_id
        for group_id, group in (await server_group.listing(project.cloud)).items()
        for member in group["members"]
    }
    return [
        _server(project, wires, volumes, server, groups.get(server["id"]))
        for server in wires.servers.values()
        if "DELETED" not in api.status(server) and api.task(server) not in ("deleting", "soft-deleting")
    ]


def _server(
    project: Project, wires: Wiring, volumes: Mapping[str, Json], server: Json, group: str | None
) -> Found:
    attached = _in_order(server, wires.ports_by_device.get(server["id"], []))
    own = [
        each for each in attached if wires.is_made_by_nova(each["id"]) and not project.is_owned(each["id"])
    ]
    # `security_groups` is for all of the interfaces, and cannot stand beside a port.
    wanted = [wires.groups_of(each) for each in own]
    shared = (
        wanted[0] if own and own == attached and wanted.count(wanted[0]) == len(own) and wanted[0] else None
    )
    entries = [
        _entry(project, wires, each, with_groups=not shared) if each in own else {"port": each["id"]}
        for each in attached
    ]
    zone = server.get("OS-EXT-AZ:availability_zone")
    properties = set_only(
        name=server["name"],
        flavor=server["flavor"]["id"],
        image=server["image"] and server["image"]["id"],
        block_device_mapping_v2=[
            set_only(volume_id=each, boot_index=index, delete_on_termination=doomed or None)
            for each, index, doomed in cinder.mapped_volumes(server, volumes)
        ],
        key_name=server.get("key_name"),
        availability_zone=None if zone == _USUAL_ZONE else zone,
        networks=entries or [{"allocate_network": "none"}],
        security_groups=shared,
        scheduler_hints=group and {"group": Reference("nova.server_group", group)},
        metadata=public_part(server["metadata"]),
        tags=sorted(tag for tag in server.get("tags", ()) if not is_own_tag(tag)),
        config_drive=bool(server.get("config_drive")) or None,
        diskConfig="AUTO" if server.get("OS-DCF:diskConfig") == "AUTO" else None,
    )
    after = [each["trunk_details"]["trunk_id"] for each in attached if each.get("trunk_details")]
    for port in own:
        after += [each["subnet_id"] for each in port["fixed_ips"]]
        after += wires.routing(port["id"]) if port["id"] in wires.floating_ips_by_port else []
    return Found(
        server["id"],
        server["name"],
        properties,
        server["created"],
        token_among(server.get("tags", ())),
        implicit={
            "availability_zone": zone,
            "config_drive": bool(server.get("config_drive")),
            "diskConfig": server.get("OS-DCF:diskConfig"),
        },
        after=after,
        attributes=dict(_attributes(attached, own)),
        outputs={"addresses": "networks"},
        caveats=list(withheld(server["metadata"])),
        # Only an administrator is shown whether it has any.
        lacks=["user_data"] if server.get("OS-EXT-SRV-ATTR:user_data", True) else [],
        observed={ports.INHERITED: [each["id"] for each in own]},
    )


def _in_order(server: Json, attached: list[Json]) -> list[Json]:
    """Nova lists a server's addresses in the order of its interfaces."""
    macs = [
        each.get("OS-EXT-IPS-MAC:mac_addr")
        for found in server.get("addresses", {}).values()
        for each in found
    ]
    places = defaultdict(lambda: len(macs), {mac: index for index, mac in reversed(list(enumerate(macs)))})
    return sorted(attached, key=lambda port: places[port["mac_address"]])


def _entry(project: Project, wires: Wiring, port: Json, *, with_groups: bool) -> dict[str, Value]:
    addresses, groups = list(addresses_of(port)), wires.groups_of(port) if with_groups else None
    address = min(addresses, key=lambda each: ":" in each.address, default=None)
    versions = Counter(each["ip_version"] for each in wires.subnets_by_network.get(port["network_id"], ()))
    leading = wires.floating_ips_by_port.get(port["id"], ())[:1]
    floating = [each["id"] for each in leading if not project.is_owned(each["id"])]
    vnic_type = port.get("binding:vnic_type")
    extras = wires.settings_of(port) | set_only(
        admin_state_up=None if port["admin_state_up"] else False,
        qos_policy=port.get("qos_policy_id"),
        **{"binding:vnic_type": None if vnic_type == "normal" else vnic_type},
    )
    if groups is not None:  # Neutron takes only ids here.
        ids = sorted(port["security_groups"])
        extras["value_specs"] = {
            "security_groups": [Reference("neutron.security_group", each) for each in ids]
        }
    # Heat takes a floating IP only for a port that it makes itself, as it does for a subnet.
    names_subnet = floating or max(versions.values(), default=0) > 1
    return set_only(
        network=port["network_id"],
        subnet=address.subnet if address and names_subnet else None,
        fixed_ip=address,
        floating_ip=Reference("neutron.floatingip", floating[0]) if floating else None,
        port_extra_properties=extras,
    )


def _attributes(attached: list[Json], own: list[Json]) -> Iterator[tuple[str, tuple[Value, ...]]]:
    """Where the attributes have each of its own ports, if it is alone on its network."""
    counts = Counter(port["network_id"] for port in attached for _ in port["fixed_ips"])
    for port in (each for each in own if counts[each["network_id"]] == 1):
        network = Reference("neutron.network", port["network_id"], True)
        yield port["id"], ("addresses", network, 0, "port")
        for each in port["fixed_ips"]:
            for place in (each["subnet_id"], port["id"], ""):
                yield AddressOf(each["ip_address"], place).key, ("networks", network, 0)
