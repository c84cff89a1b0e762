"""L7 policies and their rules."""

from setpoint.sandbox.core import checks
from setpoint.sandbox.core.api import Call, Refusal
from setpoint.sandbox.core.cloud import Cloud
from setpoint.sandbox.core.store import Row
from setpoint.sandbox.octavia.collection import TEXT, table
from setpoint.sandbox.octavia.parts import COMMON, DESCRIBED, OWNER, Part, children, ids
from setpoint.sandbox.octavia.pools import check_pool_of

_TARGETS = {"REDIRECT_TO_POOL": "redirect_pool_id", "REDIRECT_TO_URL": "redirect_url"}
_KEYED = ("HEADER", "COOKIE")


class Policies(Part):
    key, plural, title, path = "l7policy", "l7policies", "L7Policy", "/lbaas/l7policies"
    parent, parent_field = "listener", "listener_id"
    fixed = {**OWNER, "listener_id": checks.identifier}
    changeable = {
        **DESCRIBED,
        "action": checks.one_of("REJECT", *_TARGETS),
        "redirect_pool_id": checks.optional(checks.identifier),
        "redirect_url": checks.optional(checks.text(pattern=r"https?://\S+")),
        "position": checks.integer(1),
    }
    required, defaults = ("listener_id", "action"), {"position": 2**31 - 1}

    def view(self, call: Call, row: Row) -> Row:
        rules = ids(children(call.cloud, "rule", row))
        return super().view(call, row) | {"listener_id": row["_parent"], "rules": rules}

    def change(self, call: Call, row: Row, changes: Row) -> Row:
        implied = next((action for action, field in _TARGETS.items() if changes.get(field)), row["action"])
        if (field := _TARGETS.get(changes.get("action", ""))) and not changes.get(field):
            raise Refusal(400, f"Invalid L7 Policy arguments: {field} must not be None")
        return super().change(call, row, {"action": implied} | changes)

    def check(self, call: Call, row: Row) -> None:
        for action, field in _TARGETS.items():
            if action != row["action"]:
                row[field] = None
            elif not row[field]:
                raise Refusal(400, f"Invalid L7 Policy arguments: {field} must not be None")
        if row["redirect_pool_id"]:
            check_pool_of(call, table(call.cloud, "listener")[row["_parent"]], row["redirect_pool_id"])
        order = self._others(call.cloud, row)
        order.insert(row["position"] - 1, row)
        self._renumber(call.cloud, order, row)

    def erase(self, cloud: Cloud, row: Row) -> None:
        super().erase(cloud, row)
        self._renumber(cloud, self._others(cloud, row), row)

    def _others(self, cloud: Cloud, row: Row) -> list[Row]:
        others = [
            each for each in table(cloud, self.key).find("_parent", row["_parent"]) if each["id"] != row["id"]
        ]
        return sorted(others, key=lambda each: each["position"])

    def _renumber(self, cloud: Cloud, order: list[Row], unsaved: Row) -> None:
        for position, each in enumerate(order, 1):
            each["position"] = position
            if each is not unsaved:
                table(cloud, self.key).save(each)


class Rules(Part):
    key, plural, title, path = "rule", "rules", "L7Rule", "/lbaas/l7policies/{}/rules"
    parent, needs_active_parent = "l7policy", True
    fixed = OWNER
    changeable = {
        **COMMON,
        "type": checks.one_of("HOST_NAME", "PATH", "FILE_TYPE", "HEADER", "COOKIE"),
        "compare_type": checks.one_of("REGEX", "STARTS_WITH", "ENDS_WITH", "CONTAINS", "EQUAL_TO"),
        "key": TEXT,
        "value": checks.text(shortest=1),
        "invert": checks.optional(checks.boolean),
    }
    required, defaults = ("type", "compare_type", "value"), {"invert": False}

    def change(self, call: Call, row: Row, changes: Row) -> Row:
        keyed = (row | changes)["type"] in _KEYED
        return super().change(call, row, changes if keyed else changes | {"key": None})

    def check(self, call: Call, row: Row) -> None:
        if row["type"] in _KEYED and not row["key"]:
            raise Refusal(400, "Error parsing L7Rule: Invalid L7 Rule: L7 rule type requires a key")
        if row["type"] == "FILE_TYPE" and row["compare_type"] not in ("REGEX", "EQUAL_TO"):
            raise Refusal(400, "Error parsing L7Rule: Invalid L7 Rule: invalid comparison type for rule type")
