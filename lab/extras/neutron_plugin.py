"""A service plug-in of Neutron. It is in Neutron's options while it is wanted."""

from lab import database
from lab.client import Login
from lab.daemons import NEUTRON
from lab.extras.extra import Extra
from lab.install import install_into_core
from lab.processes import run, say, start, tool
from lab.settings import DATA


class NeutronPlugin(Extra):
    """Its name is the alias of its extension, and its key in `options.NEUTRON_PLUGINS`."""

    def up(self) -> None:
        self._reload()

    def down(self) -> None:
        self._reload()

    def _reload(self) -> None:
        extensions = Login("admin").neutron.get("/extensions")["extensions"]
        if any(each["alias"] == self.name for each in extensions) != self.is_wanted():
            NEUTRON.stop()
            start([NEUTRON])


class NeutronAddOn(NeutronPlugin):
    """One from a package of its own, with tables in Neutron's database."""

    project: str
    version: str
    tables: str
    """A regular expression for their names."""

    def install(self) -> None:
        install_into_core(self.project, self.version)

    def migrate(self) -> None:
        if not (done := DATA / "neutron" / f"{self.project}-{self.version}").exists():
            say(f"setting up {self.name}")
            run(tool("neutron-db-manage", "neutron", "--subproject", self.project, "upgrade", "heads"))
            done.touch()

    def erase(self) -> None:
        """The seed may be older than the tables, and would then leave their rows."""
        database.empty("neutron", self.tables)
