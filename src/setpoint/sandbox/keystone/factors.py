"""Multi-factor logins: TOTP credentials, and a user's rules for which methods go together."""

import base64
import secrets
from contextlib import suppress

from setpoint.sandbox.core.api import Reply
from setpoint.sandbox.core.clock import stamp
from setpoint.sandbox.core.cloud import Cloud
from setpoint.sandbox.core.store import Row
from setpoint.sandbox.keystone.base import TEXT, Entities
from setpoint.sandbox.keystone.directory import USERS

_PERIOD = 30
CREDENTIALS = Entities(
    "credential",
    {"blob": TEXT, "type": TEXT, "user_id": TEXT},
    ["blob", "type", "user_id"],
    {"project_id": None},
    filters=("user_id", "type"),
    references={"user_id": USERS},
)


def _delete_credentials(cloud: Cloud, user: Row) -> None:
    for row in CREDENTIALS.where(cloud, user_id=user["id"]):
        CREDENTIALS.remove(cloud, row)


USERS.on_delete.append(_delete_credentials)


def is_passcode(cloud: Cloud, user_id: str, passcode: object) -> bool:
    """Whether it is the user's passcode of now, or of the period before."""
    from cryptography.hazmat.primitives.hashes import SHA1
    from cryptography.hazmat.primitives.twofactor.totp import TOTP

    now = cloud.clock.now()
    for row in CREDENTIALS.where(cloud, user_id=user_id, type="totp"):
        with suppress(TypeError, ValueError):
            secret = base64.b32decode(row["blob"] + "=" * (-len(row["blob"]) % 8))
            totp = TOTP(secret, 6, SHA1(), _PERIOD)
            if passcode in [totp.generate(time).decode() for time in (now, now - _PERIOD)]:
                return True
    return False


def demand_for_more(cloud: Cloud, user: Row, methods: list[str]) -> Reply | None:
    """Keystone's answer to a login whose methods are good, but satisfy none of the user's rules."""
    options = user["options"]
    rules = options.get("multi_factor_auth_rules") if options.get("multi_factor_auth_enabled", True) else None
    if not rules or "token" in methods or any(set(rule) <= set(methods) for rule in rules):
        return None
    receipt = {"methods": methods, "expires_at": stamp(cloud.clock.now() + 300, "%Y-%m-%dT%H:%M:%S.000000Z")}
    body = {"receipt": receipt, "required_auth_methods": rules}
    return Reply(401, body, {"Openstack-Auth-Receipt": secrets.token_urlsafe(32)})
