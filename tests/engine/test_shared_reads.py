"""Deletions that come at the same moment share their reads, and are checked as if each had its own."""

import asyncio

import pytest

from setpoint.resources.neutron.lookups import Lookup
from tests.support.losses import attach_by_hand, hand_made_volume, ids_of, until_volume
from tests.support.neutron import foreign, network, neutron, port, routed
from tests.support.servers import server

pytestmark = pytest.mark.slow


def ports_and_addresses(count):
    ports = {f"port{number}": port() | {"depends_on": "subnet"} for number in range(count)}
    return ports | {
        f"ip{number}": neutron("FloatingIP", floating_network="public") for number in range(count)
    }


async def test_the_reads_of_a_destroy_do_not_grow_with_its_ports_and_floating_ips(rig):
    async def reads(count):
        await rig.up(network() | ports_and_addresses(count))
        rig.sandbox.requests.clear()
        await rig.destroy()
        return [each for each in rig.sandbox.requests if each.service == "network" and not each.changes]

    few, many = await reads(2), await reads(12)
    assert len(many) == len(few)
    assert all(each.query.keys() & {"id", "port_id", "limit"} for each in many if each.path == "/floatingips")


@pytest.mark.parametrize("listing", ["whole", "lagging", "forbidden"])
async def test_a_floating_ip_that_is_put_to_use_after_the_plan_stays_and_the_others_go(rig, listing):
    await rig.up(routed() | {"port": port() | {"depends_on": "interface"}}, stack="user")
    [target] = (key for key, each in (await rig.inventory())["port"].items() if not each["device_owner"])
    if listing == "lagging":
        rig.sandbox.inject("lag", "network", "GET", "/floatingips", count=100)
    await rig.up({f"ip{number}": neutron("FloatingIP", floating_network="public") for number in range(3)})
    used, proposal = rig.ids()["ip1"], await rig.propose(None)
    await rig.up({"link": neutron("FloatingIPAssociation", floatingip_id=used, port_id=target)}, stack="late")
    if listing == "forbidden":
        rig.sandbox.inject("error_before", "network", "GET", "/floatingips", count=100, status=403)

    rig.sandbox.requests.clear()
    async with rig.stacks() as stacks:
        failures = (await stacks.apply(proposal)).failures
    assert list(failures) == ["ip1"]
    assert f"association {used}/{target}" in failures["ip1"]
    assert sum(each.method == "DELETE" for each in rig.sandbox.requests) == 2
    was_read_alone = any(each.path == f"/floatingips/{used}" for each in rig.sandbox.requests)
    assert was_read_alone == (listing != "whole")


async def test_a_port_that_is_put_to_use_after_the_plan_stays_and_the_others_go(rig):
    await rig.up(routed() | {f"port{number}": port() | {"depends_on": "interface"} for number in range(3)})
    ids, proposal = rig.ids(), await rig.propose(None)
    address = neutron("FloatingIP", floating_network="public", port_id=ids["port1"])
    await rig.up({"ip": address}, stack="late")
    async with rig.stacks() as stacks:
        assert list((await stacks.apply(proposal)).failures) == ["port1"]
    assert await ids_of(rig, "port") & set(ids.values()) == {ids["port1"]}


async def test_a_volume_that_is_attached_by_hand_at_the_last_moment_is_spared(rig):
    await rig.up({f"vm{number}": server() for number in range(3)})
    last, theirs = rig.ids()["vm2"], await hand_made_volume(rig)

    async def attach(request, phase):
        if (request.method, request.path, phase) == ("delete", f"/servers/{last}", "before"):
            await attach_by_hand(rig, last, theirs)

    rig.tap.watcher = attach
    assert not any(each.cascade for each in (await rig.destroy()).changes)
    assert any(
        each.method == "POST" and "os-volume_attachments" in each.path for each in rig.sandbox.requests
    )
    await until_volume(rig, theirs, "available")


async def test_nobody_is_given_a_listing_that_was_requested_before_they_asked(rig):
    await rig.up(network())
    net, lookup, later = rig.ids()["net"], Lookup("/ports", "ports", "name"), []

    async def ask_meanwhile(request, phase):
        if (request.method, phase) == ("listing", "after"):
            rig.tap.watcher = None
            await foreign(rig, "port", network_id=net, name="by hand")
            later.append(asyncio.ensure_future(lookup.find(cloud, "by hand")))
            await asyncio.sleep(0)

    async with rig.cloud() as cloud:
        rig.tap.around(cloud)
        rig.tap.watcher = ask_meanwhile
        assert not await lookup.find(cloud, "by hand")
        assert len(await later[0]) == 1
