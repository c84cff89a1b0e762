"""Tacker's own API server and conductor, on the lab's MariaDB and RabbitMQ, for the length of a run."""

import contextlib
import secrets
import socket
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from conformance.clients import vnf_life
from conformance.clients.target import Client
from conformance.tenancy import FOLDER
from lab import database, options
from lab.configuration import write_ini
from lab.install import install_beside, install_plugins, site_packages
from lab.processes import Daemon, run, say, start, stop
from lab.settings import IP, database_url

PACKAGES = ("tacker==16.0.0",)
VENV = FOLDER / "tacker"
_ETSI_TYPES = "tacker/tests/unit/vnfm/infra_drivers/openstack/data/etsi_nfv"


@contextlib.contextmanager
def installed(folder: Path) -> Iterator[Client]:
    install_beside(VENV, [*PACKAGES, "python-memcached"])
    install_plugins(VENV)
    with socket.create_server((IP, 0)) as free:
        port = free.getsockname()[1]
    name, config = f"tacker_{secrets.token_hex(4)}", folder / "tacker.conf"
    write_ini(config, _options(name, folder, port))
    server, conductor, manage = (
        [VENV / f"bin/tacker-{program}", "--config-file", config]
        for program in ("server", "conductor", "db-manage")
    )
    daemons = [Daemon("tacker-server", server, port, http=True), Daemon("tacker-conductor", conductor)]
    say("starting Tacker")
    database.recreate(name)
    try:
        run([*manage, "upgrade", "head"])
        start(daemons)
        yield partial(vnf_life.run, f"http://{IP}:{port}", site_packages(VENV) / _ETSI_TYPES)
    finally:
        stop(daemons, grace=0)
        database.sql(f"DROP DATABASE {name}")


def _options(name: str, folder: Path, port: int) -> options.Config:
    for each in ("packages", "archives"):
        (folder / each).mkdir()
    own: options.Config = {
        "DEFAULT": {
            "bind_host": IP,
            "bind_port": port,
            "state_path": folder,
            "api_paste_config": VENV / "etc/tacker/api-paste.ini",
            "log_dir": folder,
        },
        "database": {"connection": database_url(name)},
        "oslo_messaging_rabbit": {"amqp_auto_delete": True},
        "coordination": {"backend_url": f"file://{folder}/locks"},
        "vnf_package": {"vnf_package_csar_path": folder / "packages"},
        "glance_store": {"filesystem_store_datadir": folder / "archives"},
        "v2_vnfm": {"endpoint": f"http://{IP}:{port}", "openstack_vim_stack_create_timeout": 4},
    }
    return options.merge(options.common("heat"), own)  # It checks tokens as Heat's user.
