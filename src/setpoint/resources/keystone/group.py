"""OS::Keystone::Group"""

from setpoint.resources.keystone.base import DESCRIPTION, DOMAIN, TEXT
from setpoint.resources.keystone.grants import ROLES, RoleHolder


class Group(RoleHolder):
    """A group of users, who share its roles."""

    name = "OS::Keystone::Group"
    properties = {"name": TEXT, "domain": DOMAIN, "description": DESCRIPTION, "roles": ROLES}
    provides = "keystone.group"
    path, envelope, name_limit = "/groups", "group", 64
