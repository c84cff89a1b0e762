"""Each command is dropped, as by `kill -9`, before and after every change, and must finish when run again."""

import asyncio
from collections import Counter

import pytest

from setpoint.cli.commands.hosts.progress import Lines
from setpoint.cloud.connect import connect
from setpoint.hosts import apply, file, plan
from setpoint.hosts.runner import Runner
from setpoint.hosts.spec import EvictionSpec, HostSpec, Policy, SmokeTest
from setpoint.sandbox.server import DROP
from setpoint.store.store import Store


@pytest.fixture
def killed(sandbox, tmp_path):
    """Runs a command until it gets through, or only until `first` is true of a request that has landed."""

    async def run(command, holding, first):
        loop, seen, kills = asyncio.get_running_loop(), set(), 0

        async def kill(request, phase):
            # A test server has a new name at each try.
            key = (request.method, request.path, request.path == "/servers" or request.content, phase)
            if request.changes and key not in seen and (not first or (phase == "after" and first(request))):
                seen.add(key)
                loop.call_soon_threadsafe(task.cancel)
                return DROP
            return None

        async def once():
            runner = Runner(cloud, store.hosts, Lines(), seconds=30, first_poll=0.002)
            if not holding:
                return await command(runner)
            with runner.holding(holding):
                return [await command(runner)]

        async with connect(config=sandbox.cloud_config("admin")) as cloud:
            with Store(tmp_path / "state.db") as store:
                sandbox.intercept = kill
                while True:
                    await asyncio.wait([task := asyncio.create_task(once())])
                    kills += task.cancelled()
                    assert kills < 100
                    if first or not task.cancelled():
                        break
                sandbox.intercept = None
        assert first or all(outcome.succeeded for outcome in task.result()), task.result()
        return kills

    return lambda command, *holding, first=None: asyncio.run(run(command, holding, first))


def test_drain_offboard_and_onboard(killed, fleet, sandbox):
    fleet.aggregate("a", hosts=["cmp3"])
    states = fleet.populate("cmp3", "cmp1")
    assert killed(lambda runner: runner.drain(EvictionSpec("cmp3"), ""), "cmp3") == 2 * (1 + 5 + 1)
    fleet.assert_moved(states, "cmp3")
    assert all(len(fleet.migrations(id)) == 1 for id in states)

    sandbox.stop_host("cmp3")
    sandbox.fail_next("provider.cleanup")
    assert killed(lambda runner: runner.offboard(EvictionSpec("cmp3"), ""), "cmp3") == 2 * 3
    fleet.assert_gone("cmp3")

    sandbox.start_host("cmp3")
    sandbox.requests.clear()
    spec = HostSpec("cmp3", test=SmokeTest(), aggregates=frozenset("a"), traits=frozenset({"CUSTOM_A"}))
    assert killed(lambda runner: runner.onboard(spec), "cmp3") == 2 * 7
    assert (
        Counter(each.status for each in sandbox.requests if each.changes and each.path == "/servers")[202]
        == 1
    )
    assert (fleet.servers_on("cmp3"), fleet.membership("cmp3")) == (set(), {"a"})
    assert fleet.disabled() == {}


def test_stop_enable_and_evacuate(killed, fleet, sandbox):
    server = fleet.boot("tenant", "cmp3")
    killed(lambda runner: runner.drain(EvictionSpec("cmp3", Policy.STOP), ""), "cmp3")
    killed(lambda runner: runner.enable("cmp3"), "cmp3")
    assert fleet.where(server) == ("cmp3", "ACTIVE")
    sandbox.stop_host("cmp3")
    killed(lambda runner: runner.drain(EvictionSpec("cmp3", Policy.EVACUATE), ""), "cmp3")
    assert fleet.migrations(server) == [("evacuation", "done")]


def test_enable_confirms_the_migration_of_a_killed_drain(killed, hosts, fleet):
    server, staying = fleet.boot("moving", "cmp3", "SHUTOFF"), fleet.boot("staying", "cmp3")
    killed(
        lambda runner: runner.drain(EvictionSpec("cmp3", parallel=1), ""),
        "cmp3",
        first=lambda r: b"migrate" in r.content,
    )
    hosts("enable", "cmp3", "-y")
    assert (fleet.migrations(server), fleet.servers_on("cmp3")) == ([("migration", "confirmed")], {staying})


@pytest.mark.slow
def test_apply(killed, hosts, fleet, sandbox):
    fleet.aggregate("old", "az1", ["cmp1"], KEY="1")
    server = fleet.boot("stopped", "cmp3", "SHUTOFF")
    sandbox.add("host", "retired")
    sandbox.stop_host("retired")
    sandbox.fail_next("provider.cleanup")
    text = """
        aggregates: {old: {state: absent}, new: {availability_zone: az2, metadata: {a: 1}, hosts: [cmp1]}}
        hosts: {cmp1: {traits: [CUSTOM_A]}, cmp3: {maintenance: manual}, retired: {maintenance: termination}}
    """

    async def command(runner):
        return await apply.apply(await plan.plan(file.read("file:///h", text), runner.cloud), runner, print)

    assert killed(command) > 20
    fleet.assert_moved({server: "SHUTOFF"}, "cmp3")
    fleet.assert_gone("retired")
    hosts.apply(text)
    assert hosts.changes == []
