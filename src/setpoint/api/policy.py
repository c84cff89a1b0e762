"""Holds requests to the policy, and refuses them as Heat does. The rules are in `service/policy*.py`."""

from setpoint.api.errors import Refused
from setpoint.service.policy import Principal
from setpoint.service.policy_defaults import SECRETS, default_rules

_CHOSEN_BY_THE_BODY = {
    "actions:check": [
        name for name in default_rules(enforce_new_defaults=True) if name.startswith("actions:")
    ],
    "stacks:update_patch": ["stacks:update_no_change"],
}
"""The rules that may apply in place of a route's own. Its handler enforces the one that does."""


def sees_secrets(caller: Principal) -> bool:
    return caller.may(SECRETS)


def enforce_route(caller: Principal, action: str) -> None:
    """Refuse a request before its body is read, unless some body would be allowed."""
    if not any(map(caller.may, _CHOSEN_BY_THE_BODY.get(action, ()))):
        enforce(caller, action)


def enforce(caller: Principal, action: str) -> None:
    if not caller.may(action):
        raise _forbidden(action)


def enforce_type(caller: Principal, type_name: str) -> None:
    if not caller.may_use(type_name):
        raise _forbidden(f"resource_types:{type_name}")


def _forbidden(action: str) -> Refused:
    return Refused(403, f"You are not authorized to use {action}.", "Forbidden")
