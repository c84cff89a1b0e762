"""Swift on one node with one replica, in a folder. No replicator or auditor runs."""

import getpass
import secrets

from lab.configuration import write_ini
from lab.extras.service import Service
from lab.options import Config, common
from lab.processes import Daemon
from lab.settings import IP, MEMCACHED

STORAGE_PORTS = {"account": 26202, "container": 26201, "object": 26200}
FILTERS: dict[str, dict[str, object] | None] = {
    "catch_errors": {},
    "gatekeeper": {},
    "proxy_logging": {},
    "memcache": {"memcache_servers": MEMCACHED},
    "listing_formats": {},
    "tempurl": {},
    "authtoken": None,
    "keystoneauth": {"operator_roles": "admin, member"},
    "copy": {},
    "dlo": {},
    "versioned_writes": {"allow_versioned_writes": "true"},
}
# Swift's own commands insist on /etc/swift/swift.conf.
LAUNCHER = """
import importlib, sys
from swift.common import utils
utils.set_swift_dir(sys.argv.pop(1))
importlib.import_module(f"swift.{sys.argv.pop(1)}.server").main()
"""


class Swift(Service):
    name = "swift"
    packages = ("swift==2.38.3", "keystonemiddleware")
    service_type = "object-store"
    port = 28080
    path = "/v1/AUTH_%(project_id)s"
    has_database = False

    def options(self) -> Config:
        return {"swift-hash": {"swift_hash_path_suffix": secrets.token_hex()}}

    def prepare(self) -> None:
        (self.state / "devices/disk").mkdir(parents=True)
        for kind, port in STORAGE_PORTS.items():
            for words in (["create", 4, 1, 0], ["add", f"r1z1-{IP}:{port}/disk", 1], ["rebalance"]):
                self.run(["swift-ring-builder", f"{kind}.builder", *words])
            self._write(kind, port, {}, {})
        token_check = common(self.name)["keystone_authtoken"] | {
            "paste.filter_factory": "keystonemiddleware.auth_token:filter_factory",
            "delay_auth_decision": "true",  # Temporary URLs and public containers need no token.
        }
        filters = {
            name: token_check if settings is None else {"use": f"egg:swift#{name}", **settings}
            for name, settings in FILTERS.items()
        }
        self._write("proxy", self.port, filters, {"account_autocreate": "true"})

    def _write(self, kind: str, port: int, filters: Config, settings: dict[str, object]) -> None:
        shared = {
            "bind_ip": IP,
            "bind_port": port,
            "workers": 0,
            "user": getpass.getuser(),
            "swift_dir": self.state,
            "devices": self.state / "devices",
            "mount_check": "false",
            "disable_fallocate": "true",
            "fallocate_reserve": 0,
            # It always logs to a syslog too. This keeps that on its own port, where nothing takes UDP.
            "log_udp_host": IP,
            "log_udp_port": port,
        }
        write_ini(
            self.state / f"{kind}-server.conf",
            {
                "DEFAULT": shared,
                "pipeline:main": {"pipeline": " ".join([*filters, f"{kind}-server"])},
                f"app:{kind}-server": {"use": f"egg:swift#{kind}", **settings},
                **{f"filter:{name}": options for name, options in filters.items()},
            },
        )

    def daemons(self) -> list[Daemon]:
        return [self._server(kind, port) for kind, port in (STORAGE_PORTS | {"proxy": self.port}).items()]

    def _server(self, kind: str, port: int) -> Daemon:
        package, config = "obj" if kind == "object" else kind, self.state / f"{kind}-server.conf"
        command = [self.venv / "bin/python", "-c", LAUNCHER, self.state, package, config, "--verbose"]
        return self.daemon(kind, command, port, http=kind == "proxy")
