"""OS::Keystone::Role"""

from setpoint.model.schema import Property
from setpoint.resources.keystone.base import TEXT, KeystoneType


class Role(KeystoneType):
    """A role, of the whole cloud or of one domain."""

    name = "OS::Keystone::Role"
    properties = {"name": TEXT, "domain": Property("string", refers_to="keystone.domain")}
    provides = "keystone.role"
    path, envelope, unique = "/roles", "role", ("name", "domain")
