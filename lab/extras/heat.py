"""Heat, which is installed and configured with the core services."""

from lab.client import HEAT_CATALOG, Catalog
from lab.daemons import HEAT
from lab.extras.extra import Extra
from lab.processes import Daemon


class Heat(Extra):
    name = "heat"

    def daemons(self) -> list[Daemon]:
        return HEAT

    def catalog(self) -> Catalog:
        return HEAT_CATALOG
