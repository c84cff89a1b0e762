"""OS::Neutron::VPNService"""

from collections.abc import Iterable
from dataclasses import replace

from setpoint.model.capabilities import ImplicitDependencies
from setpoint.model.capture import Found, Project
from setpoint.model.resource_type import Sibling, Siblings
from setpoint.model.schema import Attribute, Property
from setpoint.model.values import Json
from setpoint.resources.neutron import vpn
from setpoint.resources.neutron.base import ADMIN_STATE_UP, DESCRIPTION, NAME, old_spelling
from setpoint.resources.neutron.capturing import wiring
from setpoint.resources.neutron.usages import interface_ids
from setpoint.resources.rest_finders import InDescriptionForGood

_OWN = {"name": NAME, "description": DESCRIPTION, "admin_state_up": ADMIN_STATE_UP}


class VPNService(vpn.ConnectionPart, ImplicitDependencies):
    """The local end of VPN connections: a router, and the subnet behind it.

    It is `PENDING_CREATE`, and cannot be changed, until its first connection. So that status is not waited
    out, and the token stays in its description.
    """

    name = "OS::Neutron::VPNService"
    properties = {
        **_OWN,
        "router": Property(
            "string", "The router, which needs a gateway.", required=True, refers_to="neutron.router"
        ),
        "router_id": old_spelling("router", "neutron.router"),
        "subnet": Property(
            "string", "The router's subnet that peers can reach.", required=True, refers_to="neutron.subnet"
        ),
        "subnet_id": old_spelling("subnet", "neutron.subnet"),
    }
    attributes = {
        **vpn.shown(_OWN),
        "router_id": Attribute("string", "The id of its router."),
        "subnet_id": Attribute("string", "The id of its subnet."),
        "status": vpn.STATUS,
    }
    provides, carries_traffic = "neutron.vpnservice", True
    path, envelope = "/vpn/vpnservices", "vpnservice"
    finder = InDescriptionForGood(by_project=True)
    frozen = ("VPNStateInvalidToUpdate", "Neutron does not change a VPN service before its first connection")

    def implicit_edges(self, me: Sibling, siblings: Siblings) -> Iterable[Sibling]:
        for kind in ("OS::Neutron::RouterInterface", "OS::Neutron::RouterGateway"):
            yield from siblings.where(kind, "router", me.properties["router"])

    async def found(self, project: Project, item: Json, plain: Found) -> Found | None:
        router, subnet = item["router_id"], item["subnet_id"]
        ports = (
            port
            for port in (await wiring(project)).ports.values()
            if port["device_id"] == router and any(ip["subnet_id"] == subnet for ip in port["fixed_ips"])
        )
        return replace(plain, after=[each for port in ports for each in interface_ids(port, subnet)])
