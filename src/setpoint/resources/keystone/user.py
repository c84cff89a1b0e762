"""OS::Keystone::User"""

from setpoint.model.removals import Link
from setpoint.model.schema import Attribute, Property
from setpoint.model.steps import ReadContext, State
from setpoint.model.values import Json, Properties
from setpoint.resources.keystone.base import DESCRIPTION, DOMAIN, ENABLED, TEXT
from setpoint.resources.keystone.base_holder import RoleHolder
from setpoint.resources.keystone.grants import ROLES, live_memberships, membership
from setpoint.resources.rest_links import drifted_links


class User(RoleHolder):
    """A user, with its groups and roles."""

    name = "OS::Keystone::User"
    properties = {
        "name": TEXT.described("The name to log in with, generated if left out."),
        "domain": DOMAIN,
        "description": DESCRIPTION,
        "enabled": ENABLED.described("Whether the user can log in."),
        "email": TEXT.described("An email address to keep with the user."),
        "password": Property("string", "The password to log in with.", updatable=True, secret=True),
        "default_project": Property(
            "string",
            "The project for a login that names none, which grants no role by itself.",
            updatable=True,
            refers_to="keystone.project",
        ),
        "groups": Property(
            "list",
            "The groups that the user joins.",
            updatable=True,
            items=Property("string", refers_to="keystone.group"),
        ),
        "roles": ROLES,
    }
    attributes = {
        "name": Attribute("string", "The name to log in with."),
        "default_project_id": Attribute(
            "string", "The id of the project for a login that names none.", follows=["default_project"]
        ),
        "domain_id": Attribute("string", "The id of the user's domain."),
        "enabled": Attribute("boolean", "Whether the user can log in."),
        "password_expires_at": Attribute(
            "string", "When the password stops working, or null for never.", follows=["password"]
        ),
    }
    provides = "keystone.user"
    path, envelope = "/users", "user"
    blanks = {"email": None, "default_project_id": None}

    def links_of(self, holder: str, properties: Properties) -> list[Link]:
        groups = [membership(each, holder) for each in properties.get("groups") or ()]
        return [*groups, *super().links_of(holder, properties)]

    async def memberships(self, context: ReadContext) -> list[Link]:
        return await live_memberships(context.cloud, context.id)

    def live_properties(self, state: State) -> Properties:
        return {**super().live_properties(state), **drifted_links(state, "groups")}

    async def related(self, context: ReadContext, item: Json, wanted: frozenset[str]) -> dict[str, Json]:
        related = await super().related(context, item, wanted)
        if context.properties["groups"] and not wanted:
            related["groups"] = [link[2] for link in await self.memberships(context)]
        return related
