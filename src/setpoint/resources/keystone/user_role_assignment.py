"""OS::Keystone::UserRoleAssignment"""

from setpoint.model.schema import Property
from setpoint.resources.keystone.base_assignment import RoleAssignment
from setpoint.resources.keystone.grants import ROLES


class UserRoleAssignment(RoleAssignment):
    """Roles of a user in projects or domains."""

    name = "OS::Keystone::UserRoleAssignment"
    holder = "user"
    properties = {
        "user": Property(
            "string", "The user who gets the roles.", required=True, updatable=True, refers_to="keystone.user"
        ),
        "roles": ROLES,
    }
