"""Trove's API and database. One process also plays the task manager, the servers and their guests."""

from lab.client import Login
from lab.extras.service import Service
from lab.options import Config, merge
from lab.processes import Command, Daemon
from lab.settings import IP

UNLIMITED = 1_000_000


class Trove(Service):
    name = "trove"
    packages = ("trove==26.0.0",)
    service_type = "database"
    port = 28779
    path = "/v1.0/%(project_id)s"

    def options(self) -> Config:
        own: Config = {
            "DEFAULT": {
                "api_paste_config": self.venv / "etc/trove/api-paste.ini",
                "host": IP,
                "bind_host": IP,
                "bind_port": self.port,
                "trove_api_workers": 1,
                "default_datastore": "mariadb",
                "remote_guest_client": "lab_trove.guest",
                "remote_nova_client": "lab_trove.nova",
                "remote_cinder_client": "lab_trove.cinder",
                # A replica would need Swift.
                "storage_strategy": "cinder",
                "agent_heartbeat_expiry": UNLIMITED,
                "max_instances_per_tenant": UNLIMITED,
                **{f"http_{method}_rate": UNLIMITED for method in ("get", "post", "put", "delete")},
            },
            "service_credentials": self.login()
            | {"user_domain_name": "Default", "project_domain_name": "Default"},
        }
        return merge(super().options(), own)

    def prepare(self) -> None:
        [image] = Login("admin").glance.get("/images?name=fedora&visibility=public")["images"]
        self.run(self.program("trove-manage", "db_sync"))
        self.run([*self._lab_trove(), image["id"]])

    def daemons(self) -> list[Daemon]:
        return [self.daemon("api", self._lab_trove(), self.port, http=True)]

    def _lab_trove(self) -> Command:
        return [self.venv / "bin/python", "-m", "lab_trove", "--config-file", self.config]
