"""What a server hands to its successor, and gets back when the successor fails."""

import pytest

from tests.support.rig import actions
from tests.support.servers import PRIVATE, alone, change_of, failure, ports_of, ref, resource, show

pytestmark = pytest.mark.slow

FAILS = {"config_drive": True, "metadata": {"lab:fail": "spawn"}}
WIRING = {
    "port": resource("Neutron::Port", network="private", fixed_ips=[{"ip_address": "10.0.1.5"}]),
    "public": resource("Neutron::FloatingIP", floating_network="public"),
}
NETWORKS = [
    {"port": ref("port")},
    PRIVATE | {"fixed_ip": "10.0.1.6"},
    {"subnet": "private-subnet", "fixed_ip": "10.0.1.7", "floating_ip": ref("public")},
]
ROOT = {"root": resource("Cinder::Volume", size=1, image="cirros")}


def wired(**properties):
    return WIRING | alone(networks=NETWORKS, **properties)


def on_volume(**properties):
    devices = [{"device_name": "vda", "volume_id": ref("root"), "delete_on_termination": True}]
    return ROOT | alone(image=None, block_device_mapping=devices, **properties)


async def wiring_of(rig):
    ports = await ports_of(rig)
    [floating] = (await rig.inventory())["floatingip"].values()
    assert floating["port_id"] == ports["10.0.1.7"]["id"]
    return {address: (port["mac_address"], port["name"]) for address, port in ports.items()}


async def test_the_successor_takes_over_ports_and_addresses(any_rig):
    rig = any_rig
    await rig.up(wired())
    first, census = rig.ids()["vm"], await rig.census()

    change = change_of(await rig.up(wired(config_drive=True)))
    assert (change.action, change.delete_first, change.data_loss) == ("replace", False, True)
    assert rig.ids()["vm"] != first
    assert (await wiring_of(rig)).keys() == {"10.0.1.5", "10.0.1.6", "10.0.1.7"}
    assert await rig.census() == census


@pytest.mark.parametrize("rollback", [False, True])
async def test_after_a_failed_replacement_the_old_server_gets_everything_back(any_rig, rollback):
    rig = any_rig
    await rig.up(wired())
    first, wiring, census = rig.ids()["vm"], await wiring_of(rig), await rig.census()

    await failure(rig, wired(**FAILS), rollback=rollback)
    if not rollback:
        await failure(rig, wired(**FAILS))
        assert await rig.census() == census
        assert not any(change.data_loss for change in (await rig.up(wired())).changes)
    assert rig.ids()["vm"] == first
    assert await wiring_of(rig) == wiring
    assert await rig.census() == census
    assert await rig.call("drift") == []


async def test_the_old_server_keeps_what_the_successor_does_not_need(any_rig):
    rig = any_rig
    await rig.up(alone())
    first, ports = rig.ids()["vm"], await ports_of(rig)
    await failure(rig, alone(**FAILS))
    assert await ports_of(rig, first) == ports


async def test_a_root_volume_outlives_the_server_that_was_to_delete_it(any_rig):
    rig = any_rig
    await rig.up(on_volume())
    root = rig.ids()["root"]

    assert change_of(await rig.up(on_volume(config_drive=True))).delete_first
    attached = (await show(rig))["os-extended-volumes:volumes_attached"]
    assert attached == [{"id": root, "delete_on_termination": True}]
    assert not change_of(await rig.up(ROOT)).data_loss
    assert (await rig.inventory())["volume"][root]["status"] == "available"


async def test_a_server_whose_volume_stays_loses_nothing(rig):
    await rig.up(ROOT | alone(image=None, block_device_mapping_v2=[{"volume_id": ref("root")}]))
    assert not change_of(await rig.plan(ROOT)).data_loss


async def test_a_server_in_error_makes_way_for_one_that_needs_its_ports(rig):
    await rig.up(wired())
    first = rig.ids()["vm"]
    rig.sandbox.set_error(first)

    change = change_of(await rig.up(wired(), converge=True))
    assert (change.action, change.delete_first, change.data_loss) == ("replace", True, True)
    assert len(await wiring_of(rig)) == 3


async def test_a_server_that_was_being_deleted_is_made_again(any_rig):
    rig = any_rig
    await rig.up(alone(networks=[{"subnet": "private-subnet", "fixed_ip": "10.0.1.5"}]))
    first, census = rig.ids()["vm"], await rig.census()
    assert await rig.killed(rig.destroy(), lambda request, phase: request.changes and phase == "after")

    plan = await rig.up(alone(networks=[{"subnet": "private-subnet", "fixed_ip": "10.0.1.5"}]))
    assert actions(plan)["vm"] in ("create", "replace")
    assert rig.ids()["vm"] != first
    assert await rig.census() == census
