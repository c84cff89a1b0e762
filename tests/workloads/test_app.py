"""The reference workloads, through the command."""

import asyncio
import itertools
import threading
from collections import Counter

import pytest

from setpoint.client.inputs import read_bundle
from setpoint.sandbox.server import DROP, Sandbox
from tests.support.command import Command
from tests.support.lab import environ
from tests.support.rig import Rig
from tests.support.shared import WORKLOADS


def app_census(count):
    """What `app.yaml` adds to a project. The router has a port, and a gateway port that is the cloud's."""
    once = Counter(network=1, subnet=1, router=1, port=1, security_group=1, server_group=1)
    return once + Counter(dict.fromkeys(("server", "port", "volume", "floatingip"), count))


@pytest.fixture
def app():
    def up(count, stack="app"):
        return "up", stack, "-t", WORKLOADS / "app.yaml", "--parameter", f"count={count}", "--yes"

    return up


@pytest.fixture
def private_network():
    return False


@pytest.fixture
def setpoint(any_rig, tmp_path):
    return Command(tmp_path, environ(any_rig.config))


@pytest.mark.smoke
@pytest.mark.slow
async def test_the_app_comes_up_grows_and_leaves_nothing(any_rig, setpoint, app):
    rig, before = any_rig, await any_rig.census()
    await asyncio.to_thread(setpoint, *app(10))
    assert await rig.census() == before + app_census(10)
    first, untouched = await asyncio.to_thread(setpoint.ids, "app"), await rig.inventory()

    assert not (await asyncio.to_thread(setpoint.json, *app(10)))["changed"]
    await asyncio.to_thread(setpoint, *app(11))

    grown = await rig.inventory()
    assert first.items() <= (await asyncio.to_thread(setpoint.ids, "app")).items()
    assert all(untouched[kind].items() <= grown[kind].items() for kind in ("server", "volume", "floatingip"))
    assert await rig.census() == before + app_census(11)
    await asyncio.to_thread(setpoint, "destroy", "app", "--yes")
    assert await rig.census() == before


@pytest.mark.smoke
async def test_a_hundred_nested_stacks(setpoint):
    up = ("up", "nested", "-t", WORKLOADS / "nested.yaml", "--parameter", "count=100", "--yes")
    await asyncio.to_thread(setpoint, *up)
    states = Counter(
        row["resource_status"] for row in await asyncio.to_thread(setpoint.json, "resources", "nested")
    )
    assert states == {"CREATE_COMPLETE": 401}


class KillAt:
    """Kills the command at its n-th request, before or after the cloud acts on it."""

    def __init__(self, number, phase):
        self.left, self.phase = number, phase

    def __call__(self, _request, phase):
        self.left -= phase == self.phase
        return self.left < 0


@pytest.mark.parametrize("phase", [pytest.param("before", marks=pytest.mark.long), "after"])
@pytest.mark.parametrize(
    "destroying", [False, pytest.param(True, marks=pytest.mark.long)], ids=["up", "destroy"]
)
@pytest.mark.parametrize(
    "count",
    [
        pytest.param(1, marks=pytest.mark.slow),
        pytest.param(10, marks=[pytest.mark.long, pytest.mark.timeout(0)]),
    ],
)
async def test_a_kill_at_every_request(rig, count, destroying, phase):
    source = read_bundle(str(WORKLOADS / "app.yaml"), [], [f"count={count}"], [])
    before = await rig.census()
    for number in itertools.count():
        stack = f"app{number}"  # Under one name, each run would also look for the twins of all before it.
        if destroying:
            await rig.up(source, stack=stack)
        wanted = None if destroying else source
        killed = await rig.killed(rig.up(wanted, stack=stack), KillAt(number, phase))
        await rig.up(wanted, stack=stack)
        assert await rig.census() == (before if destroying else before + app_census(count)), number
        if not destroying:
            await rig.destroy(stack)
        if not killed:
            break
    assert number > 10


@pytest.mark.long
@pytest.mark.timeout(0)
@pytest.mark.parametrize("phase", ["before", "after"])
async def test_kill_9_at_every_request_of_a_real_process(tmp_path, app, phase):
    """Each run is killed one request later than the last, and is followed by one that is left alone."""
    with Sandbox().in_thread() as sandbox:
        setpoint, rig = Command(tmp_path, sandbox.environ()), Rig(sandbox.cloud_config(), tmp_path, sandbox)
        before = await rig.census()

        def killed(words, when):
            started = threading.Event()

            async def intercept(request, at):
                if request.service != "identity" and when(request, at):
                    started.wait()
                    process.kill()
                    return DROP
                return None

            sandbox.intercept = intercept
            with setpoint.start(*words) as process:
                started.set()
                process.communicate()
            sandbox.intercept = None
            return process.returncode != 0

        for number in itertools.count():
            hits, stack = [], f"app{number}"
            for words, census in (
                (app(2, stack), before + app_census(2)),
                (("destroy", stack, "--yes"), before),
            ):
                hits.append(killed(words, KillAt(number, phase)))
                setpoint(*words)
                assert await rig.census() == census, (number, words)
            if not any(hits):
                break


@pytest.mark.lab
@pytest.mark.timeout(0)
@pytest.mark.parametrize("events", [2, 12, 35, 60, 85, 110])
async def test_kill_9_on_the_lab(lab_rig, tmp_path, app, events):
    """Both commands are killed once they have reported this many events, of some 135."""
    setpoint, before = Command(tmp_path, environ(lab_rig.config)), await lab_rig.census()
    for words, census in ((app(10), before + app_census(10)), (("destroy", "app", "--yes"), before)):
        with setpoint.start(*words) as process:
            reported = (line for line in process.stdout if "Z  " in line)
            assert len(list(itertools.islice(reported, events))) == events
            await asyncio.sleep(0.15)  # The requests that the last events announced are then on their way.
            process.kill()
        setpoint(*words)
        assert await lab_rig.census() == census
