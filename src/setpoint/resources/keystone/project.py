"""OS::Keystone::Project"""

from collections.abc import Sequence

from setpoint.model.cloud import Query
from setpoint.model.removals import Cascaded
from setpoint.model.schema import Attribute, Property
from setpoint.model.steps import Blocked, Context, ReadContext, State
from setpoint.resources.keystone.base import DESCRIPTION, DOMAIN, ENABLED, TEXT, KeystoneType
from setpoint.resources.keystone.grants import cascaded_grants
from setpoint.resources.neutron.refusals import ports_where
from setpoint.resources.rest_requests import segment


class Project(KeystoneType):
    """A project, which owns what the other services make."""

    name = "OS::Keystone::Project"
    properties = {
        "name": TEXT.described("The project's name, generated if left out."),
        "domain": DOMAIN,
        "description": DESCRIPTION,
        "enabled": ENABLED.described("Whether users can log in to the project."),
        "parent": Property(
            "string", "The project under which this one is nested.", refers_to="keystone.project"
        ),
        "tags": Property("list", "Labels by which projects can be filtered.", default=[], updatable=True),
    }
    attributes = {
        "name": Attribute("string", "Its name in Keystone."),
        "parent_id": Attribute("string", "The id of the project above it, or of its domain at the top."),
        "domain_id": Attribute("string", "The id of its domain."),
        "enabled": Attribute("boolean", "Whether users can log in to it."),
        "is_domain": Attribute("boolean", "Whether Keystone treats it as a domain too."),
    }
    provides = "keystone.project"
    path, envelope, unique, name_limit = "/projects", "project", ("name", "domain"), 64
    shared_lists = frozenset({"tags"})

    def loses_data(self, state: State) -> str | None:
        return "the project, whose id is on all that it owns" if state.made else None

    async def cascade(self, context: ReadContext) -> Sequence[Cascaded]:
        """The grants and the default security group. That is found by its rules: asking would make one."""
        grants = await cascaded_grants(context, "scope.project.id")
        if not context.cloud.offers("network"):
            return grants
        neutron, own = context.cloud.network, {"project_id": context.id}
        rules = await neutron.listing("/security-group-rules", "security_group_rules", own)
        query: Query = {"id": sorted({rule["security_group_id"] for rule in rules}), "name": "default"}
        groups = await neutron.listing("/security-groups", "security_groups", query)
        return [
            *grants,
            *(Cascaded("security group", group["id"]) for group in groups),
            *(Cascaded("rule", rule["id"]) for group in groups for rule in group["security_group_rules"]),
        ]

    async def delete(self, context: Context) -> None:
        """Neutron gives a project a default security group unasked. It goes once Keystone has agreed."""
        neutron = context.cloud.network
        if context.physical_id and context.cloud.offers("network") and "groups" not in context.data:
            own = {"project_id": context.id, "name": "default"}
            # Only once, since asking again would make Neutron create another.
            groups = await neutron.listing("/security-groups", "security_groups", own)
            context.save(groups=[group["id"] for group in groups])
        for group in context.data.get("groups", ()):
            if ports := await ports_where(context.cloud, security_groups=group):
                raise Blocked(f"The project still has {ports[0]}, which uses its default security group")
        await super().delete(context)
        for group in context.data.get("groups", ()):
            await neutron.delete(f"/security-groups/{segment(group)}")
