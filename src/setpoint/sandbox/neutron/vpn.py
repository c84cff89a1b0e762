"""VPN services, their policies and their connections. No peer ever answers."""

from setpoint.sandbox.core import checks
from setpoint.sandbox.core.api import Call, Refusal
from setpoint.sandbox.core.cloud import ROUTER_INTERFACE, Cloud
from setpoint.sandbox.core.store import Row, Table
from setpoint.sandbox.neutron.collection import HISTORY, NAMED, REFERENCE, REQUIRED, Collection, Field, many
from setpoint.sandbox.neutron.routers import ROUTERS, gateway_port, router_ports, subnets_of

_LINK = Field(checks.identifier, REQUIRED, update=False)
_ENABLED = Field(checks.boolean, True)
_LIFETIME = {"units": "seconds", "value": 3600}
_DPD = {"action": "hold", "interval": 30, "timeout": 120}


def _texts(**defaults: object) -> dict[str, Field]:
    return {name: Field(checks.text(), default) for name, default in defaults.items()}


def _filled(defaults: Row, **fields: checks.Check) -> Field:
    return Field(lambda value: defaults | checks.record(fields)(value), defaults)


_POLICY = _texts(auth_algorithm="sha1", encryption_algorithm="aes-128", pfs="group5") | {
    "lifetime": _filled(_LIFETIME, units=checks.one_of("seconds"), value=checks.integer(60))
}


class Part(Collection):
    """What a connection refers to."""

    without = HISTORY

    def table(self, cloud: Cloud) -> Table:
        return cloud.table(self.key)

    def release(self, call: Call, row: Row) -> None:
        if CONNECTIONS.table(call.cloud).first(f"{self.key}_id", row["id"]):
            raise Refusal(409, f"A site connection uses {self.title} {row['id']}.", f"{self.title}InUse")

    def change(self, call: Call, row: Row, changes: Row) -> None:
        self.release(call, row)


class Policies(Part):
    def prepare(self, call: Call, row: Row) -> None:
        """As in Neutron, the API takes two algorithms that the database does not, and one is the default."""
        if row["auth_algorithm"] == "sha1" or row["encryption_algorithm"] == "3des":
            raise Refusal(500, "Request Failed: internal server error while processing your request.")

    def change(self, call: Call, row: Row, changes: Row) -> None:
        super().change(call, row, changes)
        self.prepare(call, row | changes)


class IKEPolicies(Policies):
    key, path, title = "ikepolicy", "/vpn/ikepolicies", "IKEPolicy"
    fields = NAMED | _POLICY | _texts(ike_version="v1", phase1_negotiation_mode="main")


class IPsecPolicies(Policies):
    key, path, title = "ipsecpolicy", "/vpn/ipsecpolicies", "IPsecPolicy"
    fields = NAMED | _POLICY | _texts(transform_protocol="esp", encapsulation_mode="tunnel")


class Services(Part):
    key, path, title = "vpnservice", "/vpn/vpnservices", "VPNService"
    fields = NAMED | {
        "router_id": _LINK,
        "subnet_id": Field(REFERENCE, None, update=False),
        "admin_state_up": _ENABLED,
    }

    def table(self, cloud: Cloud) -> Table:
        return cloud.vpn_services

    def prepare(self, call: Call, row: Row) -> None:
        router, subnet = ROUTERS.get(call, row["router_id"])["id"], row["subnet_id"]
        if not gateway_port(call.cloud, router):
            raise Refusal(400, f"Router {router} has no gateway.", "RouterIsNotExternal")
        joined = subnets_of(call.cloud, router_ports(call.cloud, router, ROUTER_INTERFACE))
        if subnet and all(each["id"] != subnet for each in joined):
            raise Refusal(400, f"Subnet {subnet} is not on router {router}.", "SubnetIsNotConnectedToRouter")
        row["status"] = "PENDING_CREATE"

    def change(self, call: Call, row: Row, changes: Row) -> None:
        if row["status"] == "PENDING_CREATE":
            raise Refusal(400, f"VPN service {row['id']} is still pending.", "VPNStateInvalidToUpdate")


class Connections(Collection):
    key, path, title = "ipsec_site_connection", "/vpn/ipsec-site-connections", "IPsecSiteConnection"
    without = HISTORY
    fields = (
        NAMED
        | dict.fromkeys(("vpnservice_id", "ikepolicy_id", "ipsecpolicy_id"), _LINK)
        | _texts(peer_address=REQUIRED, peer_id=REQUIRED, psk=REQUIRED, initiator="bi-directional")
        | {
            "peer_cidrs": Field(many(checks.cidr), []),
            "mtu": Field(checks.integer(), 1500),
            "dpd": _filled(_DPD, action=checks.text(), interval=checks.integer(), timeout=checks.integer()),
            "admin_state_up": _ENABLED,
        }
    )

    def table(self, cloud: Cloud) -> Table:
        return cloud.table(self.key, "vpnservice_id", "ikepolicy_id", "ipsecpolicy_id")

    def prepare(self, call: Call, row: Row) -> None:
        *_, service = (part.get(call, row[f"{part.key}_id"]) for part in _PARTS)
        call.cloud.vpn_services.save(service, status="ACTIVE")
        row |= {"status": "DOWN", "auth_mode": "psk", "route_mode": "static"}


_PARTS, CONNECTIONS = (IKEPolicies(), IPsecPolicies(), Services()), Connections()
VPN = (*_PARTS, CONNECTIONS)
