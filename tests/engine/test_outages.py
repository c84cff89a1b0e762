"""A running operation waits for the cloud until its timeout, and nothing else does."""

import asyncio
import time
from dataclasses import replace

import pytest

from tests.support.rig import STACK
from tests.support.samples import network, port, ref, resource, server, volume
from tests.support.waiting import until

pytestmark = pytest.mark.slow

STATUSES = [0, 413, 429, 500, 502, 503]
ATTACHED = resource("OS::Cinder::VolumeAttachment", instance_uuid=ref("server"), volume_id=ref("disk"))
WHOLE = network() | {"port": port(), "server": server(), "disk": volume(), "attached": ATTACHED}


@pytest.mark.slow
@pytest.mark.parametrize("status", STATUSES)
async def test_a_stack_comes_and_goes_through_outages(rig, status):
    """Each lasts far longer than the tries of a request, and than the patience of a plan."""
    rig.cloud_pace = replace(rig.cloud_pace, patience=0.1)
    empty = await rig.census()
    outages = [
        rig.sandbox.inject("outage", None, "POST", path, status=status, seconds=0.4)
        for path in ("/servers", "*/os-volume_attachments")
    ]
    await rig.up(WHOLE)
    assert await rig.census() - empty == {"network": 1, "subnet": 1, "port": 2, "server": 1, "volume": 1}
    outages.append(rig.sandbox.inject("outage", None, "DELETE", status=status, seconds=0.4))
    await rig.destroy()
    assert await rig.census() == empty
    assert all(each.hits for each in outages)


@pytest.mark.parametrize("status", [413, 500])
async def test_a_wait_outlasts_an_outage(rig, status):
    outage = rig.sandbox.inject("error_before", "compute", "GET", "/servers/*-*", status=status, count=40)
    await rig.up({"server": server()})
    assert outage.hits == 40


async def test_a_create_that_gets_503_goes_on_and_one_that_gets_500_does_not(rig):
    rig.sandbox.inject("error_before", "network", "POST", "/networks", count=7)
    await rig.up({"net": network()["net"]})
    rig.sandbox.inject("error_before", "network", "POST", "/subnets", count=10**6, status=500)
    assert "answered 500" in (await rig.attempt(network())).failures["subnet"]


async def test_a_token_is_renewed_once_keystone_is_back(rig):
    rig.sandbox.inject("expire_token", "network", "POST")
    async with rig.cloud():
        outage = rig.sandbox.inject("error_before", "identity", "POST", count=20)
    await rig.up(network())
    assert outage.hits == 20


async def test_a_413_about_a_quota_is_not_waited_out(rig):
    def use_it_up(request, phase):
        if request.changes:
            rig.sandbox.set_quota("volume.gigabytes", 0)
        return asyncio.sleep(0)

    rig.sandbox.intercept = use_it_up
    assert "quota" in (await rig.attempt({"disk": volume()}, timeout_minutes=0.1)).failures["disk"]


async def test_the_timeout_ends_it_and_names_the_cause(rig):
    rig.sandbox.inject("outage", "network", "POST", seconds=60)
    result = await rig.attempt(network(), timeout_minutes=0.015)
    assert "timed out" in result.reason and "The network service at http" in result.reason
    rig.sandbox.faults.clear()
    assert (await rig.call("resume")).succeeded


async def test_a_cancel_ends_even_a_long_pause_at_once(rig):
    throttled = rig.sandbox.inject("throttle", "volume", "POST", count=1000, retry_after=60)
    up = asyncio.ensure_future(rig.attempt({f"disk{n}": volume() for n in range(3)}))
    await until(lambda: throttled.hits)
    async with asyncio.timeout(10):
        await rig.call("cancel")
        assert "cancelled" in (await up).reason
    assert not rig.sandbox.inventory()["volume"]


async def test_an_object_that_cannot_be_read_holds_up_no_other(rig):
    rig.sandbox.delays.of["volume.create"] = 3600
    up = asyncio.ensure_future(rig.attempt({"good": volume(name="good"), "bad": volume(name="bad")}))
    await until(lambda: len(rig.sandbox.inventory()["volume"]) == 2)
    [bad] = [each["id"] for each in rig.sandbox.inventory()["volume"] if each["name"] == "bad"]
    for path in (f"*/{bad}", "*/volumes/detail"):
        rig.sandbox.inject("error_before", "volume", "GET", path, count=10**6, status=500)
    rig.sandbox.settle()
    await until(lambda: rig.states()["good"] == "CREATE_COMPLETE")
    rig.sandbox.faults.clear()
    assert (await up).succeeded


async def test_a_deletion_is_checked_again_after_an_outage(rig):
    """What has come to depend on the object meanwhile is not lost with it."""
    await rig.up({"net": network()["net"]})
    net = rig.ids()["net"]
    refused = rig.sandbox.inject("error_before", "network", "DELETE", count=10**6, status=429)
    destroy = asyncio.ensure_future(rig.attempt(None))
    await until(lambda: refused.hits)
    body = {"subnet": {"network_id": net, "cidr": "10.7.0.0/24", "ip_version": 4}}
    await rig.request("network", "post", "/subnets", body)
    hits = refused.hits
    await until(lambda: destroy.done() or refused.hits > hits + 1)
    rig.sandbox.faults.clear()
    assert not (await destroy).succeeded
    assert net in (await rig.inventory())["network"]


@pytest.mark.parametrize("status", STATUSES)
async def test_a_plan_gives_up_once_for_all_its_requests(rig, status):
    rig.cloud_pace = replace(rig.cloud_pace, patience=0.2, tries=10**6, throttled_tries=10**6)
    await rig.up({f"disk{n}": volume() for n in range(4)} | network())
    outage = rig.sandbox.inject("outage", status=status, seconds=5)
    plan = await rig.plan(None, stack=STACK)
    assert time.monotonic() < outage.ends_at
    assert plan.blockers
