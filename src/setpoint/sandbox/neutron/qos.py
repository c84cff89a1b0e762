"""QoS policies, which networks and ports can name, and their rules."""

from setpoint.sandbox.core import checks
from setpoint.sandbox.core.api import Call, Refusal
from setpoint.sandbox.core.cloud import Cloud
from setpoint.sandbox.core.store import Row, Table
from setpoint.sandbox.neutron.collection import HISTORY, NAMED, OWNERSHIP, REQUIRED, Collection, Field

RATE = Field(checks.integer(), REQUIRED)
DIRECTION = Field(checks.one_of("egress", "ingress"), "egress")
MARK = checks.one_of(0, *range(8, 41, 2), 44, 46, 48, 56)


class QosPolicies(Collection):
    key, path, title = "policy", "/qos/policies", "QosPolicy"
    for_admins = True
    fields = NAMED | {"shared": Field(checks.boolean, False), "is_default": Field(checks.boolean, False)}

    def table(self, cloud: Cloud) -> Table:
        return cloud.qos_policies

    def derived(self, call: Call, row: Row) -> Row:
        rules = [
            kind.view(call, rule) | {"qos_policy_id": row["id"], "type": kind.key.removesuffix("_rule")}
            for kind in QOS_RULES
            for rule in kind.of(call.cloud, row["id"])
        ]
        return {"rules": rules}

    def release(self, call: Call, row: Row) -> None:
        cloud = call.cloud
        users = (
            cloud.ports.find("qos_policy_id", row["id"], 1) + cloud.networks.all() + cloud.floating_ips.all()
        )
        if user := next((each for each in users if each["qos_policy_id"] == row["id"]), None):
            raise Refusal(409, f"QoS Policy {row['id']} is used by {user['id']}.", "QosPolicyInUse")
        for kind in QOS_RULES:
            for rule in kind.of(cloud, row["id"]):
                kind.delete(call, rule)

    def check_reference(self, call: Call, given: Row) -> None:
        if given.get("qos_policy_id"):
            self.get(call, given["qos_policy_id"])


class QosRules(Collection):
    title, for_admins, without = "QosRule", True, HISTORY + OWNERSHIP

    def __init__(self, kind: str, **fields: Field) -> None:
        self.key, self.path, self.fields = f"{kind}_rule", f"/{kind}_rules", fields

    def table(self, cloud: Cloud) -> Table:
        return cloud.table(self.key, "_policy_id")

    def of(self, cloud: Cloud, policy_id: str) -> list[Row]:
        return self.table(cloud).find("_policy_id", policy_id)

    def prepare(self, call: Call, row: Row) -> None:
        policy_id, direction = row["_policy_id"], row.get("direction")
        for other in self.of(call.cloud, policy_id):
            directions = (direction, other.get("direction"))
            if other["id"] != row["id"] and (directions[0] == directions[1] or "any" in directions):
                message = f"The rule conflicts with rule {other['id']} of QoS Policy {policy_id}."
                raise Refusal(409, message, "QoSRulesConflict")
        rates: Row = {}
        for rule in (*LIMITS.of(call.cloud, policy_id), *GUARANTEES.of(call.cloud, policy_id), row):
            rates |= rule if rule.get("direction") == direction else {}
        if rates.get("min_kbps", 0) > rates.get("max_kbps", float("inf")):
            message = f"The minimum bandwidth of QoS Policy {policy_id} would be above its limit."
            raise Refusal(409, message, "QoSRuleParameterConflict")

    def change(self, call: Call, row: Row, changes: Row) -> None:
        self.prepare(call, row | changes)


QOS_POLICIES = QosPolicies()
LIMITS = QosRules(
    "bandwidth_limit", max_kbps=RATE, max_burst_kbps=Field(checks.integer(), 0), direction=DIRECTION
)
LIMITS.not_filters = ("direction",)
GUARANTEES = QosRules("minimum_bandwidth", min_kbps=RATE, direction=DIRECTION)
QOS_RULES = (
    LIMITS,
    GUARANTEES,
    QosRules("dscp_marking", dscp_mark=Field(lambda value: MARK(checks.integer()(value)), REQUIRED)),
    QosRules(
        "minimum_packet_rate",
        min_kpps=RATE,
        direction=Field(checks.one_of("egress", "ingress", "any"), "egress"),
    ),
)
