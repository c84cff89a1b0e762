"""An extra service with its own Python environment, user and database."""

from lab import database, options
from lab.client import Catalog
from lab.configuration import write_ini
from lab.daemons import wsgi
from lab.extras.extra import Extra
from lab.identity import Keystone
from lab.install import install_beside, install_plugins
from lab.options import Config
from lab.processes import ENV, Command, Daemon, remove, run, say, start, stop
from lab.settings import DATA, HOME, IP

PLUMBING = ("gunicorn", "pymysql", "python-memcached", "pymemcache")


class Service(Extra):
    packages: tuple[str, ...]
    service_type: str
    port: int
    path = ""
    """What follows the port in the catalog."""
    has_database = True

    def __init__(self) -> None:
        self.venv, self.state = HOME / "extras" / self.name, DATA / self.name
        self.config = self.state / f"{self.name}.conf"
        self.url = f"http://{IP}:{self.port}"

    def options(self) -> Config:
        """The configuration file, which is written once for each new `state` folder."""
        return options.common(self.name)

    def prepare(self) -> None:
        """Before the first start, with an empty database."""

    def finish(self) -> None:
        """After the first start, once the API answers."""

    def catalog(self) -> Catalog:
        return {self.service_type: (self.name, self.url + self.path)}

    def login(self) -> dict[str, object]:
        return options.service_login(self.name)

    def environment(self) -> dict[str, str]:
        """Several services take no arguments, and find their configuration in $HOME."""
        return {"PATH": f"{self.venv / 'bin'}:/usr/bin:/bin", "HOME": str(self.state)}

    def program(self, name: str, *arguments: object) -> Command:
        return [self.venv / "bin" / name, "--config-file", self.config, *arguments]

    def run(self, command: Command) -> str:
        return run(command, env=ENV | self.environment(), cwd=self.state)

    def daemon(self, part: str, command: Command, port: int | None = None, http: bool = False) -> Daemon:
        return Daemon(f"{self.name}-{part}", command, port, http, env=self.environment(), cwd=self.state)

    def api(self, module: str) -> Daemon:
        server = wsgi(self.venv, f"{self.name}-api", module, self.port)
        return self.daemon("api", [*server, "--config-file", self.config], self.port, http=True)

    def install(self) -> None:
        install_beside(self.venv, [*self.packages, *PLUMBING])
        install_plugins(self.venv)

    def up(self) -> None:
        ready = self.state / "ready"
        if not ready.exists():
            say(f"setting up {self.name}")
            self.erase()
            write_ini(self.config, self.options(), [self.name])
            Keystone().add_service_user(self.name)
            if self.has_database:
                database.recreate(self.name)
            self.prepare()
            start(self.daemons())
            self.finish()
            ready.touch()
        super().up()

    def erase(self) -> None:
        stop(self.daemons(), grace=0)
        remove(self.state)
