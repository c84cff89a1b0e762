"""Pools, their members and their health monitors."""

from setpoint.sandbox.core import checks
from setpoint.sandbox.core.api import Call, Refusal
from setpoint.sandbox.core.cloud import Cloud
from setpoint.sandbox.core.store import Row
from setpoint.sandbox.octavia.collection import KINDS, TEXT, invalid, table
from setpoint.sandbox.octavia.parts import DESCRIBED, NAMED, OWNER, PORT, Part, children, ids

POOL_PROTOCOLS = {
    "TCP": ("HTTP", "HTTPS", "PROXY", "TCP"),
    "HTTP": ("HTTP", "PROXY"),
    "HTTPS": ("HTTPS", "PROXY", "TCP"),
    "TERMINATED_HTTPS": ("HTTP", "PROXY"),
    "UDP": ("UDP",),
}
"""For each protocol of a listener."""
_PERSISTENCE = checks.record(
    {"type": checks.one_of("SOURCE_IP", "HTTP_COOKIE", "APP_COOKIE"), "cookie_name": TEXT}, ["type"]
)
_HTTP_PROBE = {"http_method": "GET", "url_path": "/", "expected_codes": "200"}


def check_pool_of(call: Call, listener: Row, pool_id: str) -> None:
    pool = KINDS["pool"].get(call, pool_id)
    if pool["_balancer"] != listener["_balancer"]:
        raise Refusal(404, f"Pool {pool_id} not found.")
    _check_protocols(listener, pool)


def _check_protocols(listener: Row, pool: Row) -> None:
    if pool["protocol"] not in POOL_PROTOCOLS[listener["protocol"]]:
        raise invalid(
            f"The pool protocol '{pool['protocol']}' is invalid "
            f"while the listener protocol is '{listener['protocol']}'."
        )


def _pointing_at(cloud: Cloud, pool: Row, key: str, field: str) -> list[Row]:
    return [row for row in table(cloud, key).find("_balancer", pool["_balancer"]) if row[field] == pool["id"]]


class Pools(Part):
    key, plural, title, path = "pool", "pools", "Pool", "/lbaas/pools"
    parent, parent_field = "loadbalancer", "loadbalancer_id"
    fixed = {
        **OWNER,
        "loadbalancer_id": checks.identifier,
        "listener_id": checks.identifier,
        "protocol": checks.one_of(*POOL_PROTOCOLS["TCP"], "UDP"),
    }
    changeable = {
        **DESCRIBED,
        "lb_algorithm": checks.one_of("ROUND_ROBIN", "LEAST_CONNECTIONS", "SOURCE_IP", "SOURCE_IP_PORT"),
        "session_persistence": checks.optional(_PERSISTENCE),
        "tls_enabled": checks.boolean,
    }
    required, defaults = ("protocol", "lb_algorithm"), {"tls_enabled": False}

    def view(self, call: Call, row: Row) -> Row:
        cloud = call.cloud
        redirected = [
            {"id": each["_parent"]} for each in _pointing_at(cloud, row, "l7policy", "redirect_pool_id")
        ]
        direct = ids(_pointing_at(cloud, row, "listener", "default_pool_id"))
        return super().view(call, row) | {
            "loadbalancers": [{"id": row["_balancer"]}],
            "listeners": list({each["id"]: each for each in direct + redirected}.values()),
            "members": ids(children(cloud, "member", row)),
            "healthmonitor_id": next((each["id"] for each in children(cloud, "healthmonitor", row)), None),
        }

    def place(self, call: Call, row: Row) -> None:
        if listener_id := row.pop("listener_id"):
            listener = KINDS["listener"].get(call, listener_id)
            _check_protocols(listener, row)
            if listener["default_pool_id"]:
                raise Refusal(409, "This listener already has a default pool")
            table(call.cloud, "listener").save(listener, default_pool_id=row["id"])
            row["loadbalancer_id"] = row["loadbalancer_id"] or listener["_balancer"]
        if not row["loadbalancer_id"]:
            raise invalid("Must provide at least one of: loadbalancer_id, listener_id")
        super().place(call, row)

    def check(self, call: Call, row: Row) -> None:
        if row["lb_algorithm"] == "SOURCE_IP_PORT":
            raise Refusal(501, "Provider 'amphora' does not support a requested option: SOURCE_IP_PORT")
        if persistence := row["session_persistence"]:
            if (persistence["type"] == "APP_COOKIE") != bool(persistence.get("cookie_name")):
                raise invalid('Field "cookie_name" goes with the type "APP_COOKIE", and no other.')
            unset = dict.fromkeys(("cookie_name", "persistence_timeout", "persistence_granularity"))
            row["session_persistence"] = unset | persistence

    def remove(self, call: Call, row: Row) -> None:
        if policies := _pointing_at(call.cloud, row, "l7policy", "redirect_pool_id"):
            raise Refusal(409, f"Pool {row['id']} is in use by L7 policy {policies[0]['id']}")
        super().remove(call, row)

    def erase(self, cloud: Cloud, row: Row) -> None:
        for listener in _pointing_at(cloud, row, "listener", "default_pool_id"):
            table(cloud, "listener").save(listener, default_pool_id=None)
        super().erase(cloud, row)


class Members(Part):
    key, plural, title, path = "member", "members", "Member", "/lbaas/pools/{}/members"
    parent, needs_active_parent = "pool", True
    fixed = {**OWNER, "address": checks.address, "protocol_port": PORT, "subnet_id": checks.identifier}
    changeable = {
        **NAMED,
        "weight": checks.optional(checks.integer(0, 256)),
        "monitor_address": checks.optional(checks.address),
        "monitor_port": checks.optional(PORT),
    }
    required, defaults = ("address", "protocol_port"), {"weight": 1, "backup": False}

    def check(self, call: Call, row: Row) -> None:
        if row["subnet_id"] and not call.cloud.subnets.get(row["subnet_id"]):
            raise Refusal(404, f"Subnet {row['subnet_id']} not found.")
        address, port = row["address"], row["protocol_port"]
        for other in table(call.cloud, self.key).find("_parent", row["_parent"]):
            if other["id"] != row["id"] and (other["address"], other["protocol_port"]) == (address, port):
                taken = f"ip {address} on protocol_port {port}"
                raise Refusal(409, f"Another member on this pool is already using {taken}")


class Monitors(Part):
    key, plural, title, path = "healthmonitor", "healthmonitors", "Health Monitor", "/lbaas/healthmonitors"
    parent, parent_field, needs_active_parent = "pool", "pool_id", True
    fixed = {
        **OWNER,
        "pool_id": checks.identifier,
        "type": checks.one_of("PING", "TCP", "HTTP", "HTTPS", "TLS-HELLO", "UDP-CONNECT"),
    }
    changeable = {
        **NAMED,
        "delay": checks.integer(),
        "timeout": checks.integer(),
        "max_retries": checks.integer(1, 10),
        "http_method": TEXT,
        "url_path": checks.optional(checks.text(2048, pattern=r"/\S*")),
        "expected_codes": checks.optional(checks.text(pattern=r"\d{3}(\s*,\s*\d{3})*|\d{3}-\d{3}")),
    }
    required, defaults = ("pool_id", "type", "delay", "timeout", "max_retries"), {"max_retries_down": 3}

    def view(self, call: Call, row: Row) -> Row:
        return super().view(call, row) | {"pools": [{"id": row["_parent"]}]}

    def check(self, call: Call, row: Row) -> None:
        pool = table(call.cloud, "pool")[row["_parent"]]
        if any(other["id"] != row["id"] for other in children(call.cloud, self.key, pool)):
            raise Refusal(409, "This pool already has a health monitor")
        if row["type"] not in ("TCP", "HTTP") and (row["type"] == "UDP-CONNECT") != (
            pool["protocol"] == "UDP"
        ):
            raise invalid(f"The {row['type']} type is not supported for pools of type {pool['protocol']}.")
        for field, default in _HTTP_PROBE.items():
            if row["type"] in ("HTTP", "HTTPS"):
                row[field] = row[field] or default
            elif row[field]:
                raise Refusal(400, f"{field} is not a valid option for health monitors of type {row['type']}")
