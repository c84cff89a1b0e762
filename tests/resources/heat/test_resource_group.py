"""A group's members, its removal policies and every form of its attributes."""

import pytest

from setpoint.model.problems import InvalidInput
from tests.support.rig import actions, bundle
from tests.support.servers import ref, resource

NET = resource("Neutron::Net", name="net-%index%")


def group(count, *removed, member=NET, outputs=None, **properties):
    policies = {"removal_policies": [{"resource_list": list(removed)}]} if removed else {}
    declared = resource("Heat::ResourceGroup", count=count, resource_def=member, **policies, **properties)
    paths = (outputs or {}) | {"removed": ["removed_rsrc_list"]}
    return bundle(
        {"group": declared},
        outputs={name: {"value": {"get_attr": ["group", *path]}} for name, path in paths.items()},
    )


def members(rig):
    return {path.removeprefix("group/"): id for path, id in rig.ids().items() if "/" in path}


def members_changed(plan):
    return {path.removeprefix("group/"): action for path, action in actions(plan).items() if "/" in path}


async def test_growing_and_shrinking_touch_only_the_last_members(any_rig):
    rig = any_rig
    await rig.up(group(2))
    first = members(rig)
    assert members_changed(await rig.up(group(3))) == {"2": "create"}
    assert members_changed(await rig.up(group(1))) == {"1": "delete", "2": "delete"}
    assert members(rig) == {"0": first["0"]}
    assert {net["name"] for net in (await rig.inventory())["network"].values()} - {"private"} == {"net-0"}


async def test_a_member_is_removed_by_name_or_reference_and_its_name_is_not_used_again(any_rig):
    rig = any_rig
    await rig.up(group(3))
    first = members(rig)
    assert members_changed(await rig.up(group(2, "0"))) == {"0": "delete"}
    assert members_changed(await rig.up(group(2, first["1"]))) == {"1": "delete", "3": "create"}
    assert await rig.attempt(group(2, first["1"])) is None

    await rig.up(group(3))
    assert (members(rig).keys(), members(rig)["2"]) == ({"2", "3", "4"}, first["2"])
    assert (await rig.outputs())["removed"] == ["0", "1"]


async def test_the_update_mode_gives_names_back(any_rig):
    rig = any_rig
    await rig.up(group(3))
    await rig.up(group(2, 0))
    plan = await rig.up(group(2, 1, removal_policies_mode="update"))
    assert members_changed(plan) == {"0": "create", "1": "delete"}
    assert (await rig.outputs())["removed"] == ["1"]


async def test_every_attribute_form(any_rig):
    rig = any_rig
    outputs = {
        "refs": ["refs"],
        "one ref": ["refs", 1],
        "refs_map": ["refs_map"],
        "of all": ["name"],
        "path in all": ["show", "name"],
        "by member": ["attributes", "name"],
        "member": ["resource.2"],
        "dotted": ["resource.2.name"],
        "listed": ["resource.2", "show", "name"],
    }
    await rig.up(group(2, "1", outputs=outputs))
    ids = members(rig)
    assert await rig.outputs() == {
        "refs": [ids["0"], ids["2"]],
        "one ref": ids["2"],
        "refs_map": ids,
        "of all": ["net-0", "net-2"],
        "path in all": ["net-0", "net-2"],
        "by member": {"0": "net-0", "2": "net-2"},
        "member": ids["2"],
        "dotted": "net-2",
        "listed": "net-2",
        "removed": ["1"],
    }


async def test_an_empty_group_has_empty_attributes(rig):
    await rig.up(group(0, outputs={"refs": ["refs"], "names": ["name"], "map": ["attributes", "name"]}))
    assert await rig.outputs() == {"refs": [], "names": [], "map": {}, "removed": []}


async def test_a_changed_definition_updates_members_in_place(rig):
    await rig.up(group(2))
    first = members(rig)
    plan = await rig.up(group(2, member=resource("Neutron::Net", name="new-%index%")))
    assert (members_changed(plan), members(rig)) == ({"0": "update", "1": "update"}, first)


async def test_nested_groups_each_have_their_own_index_var(rig):
    inner = resource("Heat::Value", value={"at": ["%row%.%index%"]})
    row = resource("Heat::ResourceGroup", count=2, resource_def=inner)
    await rig.up(group(2, member=row, index_var="%row%", outputs={"grid": ["value", "at", 0]}))
    assert (await rig.outputs())["grid"] == [["0.0", "0.1"], ["1.0", "1.1"]]


async def test_members_wait_for_what_their_definition_refers_to(rig):
    port = resource("Neutron::Port", network=ref("net"))
    await rig.up({"net": NET, "group": resource("Heat::ResourceGroup", count=2, resource_def=port)})
    ports = (await rig.inventory())["port"]
    assert [ports[id]["network_id"] for id in members(rig).values()] == [rig.ids()["net"]] * 2


async def test_a_mistake_in_the_definition_is_found_before_anything_is_made(rig):
    with pytest.raises(InvalidInput, match="nmae"):
        await rig.up(group(2, member=resource("Neutron::Net", nmae="x")))
    assert rig.tap.changes == []
