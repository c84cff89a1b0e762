"""Designate with its fake backend. Its own small DNS server stands in for the name servers."""

import json
import shutil

from lab.extras.service import Service
from lab.options import Config, merge
from lab.processes import Daemon
from lab.settings import IP

DNS = {"host": IP, "port": 25354}
POOL = {
    "name": "default",
    "ns_records": [{"hostname": "ns1.lab.test.", "priority": 1}],
    "nameservers": [DNS],
    "targets": [{"type": "fake", "masters": [DNS], "options": DNS}],
}
WORKERS = ("central", "worker", "producer", "mdns")


class Designate(Service):
    name = "designate"
    packages = ("designate==23.0.0", "eventlet")
    service_type = "dns"
    port = 29001

    def options(self) -> Config:
        own: Config = {
            "DEFAULT": {"quota_zones": 1000},
            "storage:sqlalchemy": super().options()["database"],
            "heartbeat_emitter": {"emitter_type": "noop"},
            "service:api": {"api_base_uri": self.url},
            "service:central": {"workers": 1},
            "service:mdns": {"workers": 1, "listen": f"{IP}:{DNS['port']}"},
            # The stand-in serves a zone until it is deleted, so a deletion cannot wait for it to stop.
            "service:worker": {"workers": 1, "threshold_percentage": 0, "poll_delay": 0},
            # Without the task that refreshes secondary zones from their masters.
            "service:producer": {"workers": 1, "enabled_tasks": "increment_serial,delayed_notify"},
            "producer_task:increment_serial": {"interval": 2},
            "producer_task:delayed_notify": {"interval": 2},
        }
        return merge(super().options(), own)

    def environment(self) -> dict[str, str]:
        return super().environment() | {"OS_DESIGNATE_CONFIG_DIR": str(self.state)}

    def prepare(self) -> None:
        shutil.copy(self.venv / "etc/designate/api-paste.ini", self.state)
        self.run(self.program("designate-manage", "database", "sync"))

    def daemons(self) -> list[Daemon]:
        workers = [self.daemon(name, self.program(f"designate-{name}")) for name in WORKERS]
        return [*workers, self.api("designate.wsgi.api")]

    def finish(self) -> None:
        (self.state / "pools.yaml").write_text(json.dumps([POOL]))
        self.run(self.program("designate-manage", "pool", "update", "--file", "pools.yaml"))
