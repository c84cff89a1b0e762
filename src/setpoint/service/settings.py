"""The service's one config file, in TOML. `SETPOINT_NAME` in the environment overrides the key `name`."""

import os
import re
import tomllib
from dataclasses import dataclass, field, fields, replace
from pathlib import Path
from typing import Annotated, Any, Literal, get_args, get_origin

import msgspec

from setpoint.model.callbacks import CallbackConfig, check_signal_url
from setpoint.model.problems import InvalidInput, Problem, did_you_mean
from setpoint.model.usage import StateLimits
from setpoint.service.site_files import read_text
from setpoint.store.files import data_folder
from setpoint.store.store import Store
from setpoint.template.limits import Limits

Count = Annotated[int, msgspec.Meta(gt=0, lt=2**53)]
Seconds = Annotated[float, msgspec.Meta(gt=0, lt=2**53)]
LogLevel = Literal["debug", "info", "warning", "error"]
OptionalUrl = Annotated[str, msgspec.Meta(pattern=r"^(https?://[^/\s]|$)")]
Urls = tuple[Annotated[str, msgspec.Meta(pattern=r"^https?://(\[[0-9a-f:]+\]|[\w.-]+)(:\d{1,5})?(/|$)")], ...]
Topics = tuple[Annotated[str, msgspec.Meta(pattern=r"^[\w.-]{1,200}$")], ...]

_EXPECTED: dict[object, str] = {
    bool: "true or false",
    str: "text",
    tuple[str, ...]: "a list of texts",
    Count: "a whole number above 0",
    Seconds: "a number above 0",
    LogLevel: f"one of {', '.join(get_args(LogLevel))}",
    OptionalUrl: "a URL that starts with https:// or http://",
    Urls: "a list of URLs, such as https://templates.example.org/heat/",
    Topics: "a list of names, such as notifications",
}
"""How an error describes each type of setting."""


@dataclass(frozen=True)
class Settings:
    """The settings of `serve` and `worker`. `docs/reference/site-settings.md` explains each."""

    listen: str = "127.0.0.1:8004"
    public_url: OptionalUrl = ""
    cfn_listen: str = ""
    metrics_listen: str = ""
    signal_url: str = ""
    trusted_proxies: tuple[str, ...] = ("127.0.0.1", "::1")
    os_cloud: str = ""
    state: str = ""
    key_file: str = ""
    log_level: LogLevel = "info"
    work: bool = True
    operations: Count = 256
    operations_per_project: Count = 64
    lease_seconds: Seconds = 30
    shutdown_seconds: Seconds = 30
    token_cache_seconds: Seconds = 60
    fetch_allowed: Urls = ()
    remote_clouds: tuple[str, ...] = ()
    policy_file: str = ""
    policy_dirs: tuple[str, ...] = ()
    enforce_new_defaults: bool = True
    environment_dir: str = ""
    enable_stack_abandon: bool = True
    enable_stack_adopt: bool = True
    notification_url: str = field(default="", repr=False)
    notification_topics: Topics = ("notifications",)
    body_bytes: Count = 16 * 2**20
    stacks_per_project: Count = 512
    resources_per_stack: Count = 10_000
    stack_depth: Count = 10
    stack_bytes: Count = 64 * 2**20
    project_bytes: Count = 2**30

    def limits_for(self, project_id: str) -> Limits:
        return Limits(
            tenant=project_id,
            validation_seconds=30,
            file_bytes=self.body_bytes,
            bundle_bytes=self.body_bytes,
            file_values=200_000,
            result_values=100_000,
            result_characters=4 * 2**20,
            replace_work=2**26,
            resources=self.resources_per_stack,
            stack_depth=self.stack_depth,
            stack_bytes=self.stack_bytes,
        )

    @property
    def callback_config(self) -> CallbackConfig:
        """Where guests call back. The listening address is the last resort, unless it is a wildcard."""
        own = "" if self.listen.startswith(("0.0.0.0:", "[::]:")) else f"http://{self.listen}"
        advice = "Ask the operator to set the service's signal_url."
        return CallbackConfig(self.signal_url or self.public_url or own, True, self.remote_clouds, advice)

    @property
    def location(self) -> Path | str:
        if "://" in self.state:
            return self.state
        return Path(self.state).expanduser() if self.state else data_folder() / "state.db"

    def open_store(self, *, migrate: bool = False) -> Store:
        key_file = Path(self.key_file).expanduser() if self.key_file else None
        limits = StateLimits(self.stack_bytes, self.project_bytes, self.stacks_per_project)
        return Store(
            self.location, key_file, limits=limits, lease_seconds=self.lease_seconds, migrate=migrate
        )

    @property
    def address(self) -> tuple[str, int]:
        found = re.fullmatch(r"(?:\[([0-9a-fA-F:.]+)\]|([^:\s]+)):([0-9]{1,5})", self.listen)
        if found is None or int(found[3]) > 65535:
            raise InvalidInput(f"listen must be HOST:PORT, such as 127.0.0.1:8004, not {self.listen!r}.")
        return found[1] or found[2], int(found[3])


_TYPES = {each.name: each.type for each in fields(Settings)}


def read_settings(file: Path | None, **options: Any) -> Settings:
    """The options that are not None win over the environment, which wins over the file."""
    values = (_from_file(file) if file else {}) | _from_environment()
    settings = Settings(**values | {key: each for key, each in options.items() if each is not None})
    if not settings.work and "://" not in settings.state:
        raise InvalidInput("work = false needs PostgreSQL, since SQLite has no other worker.")
    if settings.notification_url and not settings.notification_topics:
        raise InvalidInput("notification_url needs at least one of notification_topics.")
    signal_url = settings.signal_url and check_signal_url(settings.signal_url, "signal_url")
    return replace(settings, public_url=settings.public_url.rstrip("/"), signal_url=signal_url)


def _from_file(file: Path) -> dict[str, Any]:
    text = read_text(file)
    try:
        given = tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        raise InvalidInput(f"{file} is not valid TOML: {error}") from None

    def place(key: str) -> str:
        found = re.search(rf"(?m)^[ \t\[]*[\"']?{re.escape(key)}\b", text)
        return f"{file}:{1 + text[: found.start()].count(chr(10))}" if found else str(file)

    if unknown := [key for key in given if key not in _TYPES]:
        raise InvalidInput(
            *(
                Problem(f"{place(key)}: unknown setting {key!r}.", None, did_you_mean(key, _TYPES))
                for key in unknown
            )
        )
    return {key: _convert(key, value, place(key), strict=True) for key, value in given.items()}


def _from_environment() -> dict[str, Any]:
    values = {}
    for key, kind in _TYPES.items():
        if text := os.environ.get(variable := f"SETPOINT_{key.upper()}", "").strip():
            value = text.replace(",", " ").split() if get_origin(kind) is tuple else text
            values[key] = _convert(key, value, variable, strict=False)
    return values


def _convert(key: str, value: object, place: str, *, strict: bool) -> Any:
    """Check one setting against its type. Unless `strict`, text may spell a number or a boolean."""
    try:
        return msgspec.convert(value, _TYPES[key], strict=strict)
    except msgspec.ValidationError:
        raise InvalidInput(f"{place}: {key} must be {_EXPECTED[_TYPES[key]]}.") from None
