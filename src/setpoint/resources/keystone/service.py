"""OS::Keystone::Service"""

from setpoint.model.schema import Property
from setpoint.resources.keystone.base import ENABLED, TEXT, KeystoneType


class Service(KeystoneType):
    """A service in the catalog."""

    name = "OS::Keystone::Service"
    properties = {
        "name": TEXT,
        "description": TEXT,
        "type": Property("string", required=True, updatable=True),
        "enabled": ENABLED,
    }
    provides = "keystone.service"
    path, envelope = "/services", "service"
