"""OS::Keystone::GroupRoleAssignment"""

from setpoint.model.schema import Property
from setpoint.resources.keystone.base_assignment import RoleAssignment
from setpoint.resources.keystone.grants import ROLES


class GroupRoleAssignment(RoleAssignment):
    """Roles of a group in projects or domains."""

    name = "OS::Keystone::GroupRoleAssignment"
    holder = "group"
    properties = {
        "group": Property(
            "string",
            "The group that gets the roles.",
            required=True,
            updatable=True,
            refers_to="keystone.group",
        ),
        "roles": ROLES,
    }
