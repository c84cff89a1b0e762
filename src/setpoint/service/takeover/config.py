"""What a takeover needs from `heat.conf`, which is read as Heat reads it."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from oslo_config import cfg

from setpoint.model.problems import InvalidInput, Problem
from setpoint.model.values import Json
from setpoint.service.site_files import read_text

_DEFAULTS: dict[str, dict[str, str | None]] = {
    "DEFAULT": {
        "auth_encryption_key": "notgood but just long enough i t",
        "environment_dir": "/etc/heat/environment.d",
        **dict.fromkeys(
            ["heat_metadata_server_url", "heat_waitcondition_server_url", "region_name_for_services"]
        ),
        **dict.fromkeys(["stack_user_domain_id", "stack_user_domain", "stack_user_domain_name"]),
        **dict.fromkeys(["stack_domain_admin", "stack_domain_admin_password"]),
    },
    "database": {"connection": None},
    "trustee": dict.fromkeys(
        ["user_id", "username", "user_name", "password", "user_domain_id", "user_domain_name"]
    ),
}


@dataclass(frozen=True, repr=False)
class HeatConfig:
    database_url: str
    encryption_key: str
    region: str | None
    environment_dir: Path
    metadata_url: str | None
    waitcondition_url: str | None
    trustee: dict[str, Json] | None
    domain_admin: dict[str, Json] | None
    """Like `trustee`, the options of a password login. It is scoped to the domain of the guests' users."""


def read_config(paths: Sequence[Path]) -> HeatConfig:
    """Read files, and folders of `*.conf` files, of which later ones win."""
    files = [file for path in paths for file in (sorted(path.glob("*.conf")) if path.is_dir() else [path])]
    for file in files:
        if read_text(file, "utf-8").startswith("\ufeff"):
            raise InvalidInput(
                f"{file}:1: It begins with a byte order mark, with which Heat cannot read it either."
            )
    values = _parse(files)
    main, shown = values["DEFAULT"], ", ".join(map(str, paths))
    if not values["database"]["connection"]:
        advice = "Name each of Heat's files and folders with --heat-config."
        raise InvalidInput(Problem(f"{shown} has no `connection` in [database].", None, advice))
    return HeatConfig(
        database_url=values["database"]["connection"],
        encryption_key=main["auth_encryption_key"],
        region=main["region_name_for_services"],
        environment_dir=Path(main["environment_dir"]),
        metadata_url=main["heat_metadata_server_url"],
        waitcondition_url=main["heat_waitcondition_server_url"],
        trustee=_trustee(values["trustee"]),
        domain_admin=_domain_admin(main),
    )


def _parse(files: Sequence[Path]) -> dict[str, dict[str, Json]]:
    parsed = cfg.ConfigOpts()
    for section, defaults in _DEFAULTS.items():
        options = [cfg.StrOpt(name, default=default, secret=True) for name, default in defaults.items()]
        parsed.register_opts(options, None if section == "DEFAULT" else section)
    try:
        parsed([], default_config_files=list(map(str, files)), default_config_dirs=[], use_env=False)
        return {
            section: {name: (parsed if section == "DEFAULT" else parsed[section])[name] for name in defaults}
            for section, defaults in _DEFAULTS.items()
        }
    except cfg.ConfigFileParseError as error:
        # The rest of the message quotes the line, which may hold a password.
        place = str(error.msg).removeprefix("at ").partition(", ")[0]
        raise InvalidInput(f"{place}: This is no valid line of a configuration file.") from None
    except UnicodeDecodeError:
        raise InvalidInput("Heat's configuration is not text in this locale. Set PYTHONUTF8=1.") from None
    except (cfg.Error, RecursionError):
        advice = "Write the value out, or double the $ if it is meant as text."
        raise InvalidInput(
            Problem("A value of Heat's refers with $ to an unknown option.", None, advice)
        ) from None


def _trustee(section: dict[str, Json]) -> dict[str, Json] | None:
    section["username"] = section["username"] or section["user_name"]
    login = {name: value for name, value in section.items() if value and name != "user_name"}
    if not login.keys() & {"user_id", "user_domain_name"}:
        login.setdefault("user_domain_id", "default")
    return login if "password" in login and login.keys() & {"user_id", "username"} else None


def _domain_admin(main: dict[str, Json]) -> dict[str, Json] | None:
    domain_id = main["stack_user_domain_id"] or main["stack_user_domain"]
    by, domain = ("id", domain_id) if domain_id else ("name", main["stack_user_domain_name"])
    if not (domain and main["stack_domain_admin"] and main["stack_domain_admin_password"]):
        return None
    login = {"username": main["stack_domain_admin"], "password": main["stack_domain_admin_password"]}
    return login | {f"user_domain_{by}": domain, f"domain_{by}": domain}
