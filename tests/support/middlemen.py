"""A real PgBouncer and a real forward proxy, each of the test's own and on loopback."""

import contextlib
import os
import pwd
import re
import socket
import subprocess
import tempfile
from pathlib import Path

from tests.support.api import wait_for
from tests.support.shared import require_program


def _free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


@contextlib.contextmanager
def _running(words, configuration):
    """Starts a server with `configuration(port)` as its last argument. Gives the port and its log."""
    program, port = require_program(words[0]), _free_port()
    user = pwd.getpwnam("nobody").pw_uid if os.geteuid() == 0 else None  # PgBouncer refuses to run as root.
    with tempfile.TemporaryDirectory() as name:
        (folder := Path(name)).chmod(0o755)
        (folder / "settings").write_text(configuration(port))
        with (
            (log := folder / "log").open("w") as file,
            subprocess.Popen(
                [program, *words[1:], "settings"], cwd=folder, user=user, stdout=file, stderr=file
            ) as process,
        ):

            def listens():
                assert process.poll() is None, log.read_text()
                with socket.socket() as client:
                    return client.connect_ex(("127.0.0.1", port)) == 0

            try:
                wait_for(listens)
                yield port, log
            finally:
                process.kill()


@contextlib.contextmanager
def pgbouncer(url, **settings):
    """Gives the URL of the same database through PgBouncer, which has its defaults but for `settings`."""
    database, folder = re.fullmatch(r".*/(\w+)\?host=(.*)", url).groups()

    def configuration(port):
        own = {"listen_addr": "127.0.0.1", "listen_port": port, "unix_socket_dir": "", "auth_type": "any"}
        lines = (f"{key} = {value}\n" for key, value in (own | settings).items())
        return f"[databases]\n{database} = host={folder} user=setpoint\n[pgbouncer]\n{''.join(lines)}"

    with _running(["pgbouncer"], configuration) as (port, _):
        yield f"postgresql://setpoint@127.0.0.1:{port}/{database}"


class Proxy:
    def __init__(self, port, log):
        self.url, self._log = f"http://user:open-sesame@127.0.0.1:{port}", log

    def requests(self):
        """What it was asked, such as `GET http://host/path` and `CONNECT host:443`."""
        return re.findall(r"Request \(file descriptor \d+\): (\S+ \S+)", self._log.read_text())


@contextlib.contextmanager
def forward_proxy():
    """Tinyproxy, which asks for a password."""

    def configuration(port):
        return f"Port {port}\nListen 127.0.0.1\nBasicAuth user open-sesame\nLogLevel Connect\n"

    with _running(["tinyproxy", "-d", "-c"], configuration) as (port, log):
        yield Proxy(port, log)
