"""Volumes attach under both names."""

import pytest

from setpoint.model.problems import InvalidInput
from tests.support.rig import actions
from tests.support.servers import act, failure
from tests.support.volumes import VM, attached, attachment, live, volume, whereabouts

both_names = pytest.mark.parametrize("family", ["OS", "AWS"])
ON_VM = ("in-use", {"vm": "c"})


@both_names
async def test_each_step_is_waited_for_and_a_change_moves_the_volume(any_rig, family):
    rig, ends = any_rig, {"vm": VM, "other": VM, "disk": volume(family)}
    await rig.up(ends | {"link": attachment(family)})
    assert await whereabouts(rig) == ON_VM

    plan = await rig.up(ends | {"link": attachment(family, server="other", device="/dev/vdd")})
    assert actions(plan) == {"link": {"OS": "update", "AWS": "replace"}[family]}
    assert not plan.changes[0].data_loss
    assert await whereabouts(rig) == ("in-use", {"other": "d"})

    await rig.up(ends)
    assert await whereabouts(rig) == ("available", {})


@both_names
async def test_a_volume_that_is_still_attached_is_not_deleted(any_rig, family):
    rig = any_rig
    await rig.up({"vm": VM, "disk": volume(family)})
    ids, earlier = rig.ids(), await rig.propose({"vm": VM})
    body = {"volumeAttachment": {"volumeId": ids["disk"], "device": "/dev/vdc"}}
    await rig.request("compute", "post", f"/servers/{ids['vm']}/os-volume_attachments", body)
    await rig.eventually(lambda: whereabouts(rig), ON_VM)

    assert "used by vm" in (await rig.plan({"vm": VM})).blockers[0]
    async with rig.stacks() as stacks:
        reason = (await stacks.apply(earlier)).failures["disk"]
    assert "Volume in use" in reason
    assert ids["vm"] in reason
    assert await whereabouts(rig) == ON_VM

    await rig.up({"vm": VM, "disk": volume(family)})
    assert rig.ids() == ids


@pytest.mark.parametrize("device", ["/dev/vda", "/dev/sdb", "/dev/vdbb", "vdb"])
async def test_an_aws_device_must_match_its_pattern(rig, device):
    with pytest.raises(InvalidInput, match="Device"):
        await rig.plan({"vm": VM, "disk": volume(), "link": attachment("AWS", device=device)})


@both_names
async def test_the_volume_follows_a_server_that_is_replaced(any_rig, family):
    rig, rest = any_rig, {"disk": volume(family), "link": attachment(family)}
    await rig.up({"vm": VM} | rest)
    before = rig.ids()
    await rig.up({"vm": VM | {"properties": VM["properties"] | {"config_drive": True}}} | rest)
    assert (rig.ids()["disk"], await whereabouts(rig)) == (before["disk"], ON_VM)
    assert rig.ids()["vm"] != before["vm"]


async def test_a_refused_move_leaves_the_volume_where_it_was(any_rig):
    rig, second = any_rig, {"spare": volume(), "second": attachment(volume="spare", device="/dev/vdd")}
    await rig.up(attached() | second)
    clash = attached() | second | {"link": attachment(device="/dev/vdd")}
    assert "/dev/vdd" in await failure(rig, clash, "link")
    assert await whereabouts(rig) == ON_VM
    history = await rig.request("compute", "get", f"/servers/{rig.ids()['vm']}/os-instance-actions")
    assert [one["action"] for one in history["instanceActions"]].count("detach_volume") == 1

    await rig.up(attached() | {"link": attachment(device="/dev/vdd")})
    assert await whereabouts(rig) == ("in-use", {"vm": "d"})


async def test_two_servers_swap_their_volumes(any_rig):
    rig, ends = any_rig, {"vm": VM, "other": VM, "disk": volume(), "spare": volume()}
    await rig.up(ends | {"a": attachment(), "b": attachment(server="other", volume="spare")})
    await rig.up(ends | {"a": attachment(volume="spare"), "b": attachment(server="other")})
    assert await whereabouts(rig, "spare") == ON_VM
    assert await whereabouts(rig) == ("in-use", {"other": "c"})


async def test_an_attachment_that_was_there_before_is_not_taken_for_ours(rig):
    await rig.up(attached())
    await rig.edit("forget", "link")
    assert "Volume in use" in await failure(rig, attached(), "link")
    await rig.up({"vm": VM, "disk": volume()})
    assert await whereabouts(rig) == ON_VM


async def test_a_locked_server_keeps_its_volume_and_is_named(rig):
    await rig.up(attached())
    await act(rig, "lock")
    assert f"{rig.ids()['vm']} is locked" in await failure(rig, {"vm": VM, "disk": volume()}, "link")
    assert await whereabouts(rig) == ON_VM


async def test_a_failed_attach_is_reported_and_then_made_good(rig):
    rig.sandbox.fail_next("volume.attach")
    assert "did not attach" in await failure(rig, attached(), "link")
    assert (await live(rig))["status"] == "available"
    await rig.up(attached())
    assert await whereabouts(rig) == ON_VM


async def test_a_failed_detach_is_tried_again(rig):
    await rig.up(attached())
    rig.sandbox.fail_next("volume.detach")
    await rig.up({"vm": VM, "disk": volume()})
    assert await whereabouts(rig) == ("available", {})


async def test_a_volume_that_was_deleted_by_force_does_not_hold_up_its_server(rig):
    await rig.up(attached())
    with rig.sandbox.edit() as cloud:
        cloud.volumes.remove(cloud.volumes[rig.ids()["disk"]])
    await rig.destroy()
    assert rig.sandbox.inventory()["server"] == []
