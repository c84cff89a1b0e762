"""Writes the files that the services and the lab's users read."""

import configparser
import io
import json
from collections.abc import Iterable
from pathlib import Path

from lab import options
from lab.install import install_plugins, write_if_changed
from lab.settings import (
    AUTH_URL,
    BIN,
    COMPUTES,
    ETC,
    HOME,
    IP,
    OVERRIDES,
    PASSWORD,
    PORTS,
    REGION,
    SMALL_COMPUTES,
    USERS,
    VENV,
)


def write_ini(path: Path, config: options.Config, overrides: Iterable[str] = ()) -> None:
    """`overrides` are the stems of the user's files that are laid over it."""
    parser, text = configparser.ConfigParser(interpolation=None), io.StringIO()
    parser.read_dict(config)
    parser.read(OVERRIDES / f"{stem}.conf" for stem in overrides)
    parser.write(text)
    write_if_changed(path, text.getvalue())


def configure() -> None:
    install_plugins(VENV)
    files = {
        ETC / "mariadb-init.sql": (
            f"CREATE USER IF NOT EXISTS lab@'{IP}' IDENTIFIED BY '{PASSWORD}';\n"
            f"GRANT ALL ON *.* TO lab@'{IP}';\n"
        ),
        ETC / "rabbitmq-plugins": "[].\n",
        ETC / "rabbitmq.conf": (
            f"listeners.tcp.1 = {IP}:{PORTS['rabbitmq']}\n"
            f"distribution.listener.interface = {IP}\n"
            f"default_user = lab\ndefault_pass = {PASSWORD}\n"
            "cluster_name = lab\nlog.console.level = warning\n"
        ),
        # Glance and Nova look for these beside their options.
        ETC / "api-paste.ini": (VENV / "etc/nova/api-paste.ini").read_text(),
        ETC / "glance-api-paste.ini": (VENV / "etc/glance/glance-api-paste.ini").read_text(),
        HOME / "clouds.yaml": json.dumps({"clouds": {f"lab-{u}": _cloud(u) for u in USERS}}, indent=2),
    }
    for path, text in files.items():
        write_if_changed(path, text)
    for name, config in options.build().items():
        is_host = name in COMPUTES + SMALL_COMPUTES
        write_ini(ETC / f"{name}.conf", config, ["nova", name] if is_host else [name])
    if not (link := HOME / "bin/openstack").is_symlink():
        link.symlink_to(BIN / "openstack")


def _cloud(user: str) -> dict[str, object]:
    auth = {
        "auth_url": AUTH_URL,
        "username": user,
        "password": PASSWORD,
        "project_name": user,
        "user_domain_name": "Default",
        "project_domain_name": "Default",
    }
    return {"auth": auth, "region_name": REGION, "identity_api_version": "3"}


def login_variables(user: str) -> dict[str, str]:
    return {
        "OS_AUTH_URL": AUTH_URL,
        "OS_USERNAME": user,
        "OS_PASSWORD": PASSWORD,
        "OS_PROJECT_NAME": user,
        "OS_USER_DOMAIN_NAME": "Default",
        "OS_PROJECT_DOMAIN_NAME": "Default",
        "OS_REGION_NAME": REGION,
        "OS_IDENTITY_API_VERSION": "3",
        "OS_CLIENT_CONFIG_FILE": str(HOME / "clouds.yaml"),
    }
