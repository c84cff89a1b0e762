"""OS::Keystone::Project"""

from setpoint.model.schema import Attribute, Property
from setpoint.model.steps import Context
from setpoint.resources.keystone.base import DESCRIPTION, DOMAIN, ENABLED, TEXT, KeystoneType
from setpoint.resources.rest_requests import segment


class Project(KeystoneType):
    """A project, which owns what the other services make."""

    name = "OS::Keystone::Project"
    properties = {
        "name": TEXT,
        "domain": DOMAIN,
        "description": DESCRIPTION,
        "enabled": ENABLED,
        "parent": Property("string", refers_to="keystone.project"),
        "tags": Property("list", default=[], updatable=True),
    }
    attributes = {
        **dict.fromkeys(("name", "parent_id", "domain_id"), Attribute("string")),
        **dict.fromkeys(("enabled", "is_domain"), Attribute("boolean")),
    }
    provides = "keystone.project"
    path, envelope, unique, name_limit = "/projects", "project", ("name", "domain"), 64
    shared_lists = frozenset({"tags"})

    async def delete(self, context: Context) -> None:
        """Neutron gives a project a default security group unasked, which would outlive it."""
        if context.physical_id is not None and context.cloud.offers("network"):
            neutron, own = context.cloud.network, {"project_id": context.id, "name": "default"}
            async with self.refusals(context, deleting=True):
                if "groups" not in context.data:  # Asking again would make Neutron create another.
                    groups = await neutron.listing("/security-groups", "security_groups", own)
                    context.save(groups=[group["id"] for group in groups])
                for group in context.data["groups"]:
                    await neutron.delete(f"/security-groups/{segment(group)}")
        await super().delete(context)
