"""Networks, their segments, and the QoS policies that networks and ports can name."""

from setpoint.sandbox.core import checks
from setpoint.sandbox.core.api import Call, Refusal, as_service
from setpoint.sandbox.core.cloud import Cloud
from setpoint.sandbox.core.store import Row, Table
from setpoint.sandbox.neutron.collection import (
    NAMED,
    REFERENCE,
    REQUIRED,
    Collection,
    Field,
    admin_only,
    forbidden,
    invalid,
    many,
)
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


class QosPolicies(Collection):
    key, path, title = "policy", "/qos/policies", "QosPolicy"
    fields = NAMED | {"shared": Field(checks.boolean, False), "is_default": Field(checks.boolean, False)}

    def table(self, cloud: Cloud) -> Table:
        return cloud.qos_policies

    def derived(self, call: Call, row: Row) -> Row:
        return {"rules": []}

    def prepare(self, call: Call, row: Row) -> None:
        if not call.admin:
            raise forbidden("create_policy")

    def release(self, call: Call, row: Row) -> None:
        cloud = call.cloud
        users = (
            cloud.ports.find("qos_policy_id", row["id"], 1) + cloud.networks.all() + cloud.floating_ips.all()
        )
        if user := next((each for each in users if each["qos_policy_id"] == row["id"]), None):
            raise Refusal(409, f"QoS Policy {row['id']} is used by {user['id']}.", "QosPolicyInUse")

    def check_reference(self, call: Call, given: Row) -> None:
        if given.get("qos_policy_id"):
            self.get(call, given["qos_policy_id"])


class Segments(Collection):
    key, path, title = "segment", "/segments", "Segment"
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
        return call.admin

    def prepare(self, call: Call, row: Row) -> None:
        if not call.admin:
            raise forbidden("create_segment")
        NETWORKS.get(call, row["network_id"])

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
        return super().visible(call, row) or row["router:external"]

    def reachable(self, call: Call) -> list[Row]:
        return super().reachable(call) + call.cloud.networks.find("router:external", True)

    def derived(self, call: Call, row: Row) -> Row:
        subnets = call.cloud.subnets.find("network_id", row["id"])
        return {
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
        row.setdefault("provider:segmentation_id", None if kind == "flat" else call.cloud.store.newest())
        row |= {"status": "ACTIVE", "mtu": _mtu(row, row.get("mtu"))}

    def created(self, call: Call, row: Row) -> None:
        segment = {name: row[f"provider:{name}"] for name in SEGMENT_FIELDS}
        SEGMENTS.create(as_service(call.cloud, row["project_id"]), {"network_id": row["id"], **segment})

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
        if ports := cloud.ports.find("network_id", row["id"], limit=100):
            message = (
                f"Unable to complete operation on network {row['id']}. There are one or more ports still in "
                f"use on the network, id for these ports is: {','.join(port['id'] for port in ports)}."
            )
            raise Refusal(409, message, "NetworkInUse")
        for table in (cloud.subnets, cloud.segments):
            for part in table.find("network_id", row["id"]):
                table.remove(part)


def _mtu(network: Row, asked: int | None) -> int:
    largest = 1450 if network["provider:network_type"] == "vxlan" else 1500
    if asked and asked > largest:
        raise invalid(f"Requested MTU is too big, maximum is {largest}")
    return asked or largest


NETWORKS, SEGMENTS, QOS_POLICIES = Networks(), Segments(), QosPolicies()
