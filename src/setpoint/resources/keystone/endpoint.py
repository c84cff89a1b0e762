"""OS::Keystone::Endpoint"""

from setpoint.model.schema import AllowedValues, Property
from setpoint.resources.keystone.base import ENABLED, TEXT, KeystoneType


class Endpoint(KeystoneType):
    """The URL of a service in the catalog."""

    name = "OS::Keystone::Endpoint"
    properties = {
        "name": TEXT.described("A label for the endpoint, generated if left out."),
        "region": Property(
            "string",
            "The region under which the catalog lists it.",
            updatable=True,
            refers_to="keystone.region",
        ),
        "service": Property(
            "string",
            "The service that answers there.",
            required=True,
            updatable=True,
            refers_to="keystone.service",
        ),
        "interface": Property(
            "string",
            "Which kind of client the URL is meant for.",
            required=True,
            updatable=True,
            constraints=[AllowedValues(["public", "internal", "admin"])],
        ),
        "url": Property("string", "Where clients send their requests.", required=True, updatable=True),
        "enabled": ENABLED.described("Whether the catalog shows the endpoint."),
    }
    path, envelope = "/endpoints", "endpoint"
    blanks = {"region_id": None}
