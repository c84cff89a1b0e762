"""The OS_* variables that the `openstack` client lays over a cloud of clouds.yaml.

The SDK alone ignores all of them once a cloud is named. An empty variable counts as unset, and the
return that an openrc with CRLF leaves at its end is dropped.
"""

import os
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from setpoint.model.cloud import Login, LoginSource
from setpoint.model.problems import InvalidInput, Problem

if TYPE_CHECKING:
    from keystoneauth1.loading import Opt

_FOR_EVERY_AUTH_TYPE = (
    *("auth_type", "identity_api_version", "interface", "cacert", "cert", "key", "service_provider"),
    *("remote_project_id", "remote_project_name", "remote_project_domain_id", "remote_project_domain_name"),
)
_OLD_NAMES = {"project_id": "OS_TENANT_ID", "project_name": "OS_TENANT_NAME"}
_IDS_OF_NAMES = {
    "username": "user_id",
    "project_name": "project_id",
    "project_domain_name": "project_domain_id",
    "user_domain_name": "user_domain_id",
}
_WHO_AND_WHERE = (*_IDS_OF_NAMES, *_IDS_OF_NAMES.values(), "application_credential_id", "region_name")


def variable(setting: str) -> str | None:
    return os.environ.get(_name_of(setting), "").removesuffix("\r") or None


def given_settings(options: Mapping[str, "Opt"]) -> dict[str, str]:
    """The settings that variables give, for an auth plugin with these options."""
    return {key: value for key in (*options, *_FOR_EVERY_AUTH_TYPE) if (value := variable(key))}


def compare(
    cloud: str, own: Mapping[str, Any], given: Mapping[str, str], options: Mapping[str, "Opt"]
) -> LoginSource:
    """What the `given` settings change of a cloud's `own`. A secret that the cloud lacks changes nothing."""
    overriding: list[str] = []
    outranked: list[str] = []
    for key, value in given.items():
        only_completes = key in options and options[key].secret and not own.get(key)
        if only_completes or key == "identity_api_version" or str(own.get(key)) == value:
            continue
        id_key = _IDS_OF_NAMES.get(key, "")
        (outranked if own.get(id_key) and id_key not in given else overriding).append(_name_of(key))
    return LoginSource(cloud, tuple(sorted(overriding)), tuple(sorted(outranked)))


def completing(cloud: str, own: Mapping[str, Any], given: Mapping[str, str]) -> dict[str, str]:
    """The `given` settings that the cloud lacks. Refuses those that name another user, project or region."""
    for key in _WHO_AND_WHERE:
        if own.get(key) and (value := variable(key)) and value != str(own[key]):
            raise _conflict(cloud, key)
    has = {key for key, value in own.items() if value}
    has |= {key for pair in _IDS_OF_NAMES.items() if has.intersection(pair) for key in pair}
    return {key: value for key, value in given.items() if key not in has and key != "auth_type"}


def require_agreement(login: Login) -> None:
    """Refuse variables that name another user or project than the login's, which only a login can tell."""
    reached = {"project_id": login.project_id, "project_name": login.project_name}
    for key, actual in (reached | {"user_id": login.user_id, "username": login.user_name}).items():
        if (value := variable(key)) and value.lower() != actual.lower():
            raise _conflict(login.source.cloud_name, key)


def _conflict(cloud: str, setting: str) -> InvalidInput:
    message = f"{_name_of(setting)} conflicts with cloud {cloud}, which the stacks file names."
    return InvalidInput(Problem(message, suggestion="Unset the variable."))


def _name_of(setting: str) -> str:
    name = f"OS_{setting.upper()}"
    return name if os.environ.get(name) else _OLD_NAMES.get(setting, name)
