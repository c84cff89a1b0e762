"""OS::Neutron::PortPair"""

from dataclasses import replace

from setpoint.model.capture import Found, Project
from setpoint.model.schema import Property
from setpoint.model.steps import State
from setpoint.model.values import Json, Properties
from setpoint.resources.neutron.base import DESCRIPTION, NAME
from setpoint.resources.neutron.capturing import wiring
from setpoint.resources.neutron.sfc import ChainPart
from setpoint.resources.rest_finders import shares_key

_PORT = Property("string", required=True, refers_to="neutron.port")


class PortPair(ChainPart):
    """The two ports by which traffic passes through one service function, such as a firewall."""

    name = "OS::Neutron::PortPair"
    properties = {
        "name": NAME,
        "description": DESCRIPTION,
        "ingress": _PORT.described("The port at which traffic enters, which a server must have."),
        "egress": _PORT.described("The port by which it leaves, on the same host. It may be the same port."),
        "service_function_parameters": Property(
            "map",
            "The `correlation` that the function understands, and its `weight`.",
            default={"correlation": None},
        ),
    }
    provides, listed_in = "neutron.port_pair", "port_pair_group"
    path, envelope = "/sfc/port_pairs", "port_pair"
    renamed = {"ingress": "ingress", "egress": "egress"}

    def delete_first(self, old: State, properties: Properties) -> bool:
        return shares_key(old, properties, "ingress", "egress")

    async def found(self, project: Project, item: Json, plain: Found) -> Found | None:
        ports = (await wiring(project)).ports
        servers = [ports[item[end]]["device_id"] for end in ("ingress", "egress") if item[end] in ports]
        return replace(plain, after=servers)
