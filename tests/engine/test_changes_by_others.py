"""What others have detached, taken or begun to use shows in the plan, before anything is changed."""

import pytest

from tests.engine.test_conflicts import ROUTED, floating
from tests.support.neutron import foreign
from tests.support.rig import STACK, actions, bundle, template
from tests.support.samples import group, network, port, ref, resource, server, volume

DEVICES = "block_device_mapping_v2"


def mapped(**options):
    device = {"volume_id": ref("disk"), "boot_index": -1, **options}
    return {"disk": volume(), "vm": server(block_device_mapping_v2=[device])}


async def disks(rig, server_id):
    shown = await rig.request("compute", "get", f"/servers/{server_id}", version="2.3")
    attached = shown["server"]["os-extended-volumes:volumes_attached"]
    return {each["id"]: each["delete_on_termination"] for each in attached}


async def until(rig, volume_id, wanted):
    async def status():
        return (await rig.request("volume", "get", f"/volumes/{volume_id}"))["volume"]["status"]

    await rig.eventually(status, wanted)


async def detach(rig, server_id, volume_id):
    await rig.request("compute", "delete", f"/servers/{server_id}/os-volume_attachments/{volume_id}")
    await until(rig, volume_id, "available")
    await rig.eventually(lambda: disks(rig, server_id), {})


async def attach(rig, server_id, volume_id):
    body = {"volumeAttachment": {"volumeId": volume_id}}
    await rig.request("compute", "post", f"/servers/{server_id}/os-volume_attachments", body)
    await until(rig, volume_id, "in-use")


async def test_a_detached_block_device_is_drift_and_is_attached_again_once_free(any_rig):
    rig, source = any_rig, mapped(delete_on_termination=True) | {"other": server(name="other")}
    await rig.up(source)
    ids = rig.ids()
    await detach(rig, ids["vm"], ids["disk"])
    [drift] = await rig.call("drift")
    assert (drift.resource, drift.reason, drift.repair) == ("vm", f"{DEVICES} changed", "converge")

    await attach(rig, ids["other"], ids["disk"])
    [blocker] = (await rig.plan(source, converge=True)).blockers
    assert f"given to server other ({ids['other']}) by hand" in blocker
    source["vm"]["properties"]["name"] = "renamed"
    await rig.up(source)

    await detach(rig, ids["other"], ids["disk"])
    assert actions(await rig.up(source, converge=True)) == {"vm": "update"}
    assert await disks(rig, ids["vm"]) == {ids["disk"]: True}
    assert rig.ids() == ids and not await rig.call("drift")


@pytest.mark.parametrize("phase", ["before", "after"])
async def test_attaching_it_again_survives_a_kill(rig, phase):
    await rig.up(mapped())
    ids = rig.ids()
    await detach(rig, ids["vm"], ids["disk"])
    converge = rig.attempt(mapped(), converge=True)
    assert await rig.killed(converge, lambda request, now: request.method == "post" and now == phase)
    await rig.up(mapped(), converge=True)
    assert rig.ids() == ids and await disks(rig, ids["vm"]) == {ids["disk"]: False}


async def test_a_device_that_cannot_come_back_in_place_costs_no_server(rig):
    source = {"vm": server(block_device_mapping_v2=[{"image": "cirros", "volume_size": 1, "boot_index": -1}])}
    await rig.up(source)
    [made] = await disks(rig, vm := rig.ids()["vm"])
    await detach(rig, vm, made)
    await rig.up(source, converge=True)
    await detach(rig, vm, made)
    await rig.request("volume", "delete", f"/volumes/{made}")
    rig.sandbox.settle()
    plan = await rig.plan(source, converge=True, refresh=True)
    assert not plan.changes and [each.repair for each in plan.drift] == ["replace"]


async def test_a_floating_ip_that_was_moved_by_hand_blocks_its_repair(rig):
    entry = {"port": ref("p"), "floating_ip": ref("f")}
    other = server(name="other", networks=[{"port": ref("q")}])
    source = network() | ROUTED | {"f": floating(), "vm": server(networks=[entry]), "other": other}
    await rig.up(source)
    ids = rig.ids()
    await rig.request("network", "put", f"/floatingips/{ids['f']}", {"floatingip": {"port_id": ids["q"]}})
    plan = await rig.plan(source, converge=True, refresh=True)
    [change] = next(each for each in plan.drift if each.resource == "vm").differences
    assert change.actual == [change.declared[0] | {"floating_ip": None}]
    assert [f"given to server other ({ids['other']}) by hand" in each for each in plan.blockers] == [True]

    await rig.request("network", "put", f"/floatingips/{ids['f']}", {"floatingip": {"port_id": None}})
    await rig.up(source, converge=True)
    assert rig.ids() == ids and not await rig.call("drift")


async def test_a_port_is_not_taken_from_a_server_that_is_left_out_but_can_be_swapped(rig):
    def wired(**ports):
        servers = {name: server(networks=[{"port": ref(each)}]) for name, each in ports.items()}
        return network() | {"p": port(), "q": port()} | servers

    await rig.up(wired(a="p", b="q"))
    [blocker] = (await rig.plan(wired(a="q", b="p"), targets=["a"])).blockers
    assert blocker.endswith("b is left out. Include that too.")
    assert not (await rig.plan(wired(a="q", b="p"))).blockers


def shared():
    groups = {name: resource("OS::Neutron::SecurityGroup") for name in ("used", "unused")}
    return network() | groups | {"disk": volume()}


def blocked(plan):
    return dict(each.split(": ", 1) for each in plan.blockers)


async def test_what_another_stack_or_a_hand_made_port_uses_blocks_the_deletion(any_rig):
    rig = any_rig
    await rig.up(shared())
    ids = rig.ids()
    user = server(name="hz", networks=[{"subnet": ids["subnet"]}], security_groups=[ids["used"]])
    await rig.up({"hz": user}, stack="two")
    try:
        [hz] = (await rig.inventory())["server"]
        await attach(rig, hz, ids["disk"])
        for source in (None, {}):
            found = blocked(await rig.plan(source))
            assert found.keys() == {"net", "subnet", "used", "disk"}
            assert all("used by hz of stack two." in each for each in found.values())
            assert not (await rig.plan(source, together_with=[rig.root("two").key])).blockers
    finally:
        await rig.destroy("two")

    theirs = await foreign(rig, "port", network_id=ids["net"], security_groups=[ids["unused"]])
    found = blocked(await rig.plan(None))
    await rig.request("network", "delete", f"/ports/{theirs['id']}")
    assert found.keys() == {"net", "subnet", "unused"}
    assert f"port {theirs['id']}, which is in no stack" in found["net"]
    await rig.destroy()


async def test_a_server_in_no_stack_is_named_and_the_listings_are_shared(rig):
    source = shared() | {"vm": server(name="kept", networks=[{"network": ref("net")}])}
    await rig.up(source)
    rig.sandbox.requests.clear()
    assert not (await rig.plan(None)).blockers
    assert (
        len(
            [each for each in rig.sandbox.requests if each.path == "/ports" and "device_id" not in each.query]
        )
        == 2
    )
    vm = rig.ids()["vm"]
    await rig.edit("forget", "vm")
    assert f"server kept ({vm}), which is in no stack" in blocked(await rig.plan(None))["subnet"]


async def test_a_renamed_object_is_hinted_at_although_it_changes(rig):
    await rig.up({"a": volume(name="a"), "b": volume(name="b"), "vm": server()})
    inner = template({"data": volume(name="b", size=2)})
    after = {"c": volume(name="c"), "db": {"type": "file:///db.yaml"}, "pool": group(1, server())}
    hints = " ".join((await rig.plan(bundle(after, files={"db.yaml": inner}))).warnings)
    for move in ("a c`", "b db/data -t FILE`", "vm pool/0 -t FILE`"):
        assert f"`setpoint move {STACK} {move}" in hints


async def test_what_an_interrupted_update_did_is_not_taken_for_a_change_by_hand(rig):
    await rig.up({"vm": server(name="old", flavor="m1.tiny")})
    update = rig.attempt({"vm": server(name="new", flavor="m1.small")})
    assert await rig.killed(update, lambda request, now: request.method == "put" and now == "after")
    [drift] = await rig.call("drift")
    assert drift.repair is None and "An update that did not finish set name." in drift.advice

    [change] = (await rig.plan({"vm": server(name="old", flavor="m1.tiny")}, refresh=True)).changes
    assert [(each.property, each.old, each.new) for each in change.differences] == [("name", "new", "old")]
    assert not change.overwrites
