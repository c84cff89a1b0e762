"""Load balancers and their listeners."""

from setpoint.sandbox.core import checks
from setpoint.sandbox.core.api import Call, Refusal, as_service
from setpoint.sandbox.core.cloud import Cloud
from setpoint.sandbox.core.store import Row
from setpoint.sandbox.neutron.ports import PORTS
from setpoint.sandbox.neutron.subnets import SUBNETS
from setpoint.sandbox.octavia.collection import FORBIDDEN, TEXT, invalid, table
from setpoint.sandbox.octavia.offerings import check_provider
from setpoint.sandbox.octavia.parts import DESCRIBED, OWNER, PORT, Part, children, ids
from setpoint.sandbox.octavia.pools import POOL_PROTOCOLS, check_pool_of


class Balancers(Part):
    key, plural, title, path = "loadbalancer", "loadbalancers", "Load Balancer", "/lbaas/loadbalancers"
    fixed = {
        **OWNER,
        "vip_subnet_id": checks.identifier,
        "vip_address": checks.address,
        "provider": checks.text(64),
        "flavor_id": checks.identifier,
        "availability_zone": checks.text(),
    }
    changeable, required, defaults = DESCRIBED, ("vip_subnet_id",), {"provider": "amphora"}

    def view(self, call: Call, row: Row) -> Row:
        held = {f"{key}s": ids(children(call.cloud, key, row)) for key in ("listener", "pool")}
        return super().view(call, row) | held

    def place(self, call: Call, row: Row) -> None:
        row.update(_balancer=row["id"], project_id=row["project_id"] or call.project_id)
        if not call.owns(row):
            raise Refusal(403, FORBIDDEN)
        check_provider(row["provider"])
        for field, key in (("flavor_id", "flavor"), ("availability_zone", "availability_zone")):
            offered = table(call.cloud, key).get(row[field])
            if row[field] and not (offered and offered["enabled"]):
                raise invalid(f"Invalid {field}.")
        subnet = call.cloud.subnets.get(row["vip_subnet_id"])
        if subnet is None or not SUBNETS.visible(call, subnet):
            raise Refusal(400, f"Subnet {row['vip_subnet_id']} not found.")
        port = _make_port(call.cloud, row, subnet)
        address = port["fixed_ips"][0]["ip_address"]
        row.update(vip_port_id=port["id"], vip_network_id=port["network_id"], vip_address=address)

    def lock(self, call: Call, row: Row, status: str) -> None:
        allowed = ("ACTIVE", "ERROR") if status == "PENDING_DELETE" else ("ACTIVE",)
        if status != "PENDING_CREATE" and (current := row["provisioning_status"]) not in allowed:
            raise Refusal(409, f"Invalid state {current} of loadbalancer resource {row['id']}")

    def remove(self, call: Call, row: Row) -> None:
        if not call.flag("cascade") and any(children(call.cloud, key, row) for key in ("listener", "pool")):
            raise invalid(f"Cannot delete Load Balancer {row['id']} - it has children")
        super().remove(call, row)

    def erase(self, cloud: Cloud, row: Row) -> None:
        if port := cloud.ports.get(row["vip_port_id"]):
            PORTS.delete(as_service(cloud, row["project_id"]), port)
        super().erase(cloud, row)


def _make_port(cloud: Cloud, balancer: Row, subnet: Row) -> Row:
    address = {"ip_address": balancer["vip_address"]} if balancer["vip_address"] else {}
    fields = {
        "name": f"octavia-lb-{balancer['id']}",
        "network_id": subnet["network_id"],
        "fixed_ips": [{"subnet_id": subnet["id"], **address}],
        "admin_state_up": False,
        "device_owner": "Octavia",
        "device_id": f"lb-{balancer['id']}",
    }
    try:
        return PORTS.create(as_service(cloud, balancer["project_id"]), fields)
    except Refusal as refusal:
        if refusal.kind == "IpAddressAlreadyAllocated":
            raise Refusal(409, f"The VIP IP address is already in use: {refusal.message}") from None
        raise


class Listeners(Part):
    key, plural, title, path = "listener", "listeners", "Listener", "/lbaas/listeners"
    parent, parent_field = "loadbalancer", "loadbalancer_id"
    fixed = {
        **OWNER,
        "loadbalancer_id": checks.identifier,
        "protocol": checks.one_of(*POOL_PROTOCOLS),
        "protocol_port": PORT,
    }
    changeable = {
        **DESCRIBED,
        "connection_limit": checks.optional(checks.integer(-1)),
        "default_pool_id": checks.optional(checks.identifier),
        "default_tls_container_ref": TEXT,
        "sni_container_refs": checks.optional(checks.list_of(checks.text())),
        "allowed_cidrs": checks.optional(checks.list_of(checks.cidr)),
    }
    required = ("loadbalancer_id", "protocol", "protocol_port")
    defaults = {"connection_limit": -1, "sni_container_refs": []}

    def view(self, call: Call, row: Row) -> Row:
        return super().view(call, row) | {
            "loadbalancers": [{"id": row["_balancer"]}],
            "l7policies": ids(children(call.cloud, "l7policy", row)),
            "allowed_cidrs": row["allowed_cidrs"] or None,
        }

    def check(self, call: Call, row: Row) -> None:
        protocol, port = row["protocol"], row["protocol_port"]
        for other in table(call.cloud, self.key).find("_balancer", row["_balancer"]):
            same_transport = (other["protocol"] == "UDP") == (protocol == "UDP")
            if other["id"] != row["id"] and other["protocol_port"] == port and same_transport:
                taken = f"protocol {other['protocol']} and protocol_port {port}"
                raise Refusal(409, f"Another Listener on this Load Balancer is already using {taken}")
        references = [*filter(None, [row["default_tls_container_ref"]]), *row["sni_container_refs"]]
        if (protocol == "TERMINATED_HTTPS") != bool(references):
            raise invalid(
                "Certificate container references go with TERMINATED_HTTPS listeners, and no others."
            )
        stores = [call.cloud.table(f"barbican.{kind}") for kind in ("secret", "container")]
        if unknown := [ref for ref in references if not any(s.get(ref.rpartition("/")[2]) for s in stores)]:
            raise Refusal(400, f"Could not retrieve certificate: {unknown}")
        if row["default_pool_id"]:
            check_pool_of(call, row, row["default_pool_id"])
