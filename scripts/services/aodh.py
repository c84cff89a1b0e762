"""Aodh's API. Nothing evaluates an alarm or calls its actions, and Gnocchi is a stand-in."""

import shutil
from pathlib import Path

from scripts.services.common import lab
from scripts.services.common.processes import Command
from scripts.services.common.service import Options, Service

GNOCCHI = ("aodh-gnocchi", "metric")
GNOCCHI_PORT = 28041


class Aodh(Service):
    name = "aodh"
    packages = ("aodh==23.0.0",)
    service_type = "alarming"
    port = 28042

    def options(self) -> Options:
        return {"service_credentials": self.login()}

    def prepare(self) -> None:
        # Its WSGI module takes no arguments, and finds its configuration in $HOME.
        self.run(self.program("aodh-dbsync"))
        shutil.copy(Path(__file__).with_name("aodh_gnocchi.py"), self.site_packages)

    def daemons(self) -> dict[str, Command]:
        gnocchi = [self.venv / "bin/gunicorn", "--bind", f"{lab.IP}:{GNOCCHI_PORT}", "aodh_gnocchi"]
        return {"api": self.wsgi("aodh.wsgi.api"), "gnocchi": gnocchi}

    def finish(self) -> None:
        lab.Keystone().register(*GNOCCHI, f"http://{lab.IP}:{GNOCCHI_PORT}")

    def down(self) -> None:
        if self.state.exists() and lab.is_up():
            lab.Keystone().unregister(*GNOCCHI)
        super().down()


SERVICE = Aodh()
