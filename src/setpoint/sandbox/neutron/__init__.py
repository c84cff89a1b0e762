"""Networking v2.0. Importing a module registers its routes."""

from setpoint.sandbox.core.api import Refusal, Reply, Service
from setpoint.sandbox.core.store import Row
from setpoint.sandbox.neutron import endpoints, extensions, interfaces, topology
from setpoint.sandbox.neutron.collection import route
from setpoint.sandbox.neutron.floating_ips import FLOATING_IPS
from setpoint.sandbox.neutron.metering import METERING_LABELS, METERING_RULES
from setpoint.sandbox.neutron.networks import NETWORKS, SEGMENTS
from setpoint.sandbox.neutron.port_forwardings import PORT_FORWARDINGS
from setpoint.sandbox.neutron.ports import PORTS
from setpoint.sandbox.neutron.qos import QOS_POLICIES, QOS_RULES
from setpoint.sandbox.neutron.rbac import GRANTS
from setpoint.sandbox.neutron.routers import ROUTERS
from setpoint.sandbox.neutron.security_groups import RULES, SECURITY_GROUPS
from setpoint.sandbox.neutron.subnet_pools import ADDRESS_SCOPES, SUBNET_POOLS
from setpoint.sandbox.neutron.subnets import SUBNETS
from setpoint.sandbox.neutron.trunks import TRUNKS
from setpoint.sandbox.neutron.vpn import VPN

__all__ = ["COLLECTIONS", "SERVICE", "extensions", "interfaces", "topology"]

COLLECTIONS = (
    NETWORKS,
    SUBNETS,
    PORTS,
    ROUTERS,
    FLOATING_IPS,
    SECURITY_GROUPS,
    RULES,
    SUBNET_POOLS,
    ADDRESS_SCOPES,
    QOS_POLICIES,
    TRUNKS,
    GRANTS,
    METERING_LABELS,
)
for collection in (*COLLECTIONS, SEGMENTS, METERING_RULES, *VPN):
    endpoints.serve(collection)
for rules in QOS_RULES:
    endpoints.serve_under(QOS_POLICIES, rules)
endpoints.serve_under(FLOATING_IPS, PORT_FORWARDINGS)


def _error_body(refusal: Refusal) -> Row:
    kind = refusal.kind or ("HTTPBadRequest" if refusal.status == 400 else "HTTPInternalServerError")
    return {"NeutronError": {"type": kind, "message": refusal.message, "detail": ""}}


def _versions(root: str) -> Reply:
    version = {"id": "v2.0", "status": "CURRENT", "links": [{"rel": "self", "href": f"{root}/"}]}
    return Reply(200, {"versions": [version]})


SERVICE = Service("network", "/v2.0", {"network": ("neutron", "")}, route, _versions, _error_body)
