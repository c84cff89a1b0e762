"""The service's one config file, in TOML. `SETPOINT_NAME` in the environment overrides the key `name`."""

import os
import re
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import Any

from setpoint.model.callbacks import Venue, check_signal_url
from setpoint.model.problems import InvalidInput, Problem, did_you_mean
from setpoint.store.files import data_folder
from setpoint.store.store import Store
from setpoint.template.limits import Limits

_LOG_LEVELS = ("debug", "info", "warning", "error")
_KINDS = {bool: "true or false", int: "a whole number above 0", float: "a number above 0", str: "text"}


@dataclass(frozen=True)
class Settings:
    """`docs/service.md` explains each."""

    listen: str = "127.0.0.1:8004"
    public_url: str = ""
    signal_url: str = ""
    trusted_proxies: tuple[str, ...] = ("127.0.0.1", "::1")
    os_cloud: str = ""
    state: str = ""
    key_file: str = ""
    log_level: str = "info"
    work: bool = True
    operations: int = 256
    operations_per_project: int = 64
    lease_seconds: float = 30
    shutdown_seconds: float = 30
    token_cache_seconds: float = 60
    fetch_allowed: tuple[str, ...] = ()
    remote_clouds: tuple[str, ...] = ()
    body_bytes: int = 16 * 2**20
    stacks_per_project: int = 512
    resources_per_stack: int = 10_000
    stack_depth: int = 10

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
        )

    @property
    def venue(self) -> Venue:
        """Guests cannot be told to call an address that stands for all of the machine's."""
        own = "" if self.listen.startswith(("0.0.0.0:", "[::]:")) else f"http://{self.listen}"
        return Venue(self.signal_url or self.public_url or own, True, self.remote_clouds)

    @property
    def location(self) -> Path | str:
        if "://" in self.state:
            return self.state
        return Path(self.state).expanduser() if self.state else data_folder() / "state.db"

    def open_store(self, *, migrate: bool = False) -> Store:
        key_file = Path(self.key_file).expanduser() if self.key_file else None
        return Store(self.location, key_file, lease_seconds=self.lease_seconds, migrate=migrate)

    @property
    def address(self) -> tuple[str, int]:
        found = re.fullmatch(r"(?:\[([0-9a-fA-F:.]+)\]|([^:\s]+)):([0-9]{1,5})", self.listen)
        if found is None or int(found[3]) > 65535:
            raise InvalidInput(f"listen must be HOST:PORT, such as 127.0.0.1:8004, not {self.listen!r}.")
        return found[1] or found[2], int(found[3])


def read_settings(file: Path | None, **options: Any) -> Settings:
    """The options that are not None win over the environment, which wins over the file."""
    values = _from_file(file) if file else {}
    for field in fields(Settings):
        if text := os.environ.get(variable := f"SETPOINT_{field.name.upper()}"):
            values[field.name] = _checked(field.name, _from_text(field.name, text), variable)
    settings = replace(
        Settings(), **values | {key: each for key, each in options.items() if each is not None}
    )
    if settings.log_level not in _LOG_LEVELS:
        raise InvalidInput(f"log_level must be one of {', '.join(_LOG_LEVELS)}.")
    if not settings.work and "://" not in settings.state:
        raise InvalidInput("work = false needs PostgreSQL, since SQLite has no other worker.")
    if settings.public_url and not re.match(r"https?://[^/\s]", settings.public_url):
        raise InvalidInput("public_url must start with https:// or http://.")
    if not all(
        re.match(r"https?://(\[[0-9a-f:]+\]|[\w.-]+)(:\d{1,5})?(/|$)", each)
        for each in settings.fetch_allowed
    ):
        raise InvalidInput(
            "Each of fetch_allowed must be a URL, such as https://templates.example.org/heat/."
        )
    signal_url = settings.signal_url and check_signal_url(settings.signal_url, "signal_url")
    return replace(settings, public_url=settings.public_url.rstrip("/"), signal_url=signal_url)


def _from_file(file: Path) -> dict[str, Any]:
    try:
        text = file.read_text("utf-8-sig")
        given = tomllib.loads(text)
    except OSError as error:
        raise InvalidInput(f"Cannot read {file}: {error.strerror}.") from None
    except UnicodeDecodeError:
        raise InvalidInput(f"{file} is not UTF-8 text.") from None
    except (ValueError, RecursionError) as error:
        raise InvalidInput(f"{file} is not valid TOML: {error}") from None

    def place(key: str) -> str:
        found = re.search(rf"(?m)^[ \t\[]*[\"']?{re.escape(key)}\b", text)
        return f"{file}:{1 + text[: found.start()].count(chr(10))}" if found else str(file)

    known = [field.name for field in fields(Settings)]
    if unknown := [key for key in given if key not in known]:
        raise InvalidInput(
            *(
                Problem(f"{place(key)}: unknown setting {key!r}.", None, did_you_mean(key, known))
                for key in unknown
            )
        )
    return {key: _checked(key, value, place(key)) for key, value in given.items()}


def _kind(name: str) -> type:
    annotations: Mapping[str, type] = Settings.__annotations__
    return annotations[name] if annotations[name] in _KINDS else tuple


def _from_text(name: str, text: str) -> Any:
    if (kind := _kind(name)) is tuple:
        return text.replace(",", " ").split()
    if kind is bool:
        return {"true": True, "false": False}.get(text.lower())
    try:
        return kind(text)
    except ValueError:
        return None


def _checked(name: str, value: Any, place: str) -> Any:
    kind = _kind(name)
    if kind is tuple and isinstance(value, list) and all(isinstance(item, str) for item in value):
        return tuple(value)
    if type(value) in ((int, float) if kind is float else (kind,)) and (
        kind in (str, bool) or 0 < value < 2**53
    ):
        return value
    raise InvalidInput(f"{place}: {name} must be {_KINDS.get(kind, 'a list of texts')}.")
