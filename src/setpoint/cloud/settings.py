"""Reads clouds.yaml and the OS_* variables, as every OpenStack tool does."""

import logging
import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from keystoneauth1.exceptions import ClientException
from keystoneauth1.identity.base import BaseIdentityPlugin
from openstack.config.cloud_region import CloudRegion
from openstack.config.loader import OpenStackConfig
from openstack.exceptions import ConfigException

from setpoint.cloud.errors import one_line
from setpoint.model.problems import InvalidInput, Problem, did_you_mean


def load_settings(name: str | None, config: Mapping[str, Any] | None) -> CloudRegion:
    """The settings of one cloud. With `config`, the user's files and variables are ignored."""
    try:
        if config is None:
            settings = _from_files_and_variables(name)
        else:
            settings = OpenStackConfig(load_yaml_config=False, load_envvars=False).get_one(**config)
        settings.config["api_timeout"] = float(settings.config.get("api_timeout") or 0) or None
    except (ConfigException, ClientException) as error:
        raise InvalidInput(f"The cloud's settings cannot be used: {one_line(str(error))}") from None
    except (AttributeError, LookupError, TypeError, ValueError):
        # The loader does not check shapes, and its message could quote a password.
        raise InvalidInput(
            "The cloud's settings are malformed: 'clouds', each cloud and its 'auth' must be maps, "
            "and 'api_timeout' a number"
        ) from None
    if not isinstance(settings.get_auth(), BaseIdentityPlugin):
        raise InvalidInput(f"auth_type '{settings.config['auth_type']}' does not log in to a project")
    for key in ("cacert", "cert", "key"):
        if (path := settings.config.get(key)) and not Path(path).expanduser().exists():
            raise InvalidInput(f"The cloud's '{key}' file does not exist: {path}")
    return settings


def _from_files_and_variables(name: str | None) -> CloudRegion:
    if (path := os.environ.get("OS_CLIENT_CONFIG_FILE")) and not Path(path).is_file():
        raise InvalidInput(f"OS_CLIENT_CONFIG_FILE names {path}, which is not a file")
    with _refusing_broken_files():
        loader = OpenStackConfig()
    name = name or loader.default_cloud
    known = list(loader.get_cloud_names())
    if not name:
        raise InvalidInput(f"Choose a cloud with --os-cloud or OS_CLOUD: {', '.join(map(str, known))}")
    if name not in known:
        where = (
            f"in {loader.config_filename}" if loader.config_filename else "because no clouds.yaml was found"
        )
        raise InvalidInput(
            Problem(f"There is no cloud '{name}' {where}", suggestion=did_you_mean(name, map(str, known)))
        )
    if loader.cloud_config["clouds"][name] == loader.defaults:
        raise InvalidInput(
            "No cloud is configured: write a clouds.yaml and give --os-cloud, "
            "set OS_AUTH_URL and the other OS_*, or try --sandbox"
        )
    return loader.get_one(name, region_name=os.environ.get("OS_REGION_NAME"))


class _SkippedFiles(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        match record.args:
            case (str(path), Exception() as error):
                # Only the line is told: the parser's own message could quote a password.
                mark = getattr(error, "problem_mark", None)
                raise InvalidInput(f"{path} cannot be parsed" + (f" at line {mark.line + 1}" if mark else ""))


@contextmanager
def _refusing_broken_files() -> Iterator[None]:
    """Raise for a clouds.yaml that cannot be parsed.

    The loader would only log it, and go on to the next file, which may name another cloud.
    """
    logger, handler = logging.getLogger("openstack.config"), _SkippedFiles(logging.WARNING)
    logger.addHandler(handler)
    try:
        yield
    finally:
        logger.removeHandler(handler)
