"""OS::Keystone::Endpoint"""

from setpoint.model.schema import AllowedValues, Property
from setpoint.resources.keystone.base import ENABLED, TEXT, KeystoneType


class Endpoint(KeystoneType):
    """The URL of a service in the catalog."""

    name = "OS::Keystone::Endpoint"
    properties = {
        "name": TEXT,
        "region": Property("string", updatable=True, refers_to="keystone.region"),
        "service": Property("string", required=True, updatable=True, refers_to="keystone.service"),
        "interface": Property(
            "string",
            required=True,
            updatable=True,
            constraints=[AllowedValues(["public", "internal", "admin"])],
        ),
        "url": Property("string", required=True, updatable=True),
        "enabled": ENABLED,
    }
    path, envelope = "/endpoints", "endpoint"
    blanks = {"region_id": None}
