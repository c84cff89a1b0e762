"""OS::Neutron::QoSPolicy"""

from setpoint.model.capabilities import Naming
from setpoint.model.schema import Attribute, Property
from setpoint.resources.neutron.base import DESCRIPTION, NAME, NeutronType


class QoSPolicy(NeutronType, Naming):
    """A set of rules on the traffic of ports and networks."""

    name = "OS::Neutron::QoSPolicy"
    extension = "qos"
    properties = {
        "name": NAME,
        "description": DESCRIPTION,
        "shared": Property("boolean", "Whether every project may apply it.", default=False, updatable=True),
        "tenant_id": Property("string", "The id of the project to make it for, as an administrator."),
    }
    attributes = {"rules": Attribute("list", "The rules that it has now.", live=True)}
    provides = "neutron.qos_policy"
    shareable = True
    path, envelope = "/qos/policies", "policy"
    blanks = {"description": ""}
    cascades = {"rules": "rule"}
