"""The OS_* variables that the `openstack` client lays over a cloud of clouds.yaml.

The SDK alone ignores all of them once a cloud is named. An empty variable counts as unset.
"""

import os
from collections.abc import Mapping
from typing import Any

from keystoneauth1.loading import Opt

from setpoint.model.cloud import LoginSource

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


def variable(setting: str) -> str | None:
    return os.environ.get(_name_of(setting)) or None


def given_settings(options: Mapping[str, Opt]) -> dict[str, str]:
    """The settings that variables give, for an auth plugin with these options."""
    return {key: value for key in (*options, *_FOR_EVERY_AUTH_TYPE) if (value := variable(key))}


def compare(
    cloud: str, own: Mapping[str, Any], given: Mapping[str, str], options: Mapping[str, Opt]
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


def _name_of(setting: str) -> str:
    name = f"OS_{setting.upper()}"
    return name if os.environ.get(name) else _OLD_NAMES.get(setting, name)
