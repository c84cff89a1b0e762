"""Networks and their segments."""

from setpoint.sandbox.core import checks
from setpoint.sandbox.core.api import Call, Refusal, as_service
from setpoint.sandbox.core.cloud import Cloud
from setpoint.sandbox.core.store import Row, Table
from setpoint.sandbox.neutron.collection import (
    NAMED,
    OWNERSHIP,
    REFERENCE,
    REQUIRED,
    Collection,
    Field,
    admin_only,
    invalid,
    is_granted,
    many,
)
from setpoint.sandbox.neutron.qos import QOS_POLICIES
from setpoint.sandbox.neutron.security_groups import default_group

LABEL = r"(?!-)[a-zA-Z0-9-]{1,63}(?<!-)"
SEGMENT_FIELDS = ("network_type", "physical_network", "segmentation_id")
NETWORK_TYPE = checks.one_of("flat", "vlan", "vxlan")
ZONE_HINTS = Field(many(checks.text()), [], update=False)


def dns_domain(value: object) -> str:
    return str(checks.text(253, pattern=rf"({LABEL}\.)*")(value)).lower()


def check_zones(cloud: Cloud, hints: list[str]) -> None:
    """The starting zone has no network agents; zones that were added have."""
    if unknown := [hint for hint in hints if hint == "nova" or not cloud.volume_zones.get(hint)]:
        raise Refusal(404, f"AvailabilityZone {unknown[0]} could not be found.", "AvailabilityZoneNotFound")


class Segments(Collection):
    key, path, title = "segment", "/segments", "Segment"
    for_admins, without = True, OWNERSHIP
    fields = NAMED | {
        "name": Field(checks.optional(checks.text()), None),
        "network_id": Field(checks.identifier, REQUIRED, update=False),
        "network_type": Field(NETWORK_TYPE, REQUIRED, update=False),
        "physical_network": Field(checks.optional(checks.text()), None, update=False),
        "segmentation_id": Field(checks.optional(checks.integer()), None, update=False),
    }

    def table(self, cloud: Cloud) -> Table:
        return cloud.segments

    def visible(self, call: Call, row: Row) -> bool:
        return True

    def readable(self, call: Call, row: Row) -> bool:
        return call.admin

    def prepare(self, call: Call, row: Row) -> None:
        NETWORKS.get(call, row["network_id"])
        _reserve(call.cloud, row)

    def release(self, call: Call, row: Row) -> None:
        if subnet := call.cloud.subnets.first("segment_id", row["id"]):
            raise Refusal(409, f"Segment {row['id']} is used by subnet {subnet['id']}.", "SegmentInUse")


class Networks(Collection):
    key, path, title = "network", "/networks", "Network"
    fields = NAMED | {
        "admin_state_up": Field(checks.boolean, True),
        "shared": Field(checks.boolean, False, admin=True),
        "router:external": Field(checks.boolean, False, admin=True),
        "is_default": Field(checks.boolean, False, admin=True),
        "mtu": Field(checks.integer()),
        "port_security_enabled": Field(checks.boolean, True),
        "qos_policy_id": Field(REFERENCE, None),
        "dns_domain": Field(dns_domain, ""),
        "availability_zone_hints": ZONE_HINTS,
        "vlan_transparent": Field(checks.boolean, False, update=False),
        "qinq": Field(checks.boolean, False, update=False),
        "provider:network_type": admin_only(NETWORK_TYPE),
        "provider:physical_network": admin_only(checks.optional(checks.text())),
        "provider:segmentation_id": admin_only(checks.optional(checks.integer())),
    }

    def table(self, cloud: Cloud) -> Table:
        return cloud.networks

    def visible(self, call: Call, row: Row) -> bool:
        to_all = row["router:external"] and not row.get("_external_by_grant")
        return super().visible(call, row) or to_all or is_granted(call, row, "access_as_external")

    def reachable(self, call: Call) -> list[Row]:
        return super().reachable(call) + call.cloud.networks.find("router:external", True)

    def derived(self, call: Call, row: Row) -> Row:
        subnets = call.cloud.subnets.find("network_id", row["id"])
        return {
            "shared": row["shared"] or is_granted(call, row),
            "subnets": [subnet["id"] for subnet in subnets],
            "l2_adjacency": not any(subnet.get("segment_id") for subnet in subnets),
            "availability_zones": [],
            "ipv4_address_scope": None,
            "ipv6_address_scope": None,
        }

    def prepare(self, call: Call, row: Row) -> None:
        default_group(call.cloud, row["project_id"])
        check_zones(call.cloud, row["availability_zone_hints"])
        QOS_POLICIES.check_reference(call, row)
        kind = row.setdefault("provider:network_type", "vxlan")
        if not row.setdefault("provider:physical_network", None) and kind == "flat":
            raise invalid("a flat provider network needs a physical_network")
        row["_chosen"] = kind == "flat" or "provider:segmentation_id" in row
        row.setdefault("provider:segmentation_id", None if kind == "flat" else call.cloud.store.newest())
        row |= {"status": "ACTIVE", "mtu": _mtu(row, row.get("mtu"))}

    def created(self, call: Call, row: Row) -> None:
        segment = {name: row[f"provider:{name}"] for name in SEGMENT_FIELDS}
        SEGMENTS.create(
            as_service(call.cloud, row["project_id"]),
            {"network_id": row["id"], **segment},
            _chosen=row["_chosen"],
        )

    def change(self, call: Call, row: Row, changes: Row) -> None:
        QOS_POLICIES.check_reference(call, changes)
        if "mtu" in changes:
            changes["mtu"] = _mtu(row, changes["mtu"])
        if any(name.startswith("provider:") and row[name] != value for name, value in changes.items()):
            raise invalid("the provider attributes of a network cannot be updated")
        if row["shared"] and changes.get("shared") is False:
            owners = {port["project_id"] for port in call.cloud.ports.find("network_id", row["id"])}
            if owners - {row["project_id"], ""}:
                raise Refusal(409, f"Other projects use network {row['id']}.", "InvalidSharedSetting")

    def release(self, call: Call, row: Row) -> None:
        cloud = call.cloud
        ports = cloud.ports.find("network_id", row["id"])
        idle = {
            port["id"]: floating
            for port in ports
            if (floating := cloud.floating_ips.get(port["device_id"])) and not floating["port_id"]
        }
        if ports := [port for port in ports if port["id"] not in idle][:100]:
            message = (
                f"Unable to complete operation on network {row['id']}. There are one or more ports still in "
                f"use on the network, id for these ports is: {','.join(port['id'] for port in ports)}."
            )
            raise Refusal(409, message, "NetworkInUse")
        for port_id, floating in idle.items():
            cloud.ports.remove(cloud.ports[port_id])
            cloud.floating_ips.remove(floating)
        for table in (cloud.subnets, cloud.segments):
            for part in table.find("network_id", row["id"]):
                table.remove(part)


def _reserve(cloud: Cloud, segment: Row) -> None:
    """A physical network, a VLAN or a tunnel carries one segment."""
    kind, wire, number = carrier = [segment[name] for name in SEGMENT_FIELDS]
    # Tunnels that Neutron numbers itself never meet, and there are many of them.
    if segment.get("_chosen", True) and (kind == "flat" or number):
        for other in cloud.segments.all():
            if other["id"] != segment["id"] and [other[name] for name in SEGMENT_FIELDS] == carrier:
                error = {"flat": "FlatNetworkInUse", "vlan": "VlanIdInUse"}.get(kind, "TunnelIdInUse")
                raise Refusal(
                    409, f"The {kind} segment {number or ''} of {wire or 'the cloud'} is in use.", error
                )


def _mtu(network: Row, asked: int | None) -> int:
    largest = 1450 if network["provider:network_type"] == "vxlan" else 1500
    if asked and asked > largest:
        raise invalid(f"Requested MTU is too big, maximum is {largest}")
    return asked or largest


NETWORKS, SEGMENTS = Networks(), Segments()
