"""OS::Heat::SoftwareDeploymentGroup."""

from collections.abc import Iterable, Sequence
from typing import ClassVar

from setpoint.model.batches import Rolling
from setpoint.model.capabilities import Callbacks, CustomSyntax
from setpoint.model.groups import Expansion, Facts, GroupState, GroupType, Member
from setpoint.model.resource_type import Objection, ResourceType
from setpoint.model.schema import Attribute, Property, Schema
from setpoint.model.values import Properties, Value, reveal, select
from setpoint.resources.heat.members import BATCH, by_policy, secret_by_key
from setpoint.resources.heat.software_deployment import SoftwareDeployment

_OF_EACH = {f"{name}s": name for name in SoftwareDeployment.attributes}


def for_many_servers(deployment: type[ResourceType]) -> Schema:
    shared = {key: rule for key, rule in deployment.properties.items() if key != "server"}
    return {
        "servers": Property(
            "map",
            "References to the servers, each under a name of your choice.",
            required=True,
            updatable=True,
        ),
        **shared,
    }


class SoftwareDeploymentGroup(GroupType, Callbacks, CustomSyntax):
    """The same deployment to each of `servers`, named by its key there."""

    name = "OS::Heat::SoftwareDeploymentGroup"
    member_type: ClassVar[str] = SoftwareDeployment.name
    properties = for_many_servers(SoftwareDeployment)
    attributes = {
        "deploy_stdouts": Attribute("map", "Each run's standard output, by the key in `servers`."),
        "deploy_stderrs": Attribute("map", "Each run's standard error, by the key in `servers`."),
        "deploy_status_codes": Attribute("map", "Each run's exit status, by the key in `servers`."),
    }
    update_policy = {
        "rolling_update": Property("map", "Takes a change to the servers in batches.", properties=BATCH),
        "batch_create": Property(
            "map", "Runs the first deployment on the servers in batches.", properties=BATCH
        ),
    }

    def check(self, properties: Properties) -> Iterable[Objection]:
        servers = reveal(properties["servers"])
        if isinstance(servers, dict) and any("/" in str(name) or name == "" for name in servers):
            yield Objection(
                "A key of servers names a resource, so it cannot be empty or have '/'", ("servers",)
            )

    def calls_back(self, properties: Properties) -> str | None:
        """Answers for the members only while they are unknown. After that each answers for itself."""
        known = isinstance(properties["servers"], dict)
        return None if known else SoftwareDeployment().calls_back(properties)

    def knows_attribute(self, name: str) -> bool:
        return True

    def sample(self, properties: Properties) -> tuple[Member | None, int]:
        expansion = self.expand(properties, GroupState())
        return (
            (expansion.members[0], len(expansion.members)) if expansion and expansion.members else (None, 0)
        )

    def expand(self, properties: Properties, group_state: GroupState) -> Expansion | None:
        if not isinstance(servers := secret_by_key(properties["servers"]), dict):
            return None
        shared = {key: value for key, value in properties.items() if key != "servers" and value is not None}
        return Expansion(
            [Member(str(name), self.member_type, shared | {"server": id_}) for name, id_ in servers.items()]
        )

    def rolling(self, properties: Properties, update_policy: Properties, creating: bool) -> Rolling | None:
        return by_policy(update_policy, creating)

    def group_attribute(
        self, expansion: Expansion, members: Facts, name: str, path: Sequence[Value]
    ) -> Value:
        asked = _OF_EACH.get(name, name)
        return select({each.name: members.attribute(each.name, asked) for each in expansion.members}, path)
