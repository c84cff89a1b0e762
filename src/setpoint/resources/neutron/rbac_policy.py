"""OS::Neutron::RBACPolicy"""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import replace

from setpoint.model.capabilities import ImplicitDependencies
from setpoint.model.capture import Found, Project, Reference
from setpoint.model.cloud import UnresolvedName
from setpoint.model.requirements import Extension
from setpoint.model.resource_type import Objection, Sibling, Siblings
from setpoint.model.schema import AllowedValues, Property
from setpoint.model.steps import Context, ReadContext, State
from setpoint.model.values import Json, Properties, is_known
from setpoint.resources.neutron.renamed import PassedOnRename
from setpoint.resources.rest_capturing import changed
from setpoint.resources.rest_finders import ByUniqueKey, matching_ids

_TYPES = {
    "network": "OS::Neutron::Net",
    "qos_policy": "OS::Neutron::QoSPolicy",
    "security_group": "OS::Neutron::SecurityGroup",
    "address_scope": "OS::Neutron::AddressScope",
    "subnetpool": "OS::Neutron::SubnetPool",
}
_EXTENSIONS = {
    "qos_policy": Extension("qos"),
    "security_group": Extension("rbac-security-groups"),
    "address_scope": Extension("rbac-address-scope"),
    "subnetpool": Extension("rbac-subnetpool"),
}
_EXTERNAL = "access_as_external"


class RBACPolicy(PassedOnRename, ImplicitDependencies):
    """Opens an object to another project, or with `*` to all."""

    name = "OS::Neutron::RBACPolicy"
    extension = "rbac-policies"
    properties = {
        "object_type": Property(
            "string",
            "What kind of object `object_id` is.",
            required=True,
            constraints=[AllowedValues([*_TYPES])],
            requires=_EXTENSIONS,
        ),
        "target_tenant": Property(
            "string", "The id of the project that gets access, or `*` for all.", required=True, updatable=True
        ),
        "action": Property(
            "string",
            "Whether the object is shared, or offered as an external network.",
            required=True,
            constraints=[AllowedValues(["access_as_shared", _EXTERNAL])],
        ),
        "object_id": Property("string", "The id of the object to open.", required=True),
        "tenant_id": Property("string", "The id of the project to make it for, as an administrator."),
    }
    completes = "object_id"
    path, envelope, quota = "/rbac-policies", "rbac_policy", "network.rbac_policy"
    finder = ByUniqueKey("object_type", "object_id", "action", "target_tenant")

    def check(self, properties: Properties) -> Iterable[Objection]:
        kind = properties["object_type"]
        if properties["action"] == _EXTERNAL and is_known(kind) and kind != "network":
            yield Objection(f"Only a network can have the action {_EXTERNAL}", ("action",))

    def implicit_edges(self, me: Sibling, siblings: Siblings) -> Iterable[Sibling]:
        kind = _TYPES.get(str(me.properties.get("object_type")), "")
        return siblings.where(kind, "name", me.properties.get("object_id"))

    def body(self, state: State, properties: Properties) -> dict[str, Json]:
        return {**super().body(state, properties), "object_id": state.data.get("object_id")}

    def actual_properties(self, state: State) -> Properties:
        """The template may give its object by name, which the policy does not show."""
        actual = dict(super().actual_properties(state))
        if state.properties["object_id"] == state.observed["object_id"]:
            return actual | {"object_id": state.observed["object_id"]}
        actual.pop("object_id", None)
        return actual

    async def prepare(self, context: Context) -> None:
        # What kind of object a name means depends on another property, so the engine cannot look it up.
        kind, text = context.properties["object_type"], context.properties["object_id"]
        context.save(object_id=await context.cloud.resolve(f"neutron.{kind}", text, anywhere=True))
        await super().prepare(context)

    async def identify(self, context: ReadContext) -> Sequence[str] | None:
        fields = {
            key: context.properties[key] for key in ("object_type", "object_id", "action", "target_tenant")
        }
        with suppress(UnresolvedName):
            kind = f"neutron.{fields['object_type']}"
            fields["object_id"] = await context.cloud.resolve(kind, fields["object_id"], anywhere=True)
        return await matching_ids(self, context, fields)

    async def found(self, project: Project, item: Json, plain: Found) -> Found | None:
        """Neutron makes one by itself for an object that is `shared` or external."""
        target = item["object_id"]
        if item["target_tenant"] == "*" and item["object_type"] != "security_group":
            return None
        properties = changed(plain, object_id=Reference(f"neutron.{item['object_type']}", target, True))
        return replace(plain, properties=properties, goes_with=[target])
