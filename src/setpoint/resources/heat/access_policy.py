"""OS::Heat::AccessPolicy."""

from collections.abc import Iterable

from setpoint.model.capabilities import SiblingChecks
from setpoint.model.resource_type import Objection, Sibling, Siblings
from setpoint.model.schema import Property
from setpoint.resources.heat.base_named import KnownByName


class AccessPolicy(KnownByName, SiblingChecks):
    """Limits an AWS::IAM::User to the metadata of these resources."""

    name = "OS::Heat::AccessPolicy"
    properties = {
        "AllowedResources": Property(
            "list", "Names of the resources, in this stack, whose metadata may be read.", required=True
        )
    }

    def check_among(self, me: Sibling, siblings: Siblings) -> Iterable[Objection]:
        allowed = me.properties["AllowedResources"]
        for index, name in enumerate(allowed) if isinstance(allowed, list) else ():
            if isinstance(name, str) and not siblings.named(name):
                yield Objection("The stack has no resource of this name", ("AllowedResources", index))
