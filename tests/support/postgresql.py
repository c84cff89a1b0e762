"""A real PostgreSQL of the tests' own, on a Unix socket."""

import contextlib
import os
import pwd
import shutil
import subprocess
import tempfile
import uuid
from pathlib import Path

import psycopg

from tests.support.shared import require

DEBIAN = Path("/usr/lib/postgresql")


def programs():
    on_path = shutil.which("pg_ctl")
    newest = max(
        DEBIAN.glob("*/bin/pg_ctl"), default=DEBIAN / "pg_ctl", key=lambda path: path.stat().st_mtime
    )
    return require(Path(on_path) if on_path else newest).parent


class Postgresql:
    def __init__(self, folder):
        self._folder, self._programs = folder, programs()
        self._user = (
            pwd.getpwnam("nobody").pw_uid if os.geteuid() == 0 else None
        )  # It refuses to run as root.
        if self._user:
            os.chown(folder, self._user, -1)
        self._run("initdb", "--username=setpoint", "--auth=trust", "--encoding=UTF8", "--no-sync")

    def _run(self, program, *arguments):
        command = [self._programs / program, "-D", self._folder / "data", *arguments]
        subprocess.run(command, user=self._user, cwd=self._folder, check=True, stdout=subprocess.DEVNULL)

    def start(self):
        self._run("pg_ctl", "start", "-l", self._folder / "log", "-o", f"-k {self._folder} -h ''")

    def crash(self):
        self._run("pg_ctl", "stop", "--mode=immediate")

    def new_database(self):
        name = f"test_{uuid.uuid4().hex}"
        with psycopg.connect(self._url("postgres"), autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name}")
        return self._url(name)

    def _url(self, name):
        return f"postgresql://setpoint@/{name}?host={self._folder}"


@contextlib.contextmanager
def running_postgresql():
    with tempfile.TemporaryDirectory() as folder:
        server = Postgresql(Path(folder))
        server.start()
        try:
            yield server
        finally:
            server.crash()
