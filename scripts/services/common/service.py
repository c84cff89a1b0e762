"""Installs, configures, starts and stops one service. Each service's file fills in a subclass."""

import configparser
import os
import shutil
import sys
import time
from http.client import HTTPConnection, HTTPException
from pathlib import Path

from scripts.services.common import lab
from scripts.services.common.processes import Command, Daemon, Failure, run
from tests.support.shared import ROOT

HOME = Path(os.environ.get("SETPOINT_SERVICES_HOME") or "~/.cache/setpoint-services").expanduser().resolve()
PLUMBING = ("gunicorn", "pymysql", "python-memcached", "pymemcache")
START_SECONDS = 240

Options = dict[str, dict[str, object]]


class Service:
    name: str
    packages: tuple[str, ...]
    service_type: str
    port: int
    # What follows the port in the catalog.
    path = ""
    has_database = True

    def __init__(self) -> None:
        self.venv, self.logs, self.state = (HOME / self.name / part for part in ("venv", "log", "state"))
        self.config = self.state / f"{self.name}.conf"
        self.url = f"http://{lab.IP}:{self.port}"

    def options(self) -> Options:
        """Laid over `common_options` to make the configuration file."""
        return {}

    def prepare(self) -> None:
        """Before the first start, with an empty database and an empty `state` folder."""

    def daemons(self) -> dict[str, Command]:
        """By the name of the log. One of them listens on `port`."""
        raise NotImplementedError

    def finish(self) -> None:
        """After the first start, once the API answers."""

    def common_options(self) -> Options:
        return {
            "DEFAULT": {"host": "localhost", "state_path": self.state, "transport_url": lab.TRANSPORT},
            "database": {"connection": lab.database_url(self.name), "max_pool_size": 16},
            "keystone_authtoken": self.login()
            | {
                "www_authenticate_uri": lab.AUTH_URL,
                "memcached_servers": lab.MEMCACHED,
                "memcache_pool_maxsize": 64,
                "service_token_roles_required": True,
            },
            "oslo_concurrency": {"lock_path": self.state},
            "oslo_messaging_notifications": {"driver": "noop"},
        }

    def login(self) -> dict[str, object]:
        """The options with which the service logs in as its own user."""
        return lab.credentials(self.name) | {"auth_type": "password", "region_name": lab.REGION}

    def environment(self) -> dict[str, str]:
        """Nothing of the caller's, whose proxies and OS_* variables lead elsewhere."""
        return {
            "PATH": f"{self.venv / 'bin'}:/usr/bin:/bin",
            "HOME": str(self.state),
            "LANG": "C.UTF-8",
            "PYTHONUNBUFFERED": "1",
            "PYTHONWARNINGS": "ignore",
            "EVENTLET_NO_GREENDNS": "yes",
        }

    def program(self, name: str, *arguments: object) -> Command:
        return [self.venv / "bin" / name, "--config-file", self.config, *arguments]

    def wsgi(self, module: str) -> Command:
        """Serves `module.application` as the lab serves its own APIs."""
        server = [self.venv / "bin/python", "-m", "lab_wsgi", module, self.port, 1, self.logs / "access.log"]
        return [*server, "--config-file", self.config]

    def paste(self, pipeline: Path) -> Command:
        """Serves a Paste Deploy file, for a service whose own module insists on /etc."""
        loader = f"from paste import deploy\napplication = deploy.loadapp({f'config:{pipeline}'!r})\n"
        (self.site_packages / "pasted_api.py").write_text(loader)
        return self.wsgi("pasted_api")

    def run(self, command: Command) -> str:
        return run(command, self.environment(), self.state)

    @property
    def site_packages(self) -> Path:
        return next(self.venv.glob("lib/python3*/site-packages"))

    def up(self) -> None:
        if not lab.is_up():
            raise Failure("the lab is not up")
        keystone, ready = lab.Keystone(), self.state / "ready"
        # A lab that was reset has forgotten the user.
        fresh = not (ready.exists() and keystone.find("user", name=self.name, domain_id="default"))
        if fresh:
            self.down()
            if lab.listens(self.port):
                raise Failure(f"port {self.port} is taken")
            self._install()
            self._configure()
            keystone.add_user(self.name)
            if self.has_database:
                lab.sql(f"CREATE DATABASE {self.name}")
            self.prepare()
        self._start()
        if fresh:
            self.finish()
            ready.touch()
        keystone.register(self.name, self.service_type, self.url + self.path)

    def down(self) -> None:
        """The state folder is the sign that this script made what is removed here."""
        if not self.state.exists():
            return
        for record in self.state.glob("*.daemon"):
            Daemon(record).stop()
        (self.state / "ready").unlink(missing_ok=True)
        if not lab.is_up():
            raise Failure("stopped, but still in the catalog: run `down` again when the lab is up")
        keystone = lab.Keystone()
        keystone.unregister(self.name, self.service_type)
        keystone.remove_user(self.name)
        if self.has_database:
            lab.sql(f"DROP DATABASE IF EXISTS {self.name}")
        shutil.rmtree(self.state)

    def _install(self) -> None:
        stamp, wanted = self.venv / "installed", [*self.packages, *PLUMBING]
        if not stamp.exists() or stamp.read_text().split() != wanted:
            uv = shutil.which("uv") or ROOT / ".tools/bin/uv"
            run([uv, "venv", "--allow-existing", "--python", sys.executable, self.venv])
            # The lab's versions of the libraries are those that this release was made with.
            run([uv, "pip", "install", "--python", self.venv, "-c", lab.FOLDER / "requirements.txt", *wanted])
            stamp.write_text("\n".join(wanted))
        for helper in ("lab_wsgi.py", "lab_loopback.py"):
            shutil.copyfile(lab.FOLDER / "support" / helper, self.site_packages / helper)
        (self.site_packages / "lab.pth").write_text("import lab_loopback\n")

    def _configure(self) -> None:
        shutil.rmtree(self.logs, ignore_errors=True)
        self.logs.mkdir(parents=True)
        self.state.mkdir(parents=True)
        parser = configparser.ConfigParser(interpolation=None)
        parser.read_dict(self.common_options())
        parser.read_dict(self.options())
        with self.config.open("w") as file:
            parser.write(file)

    def _start(self) -> None:
        daemons = {}
        for name, command in self.daemons().items():
            log = self.logs / f"{name}.log"
            daemons[log] = daemon = Daemon(self.state / f"{name}.daemon")
            if not daemon.pid:
                daemon.start(command, self.environment(), log)
        deadline = time.monotonic() + START_SECONDS
        while True:
            answers = self._answers()
            for log, daemon in daemons.items():
                if not daemon.pid:
                    raise Failure(f"{log.stem} ended. From {log}:\n{log.read_text()[-3000:]}")
            if answers:
                return
            if time.monotonic() > deadline:
                raise Failure(f"no answer on port {self.port}; see {self.logs}")
            time.sleep(0.5)

    def _answers(self) -> bool:
        connection = HTTPConnection(lab.IP, self.port, timeout=10)
        try:
            connection.request("GET", "/")
            return connection.getresponse().status < 500
        except (OSError, HTTPException):
            return False
        finally:
            connection.close()
