"""AWS::IAM::User."""

from collections.abc import Iterable, Mapping

from setpoint.model.capabilities import SiblingChecks
from setpoint.model.resource_type import Objection, ResourceType, Sibling, Siblings
from setpoint.model.schema import Property
from setpoint.model.steps import Context, State
from setpoint.model.values import Properties
from setpoint.resources.heat.access_policy import AccessPolicy


class User(ResourceType, SiblingChecks):
    """Owns access keys. As in Heat, `Path`, `Groups` and policies that are written out mean nothing."""

    name = "AWS::IAM::User"
    local = True
    properties = {
        "Path": Property(
            "string", "Ignored, since no Keystone user is made.", no_effect="no Keystone user is made"
        ),
        "Groups": Property(
            "list", "Ignored, since no Keystone user is made.", no_effect="no Keystone user is made"
        ),
        "LoginProfile": Property(
            "map",
            "Refused, since no Keystone user is made.",
            properties={
                "Password": Property(
                    "string", "Refused, since there is no Keystone user to log in as.", secret=True
                )
            },
        ),
        "Policies": Property(
            "list",
            "Names of OS::Heat::AccessPolicy resources that limit what its keys read.",
            no_effect="a policy that is written out is not read, and only an OS::Heat::AccessPolicy counts",
            no_effect_if=lambda user: (
                isinstance(user["Policies"], list)
                and all(isinstance(each, dict) for each in user["Policies"])
            ),
        ),
    }

    def unsupported(self, properties: Properties, update_policy: Properties) -> Iterable[Objection]:
        if properties["LoginProfile"]:
            yield Objection("LoginProfile is not supported: no Keystone user is made.", ("LoginProfile",))

    def check_among(self, me: Sibling, siblings: Siblings) -> Iterable[Objection]:
        policies = me.properties["Policies"]
        for index, policy in enumerate(policies) if isinstance(policies, list) else ():
            named = siblings.named(policy) if isinstance(policy, str) else siblings.target(policy)
            if named.kind != AccessPolicy.name if named else isinstance(policy, str):
                yield Objection(f"This names no {AccessPolicy.name} of the stack", ("Policies", index))

    async def create(self, context: Context) -> str:
        return context.physical_name


def allows(user: State, resource: str, siblings: Mapping[str, State]) -> bool:
    """Whether every one of the user's policies allows this resource."""
    policies = (siblings.get(name) for name in user.properties["Policies"] or () if isinstance(name, str))
    return all(each and resource in (each.properties.get("AllowedResources") or ()) for each in policies)
