"""`delete_on_termination` before compute 2.85, where Nova cannot be told to spare a volume after all."""

import pytest

from setpoint.model.problems import InvalidInput
from tests.support.losses import (
    RETAIN,
    boot_volume,
    booting_from,
    change,
    hand_made_volume,
    ids_of,
    until_volume,
)
from tests.support.servers import failure, server, show

pytestmark = pytest.mark.slow

FAILS = {"lab:fail": "spawn"}


@pytest.fixture
async def old(any_rig):
    if any_rig.sandbox:
        any_rig.sandbox.play("train")
    async with any_rig.cloud() as cloud:
        if await cloud.compute.supports("2.85"):
            pytest.skip("the lab is not an old release")
    return any_rig


@pytest.fixture
async def given(old):
    """A bootable volume that is no resource of the stack."""
    async with old.cloud() as cloud:
        return await hand_made_volume(old, imageRef=await cloud.resolve("glance.image", "cirros"))


def declared(**properties):
    return {"boot": boot_volume(), "vm": booting_from("boot", **properties)}


async def test_the_stacks_volume_survives_a_failed_boot_and_replacements(old):
    await failure(old, declared(metadata=FAILS))
    volume = old.ids()["boot"]
    await old.up(declared())
    first = old.ids()["vm"]

    await failure(old, declared(config_drive=True, metadata=FAILS))
    plan = await old.up(declared(config_drive=True))
    assert not any(each.data_loss for each in plan.changes)
    assert old.ids()["vm"] != first
    assert [each["id"] for each in (await show(old))["os-extended-volumes:volumes_attached"]] == [volume]

    await old.destroy()
    assert await ids_of(old, "volume") == set()


async def test_a_given_volume_goes_with_the_last_server_alone(old, given):
    await failure(old, {"vm": booting_from(given, metadata=FAILS)})
    await old.up({"vm": booting_from(given)})
    assert not change(await old.up({"vm": booting_from(given, config_drive=True)}), "vm").data_loss
    assert await ids_of(old, "volume") == {given}

    assert given in change(await old.destroy(), "vm").loses
    assert await ids_of(old, "volume") == set()


async def test_a_rollback_leaves_a_given_volume(old, given):
    late = server(metadata=FAILS) | {"depends_on": "vm"}
    await failure(old, {"vm": booting_from(given), "late": late}, "late", rollback=True)
    assert (await ids_of(old, "server"), await ids_of(old, "volume")) == (set(), {given})


async def test_a_retained_volume_outlives_its_server(old):
    await old.up(declared() | {"boot": boot_volume() | RETAIN})
    volume = old.ids()["boot"]
    await old.destroy()
    assert await ids_of(old, "volume") == {volume}


async def test_a_volume_whose_server_was_deleted_by_hand_is_left(old, given):
    await old.up({"vm": booting_from(given)})
    await old.request("compute", "delete", f"/servers/{old.ids()['vm']}")
    await old.eventually(lambda: ids_of(old, "server"), set())
    await old.destroy()
    assert await ids_of(old, "volume") == {given}


def after_the_servers_deletion(request, phase):
    return phase == "before" and request.method == "delete" and "/volumes/" in request.path


async def test_a_destroy_that_is_killed_between_the_two_is_finished(old, given):
    await old.up({"vm": booting_from(given)})
    assert await old.killed(old.destroy(), after_the_servers_deletion)
    assert (await ids_of(old, "server"), await ids_of(old, "volume")) == (set(), {given})

    assert given in change(await old.destroy(), "vm").loses
    assert await ids_of(old, "volume") == set()


async def test_an_up_after_such_a_kill_uses_the_volume_again(old, given):
    await old.up({"vm": booting_from(given)})
    assert await old.killed(old.destroy(), after_the_servers_deletion)
    await old.up({"vm": booting_from(given)})
    await until_volume(old, given, "in-use")


@pytest.mark.parametrize("is_declared", [True, False])
async def test_a_volume_that_nova_has_marked_stops_a_replacement_at_plan(rig, is_declared):
    """Such are the servers that Heat made."""
    async with rig.cloud() as cloud:
        given = await hand_made_volume(rig, imageRef=await cloud.resolve("glance.image", "cirros"))

    def stack(**properties):
        return declared(**properties) if is_declared else {"vm": booting_from(given, **properties)}

    await rig.up(stack())
    rig.sandbox.play("train")
    rig.tap.requests.clear()
    with pytest.raises(InvalidInput, match=r"Keeping volume .* needs compute API 2\.85"):
        await rig.up(stack(config_drive=True))
    assert rig.tap.changes == []


async def test_a_volume_that_is_rescued_during_an_interrupted_deletion_stays(old):
    data = await hand_made_volume(old)
    device = {"volume_id": data, "boot_index": -1, "delete_on_termination": True}
    await old.up({"vm": server(block_device_mapping_v2=[device])})
    path = f"/servers/{old.ids()['vm']}"
    assert await old.killed(old.destroy(), lambda seen, phase: seen.method == "delete" and phase == "before")
    await old.request("compute", "delete", f"{path}/os-volume_attachments/{data}")
    await until_volume(old, data, "available")
    await old.request("compute", "delete", path)
    await old.eventually(lambda: ids_of(old, "server"), set())
    assert (await old.call("resume")).succeeded
    assert await ids_of(old, "volume") == {data}
