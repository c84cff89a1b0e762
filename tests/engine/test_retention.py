"""Resources that are not made or not deleted: policies, `external_id`, adopt, forget and move."""

import pytest

from setpoint.model.problems import InvalidInput
from tests.support.rig import actions, bundle, template
from tests.support.samples import network, port, ref, resource, volume


async def test_retain_keeps_the_object_when_it_is_replaced_or_removed(any_rig):
    rig = any_rig
    await rig.up({"disk": volume()})
    first = rig.ids()["disk"]

    plan = await rig.up({"disk": volume() | {"deletion_policy": "Retain"}}, replace=["disk"])
    assert [(change.action, change.data_loss) for change in plan.changes] == [
        ("replace", False),
        ("retain", False),
    ]
    second = rig.ids()["disk"]
    assert actions(await rig.destroy()) == {"disk": "retain"}
    assert set((await rig.inventory())["volume"]) == {first, second}


def disk_under(policy, *, nested=False, fails=False):
    resources = {"disk": volume() | {"deletion_policy": policy}}
    files = {"inner.yaml": template(resources)} if nested else {}
    resources = {"inner": {"type": "inner.yaml"}} if nested else resources
    trouble = resource("OS::Heat::TestResource", fail=True) | {"depends_on": list(resources)}
    return bundle(resources | ({"trouble": trouble} if fails else {}), files=files)


@pytest.mark.parametrize("nested", [False, True])
@pytest.mark.parametrize(
    ("old", "new"), [("Retain", "Delete"), ("Snapshot", "Delete"), ("Retain", "Snapshot")]
)
async def test_a_less_safe_policy_is_in_the_plan_and_is_rolled_back(rig, old, new, nested):
    path = "inner/disk" if nested else "disk"
    await rig.up(disk_under(new, nested=nested))
    assert (await rig.up(disk_under(old, nested=nested))).warnings == ()

    await rig.attempt(disk_under(new, nested=nested, fails=True), rollback=True)

    assert rig.last_plan.warnings == (f"The deletion policy changes from {old} to {new} for {path}.",)
    assert (rig.status()["stack_status"], rig.instance(path).deletion_policy) == ("ROLLBACK_COMPLETE", old)


@pytest.mark.parametrize("nested", [False, True])
async def test_a_policy_that_a_rollback_kept_ends_with_the_next_update(rig, nested):
    path, plain = "inner/disk" if nested else "disk", disk_under("Delete", nested=nested)
    await rig.up(plain)
    await rig.attempt(disk_under("Retain", nested=nested, fails=True), rollback=True)
    assert rig.instance(path).deletion_policy == "Retain"

    assert "from Retain to Delete" in (await rig.up(plain)).warnings[0]
    assert rig.instance(path).deletion_policy == "Delete"
    assert await rig.attempt(plain) is None


async def test_snapshot_backs_a_volume_up_before_deleting_it(rig):
    await rig.up({"disk": volume() | {"deletion_policy": "Snapshot"}})
    disk = rig.ids()["disk"]
    [change] = (await rig.destroy()).changes
    inventory = rig.sandbox.inventory()
    assert not change.data_loss
    assert (inventory["volume"], [backup["volume_id"] for backup in inventory["backup"]]) == ([], [disk])


async def test_an_external_resource_is_never_written_or_deleted(any_rig):
    rig = any_rig
    await rig.up(network(), stack="owner")
    net = next(i.physical_id for i in rig.store.read_stack(rig.root("owner")).instances if i.name == "net")
    stack = {"net": resource("OS::Neutron::Net", name="ignored") | {"external_id": net}, "port": port()}

    rig.tap.requests.clear()
    assert actions(await rig.up(stack)) == {"net": "import", "port": "create"}
    assert await rig.attempt(stack) is None
    assert actions(await rig.destroy()) == {"net": "retain", "port": "delete"}
    assert all(request.path.startswith("/ports") for request in rig.tap.changes)


async def test_an_external_id_that_does_not_exist_is_bad_input(rig):
    with pytest.raises(InvalidInput, match="external_id"):
        await rig.plan({"net": resource("OS::Neutron::Net") | {"external_id": "0" * 32}})


async def test_a_resource_can_be_handed_over_to_an_external_id_under_another_name(rig):
    await rig.up({"old": volume()})
    disk = rig.ids()["old"]
    await rig.up({"new": volume() | {"external_id": disk}})
    assert list((await rig.inventory())["volume"]) == [disk]


async def test_move_renames_and_nests_with_no_change_in_the_cloud(rig):
    files = {"inner.yaml": template({})}
    await rig.up(bundle(network() | {"disk": volume(), "inner": {"type": "inner.yaml"}}, files=files))
    before = rig.ids()
    rig.tap.requests.clear()

    await rig.edit("move", "net", "lan")
    await rig.edit("move", "disk", "inner/data")

    subnet = resource("OS::Neutron::Subnet", network=ref("lan"), cidr="10.9.0.0/24")
    moved = {"lan": network()["net"], "subnet": subnet, "inner": {"type": "inner.yaml"}}
    assert actions(await rig.up(bundle(moved, files={"inner.yaml": template({"data": volume()})}))) == {}
    assert (rig.ids()["lan"], rig.ids()["inner/data"], rig.tap.changes) == (before["net"], before["disk"], [])


@pytest.mark.parametrize(("old", "new"), [("nope", "x"), ("net", "subnet"), ("net", "subnet/x"), ("net", "")])
async def test_a_move_that_makes_no_sense_is_refused(rig, old, new):
    await rig.up(network())
    with pytest.raises(InvalidInput):
        await rig.edit("move", old, new)
    assert set(rig.ids()) == {"net", "subnet"}


async def test_adopting_shows_what_it_takes_to_match_the_template(rig):
    await rig.up({})
    theirs = (await rig.request("network", "post", "/networks", {"network": {"name": "theirs"}}))["network"][
        "id"
    ]
    wanted = bundle({"net": resource("OS::Neutron::Net", name="ours")})

    await rig.edit("adopt", "net", theirs, wanted)

    [change] = (await rig.up(wanted)).changes
    assert [(d.property, d.old, d.new) for d in change.differences] == [("name", "theirs", "ours")]
    assert (await rig.inventory())["network"][theirs]["name"] == "ours"


async def test_adopt_refuses_what_is_missing_or_managed(rig):
    await rig.up({"one": volume(), "two": volume()})
    ids = rig.ids()
    await rig.edit("forget", "two")
    for path, physical_id, message in [
        ("two", ids["one"], "already managed"),
        ("one", ids["two"], "already stands for"),
        ("two", "0" * 32, "There is no"),
        ("three", ids["two"], "no resource"),
    ]:
        with pytest.raises(InvalidInput, match=message):
            await rig.edit("adopt", path, physical_id)
