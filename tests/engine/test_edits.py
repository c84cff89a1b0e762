"""After `move`, `adopt` or `forget`, the stored template is no trap. Adopting compares before it takes."""

import pytest

from setpoint.model.problems import InvalidInput
from tests.support.losses import change, failing, hand_made_volume, ids_of
from tests.support.rig import actions, bundle, template
from tests.support.samples import network, resource, server, volume

STORED = {"data": volume()}


async def edited(rig, command):
    """Gives a template that has the change."""
    if command == "move":
        await rig.edit("move", "data", "db")
        return {"db": volume()}
    if command == "forget":
        await rig.edit("forget", "data")
        return {}
    await rig.edit("adopt", "more", await hand_made_volume(rig), bundle(both := STORED | {"more": volume()}))
    return both


@pytest.mark.parametrize("command", ["move", "forget", "adopt"])
async def test_the_stored_template_is_refused_until_a_new_one_is_given(rig, command):
    await rig.up(STORED)
    following = await edited(rig, command)
    disks = await ids_of(rig, "volume")
    with pytest.raises(InvalidInput, match="stored template of stack test is from before"):
        await rig.plan(STORED, stored_template=True, converge=True)

    await rig.up(following)
    await rig.up(following, stored_template=True, rollback=True)
    assert await ids_of(rig, "volume") == disks


@pytest.mark.parametrize("command", ["move", "forget"])
async def test_there_is_no_rollback_to_a_template_from_before_the_edit(rig, command):
    await rig.up(STORED)
    following = await edited(rig, command) | {"bad": failing()}
    with pytest.raises(InvalidInput, match="cannot be rolled back"):
        await rig.plan(following, rollback=True)
    await rig.attempt(following)
    with pytest.raises(InvalidInput, match="cannot be rolled back"):
        await rig.call("cancel", rollback=True)
    assert len(await ids_of(rig, "volume")) == 1


async def test_a_rollback_keeps_what_was_adopted(rig):
    await rig.up(STORED)
    following = await edited(rig, "adopt")
    assert (await rig.attempt(following | {"bad": failing()}, rollback=True)).state == "ROLLBACK_COMPLETE"
    assert set(rig.ids()) == {"data", "more"}
    with pytest.raises(InvalidInput, match="before more was adopted"):
        await rig.plan(STORED, stored_template=True)


async def test_a_failed_operation_is_not_resumed_across_a_move(rig):
    await rig.attempt(STORED | {"bad": failing("data")})
    await rig.edit("move", "data", "db")
    with pytest.raises(InvalidInput, match="before data was moved to db"):
        await rig.call("resume")


async def test_an_edit_that_is_undone_leaves_the_stored_template_usable(rig):
    await rig.up(STORED)
    await rig.edit("move", "data", "db")
    await rig.edit("move", "db", "data")
    assert actions(await rig.plan(STORED, stored_template=True)) == {}


async def test_two_resources_that_swap_names_outdate_the_template(rig):
    await rig.up(both := {"a": volume(), "b": volume(image="cirros")})
    for old, new in (("a", "spare"), ("b", "a"), ("spare", "b")):
        await rig.edit("move", old, new)
    with pytest.raises(InvalidInput, match="is from before"):
        await rig.plan(both, stored_template=True)


async def test_adopt_lists_what_differs_and_what_it_cannot_check(any_rig):
    rig = any_rig
    await rig.up(network() | {"vm": server(user_data="a")}, stack="test")
    ids = rig.ids()
    for path in ("vm", "subnet"):
        await rig.edit("forget", path)
    declared = network() | {"vm": server(user_data="b", flavor="m1.small")}
    declared["subnet"]["properties"]["cidr"] = "10.9.0.0/23"

    await rig.edit("adopt", "vm", ids["vm"], bundle(declared))
    assert [each.property for each in change(rig.last_plan, "vm").differences] == ["flavor"]
    assert any("user_data" in each and "could not be checked" in each for each in rig.last_plan.warnings)

    await rig.edit("adopt", "subnet", ids["subnet"], bundle(declared))
    assert [(each.property, each.old) for each in change(rig.last_plan, "subnet").differences] == [
        ("cidr", "10.9.0.0/24")
    ]
    assert actions(await rig.plan(declared)) == {"vm": "update", "subnet": "replace"}


async def test_adopt_starts_a_stack_with_its_nested_stacks(rig):
    source = bundle({"inner": resource("inner.yaml")}, files={"inner.yaml": template(STORED)})
    disk = await hand_made_volume(rig)
    await rig.edit("adopt", "inner/data", disk, source)
    await rig.up(source, stored_template=True)
    assert (rig.ids()["inner/data"], await ids_of(rig, "volume")) == (disk, {disk})
    assert rig.status()["stack_status"] == "CREATE_COMPLETE"


async def test_removing_an_external_id_is_an_import_and_takes_no_other_stacks_object(rig):
    await rig.up(STORED, stack="owner")
    [theirs] = await ids_of(rig, "volume")
    await rig.up({"data": volume() | {"external_id": theirs}})
    with pytest.raises(InvalidInput, match="already managed, as data of stack owner"):
        await rig.plan(STORED)

    await rig.up({"data": volume() | {"external_id": await hand_made_volume(rig)}})
    assert actions(await rig.up(STORED)) == {"data": "import"}
    await rig.destroy()
    assert await ids_of(rig, "volume") == {theirs}
