"""Only a link that was made or adopted here is removed, and only by the last resource that declares it."""

import itertools
from dataclasses import replace

import pytest

from setpoint.engine.state.tree import Tree
from setpoint.model.links import HOLDS, from_record
from tests.support.lab import lab_config
from tests.support.links import KINDS
from tests.support.neutron import ref
from tests.support.rig import bundle, template

FAILING = {"type": "OS::Heat::TestResource", "properties": {"fail": True}}


def for_each(names):
    cases = [pytest.param(name, marks=[] if name == "rule" else pytest.mark.slow) for name in names]
    return pytest.mark.parametrize("kind", cases, indirect=True)


every_kind = for_each(KINDS)
inline_kinds = for_each(name for name, kind in KINDS.items() if kind.inline)


@pytest.fixture
def private_network():
    return False


@pytest.fixture
async def kind(request, any_rig):
    """Its ends have been made."""
    kind = KINDS[request.param]
    if kind.admin:
        any_rig.config = any_rig.sandbox.cloud_config("admin") if any_rig.sandbox else lab_config("admin")
    await any_rig.up(kind.ends)
    yield kind
    if not any_rig.sandbox:
        if request.param == "qos":
            await any_rig.request("volume", "get", f"/qos-specs/{any_rig.ids()['specs']}/disassociate_all")
        if kind.admin:
            await any_rig.destroy()


async def passes_unbroken(rig, kind, *steps):
    """The link is there after each request of each update."""
    seen = []

    async def watch(request, phase):
        if request.changes and phase == "after":
            seen.append(bool(await kind.exists(rig)))

    for step in steps:
        rig.tap.watcher = watch
        await rig.up(step)
        rig.tap.watcher = None
        assert all(seen)
        assert await kind.exists(rig)


def nested(kind):
    ends = []

    def parameter(name):
        ends.append(name)
        return {"get_param": name}

    inner = template(
        {"link": kind.resource(parameter)}, parameters={name: {"type": "string"} for name in ends}
    )
    outer = {"type": "inner.yaml", "properties": {name: ref(name) for name in ends}}
    return bundle(kind.ends | {"inner": outer}, files={"inner.yaml": inner})


async def is_removed_last(rig, kind):
    await rig.up(kind.ends)
    assert not await kind.exists(rig)


@every_kind
async def test_a_renamed_link_is_never_broken(any_rig, kind):
    await any_rig.up(kind.declared("old"))
    await passes_unbroken(any_rig, kind, kind.declared("new"), nested(kind), kind.declared("out"))
    await is_removed_last(any_rig, kind)


@inline_kinds
async def test_a_link_moves_between_a_resource_and_a_property(any_rig, kind):
    await any_rig.up(kind.declared("link"))
    steps = (kind.in_property(), kind.declared("link"), kind.in_property(), nested(kind), kind.in_property())
    await passes_unbroken(any_rig, kind, *steps)
    await is_removed_last(any_rig, kind)


@every_kind
async def test_the_last_of_several_resources_removes_it(any_rig, kind):
    await any_rig.up(kind.declared("a", "b", "c"))
    await passes_unbroken(any_rig, kind, kind.declared("b", "c"))
    await is_removed_last(any_rig, kind)


@every_kind
async def test_the_last_of_two_stacks_removes_it(any_rig, kind):
    await any_rig.up(kind.declared("link"))
    await any_rig.up({"link": kind.resource(any_rig.ids().get)}, stack="other")
    await passes_unbroken(any_rig, kind, kind.ends)
    await any_rig.destroy("other")
    assert not await kind.exists(any_rig)


@every_kind
async def test_a_link_that_was_there_before_stays(any_rig, kind):
    await kind.by_hand(any_rig, any_rig.ids())
    assert (await any_rig.attempt(kind.declared("link"))).succeeded is not kind.refused
    steps = [kind.in_property(), kind.declared("moved")] if kind.inline else []
    await passes_unbroken(any_rig, kind, *steps, kind.ends)


@every_kind
@pytest.mark.parametrize("place", ["here", "in another stack"])
async def test_a_retained_link_outlives_those_that_shared_it(any_rig, kind, place):
    retained = {"kept": kind.resource(any_rig.ids().get) | {"deletion_policy": "Retain"}}
    await any_rig.up(kind.declared("link") | (retained if place == "here" else {}))
    if place != "here":
        await any_rig.up(retained, stack="other")
        await any_rig.destroy("other")
    await passes_unbroken(any_rig, kind, kind.declared("link"), kind.ends)


@every_kind
async def test_an_instance_without_a_record_owns_what_it_declares(any_rig, kind):
    """As does one that was adopted or imported."""
    await any_rig.up(kind.declared("old"))
    claim, snapshot = any_rig.store.claim(any_rig.root())
    [old] = Tree(snapshot).at("old")
    claim.commit(claim.batch([replace(old, data={k: v for k, v in old.data.items() if k != HOLDS})], (), ()))
    await passes_unbroken(any_rig, kind, kind.declared("new"))
    await is_removed_last(any_rig, kind)


@inline_kinds
async def test_a_move_is_rolled_back_in_either_direction(any_rig, kind):
    for before, after in itertools.permutations([kind.in_property(), kind.declared("link")]):
        await any_rig.up(before)
        result = await any_rig.attempt(after | {"bad": FAILING | {"depends_on": list(after)}}, rollback=True)
        assert result.state == "ROLLBACK_COMPLETE"
        assert await kind.exists(any_rig)
    await is_removed_last(any_rig, kind)


@inline_kinds
async def test_a_link_that_was_kept_for_a_resource_that_never_came_is_removed(any_rig, kind):
    await any_rig.up(kind.in_property())
    assert not (await any_rig.attempt(kind.declared("link", depends_on="bad") | {"bad": FAILING})).succeeded
    assert await kind.exists(any_rig)
    await is_removed_last(any_rig, kind)


def at_change(number):
    """Each request that changes something counts twice: before the cloud acts, and after."""
    seen = itertools.count()
    return lambda request, _phase: request.changes and next(seen) == number


@pytest.mark.slow
@every_kind
@pytest.mark.parametrize("then", ["goes on", "goes back", "drops it"])
async def test_a_kill_at_any_change_neither_loses_nor_leaks_it(any_rig, kind, then):
    forms = [
        kind.ends,
        kind.declared("link"),
        kind.in_property() if kind.inline else kind.declared("renamed"),
    ]
    for before, after in itertools.permutations(forms, 2):
        for point in itertools.count():
            await any_rig.up(before)
            killed = await any_rig.killed(any_rig.attempt(after), at_change(point))
            last = {"goes on": after, "goes back": before, "drops it": kind.ends}[then]
            await any_rig.up(last)
            assert bool(await kind.exists(any_rig)) is (last is not kind.ends), (before, after, point)
            await is_removed_last(any_rig, kind)
            if not killed:
                break


@pytest.mark.parametrize("kind", ["rule", "gateway"], indirect=True)
async def test_an_external_resource_keeps_the_link_and_owns_nothing(any_rig, kind):
    await any_rig.up(kind.declared("link"))
    external = {"seen": kind.resource(any_rig.ids().get) | {"external_id": any_rig.ids()["link"]}}
    await any_rig.up(external, stack="other")
    await passes_unbroken(any_rig, kind, kind.ends)
    await any_rig.destroy("other")
    assert await kind.exists(any_rig)


@pytest.mark.parametrize(
    "record", ["text", [None], [[["rule", 1], True, True, None]], [[[], True, True, None]]]
)
def test_a_record_that_a_caller_made_up_holds_nothing(record):
    assert from_record(record) == []
