"""Aodh's API. Nothing evaluates an alarm or calls its actions, and Gnocchi is a stand-in."""

from lab.client import Catalog
from lab.extras.service import Service
from lab.options import Config, merge
from lab.processes import Daemon
from lab.settings import IP

GNOCCHI_PORT = 28041


class Aodh(Service):
    name = "aodh"
    packages = ("aodh==23.0.0",)
    service_type = "alarming"
    port = 28042

    def options(self) -> Config:
        own: Config = {"service_credentials": self.login()}
        return merge(super().options(), own)

    def prepare(self) -> None:
        self.run(self.program("aodh-dbsync"))

    def daemons(self) -> list[Daemon]:
        gnocchi = [self.venv / "bin/gunicorn", "--bind", f"{IP}:{GNOCCHI_PORT}", "lab_gnocchi"]
        return [self.api("aodh.wsgi.api"), self.daemon("gnocchi", gnocchi, GNOCCHI_PORT, http=True)]

    def catalog(self) -> Catalog:
        return super().catalog() | {"metric": ("aodh-gnocchi", f"http://{IP}:{GNOCCHI_PORT}")}
