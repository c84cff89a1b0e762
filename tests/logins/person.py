"""Someone at a terminal, who types what a command asks for and visits the address that it shows."""

import json
import os
import pty
import re
import signal
import subprocess
import termios
from pathlib import Path

import requests

from tests.support.command import PROGRAM, Command
from tests.support.rig import template

_ASKS = re.compile(
    r"(?P<password>Password: )|(?P<passcode>passcode: )|go to: (?P<visit>\S+)\n|(?P<yes>\[y/N\] )"
)


class Person:
    def __init__(self, account, folder):
        self.account, self.folder = account, folder
        self.asked, self.shown = (), ""
        """What the last command asked for, and its standard error."""

    def run(self, way, *words, status=0, interrupt=False):
        """Returns the standard output."""
        variables = way.environ(self.folder)
        if way.cache:
            paths = [str(Path(__file__).with_name("keyring_in_a_file")), os.environ.get("PYTHONPATH", "")]
            variables["PYTHONPATH"] = os.pathsep.join(filter(None, paths))
            variables["KEYRING_FILE"] = str(self.folder / "keyring.json")
        ours, theirs = pty.openpty()
        self.asked, self.shown, answered = (), "", 0
        with subprocess.Popen(
            [*map(str, words), *(["--os-cloud", "mine"] if way.cloud else [])],
            env=Command(self.folder, variables).environ,
            stdin=theirs,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            start_new_session=True,
        ) as process:
            while chunk := process.stderr.read1():
                self.shown += chunk.decode()
                while found := _ASKS.search(self.shown, answered):
                    self.asked, answered = (*self.asked, found.lastgroup), found.end()
                    process.send_signal(signal.SIGINT) if interrupt else self._answer(found, ours)
            out = process.stdout.read().decode()
        echoes = termios.tcgetattr(theirs)[3] & termios.ECHO
        os.close(ours), os.close(theirs)
        assert (process.returncode, bool(echoes)) == (status, True), out + self.shown
        return out

    def setpoint(self, way, verb, *words, **options):
        path = self.folder / "stack.yaml"
        path.write_text(json.dumps(template({"net": {"type": "OS::Neutron::Net"}})))
        return self.run(way, *PROGRAM, verb, "web", "-t", path, *words, **options)

    def plan(self, way):
        """The `cloud` of a plan. Planning lists networks, so the token has been accepted."""
        return json.loads(self.setpoint(way, "plan", "-f", "json"))["cloud"]

    def _answer(self, found, terminal):
        if found["visit"]:
            requests.get(found["visit"])
        else:
            typed = {"password": self.account.password, "passcode": self.account.passcode(), "yes": "y"}
            os.write(terminal, f"{typed[found.lastgroup]}\n".encode())
