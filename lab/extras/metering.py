"""Neutron's metering plug-in. It is in Neutron's options while it is wanted."""

from lab.client import Login
from lab.daemons import NEUTRON
from lab.extras.extra import Extra
from lab.processes import start


class Metering(Extra):
    name = "metering"

    def up(self) -> None:
        self._reload()

    def down(self) -> None:
        self._reload()

    def _reload(self) -> None:
        extensions = Login("admin").neutron.get("/extensions")["extensions"]
        if any(each["alias"] == self.name for each in extensions) != self.is_wanted():
            NEUTRON.stop()
            start([NEUTRON])
