"""Metering labels and their rules. Neither can be changed, and nothing is counted."""

from ipaddress import ip_interface, ip_network

from setpoint.sandbox.core import checks
from setpoint.sandbox.core.api import Call, Refusal
from setpoint.sandbox.core.cloud import Cloud
from setpoint.sandbox.core.store import Row, Table
from setpoint.sandbox.neutron.collection import HISTORY, OWNED, OWNERSHIP, REQUIRED, Collection, Field

TEXT = Field(checks.text(), "", update=False)
FLAG = Field(checks.boolean, False, update=False)


class Labels(Collection):
    key, path, title = "metering_label", "/metering/metering-labels", "MeteringLabel"
    for_admins, without = True, HISTORY
    fields = OWNED | {"name": TEXT, "description": TEXT, "shared": FLAG}

    def table(self, cloud: Cloud) -> Table:
        return cloud.table(self.key)

    def release(self, call: Call, row: Row) -> None:
        for rule in METERING_RULES.table(call.cloud).find("metering_label_id", row["id"]):
            METERING_RULES.delete(call, rule)


class Rules(Collection):
    key, path, title = "metering_label_rule", "/metering/metering-label-rules", "MeteringLabelRule"
    for_admins, without = True, HISTORY + OWNERSHIP
    fields = OWNED | {
        "metering_label_id": Field(checks.identifier, REQUIRED, update=False),
        "direction": Field(checks.one_of("ingress", "egress"), REQUIRED, update=False),
        "excluded": FLAG,
        "remote_ip_prefix": Field(
            lambda value: str(ip_interface(checks.text()(value))), REQUIRED, update=False
        ),
    }

    def table(self, cloud: Cloud) -> Table:
        return cloud.table(self.key, "metering_label_id")

    def prepare(self, call: Call, row: Row) -> None:
        label, prefix = METERING_LABELS.get(call, row["metering_label_id"]), row["remote_ip_prefix"]
        for other in self.table(call.cloud).find("metering_label_id", label["id"]):
            alike = all(other[name] == row[name] for name in ("direction", "excluded"))
            if alike and ip_network(prefix, False).overlaps(ip_network(other["remote_ip_prefix"], False)):
                message = f"Metering label rule with remote_ip_prefix '{prefix}' overlaps another."
                raise Refusal(409, message, "MeteringLabelRuleOverlaps")


METERING_LABELS, METERING_RULES = Labels(), Rules()
