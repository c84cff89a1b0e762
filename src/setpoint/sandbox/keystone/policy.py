"""What the services let a login do: `reader` reads, and `member` changes things."""

import re

from setpoint.sandbox.core.api import Call, Refusal

DEFAULT_ROLES = "default-roles"
"""Withhold this for the policy of old releases, under which any role in a project may do anything in it."""
_OPEN_TO_ALL = re.compile(r"/(flavors|os-keypairs|os-availability-zone|limits)(/.*)?")


def may_read(call: Call) -> bool:
    return _has(call, "reader")


def may_change(call: Call) -> bool:
    return _has(call, "member")


def _has(call: Call, name: str) -> bool:
    if call.admin or DEFAULT_ROLES in call.cloud.withheld:
        return True
    token = call.cloud.tokens.get(call.headers.get("x-auth-token", ""))
    return token is None or any(role["name"] == name for role in token["roles"])


def enforce(call: Call) -> None:
    """Neutron judges each object by itself, and Swift has rules of its own."""
    service = call.root.removeprefix(call.origin).split("/")[1]
    if service in ("network", "object-store") or (service == "compute" and _OPEN_TO_ALL.fullmatch(call.path)):
        return
    if not may_read(call):
        # Cinder and Glance do not admit that the object exists.
        if service == "volume" and (match := re.fullmatch(r"/volumes/([0-9a-f-]{36})(/action)?", call.path)):
            raise Refusal(404, f"Volume {match[1]} could not be found.")
        if service == "image" and call.path.startswith("/images/"):
            raise Refusal(404, "The resource could not be found.")
    if not (may_read(call) if call.method in ("GET", "HEAD") else may_change(call)):
        raise Refusal(403, f"Policy doesn't allow {call.method} {call.path} to be performed.")
