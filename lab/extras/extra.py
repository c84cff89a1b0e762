"""What `lab up --with NAME` can add to the core services."""

from lab.client import Catalog
from lab.identity import Keystone
from lab.processes import Daemon, start, stop
from lab.settings import wanted_file


class Extra:
    name: str
    in_all = True
    """Whether `--with all` includes it. One that changes how the core behaves must be named."""

    def daemons(self) -> list[Daemon]:
        return []

    def catalog(self) -> Catalog:
        return {}

    def is_wanted(self) -> bool:
        return wanted_file(self.name).exists()

    def install(self) -> None:
        """Fetch what the core's installation lacks."""

    def migrate(self) -> None:
        """Change the core's databases, before its services start."""

    def up(self) -> None:
        """Once the core is up. It can be repeated, and restarts what has died."""
        start(self.daemons())
        Keystone().register(self.catalog())

    def down(self) -> None:
        """Leave a lab that stays up. The data is kept."""
        stop(self.daemons(), grace=3)
        Keystone().unregister(self.catalog())

    def erase(self) -> None:
        """Drop the data that is not in the core's databases, which are being reset."""
