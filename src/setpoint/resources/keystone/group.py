"""OS::Keystone::Group"""

from setpoint.model.removals import Link
from setpoint.model.steps import ReadContext
from setpoint.resources.keystone.base import DESCRIPTION, DOMAIN, TEXT
from setpoint.resources.keystone.base_holder import RoleHolder
from setpoint.resources.keystone.grants import ROLES, membership


class Group(RoleHolder):
    """A group of users, who share its roles."""

    name = "OS::Keystone::Group"
    properties = {
        "name": TEXT.described("The group's name, generated if left out."),
        "domain": DOMAIN,
        "description": DESCRIPTION,
        "roles": ROLES,
    }
    provides = "keystone.group"
    path, envelope, name_limit = "/groups", "group", 64

    async def memberships(self, context: ReadContext) -> list[Link]:
        users = await self.api(context.cloud).listing(f"{self.url(context.id)}/users", "users")
        return [membership(context.id, user["id"]) for user in users]
