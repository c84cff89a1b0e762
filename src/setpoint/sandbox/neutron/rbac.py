"""RBAC policies, which open one project's object to another."""

from setpoint.sandbox.core import checks
from setpoint.sandbox.core.api import Call, Refusal
from setpoint.sandbox.core.cloud import Cloud
from setpoint.sandbox.core.store import Row, Table
from setpoint.sandbox.neutron.collection import (
    HISTORY,
    OWNED,
    REQUIRED,
    Collection,
    Field,
    forbidden,
    invalid,
)
from setpoint.sandbox.neutron.networks import NETWORKS
from setpoint.sandbox.neutron.qos import QOS_POLICIES
from setpoint.sandbox.neutron.security_groups import SECURITY_GROUPS
from setpoint.sandbox.neutron.subnet_pools import ADDRESS_SCOPES, SUBNET_POOLS

OBJECTS: dict[str, Collection] = {
    "network": NETWORKS,
    "qos_policy": QOS_POLICIES,
    "security_group": SECURITY_GROUPS,
    "address_scope": ADDRESS_SCOPES,
    "subnetpool": SUBNET_POOLS,
}
_EXTENSION_OF = {
    "security_group": "rbac-security-groups",
    "address_scope": "rbac-address-scope",
    "subnetpool": "rbac-subnetpool",
}
EXTERNAL = "access_as_external"


class Grants(Collection):
    key, path, title = "rbac_policy", "/rbac-policies", "RbacPolicy"
    without = HISTORY
    fields = OWNED | {
        "object_type": Field(checks.one_of(*OBJECTS), REQUIRED, update=False),
        "object_id": Field(checks.identifier, REQUIRED, update=False),
        "action": Field(checks.one_of("access_as_shared", EXTERNAL), REQUIRED, update=False),
        "target_tenant": Field(lambda value: value if value == "*" else checks.identifier(value), REQUIRED),
    }

    def table(self, cloud: Cloud) -> Table:
        return cloud.grants

    def prepare(self, call: Call, row: Row) -> None:
        if _EXTENSION_OF.get(row["object_type"]) in call.cloud.withheld:
            raise invalid(f"'{row['object_type']}' is not a valid RBAC object type")
        cloud, item = call.cloud, OBJECTS[row["object_type"]].get(call, row["object_id"])
        if row["target_tenant"] == "*" and not call.admin:
            raise forbidden("create_rbac_policy:target_tenant")
        if not call.owns(item):
            raise invalid("Only admins can manipulate policies on objects they do not own")
        for other in cloud.grants.find("object_id", item["id"]):
            if other["id"] != row["id"] and all(
                other[name] == row[name] for name in ("action", "target_tenant")
            ):
                raise Refusal(409, "An RBAC policy already exists with those values.", "DuplicateRbacPolicy")
        if row["action"] == EXTERNAL and row["object_type"] != "network":
            raise invalid(f"Invalid action '{EXTERNAL}' for object type '{row['object_type']}'")
        if row["action"] == EXTERNAL and not item["router:external"]:
            cloud.networks.save(item | {"router:external": True}, _external_by_grant=True)

    def change(self, call: Call, row: Row, changes: Row) -> None:
        self.prepare(call, row | changes)
        if changes.get("target_tenant", "*") not in ("*", row["target_tenant"]):
            _refuse_if_used(call.cloud, row)

    def release(self, call: Call, row: Row) -> None:
        cloud = call.cloud
        _refuse_if_used(cloud, row)
        network = cloud.networks.get(row["object_id"])
        left = [each["action"] for each in cloud.grants.find("object_id", row["object_id"]) if each != row]
        if network and network.get("_external_by_grant") and EXTERNAL not in left:
            cloud.networks.save(network | {"router:external": False}, _external_by_grant=False)


def _refuse_if_used(cloud: Cloud, grant: Row) -> None:
    for port in cloud.ports.find("network_id", grant["object_id"]):
        if port["project_id"] == grant["target_tenant"] != grant["project_id"]:
            raise Refusal(409, f"Port {port['id']} depends on this RBAC policy.", "RbacPolicyInUse")


GRANTS = Grants()
