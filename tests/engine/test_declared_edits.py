"""Moves and adoptions that are declared: shown in the plan, harmless to repeat, and with one owner."""

from itertools import count

import pytest

from setpoint.engine.state.tree import Tree
from setpoint.model.declarations import Declarations, Move
from setpoint.model.problems import InvalidInput
from setpoint.store.claim import Claim
from setpoint.store.errors import StoreError
from tests.support.losses import hand_made_volume, ids_of
from tests.support.rig import STACK, actions, bundle, template
from tests.support.samples import group, network, ref, resource, value, volume


def moving(old, new, source=STACK, target=STACK):
    return Declarations(moves=[Move(source, old, target, new)])


def owners(rig, physical_id):
    trees = (Tree(rig.store.read_stack(root)) for root in rig.store.roots(living=True))
    return [f"{tree.root.name}:{tree.path_of(each)}" for tree in trees for each in tree.holders(physical_id)]


async def test_a_move_into_a_new_nested_template(any_rig):
    rig = any_rig
    await rig.up({"data": volume()})
    disk = rig.ids()["data"]
    inner = template(
        {"data": volume(), "echo": value({"get_param": "note"})}, parameters={"note": {"type": "string"}}
    )
    source = bundle({"new": value("x"), "db": resource("db.yaml", note=ref("new"))}, files={"db.yaml": inner})
    rig.tap.requests.clear()
    plan = await rig.up(source, declared=moving("data", "db/data"))
    assert actions(plan)["db/data"] == "import" and not any(each.destructive for each in plan.changes)
    assert (rig.ids()["db/data"], rig.tap.changes) == (disk, [])
    assert not (await rig.propose(source, declared=moving("data", "db/data"))).needed


async def test_a_move_into_a_new_group(rig):
    await rig.up({"data": volume()})
    disk = rig.ids()["data"]
    await rig.up({"disks": group(2, volume())}, declared=moving("data", "disks/0"))
    assert rig.ids()["disks/0"] == disk and len(await ids_of(rig, "volume")) == 2


@pytest.mark.parametrize(
    ("source", "why"),
    [({"a": volume(), "c": volume()}, "still has it"), ({"b2": volume()}, "has no resource 'c'")],
)
async def test_a_move_that_the_template_contradicts_is_refused(rig, source, why):
    await rig.up({"a": volume()})
    with pytest.raises(InvalidInput, match=why):
        await rig.plan(source, declared=moving("a", "c"))


async def test_an_old_name_can_be_used_again_but_two_objects_cannot_become_one(rig):
    await rig.up({"a": volume()})
    await rig.up({"b": volume()}, declared=moving("a", "b"))
    for _ in range(2):
        await rig.up({"a": volume(), "b": volume()}, declared=moving("a", "b"))
    with pytest.raises(InvalidInput, match="both of them exist"):
        await rig.plan({"b": volume()}, declared=moving("a", "b"))


async def test_splitting_a_stack_changes_nothing_in_the_cloud(any_rig):
    rig, inner = any_rig, {"inner.yaml": template({"data": volume()})}
    whole = bundle(network() | {"db": resource("inner.yaml")}, files=inner)
    await rig.up(whole)
    await rig.edit("protect", "db/data")
    disk, declared = rig.ids()["db/data"], moving("db", "store", target="other")
    [blocker] = (await rig.plan(network(), declared=declared)).blockers
    assert "update that stack first" in blocker
    rig.tap.requests.clear()
    other = bundle({"store": resource("inner.yaml")}, files=inner)
    await rig.up(other, stack="other", declared=declared)
    with pytest.raises(InvalidInput, match="moved to other:store"):
        await rig.plan(whole, stored_template=True)
    await rig.up(network(), declared=declared)
    assert (owners(rig, disk), rig.tap.changes) == (["other:store/data"], [])
    assert "store/data is protected" in (await rig.plan(None, stack="other")).blockers[0]
    await rig.destroy()
    assert await ids_of(rig, "volume") == {disk}


@pytest.mark.slow
async def test_an_object_has_one_owner_wherever_a_move_between_stacks_is_cut_short(rig, monkeypatch):
    commit = Claim.commit
    for last in count():
        source, target = f"source{last}", f"target{last}"
        await rig.up({"data": volume()}, stack=source)
        [disk] = Tree(rig.store.read_stack(rig.root(source))).at("data")
        declared, commits = moving("data", "disk", source, target), count()

        def dying(claim, batch, commits=commits, last=last):
            if next(commits) >= last:
                raise StoreError("killed")
            commit(claim, batch)

        with monkeypatch.context() as patch:
            patch.setattr(Claim, "commit", dying)
            try:
                if (await rig.attempt({"disk": volume()}, stack=target, declared=declared)).succeeded:
                    break
            except StoreError:
                pass
        assert owners(rig, disk.physical_id) in ([f"{source}:data"], [f"{target}:disk"])
        await rig.up({"disk": volume()}, stack=target, declared=declared)
        await rig.up({}, stack=source, declared=declared)
        assert owners(rig, disk.physical_id) == [f"{target}:disk"]
    assert last > 3 and len(await ids_of(rig, "volume")) == last + 1


async def test_adoptions_are_planned_in_the_order_that_they_need(any_rig):
    rig = any_rig
    net = (await rig.request("network", "post", "/networks", {"network": {}}))["network"]["id"]
    body = {"subnet": {"network_id": net, "cidr": "10.9.0.0/24", "ip_version": 4}}
    subnet = (await rig.request("network", "post", "/subnets", body))["subnet"]["id"]
    declared = Declarations(adoptions={"subnet": subnet, "net": net})
    source = network() | {"data": volume()}
    assert actions(await rig.plan(source, declared=declared)) == {
        "net": "import",
        "subnet": "import",
        "data": "create",
    }
    assert not rig.store.roots()
    await rig.up(source, declared=declared)
    assert (rig.ids()["net"], rig.ids()["subnet"]) == (net, subnet)
    assert not (await rig.propose(source, declared=declared)).needed


async def test_an_adoption_does_not_displace_what_is_managed(rig):
    await rig.up({"data": volume()})
    declared = Declarations(adoptions={"data": await hand_made_volume(rig)})
    with pytest.raises(InvalidInput, match="cannot be adopted, since data stands for"):
        await rig.plan({"data": volume()}, declared=declared)
    await rig.edit("forget", "data")
    await rig.up({"data": volume()}, declared=declared)
    await rig.up({"data": volume()}, declared=declared, replace=["data"])
    plan = await rig.plan({"data": volume()}, declared=declared)
    assert not plan.changes and "is not adopted" in plan.warnings[0]
