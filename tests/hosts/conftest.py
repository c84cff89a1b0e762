import asyncio
import json
import shlex
from types import SimpleNamespace

import pytest
from click.testing import CliRunner

from setpoint.cli.main import main
from setpoint.client.target import Target
from setpoint.engine.runtime.pace import SANDBOX_PACE
from setpoint.sandbox.server import DROP, Sandbox
from tests.support.fleet import Fleet
from tests.support.states import migrated_state

KILLED = -9


class Hosts:
    """`setpoint hosts`, in this process. `changes` are the requests of the last run that asked for one."""

    def __init__(self, sandbox, folder):
        self.sandbox, self.folder, self.user = sandbox, folder, "admin"
        self.state, self._running = "state.db", None

    def __call__(self, *words, status=0):
        self.sandbox.requests.clear()
        variables = self.sandbox.environ(self.user) | {
            "OS_CLOUD": None,
            "SETPOINT_STATE": str(self.folder / self.state),
        }
        try:
            result = CliRunner().invoke(
                main, ["hosts", *map(str, words)], env=variables, catch_exceptions=False
            )
        except asyncio.CancelledError:
            result = SimpleNamespace(exit_code=KILLED, output="")
        self.requests = list(self.sandbox.requests)
        self.changes = [request for request in self.requests if request.changes]
        assert status in (None, result.exit_code), result.output
        return result

    def kill(self):
        """From another thread. As after `kill -9`, it sends and stores nothing more, and its hooks run on."""
        loop = self._running.get_loop()
        loop.call_soon_threadsafe(lambda: [task.cancel() for task in asyncio.all_tasks(loop)])

    def kill_at(self, test, when="after"):
        async def watch(request, phase):
            if phase == when and test(request):
                self.sandbox.intercept = None
                self.kill()
                return DROP
            return None

        self.sandbox.intercept = watch

    def sent(self, word):
        return sum(word.encode() in request.content for request in self.changes)

    def hook(self, name, then="true"):
        """A hook that notes its host in a file, for `ran`."""
        return f'echo "$SETPOINT_HOST" >> {shlex.quote(str(self.folder / name))}; {then}'

    def ran(self, name):
        return (self.folder / name).read_text().split() if (self.folder / name).exists() else []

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
    hosts, connect = Hosts(sandbox, tmp_path), Target.connect

    def noting_the_task(*arguments):
        hosts._running = asyncio.current_task()
        return connect(*arguments)

    monkeypatch.setattr(Target, "connect", noting_the_task)
    return hosts


@pytest.fixture
def small(sandbox, fleet):
    """Puts hosts with room for so many servers of m1.tiny in place of the sandbox's own."""

    def replace(**slots):
        with sandbox.edit() as cloud:
            for host in cloud.hosts.all():
                cloud.providers.remove(cloud.providers[host["node_id"]])
                cloud.hosts.remove(host)
        for name, count in slots.items():
            sandbox.add("host", name, ram=512 + 512 * count)
        return list(slots)

    return replace
