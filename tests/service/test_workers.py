"""Worker processes on PostgreSQL, with the sandbox as their cloud."""

import asyncio
import json
import signal

import pytest

from tests.support.command import Command
from tests.support.rig import template
from tests.support.samples import group, network, port, resource, server, volume
from tests.support.service import running_service, tenant, until

pytestmark = pytest.mark.slow
STACK = {"box": server(), "disks": group(2, volume()) | {"depends_on": "box"}}


class Workers:
    def __init__(self, sandbox, folder, url):
        self._sandbox, self._folder, self._url = sandbox, folder, url
        self.logs = {}

    async def start(self, count):
        for number in range(count):
            variables = {
                "SETPOINT_STATE": self._url,
                "SETPOINT_KEY_FILE": str(self._folder / "state.db.key"),
                "SETPOINT_LEASE_SECONDS": "2",
                # Each is as if on a machine of its own, and so learns of a death only by the lease.
                "XDG_CACHE_HOME": str(self._folder / f"machine{number}"),
            }
            command = Command(self._folder, self._sandbox.environ("service") | variables)
            with (log := self._folder / f"worker{number}.log").open("w") as file:
                self.logs[command.start("worker", stdout=file, stderr=file)] = log
        await until(lambda: len(self.that_said("started")) == count)

    def that_said(self, event):
        def events(log):
            return [json.loads(line)["event"] for line in log.read_text().split("\n")[:-1]]

        return [process for process, log in self.logs.items() if event in events(log)]

    def close(self):
        for process in self.logs:
            process.kill()
            process.wait()


@pytest.fixture
async def site(sandbox, tmp_path, postgresql):
    """Two workers, and a tenant whose stack one of them is building."""
    url = postgresql.new_database()
    workers = Workers(sandbox, tmp_path, url)
    async with running_service(sandbox, tmp_path, state=url, work=False) as service:
        try:
            await workers.start(2)
            demo = await tenant(service, sandbox)
            sandbox.delays.of["server.create"] = 3600
            operation = await demo.create(STACK)
            await until(lambda: sandbox.inventory()["server"])
            [owner] = workers.that_said("an operation begins")
            yield workers, owner, demo, operation
        finally:
            workers.close()


async def assert_finished_once(sandbox, demo, operation):
    sandbox.settle()
    await demo.ends(operation, "CREATE_COMPLETE")
    assert set(demo.states().values()) == {"CREATE_COMPLETE"}
    assert [len(sandbox.inventory()[kind]) for kind in ("server", "volume")] == [1, 2]


@pytest.mark.parametrize("ending", [signal.SIGKILL, pytest.param(signal.SIGTERM, marks=pytest.mark.slow)])
async def test_the_other_worker_finishes_what_a_dead_one_began(sandbox, site, ending):
    _, owner, demo, operation = site
    owner.send_signal(ending)
    assert await asyncio.to_thread(owner.wait) == (0 if ending is signal.SIGTERM else -ending)
    assert demo.root.state == "CREATE_IN_PROGRESS"
    await assert_finished_once(sandbox, demo, operation)


async def test_a_worker_that_is_paused_past_its_lease_changes_nothing(sandbox, site):
    workers, owner, demo, operation = site
    owner.send_signal(signal.SIGSTOP)
    await until(lambda: workers.that_said("an operation is taken over"))
    await assert_finished_once(sandbox, demo, operation)
    stored = demo.root
    sandbox.requests.clear()

    owner.send_signal(signal.SIGCONT)

    await until(lambda: owner in workers.that_said("an operation is put off"))
    assert ([each for each in sandbox.requests if each.changes], demo.root) == ([], stored)


async def test_a_crash_of_postgresql_loses_nothing(sandbox, site, postgresql):
    workers, _, demo, operation = site
    await asyncio.to_thread(postgresql.crash)
    try:
        await until(lambda: workers.that_said("an operation is put off"))
    finally:
        await asyncio.to_thread(postgresql.start)
    await assert_finished_once(sandbox, demo, operation)
    await demo.ends(demo.delete(), "DELETE_COMPLETE")


def test_a_team_shares_the_state_from_the_command_line(sandbox, tmp_path, postgresql):
    shared = sandbox.environ() | {"SETPOINT_STATE": postgresql.new_database()}
    ours = Command(tmp_path, shared | {"SETPOINT_KEY_FILE": str(tmp_path / "team.key")})
    file = ours.write("stack.yaml", template(network() | {"port": port()}, description="a \0 b"))
    ours("up", "web", "-t", file, "--yes")

    (tmp_path / "other.key").write_text("A" * 43 + "=")
    stranger = Command(tmp_path, shared | {"SETPOINT_KEY_FILE": str(tmp_path / "other.key")})
    assert "No key in" in stranger("up", "second", "-t", file, "--yes", status=1).stderr
    assert [stack["stack_name"] for stack in stranger.json("list")] == ["web"]
    ours("destroy", "web", "--yes")


@pytest.mark.long
@pytest.mark.parametrize("database", ["sqlite", "postgresql"])
async def test_twenty_projects_create_two_hundred_stacks_at_once(sandbox, tmp_path, postgresql, database):
    stack = network() | {"port": port(), "box": server(networks=[{"port": {"get_resource": "port"}}])}
    stack |= {"disk": volume(), "secret": resource("OS::Heat::RandomString")}
    state = {"state": postgresql.new_database()} if database == "postgresql" else {}
    async with running_service(sandbox, tmp_path, pace=None, **state) as service:
        tenants = [
            await tenant(service, sandbox, f"tenant{project}", f"stack{number}")
            for project in range(1, 21)
            for number in range(10)
        ]
        await asyncio.gather(*(each.create(stack) for each in tenants))
        await until(lambda: not service.store.operations.busy_stacks(), 280)
        assert [root.state for root in service.roots()] == ["CREATE_COMPLETE"] * 200
    assert {len(sandbox.inventory(f"tenant{project}")["server"]) for project in range(1, 21)} == {10}
