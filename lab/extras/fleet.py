"""Eight small compute hosts, for work in which capacity matters."""

from lab.daemons import SMALL_HOSTS
from lab.extras.extra import Extra
from lab.hosts import remove_hosts, start_hosts
from lab.processes import Daemon


class Fleet(Extra):
    name = "fleet"
    in_all = False

    def daemons(self) -> list[Daemon]:
        return SMALL_HOSTS

    def up(self) -> None:
        start_hosts(SMALL_HOSTS)

    def down(self) -> None:
        remove_hosts(SMALL_HOSTS)
