"""`--target` and `--exclude`."""

import pytest

from setpoint.model.problems import InvalidInput
from tests.support.losses import ids_of
from tests.support.rig import actions, bundle, template
from tests.support.samples import group, network, port, ref, resource, value, volume


def nested(size):
    inner = template({"data": volume(size=size), "logs": volume(size=size)})
    return bundle({"db": resource("inner.yaml"), "note": value(size)}, files={"inner.yaml": inner})


async def test_a_target_brings_what_it_needs_and_a_full_update_the_rest(any_rig):
    rig, source = any_rig, network() | {"port": port(), "data": volume()}
    assert actions(await rig.up(source, targets=["port"])).keys() == {"net", "subnet", "port"}
    assert actions(await rig.up(source)) == {"data": "create"}
    assert not (await rig.propose(source)).needed


async def test_an_exclusion_takes_what_needs_it_along(rig):
    source = network() | {"port": port(), "data": volume()}
    assert actions(await rig.up(source, excluded=["subnet"])).keys() == {"net", "data"}


async def test_what_is_left_out_is_not_deleted(rig):
    await rig.up({"a": volume(), "b": volume(), "c": volume()})
    ids = rig.ids()
    assert actions(await rig.up({"c": volume(size=2)}, targets=["a"])) == {"a": "delete"}
    assert actions(await rig.up({"c": volume(size=2)}, excluded=["b"])) == {"c": "update"}
    assert await ids_of(rig, "volume") == {ids["b"], ids["c"]}


@pytest.mark.parametrize("options", [{"targets": ["db/data"]}, {"excluded": ["db/logs", "note"]}])
async def test_a_path_reaches_into_a_nested_stack(rig, options):
    await rig.up(nested(1))
    assert actions(await rig.up(nested(2), **options)) == {"db/data": "update"}
    assert actions(await rig.up(nested(2))) == {"db/logs": "update", "note": "update"}


async def test_one_member_of_a_group(rig):
    await rig.up({"disks": group(2, volume())})
    grown = {"disks": group(3, volume(size=2))}
    assert actions(await rig.up(grown, targets=["disks/1"])) == {"disks": "update", "disks/1": "update"}
    assert actions(await rig.up(grown)) == {"disks/0": "update", "disks/2": "create"}


async def test_nothing_is_replaced_under_what_is_left_out(rig):
    source = {"data": volume(), "note": value(ref("data"))}
    await rig.up(source)
    [blocker] = (await rig.plan(source, targets=["data"], replace=["data"])).blockers
    assert "note may use it, and is left out" in blocker


async def test_a_resume_leaves_out_the_same(rig):
    source = {"a": volume(), "b": volume()}
    assert await rig.killed(rig.up(source, targets=["a"]), lambda seen, phase: seen.changes)
    assert (await rig.call("resume")).succeeded
    assert rig.ids().keys() == {"a"}


async def test_there_is_no_rollback_until_a_full_update(rig):
    await rig.up(nested(1))
    await rig.up(nested(2), targets=["note"])
    with pytest.raises(InvalidInput, match="has left some of its resources out"):
        await rig.plan(nested(2), rollback=True)
    await rig.up(nested(2))
    await rig.up(nested(3), rollback=True)


@pytest.mark.parametrize(
    ("path", "why"), [("db/dta", "no resource 'db/dta'"), ("note/x", "not a nested stack")]
)
async def test_a_path_that_leads_nowhere_is_refused(rig, path, why):
    with pytest.raises(InvalidInput, match=why):
        await rig.plan(nested(1), excluded=[path])
