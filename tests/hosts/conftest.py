import json

import pytest
from click.testing import CliRunner

from setpoint.cli.main import main
from setpoint.client.target import Target
from setpoint.engine.runtime.pace import SANDBOX_PACE
from setpoint.sandbox.server import Sandbox
from tests.support.fleet import Fleet
from tests.support.states import migrated_state


class Hosts:
    """`setpoint hosts`, in this process. `changes` are the requests of the last run that asked for one."""

    def __init__(self, sandbox, folder):
        self.sandbox, self.folder, self.user = sandbox, folder, "admin"

    def __call__(self, *words, status=0):
        self.sandbox.requests.clear()
        variables = self.sandbox.environ(self.user) | {
            "OS_CLOUD": None,
            "SETPOINT_STATE": str(self.folder / "state.db"),
        }
        result = CliRunner().invoke(main, ["hosts", *map(str, words)], env=variables, catch_exceptions=False)
        self.requests = list(self.sandbox.requests)
        self.changes = [request for request in self.requests if request.changes]
        assert result.exit_code == status, result.output
        return result

    def json(self, *words, status=0):
        return json.loads(self(*words, "-f", "json", status=status).stdout)

    def file(self, content):
        path = self.folder / "hosts.yaml"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    def plan(self, text):
        return {
            each["resource"]: each["action"] for each in self.json("plan", "-t", self.file(text))["changes"]
        }

    def apply(self, text, status=0):
        return self("apply", "-t", self.file(text), "--yes", status=status)

    def refuses(self, *words, status=2):
        """What it says, having changed nothing."""
        said = self(*words, status=status).stderr
        assert self.changes == []
        return said


@pytest.fixture
def sandbox():
    with Sandbox().in_thread() as sandbox:
        yield sandbox


@pytest.fixture
def fleet(sandbox):
    return Fleet(sandbox.cloud_config("admin"))


@pytest.fixture
def hosts(sandbox, tmp_path, monkeypatch):
    monkeypatch.setattr(Target, "pace", SANDBOX_PACE)
    migrated_state(tmp_path)
    return Hosts(sandbox, tmp_path)
