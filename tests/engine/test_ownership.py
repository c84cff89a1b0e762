"""One owner at a time: superseding, cancelling, timing out, and the epoch."""

import asyncio
import shutil

import pytest

from setpoint.engine.operations.queue import StackBusy
from setpoint.store.errors import ClaimLost
from tests.support.rig import STACK
from tests.support.samples import network, port, server, volume

SLOW = network() | {"server": server(), "after": port() | {"depends_on": "server"}}


@pytest.fixture
def building(rig):
    """Starts an operation whose server stays in BUILD until `rig.sandbox.settle()`."""

    async def start(source=SLOW, **options):
        rig.sandbox.delays.of["server.create"] = 3600
        task = asyncio.ensure_future(rig.attempt(source, **options))
        while not rig.sandbox.inventory()["server"]:
            assert not task.done(), task.result()
            await asyncio.sleep(0.005)
        return task

    return start


async def test_a_destroy_supersedes_a_running_create(rig, building):
    before = await rig.census()
    first = await building()
    await rig.destroy()
    assert "newer operation" in (await first).reason
    assert await rig.census() == before


async def test_an_update_supersedes_a_running_create(rig, building):
    first = await building()
    await rig.up(network() | {"other": port()})
    assert not (await first).succeeded
    assert set(rig.states()) == {"net", "subnet", "other"}
    assert (await rig.census())["server"] == 0


async def test_a_running_operation_shows_as_running_and_refuses_a_resume(rig, building):
    first = await building()
    assert rig.status()["stack_status"] == "CREATE_IN_PROGRESS"
    with pytest.raises(StackBusy):
        await rig.call("resume")
    rig.sandbox.settle()
    assert (await first).succeeded


async def test_cancel_stops_it_and_resume_carries_on(rig, building):
    first = await building()
    result = await rig.call("cancel")
    assert (result.state, result.reason) == ("CREATE_FAILED", "Cancelled")
    assert not (await first).succeeded
    assert "after" not in rig.states()
    assert not any("IN_PROGRESS" in state for state in rig.states().values())
    rig.sandbox.settle()
    assert (await rig.call("resume")).succeeded
    assert (await rig.census())["server"] == 1


async def test_cancel_can_roll_back(rig, building):
    await rig.up(network())
    before = await rig.census()
    first = await building()
    assert (await rig.call("cancel", rollback=True)).state == "ROLLBACK_COMPLETE"
    await first
    assert await rig.census() == before


async def test_a_timeout_fails_the_operation(rig, building):
    result = await (await building(timeout_minutes=0.01))
    assert "timed out" in result.reason
    assert rig.states()["server"] == "CREATE_FAILED"


async def test_an_owner_that_has_lost_its_claim_changes_nothing_more(rig, building):
    first = await building({"server": server(), "after": volume() | {"depends_on": "server"}})
    shutil.rmtree(f"{rig.state}.locks")
    rig.store.claim(rig.root(STACK))
    sent = len([request for request in rig.sandbox.requests if request.changes])
    rig.sandbox.settle()
    with pytest.raises(ClaimLost):
        await first
    assert len([request for request in rig.sandbox.requests if request.changes]) == sent
