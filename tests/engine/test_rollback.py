"""A rollback deletes only what its own command made, keeps what it cannot undo, and finishes."""

import pytest

from setpoint.model.problems import InvalidInput
from tests.support import servers
from tests.support.losses import RETAIN, SNAPSHOT, boot_volume, booting_from, failing, ids_of
from tests.support.rig import actions, bundle, template
from tests.support.samples import group, network, port, ref, resource, server, volume


@pytest.mark.parametrize("was_complete", [False, True])
async def test_what_an_earlier_command_made_is_kept(rig, was_complete):
    files = {"inner.yaml": template({"disk": volume()})}
    earlier = {"disk": volume(), "inner": resource("inner.yaml"), "bad": failing("disk", "inner")}
    if was_complete:
        await rig.up({})
    await rig.attempt(bundle(earlier, files=files))
    disks = await ids_of(rig, "volume")

    result = await rig.attempt(
        bundle(earlier | {"new": volume(), "bad": failing("new")}, files=files), rollback=True
    )
    assert result.state == "ROLLBACK_COMPLETE"
    assert await ids_of(rig, "volume") == disks
    assert set(rig.ids()) == {"disk", "inner", "inner/disk"}
    assert any(warning.startswith("disk is kept") for warning in result.warnings)


async def test_what_a_kept_resource_has_come_to_need_is_kept_too(rig):
    await rig.attempt({"vm": server(), "bad": failing("vm")})
    moved = network() | {"port": port(), "vm": server(networks=[{"port": ref("port")}]), "bad": failing("vm")}
    assert (await rig.attempt(moved, rollback=True)).state == "ROLLBACK_COMPLETE"
    assert set(rig.ids()) == {"vm", "port", "subnet", "net"}


async def test_a_grown_volume_stays_so_and_the_rest_is_undone(any_rig):
    rig = any_rig
    await rig.up({"disk": volume(name="a")})
    result = await rig.attempt({"disk": volume(name="b", size=2), "bad": failing("disk")}, rollback=True)
    cloud = await rig.inventory()
    assert (result.state, cloud["server"]) == ("ROLLBACK_COMPLETE", {})
    assert [(each["name"], each["size"]) for each in cloud["volume"].values()] == [("a", 2)]
    assert actions(await rig.plan({"disk": volume(name="a", size=2)})) == {}


@pytest.mark.parametrize("by_this_command", [False, True])
async def test_a_server_is_rebuilt_back_only_by_the_command_that_rebuilt_it(rig, by_this_command):
    await rig.up({"vm": server()})
    rebuilt = {"vm": server(image="fedora"), "bad": failing("vm")}
    if not by_this_command:
        await rig.attempt(rebuilt)
    assert (await rig.attempt(rebuilt, rollback=True)).state == "ROLLBACK_COMPLETE"
    [vm] = rig.sandbox.inventory()["server"]
    assert rig.sandbox.names()["image"][vm["image_id"]] == ("cirros" if by_this_command else "fedora")


async def test_the_plan_of_a_rollback_has_only_what_it_will_do(rig):
    await rig.up({"disk": volume()})
    await rig.attempt({"disk": volume(), "earlier": volume(), "bad": failing("earlier")})
    await rig.attempt(
        {"disk": volume(size=2), "earlier": volume(), "later": volume(), "bad": failing("later", "disk")}
    )
    assert actions(await rig.plan({"disk": volume()}, rolling_back=True)) == {
        "later": "delete",
        "bad": "delete",
    }


async def test_a_server_that_is_deleted_while_it_builds_may_pass_through_error(rig):
    rig.sandbox.delays.of |= {"server.create": 3600, "server.delete": 0.1}
    assert await rig.killed(
        rig.up({"vm": server()}),
        lambda seen, _: not seen.changes and rig.sandbox.inventory()["server"] and rig.ids().get("vm"),
    )
    await rig.destroy()
    assert await ids_of(rig, "server") == set()


async def test_a_rollback_names_the_volume_that_its_server_leaves_behind(rig):
    disk = {"image": "cirros", "volume_size": 1, "boot_index": 0, "delete_on_termination": False}
    result = await rig.attempt(
        {"vm": servers.server(image=None, block_device_mapping_v2=[disk]), "bad": failing("vm")},
        rollback=True,
    )
    [left] = await ids_of(rig, "volume")
    assert list(result.warnings) == [f"vm: It leaves behind volume {left}."]


def scaling(size, **properties):
    limits = {"min_size": 1, "max_size": 5, "desired_capacity": size, "resource": volume()}
    return {"all": resource("OS::Heat::AutoScalingGroup", **limits | properties)}


def removing(count, *names):
    return {"all": group(count, volume(), removal_policies=[{"resource_list": list(names)}])}


ROLLING = {"rolling_updates": {"min_in_service": 2}}
GROUP_CHANGES = {
    "grow": (scaling(1), scaling(3)),
    "shrink": (scaling(3), scaling(1)),
    "roll": (scaling(2, **ROLLING), scaling(2, **ROLLING, resource=volume(name="new"))),
    "remove": (removing(3), removing(2, "0")),
}


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "rollback"),
    [*((name, True) for name in GROUP_CHANGES), *((name, False) for name in ("grow", "shrink", "remove"))],
)
async def test_going_back_after_a_failure_elsewhere_finds_a_groups_members(rig, name, rollback):
    before, after = GROUP_CHANGES[name]
    await rig.up(before)
    members = await ids_of(rig, "volume")
    assert not (await rig.attempt(after | {"bad": failing("all")}, rollback=rollback)).succeeded
    plan = await rig.up(before)
    assert await ids_of(rig, "volume") == members
    assert not (rollback and plan.changes)


async def test_a_rollback_does_not_take_away_a_policy(rig):
    await rig.up({"disk": volume()})
    await rig.attempt({"disk": volume() | RETAIN, "bad": failing("disk")}, rollback=True)
    await rig.destroy()
    assert len(await ids_of(rig, "volume")) == 1


async def test_a_plan_refuses_to_shrink_a_volume_that_an_interrupted_update_grew(rig):
    await rig.up({"disk": volume()})
    assert await rig.killed(
        rig.up({"disk": volume(size=2)}), lambda seen, phase: seen.changes and phase == "after"
    )
    rig.sandbox.settle()
    with pytest.raises(InvalidInput, match="a volume cannot shrink"):
        await rig.plan({"disk": volume()})


async def test_a_rollback_keeps_the_volume_that_a_new_servers_snapshot_rests_on(rig):
    await rig.up({})
    stack = {
        "boot": boot_volume(),
        "box": booting_from("boot", delete=False) | SNAPSHOT,
        "bad": failing("box"),
    }
    assert (await rig.attempt(stack, rollback=True)).state == "ROLLBACK_COMPLETE"
    assert list(rig.ids()) == ["boot"]
