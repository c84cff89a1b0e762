"""What the cloud deletes with an object is named, spared, or blocks the plan."""

import pytest

from setpoint.model.problems import SetpointError
from tests.support.losses import (
    RETAIN,
    SNAPSHOT,
    attach_by_hand,
    boot_volume,
    booting_from,
    change,
    changes,
    failing,
    hand_made_volume,
    ids_of,
    until_volume,
)
from tests.support.rig import bundle, template
from tests.support.samples import group, network, ref, resource, volume
from tests.support.servers import server

OWN_DISK = {"image": "cirros", "volume_size": 1, "boot_index": 0}


async def test_a_retained_volume_outlives_the_server_that_was_to_delete_it(any_rig):
    rig = any_rig
    await rig.up({"boot": boot_volume() | RETAIN, "vm": booting_from("boot")})
    boot = rig.ids()["boot"]
    plan = await rig.destroy()
    assert not any(each.data_loss for each in plan.changes)
    assert f"spares volume {boot}" in change(plan, "vm").reason
    await until_volume(rig, boot, "available")


async def test_a_renamed_server_keeps_its_boot_volume_and_goes_first(any_rig):
    rig = any_rig
    await rig.up({"boot": boot_volume(), "old": booting_from("boot")})
    boot = rig.ids()["boot"]
    plan = await rig.up({"boot": boot_volume(), "new": booting_from("boot")})
    assert (change(plan, "old").delete_first, change(plan, "old").data_loss) == (True, False)
    [link] = (await rig.inventory())["volume"][boot]["attachments"]
    assert link["server_id"] == rig.ids()["new"]


@pytest.mark.parametrize("when", ["before the plan", "after the plan"])
async def test_a_volume_that_was_attached_by_hand_is_spared(any_rig, when):
    rig = any_rig
    await rig.up({"vm": server()})
    theirs = await hand_made_volume(rig)
    proposal = await rig.propose(None)
    await attach_by_hand(rig, rig.ids()["vm"], theirs)
    async with rig.stacks() as stacks:
        assert (
            await stacks.apply(proposal if when == "after the plan" else await rig.propose(None))
        ).succeeded
    await until_volume(rig, theirs, "available")


async def test_a_forgotten_volume_is_spared(rig):
    await rig.up({"boot": boot_volume(), "vm": booting_from("boot")})
    boot = rig.ids()["boot"]
    await rig.edit("forget", "boot")
    await rig.destroy()
    await until_volume(rig, boot, "available")


async def test_an_outside_volume_goes_if_the_template_says_so_but_not_in_a_rollback(rig):
    outside = await hand_made_volume(
        rig, imageRef=next(i for i, n in rig.sandbox.names()["image"].items() if n == "cirros")
    )
    await rig.attempt({"vm": booting_from(outside), "bad": failing("vm")}, rollback=True)
    await until_volume(rig, outside, "available")

    await rig.up({"vm": booting_from(outside)})
    gone = change(await rig.destroy(), "vm")
    assert outside in gone.loses
    assert [each.id for each in gone.cascade] == [outside]
    await rig.eventually(lambda: ids_of(rig, "volume"), set())


async def test_a_volume_gets_its_backup_although_its_server_was_to_delete_it(rig):
    await rig.up({"boot": boot_volume() | SNAPSHOT, "vm": booting_from("boot")})
    boot = rig.ids()["boot"]
    await rig.destroy()
    assert [each["volume_id"] for each in rig.sandbox.inventory()["backup"]] == [boot]


@pytest.mark.parametrize(
    ("device", "noun"),
    [
        (OWN_DISK | {"boot_index": -1, "delete_on_termination": True}, "volume"),
        ({"ephemeral_size": 1}, "ephemeral disk"),
    ],
)
async def test_a_snapshot_of_a_server_does_not_cover_its_other_disks(rig, device, noun):
    rig.config = rig.sandbox.cloud_config("admin")
    flavor = {"name": "scratch", "ram": 512, "vcpus": 1, "disk": 1, "OS-FLV-EXT-DATA:ephemeral": 1}
    await rig.request("compute", "post", "/flavors", {"flavor": flavor})
    size = "m1.tiny" if noun == "volume" else "scratch"
    vm = server(flavor=size, networks=[{"allocate_network": "none"}], block_device_mapping_v2=[device])
    await rig.up({"vm": vm | SNAPSHOT})
    assert change(await rig.plan(None), "vm").loses.startswith(f"the data of {noun}")


async def test_a_replaced_server_names_the_boot_volume_that_it_leaves_behind(any_rig):
    rig = any_rig
    await rig.up({"vm": server(image=None, block_device_mapping_v2=[OWN_DISK])})
    [first] = await ids_of(rig, "volume")
    replaced = change(
        await rig.plan({"vm": server(image=None, block_device_mapping_v2=[OWN_DISK], user_data="b")}), "vm"
    )
    assert (first in replaced.loses, [each.id for each in replaced.left_behind]) == (True, [first])
    deleted = change(await rig.destroy(), "vm")
    assert (deleted.data_loss, [each.id for each in deleted.left_behind]) == (False, [first])


@pytest.mark.parametrize("whose", ["retained", "forgotten", "by hand", "another stack's"])
async def test_a_network_is_not_deleted_from_under_a_subnet_that_has_to_stay(any_rig, whose):
    rig, stack = any_rig, network()
    await rig.up(stack | {"subnet": stack["subnet"] | (RETAIN if whose == "retained" else {})})
    second = {"network_id": rig.ids()["net"], "cidr": "10.8.0.0/24", "ip_version": 4}
    if whose == "forgotten":
        await rig.edit("forget", "subnet")
    elif whose == "by hand":
        await rig.request("network", "post", "/subnets", {"subnet": second})
    elif whose == "another stack's":
        await rig.up(
            {"more": resource("OS::Neutron::Subnet", network=second["network_id"], cidr=second["cidr"])},
            stack="b",
        )
    before = await ids_of(rig, "subnet")

    with pytest.raises(SetpointError, match="net: Deleting it would also delete subnet"):
        await rig.destroy()
    assert await ids_of(rig, "subnet") == before


async def test_a_subnet_that_is_added_after_the_plan_stops_the_deletion(rig):
    await rig.up(network())
    proposal, subnet = (
        await rig.propose(None),
        {"network_id": rig.ids()["net"], "cidr": "10.8.0.0/24", "ip_version": 4},
    )
    theirs = (await rig.request("network", "post", "/subnets", {"subnet": subnet}))["subnet"]["id"]
    async with rig.stacks() as stacks:
        assert theirs in (await stacks.apply(proposal)).failures["net"]
    assert theirs in await ids_of(rig, "subnet")


async def test_a_subnet_whose_create_got_no_answer_is_the_stacks_own(rig):
    before = await rig.census()
    assert await rig.killed(
        rig.up(network()),
        lambda seen, phase: (seen.path, seen.method, phase) == ("/subnets", "post", "after"),
    )
    await rig.destroy()
    assert await rig.census() == before


@pytest.mark.parametrize("renamed", [False, True])
async def test_a_retained_key_pair_is_not_deleted_for_a_successor_of_its_name(rig, renamed):
    key = resource("OS::Nova::KeyPair", name="mine")
    await rig.up({"key": key | RETAIN})
    plan = await rig.plan(
        {"other": key} if renamed else {"key": key | RETAIN}, replace=[] if renamed else ["key"]
    )
    assert "retained" in plan.blockers[0]


async def test_a_key_pair_of_the_same_name_is_said_to_go_first(rig):
    key = {"key": resource("OS::Nova::KeyPair", name="mine")}
    await rig.up(key)
    assert change(await rig.up(key, replace=["key"]), "key").delete_first


async def test_what_cannot_be_made_again_is_data(rig):
    secret = resource("OS::Heat::RandomString")
    await rig.up(
        {
            "secret": secret,
            "kept": secret | RETAIN,
            "address": resource("OS::Neutron::FloatingIP", floating_network="public"),
        }
    )
    assert all(each.data_loss for each in (await rig.plan(None)).changes)


@pytest.mark.parametrize(
    ("properties", "disruption"),
    [
        ({"flavor": "m1.small"}, "reboot"),
        ({"image": "fedora"}, "reboot"),
        ({"user_data": "new"}, "reboot"),
        ({"networks": [{"allocate_network": "none"}]}, "network"),
        ({"networks": [{"network": "private"}, {"network": "private"}]}, None),
        ({"name": "new"}, None),
    ],
)
async def test_a_plan_names_each_reboot_and_loss_of_network(rig, properties, disruption):
    await rig.up({"vm": server()})
    assert change(await rig.plan({"vm": server(**properties)}), "vm").disruption == disruption


def holder(policy):
    return {"inner.yaml": template({"disk": volume() | policy})}


LEAVING = {
    "its condition turns false": lambda policy, on: bundle({"disk": volume() | policy | {"condition": on}}),
    "its nested stack's condition does": lambda policy, on: bundle(
        {"stack": resource("inner.yaml") | {"condition": on}}, files=holder(policy)
    ),
    "its group shrinks": lambda policy, on: bundle(
        {"all": group(int(on), resource("inner.yaml"))}, files=holder(policy)
    ),
}


@pytest.mark.parametrize("how", LEAVING)
async def test_retain_holds_in_the_update_that_adds_it(rig, how):
    await rig.up(LEAVING[how]({}, True))
    disks = await ids_of(rig, "volume")
    plan = await rig.up(LEAVING[how](RETAIN, False))
    assert not any(each.data_loss for each in plan.changes)
    rig.sandbox.settle()
    assert await ids_of(rig, "volume") == disks


async def test_retain_holds_although_the_update_that_added_it_failed_first(rig):
    await rig.up({"disk": volume()})
    disk = rig.ids()["disk"]
    await rig.attempt({"bad": failing(), "disk": volume() | RETAIN | {"depends_on": "bad"}})
    assert [each.action for each in changes(await rig.destroy(), "disk")] == ["retain"]
    assert await ids_of(rig, "volume") == {disk}


@pytest.mark.slow
@pytest.mark.parametrize("skip", range(5))
@pytest.mark.parametrize("count", [1, 2])
async def test_a_false_404_does_not_hide_what_has_to_be_spared_or_copied(rig, skip, count):
    await rig.up({"vm": server() | SNAPSHOT})
    vm, theirs, before = rig.ids()["vm"], await hand_made_volume(rig), rig.sandbox.inventory()
    await attach_by_hand(rig, vm, theirs)
    proposal = await rig.propose(None)
    rig.sandbox.inject("false_404", "compute", "GET", f"/servers/{vm}", skip=skip, count=count)
    async with rig.stacks() as stacks:
        await stacks.apply(proposal)

    rig.sandbox.settle()
    assert theirs in await ids_of(rig, "volume")
    after = rig.sandbox.inventory()
    assert after["server"] or len(after["image"]) > len(before["image"])


async def test_a_network_under_a_retained_port_blocks_the_plan(any_rig):
    rig = any_rig
    port = resource("OS::Neutron::Port", network=ref("net")) | {"depends_on": "subnet"}
    await rig.up(network() | {"port": port | RETAIN})
    blockers = (await rig.plan(None)).blockers
    assert [each.partition(":")[0] for each in blockers if "used by port, which stays" in each] == [
        "net",
        "subnet",
    ]
    await rig.up(network() | {"port": port})
    await rig.destroy()


async def test_the_snapshot_of_a_server_keeps_the_volumes_that_it_rests_on(any_rig):
    rig = any_rig
    own = server(image=None, block_device_mapping_v2=[OWN_DISK | {"delete_on_termination": True}])
    await rig.up({"vm": own | SNAPSHOT})
    [disk] = await ids_of(rig, "volume")
    deletion = change(await rig.destroy(), "vm")
    assert ([each.id for each in deletion.left_behind], deletion.data_loss) == ([disk], False)
    await until_volume(rig, disk, "available")


async def test_a_volume_that_a_snapshot_will_rest_on_cannot_be_deleted(rig):
    await rig.up({"boot": boot_volume(), "vm": booting_from("boot") | SNAPSHOT})
    assert "snapshot will rest on boot" in (await rig.plan(None)).blockers[0]


@pytest.mark.parametrize("replaced", [False, True])
async def test_a_server_in_error_gives_up_an_attached_volume_by_going(rig, replaced):
    mount = resource("OS::Cinder::VolumeAttachment", instance_uuid=ref("vm"), volume_id=ref("disk"))
    await rig.up(resources := {"vm": server(), "disk": volume() | RETAIN, "mount": mount})
    disk = rig.ids()["disk"]
    rig.sandbox.set_error(rig.ids()["vm"])
    if replaced:
        assert change(await rig.up(resources, converge=True), "vm").delete_first
    else:
        await rig.destroy()
    await until_volume(rig, disk, "in-use" if replaced else "available")


async def test_a_volume_under_a_retained_server_blocks_the_plan(rig):
    await rig.up({"boot": boot_volume(), "vm": booting_from("boot") | RETAIN})
    assert "boot: It cannot be deleted while it is used by vm" in (await rig.plan(None)).blockers[0]


async def test_a_subnet_under_a_port_that_would_not_move_blocks_the_plan(rig):
    def on(cidr):
        subnet = resource("OS::Neutron::Subnet", network=ref("net"), cidr=cidr)
        return network() | {"subnet": subnet, "port": resource("OS::Neutron::Port", network=ref("net"))}

    await rig.up(on("10.1.0.0/24"))
    assert "used by port, which stays" in (await rig.plan(on("10.2.0.0/24"))).blockers[0]


async def test_a_port_of_a_retained_server_blocks_the_plan(rig):
    vm = server(networks=[{"port": ref("nic")}])
    await rig.up({"nic": resource("OS::Neutron::Port", network="private"), "vm": vm | RETAIN})
    assert "nic: It cannot be deleted while it is used by vm" in (await rig.plan(None)).blockers[0]
