"""Zun's API and database. The same process plays its hosts, which run nothing."""

from lab.extras.service import Service
from lab.options import Config, merge
from lab.processes import Daemon


class Zun(Service):
    name = "zun"
    packages = ("zun==18.0.0",)
    service_type = "container"
    port = 29517
    path = "/v1"

    def options(self) -> Config:
        own: Config = {
            "api": {"api_paste_config": self.venv / "etc/zun/api-paste.ini"},
            "keystone_auth": self.login(),
        }
        return merge(super().options(), own)

    def prepare(self) -> None:
        self.run(self.program("zun-db-manage", "upgrade"))

    def daemons(self) -> list[Daemon]:
        return [self.api("lab_zun:application")]
