"""A cloud's settings, from clouds.yaml and the OS_* variables, as the `openstack` client puts them together.

The SDK's loader does the work. The client's own subclass of it is in osc-lib, which takes too long to import.
"""

import copy
import logging
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any, cast
from urllib.parse import urlsplit

from keystoneauth1.exceptions import ClientException
from keystoneauth1.identity.base import BaseIdentityPlugin
from keystoneauth1.loading import Opt
from openstack.config.cloud_region import CloudRegion
from openstack.config.loader import OpenStackConfig
from openstack.exceptions import ConfigException

from setpoint.cloud import variables
from setpoint.cloud.auth_types import options_of
from setpoint.cloud.errors import one_line
from setpoint.cloud.prompts import ask_secret
from setpoint.cloud.settings_files import SettingsFile, locate, read_first
from setpoint.cloud.variables import variable
from setpoint.model.cloud import LoginSource
from setpoint.model.log_masking import log_masker
from setpoint.model.problems import InvalidInput, Problem, did_you_mean

log = logging.getLogger(__name__)

_TAKE_DEFAULT_DOMAIN = ("password", "v3password", "v3totp")
_LEFT_BY_OTHER_LOGINS = ("user_domain_id", "user_domain_name", "token", "passcode")
"""The SDK gives these to any plugin, and one that has no such option fails."""


class CloudSettings(CloudRegion):
    """Settings whose token cache cannot fail a login: a keyring may be locked, and an entry damaged."""

    source = LoginSource()

    def load_auth_from_cache(self) -> None:
        try:
            super().load_auth_from_cache()
        except Exception:
            log.debug("The token cache cannot be read", exc_info=True)

    def set_auth_cache(self) -> None:
        if self._cache_auth and self.skip_auth_cache():
            log.warning("The token cannot be cached: install the package keyring where Setpoint runs.")
        try:
            super().set_auth_cache()
        except Exception as error:
            log.warning("The token cannot be cached: the keyring failed with %s.", type(error).__name__)


def load_settings(
    name: str | None, config: Mapping[str, Any] | None, *, may_ask: bool = True, strict: bool = False
) -> CloudSettings:
    """The settings of one cloud. A password or passcode that they lack is asked for, at a terminal.

    With `config`, the user's files, variables and terminal are left alone. With `strict`, variables only
    fill in what the named cloud lacks.
    """
    loader = _Loader(name or variable("cloud"), is_users=config is None, may_ask=may_ask and config is None)
    loader.strict = strict
    try:
        settings = loader.load(config)
    except (ConfigException, ClientException) as error:
        raise loader.mistake(f"The cloud's settings cannot be used: {one_line(str(error))}") from None
    except (AssertionError, AttributeError, LookupError, TypeError, ValueError) as error:
        # Some plugins need an option that they do not declare as required.
        if lacking := re.search(r"__init__\(\) missing \d+ required \S+ arguments?: '(\w+)'", str(error)):
            raise loader.lacking(lacking[1]) from None
        # The SDK does not check shapes, and its message could quote a password.
        raise loader.malformed() from None
    if not isinstance(settings.get_auth(), BaseIdentityPlugin):
        auth_type = settings.config["auth_type"]
        raise loader.mistake(f"auth_type '{auth_type}' does not log in to a project", "auth_type")
    return settings


class _Loader(OpenStackConfig):
    _cloud_region_class = CloudSettings
    strict = False

    def __init__(self, name: str | None, *, is_users: bool, may_ask: bool) -> None:
        """The SDK's own constructor reads the files and may fail, so `load` calls it."""
        self._name, self._is_users, self._may_ask = name, is_users, may_ask
        self._needs_files = bool(name or not variable("auth_url"))
        self._files: list[SettingsFile] = []
        self._options: dict[str, Opt] = {}
        self._unknown: list[str] = []
        self._source = LoginSource()

    def load(self, config: Mapping[str, Any] | None) -> CloudSettings:
        super().__init__(load_yaml_config=self._is_users, load_envvars=self._is_users)
        if config is None:
            found = self.get_one(self._choose(), region_name=variable("region_name"))
        else:
            _refuse_second_address(config.get("auth") or {})
            found = self.get_one(**config)
        settings = cast(CloudSettings, found)
        settings.source = self._source
        if not re.fullmatch(r"\d+\.?\d*", timeout := str(settings.config.get("api_timeout") or 0)):
            raise self.mistake("api_timeout must be a number of seconds", "api_timeout")
        settings.config["api_timeout"] = float(timeout) or None
        return settings

    def mistake(self, message: str, key: str = "", suggestion: str | None = None) -> InvalidInput:
        """An error at the line of this setting, or else of its cloud, unless a variable gave the setting."""
        cloud = ("clouds", self._name or "")
        where = locate(self._files[::-1], (*cloud, key), (*cloud, "auth", key)) or locate(self._files, cloud)
        if key and self._is_users and variable(key):
            where = f"OS_{key.upper()}: "
        advice = " ".join([*self._source.warnings(), suggestion or ""]).strip()
        return InvalidInput(Problem(where + message, None, advice or None))

    def malformed(self) -> InvalidInput:
        for key in self._unknown:
            close = did_you_mean(key, self._options)
            # A missing space after the colon makes a password a part of its key.
            shown = f"'{key}'" if key.isidentifier() else "this"
            return self.mistake(f"{shown} is not a setting of the cloud's auth_type", key, close)
        return self.mistake("The cloud's settings are malformed: one has the wrong type, or a { in its value")

    def _load_yaml_json_file(self, filelist: list[str]) -> tuple[str, dict[str, Any]] | tuple[None, None]:
        try:
            if (file := read_first(filelist)) is None:
                return None, None
            if file.data is not None:
                file.check_maps("clouds", *([self._name, "auth"] if self._name else []))
                file.check_maps("cache")
        except InvalidInput:
            if self._needs_files:
                raise
            return None, None
        self._files.append(file)
        return file.path, file.data

    def _choose(self) -> str:
        """The name of the cloud to use. The SDK makes one of the variables, beside those of the file."""
        if self._needs_files and (path := variable("client_config_file")) and not Path(path).is_file():
            raise InvalidInput(f"OS_CLIENT_CONFIG_FILE names {path}, which is not a file")
        clouds = self.cloud_config["clouds"]
        if self.envvar_key in clouds:
            clouds[self.envvar_key] = {
                key: value
                for key, each in clouds[self.envvar_key].items()
                if (value := each.removesuffix("\r") if isinstance(each, str) else each) != ""
            }
        in_files = [str(each) for each in clouds if each != self.envvar_key and clouds[each] != self.defaults]
        name = self._name or self.default_cloud or ""
        if self._name and name not in clouds:
            where = (
                f"in {self.config_filename}" if self.config_filename else "because no clouds.yaml was found"
            )
            raise InvalidInput(
                Problem(f"There is no cloud '{name}' {where}", None, did_you_mean(name, in_files))
            )
        if name in in_files:
            self._name, self._source = name, LoginSource(name)
            for file in self._files:
                if file.data is not None:
                    file.check_maps("clouds", name, "auth")
        elif not (variable("auth_url") or variable("profile")):
            raise InvalidInput(
                f"Choose a cloud with --os-cloud or OS_CLOUD: {', '.join(in_files)}"
                if in_files
                else "No cloud is configured: write a clouds.yaml and give --os-cloud, "
                "set OS_AUTH_URL and the other OS_*, or try --sandbox"
            )
        return name

    def magic_fixes(self, config: dict[str, Any]) -> dict[str, Any]:
        """Lay the variables over a named cloud, before the SDK brings the settings into one spelling."""
        # The SDK would make the text "None" of a key with no value.
        config["auth"] = {key: value for key, value in config["auth"].items() if value is not None}
        own = super().magic_fixes(copy.deepcopy(config))
        own = {key.replace("-", "_"): value for key, value in (own["auth"] | own).items()}
        cloud = self._source.cloud_name
        yields = cloud and not self.strict
        auth_type = (yields and variable("auth_type")) or own["auth_type"] or "password"
        methods = (yields and variable("auth_methods")) or own.get("auth_methods") or []
        methods = methods.split(",") if isinstance(methods, str) else methods
        config["auth_type"] = auth_type = {"token_endpoint": "admin_token"}.get(auth_type, auth_type)
        try:
            self._options = options_of([auth_type, *(methods if auth_type == "v3multifactor" else ())])
        except InvalidInput as error:
            raise self.mistake(str(error), "auth_type", error.problems[0].suggestion) from None
        if cloud and self.strict:
            own["region_name"] = self._get_region(cloud)["name"]
            config |= variables.completing(cloud, own, variables.given_settings(self._options))
        elif cloud:
            config |= (given := variables.given_settings(self._options))
            if region := variable("region_name"):
                given["region_name"], own["region_name"] = region, self._get_region(cloud)["name"]
            self._source = variables.compare(cloud, own, given, self._options)
        return super().magic_fixes(config | ({"auth_methods": methods} if methods else {}))

    def auth_config_hook(self, config: dict[str, Any]) -> dict[str, Any]:
        """Complete the plugin's options. As in the client, one beside `auth` wins over one inside it."""
        auth, options = config["auth"], self._options
        auth |= {key: config[key] for key in options if config.get(key)}
        for key in {*_LEFT_BY_OTHER_LOGINS} - {*options}:
            auth.pop(key, None)
        self._unknown = [key for key in auth if key not in options]
        if config["auth_type"] in _TAKE_DEFAULT_DOMAIN and _wants_default_domain(config):
            default = (self._is_users and variable("default_domain")) or "default"
            for owner in ("user", "project"):
                if not (auth.get(f"{owner}_domain_id") or auth.get(f"{owner}_domain_name")):
                    auth[f"{owner}_domain_id"] = default
        self._check(auth)
        # These go into a header, which has no line break.
        for key in auth.keys() & {"token", "access_token"}:
            auth[key] = auth[key] and auth[key].strip()
        self._check_certificates(config)
        for key, option in options.items():
            if (option.prompt or key == "password") and not auth.get(key):
                auth[key] = self._ask(key, option.prompt or "Password: ", config)
            if option.secret and auth.get(key):
                log_masker.add([auth[key]])
        return config

    def _check(self, auth: dict[str, Any]) -> None:
        for key in self._options:
            if key != "auth_methods" and not isinstance(auth.get(key) or "", str):
                raise self.mistake(f"'{key}' must be text: put it in quotes", key)
        if "auth_url" in self._options and not auth.get("auth_url"):
            raise self.lacking("auth_url")
        if "auth_url" in self._options and not _is_web_address(auth["auth_url"]):
            raise self.mistake("auth_url must start with https:// or http:// and a host", "auth_url")

    def _check_certificates(self, config: dict[str, Any]) -> None:
        checks_tls = config.get("verify", True) and not config.get("insecure")
        needs_authority = checks_tls and not config["auth"].get("auth_url", "").startswith("http:")
        for key in ("cacert", "cert", "key"):
            if (path := config.get(key)) and not Path(str(path)).expanduser().exists():
                if key != "cacert" or needs_authority:
                    raise self.mistake(f"The cloud's '{key}' file does not exist: {path}", key)
                del config[key]

    def lacking(self, key: str, advice: str | None = None) -> InvalidInput:
        if any(did_you_mean(each, [key]) for each in self._unknown):
            return self.malformed()
        return self.mistake(f"The cloud's settings have no {key}", suggestion=advice)

    def _ask(self, key: str, prompt: str, config: dict[str, Any]) -> str:
        auth = config["auth"]
        if self._may_ask:
            project = auth.get("project_name") or auth.get("project_id") or ""
            if self._source.overridden_by or self._source.outranked:  # The name may be of another project.
                project = auth.get("project_id") or project
            place = self._source.place(auth["auth_url"], config["region_name"], project)
            user = auth.get("username") or auth.get("user_id")
            # The warnings come first: with OS_AUTH_URL, the password would go to another cloud.
            heading = " ".join([*self._source.warnings(), place + (f", user {user}" if user else "")])
            if answer := ask_secret(heading, prompt):
                return answer
        advice = f"Set OS_{key.upper()}, or run the command at a terminal to be asked."
        raise self.lacking(key, advice if self._is_users else None)


def _refuse_second_address(auth: Mapping[str, Any]) -> None:
    """The SDK takes other spellings for `auth_url`. One could replace an address that the caller checked."""
    if sum(key.replace("-", "_").removeprefix("os_") == "auth_url" for key in auth) > 1:
        raise InvalidInput("The cloud's settings give auth_url twice")


def _is_web_address(url: str) -> bool:
    try:
        parts = urlsplit(url.strip())
        return parts.scheme in ("http", "https") and bool(parts.hostname) and parts.port != 0
    except ValueError:
        return False


def _wants_default_domain(config: Mapping[str, Any]) -> bool:
    """Whether names with no domain are in the default one. Identity v2 has no domains."""
    version, auth = str(config.get("identity_api_version", "")), config["auth"]
    is_v2 = version.startswith("2") or "/v2.0" in str(auth.get("auth_url"))
    return version == "3" or not (is_v2 or auth.get("default_domain_id") or auth.get("default_domain_name"))
