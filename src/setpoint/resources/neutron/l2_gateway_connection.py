"""OS::Neutron::L2GatewayConnection"""

from setpoint.model.capabilities import Naming
from setpoint.model.schema import Property
from setpoint.resources.neutron.base import NeutronType
from setpoint.resources.rest_finders import ByUniqueKey


class L2GatewayConnection(NeutronType, Naming):
    """Bridges a network to the interfaces of an L2 gateway."""

    name = "OS::Neutron::L2GatewayConnection"
    extension, administrative = "l2-gateway-connection", True
    properties = {
        "l2_gateway_id": Property("string", "The gateway.", required=True, refers_to="neutron.l2_gateway"),
        "network_id": Property(
            "string", "The network to bridge.", required=True, refers_to="neutron.network"
        ),
        "segmentation_id": Property("string", "The VLAN, if the gateway's interfaces name none."),
    }
    path, envelope, carries_traffic = "/l2-gateway-connections", "l2_gateway_connection", True
    finder = ByUniqueKey("l2_gateway_id", "network_id")
