"""Deletes the users that Heat made for a stack, which Heat leaves behind when it abandons that."""

from collections.abc import Sequence
from functools import partial

from setpoint.cloud.settings import load_settings
from setpoint.cloud.tenants import Tenants
from setpoint.model.cloud import Login
from setpoint.model.problems import InvalidInput
from setpoint.model.values import Json
from setpoint.store.store import Store


def delete_stack_users(os_cloud: str | None, login: Login, store: Store, projects: Sequence[Json]) -> bool:
    """Delete them as Heat's stack-domain administrator. Returns whether all are gone. It blocks."""
    try:
        tenants = Tenants(load_settings(os_cloud, None, may_ask=False), login)
    except InvalidInput:  # The login has no password.
        return False
    tenants.heat_logins = partial(store.site.get, "heat logins", login.region)
    return all(map(tenants.revoke, projects))
