"""A stack is not made twice when its state is lost, or is an older copy."""

import sqlite3
import time
from contextlib import closing

import psycopg
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from setpoint.engine.state.names import has_form, name_form, physical_name
from setpoint.model.cloud import CloudError
from setpoint.model.problems import SetpointError
from setpoint.store.store import Store
from tests.support.rig import STACK, bundle, template
from tests.support.servers import resource
from tests.support.volumes import VM, volume

NAMED = {
    "net": resource("Neutron::Net", name="front"),
    "group": resource("Neutron::SecurityGroup", name="web", description="Lets HTTP in"),
    "disk": volume(name="data"),
    "vm": {**VM, "properties": VM["properties"] | {"name": "box"}},
    "address": resource("Neutron::FloatingIP", floating_network="public"),
}
UNNAMED = {
    "plain_group": resource("Neutron::SecurityGroup"),
    "apart": resource("Nova::ServerGroup"),
    "plain_disk": volume(),
}


def switch_state(rig, *, copy=False):
    """Go on with an empty state, or get a copy of this one. Gives the store that is not in use."""
    path = rig.state.with_name(f"{time.monotonic_ns()}.db")
    if copy:
        with closing(sqlite3.connect(rig.state)) as source, closing(sqlite3.connect(path)) as target:
            source.backup(target)
        return Store(path, rig.store.keyring.path)
    former, rig.store = rig.store, Store(path)
    return former


async def refusal(rig, source, **options):
    return " ".join((await rig.plan(source, **options)).blockers)


async def test_a_lost_state_stops_the_create_and_names_each_object(any_rig):
    rig, stack = any_rig, NAMED | UNNAMED
    await rig.up(stack)
    ids, before, first = rig.ids(), await rig.census(), switch_state(rig)
    try:
        with pytest.raises(SetpointError, match=r"setpoint capture .* --ignore-existing") as refused:
            await rig.up(stack)
        assert [path for path, id_ in ids.items() if id_ not in str(refused.value)] == []
        assert f"{ids['disk']} (for disk)" in str(refused.value)
        assert (await rig.census(), rig.store.roots()) == (before, [])
        assert await refusal(rig, stack, stack=f"{STACK}-2") == ""
    finally:
        rig.store = first


IMAGE = {"location": "http://127.0.0.1:8206/disk.raw", "disk_format": "raw", "container_format": "bare"}


@pytest.mark.parametrize(
    "definition",
    [
        resource("Glance::WebImage", name="base", tags=["a"], **IMAGE),
        resource("Glance::WebImage", visibility="community", extra_properties={"os_hidden": True}, **IMAGE),
        resource("Aodh::EventAlarm", description="A server has stopped"),
        resource("Barbican::Secret", name="password", payload="x"),
        resource("Barbican::Order", name="key", type="key", algorithm="aes", bit_length=128),
    ],
    ids=["named image", "hidden image", "alarm", "named secret", "named order"],
)
async def test_other_services_objects_are_noticed_by_their_own_stack_alone(rig, definition):
    stack = bundle({"it": definition}, outputs={"it": {"value": {"get_attr": ["it", "show"]}}})
    await rig.up(stack)
    assert "setpoint-stk" not in str(await rig.outputs())
    assert await rig.call("drift") == []
    ids, first = rig.ids(), switch_state(rig)
    with first:
        assert ids["it"] in await refusal(rig, stack)
        assert await refusal(rig, stack, stack=f"{STACK}-2") == ""


@pytest.mark.parametrize("kind", ["Nova::ServerGroup", "Barbican::GenericContainer"])
async def test_a_namesake_with_no_room_for_a_mark_is_warned_of(rig, kind):
    stack = {"it": resource(kind, name="shared")}
    await rig.up(stack)
    assert (await rig.plan(stack, stack=f"{STACK}-2")).warnings == ()
    ids, first = rig.ids(), switch_state(rig)
    with first:
        plan = await rig.plan(stack)
        [warning] = plan.warnings
        assert f"{ids['it']} (for it)" in warning
        assert plan.blockers == ()
        assert (await rig.plan({"it": resource(kind, name="other")})).warnings == ()


async def test_the_mark_shows_in_no_attribute_and_is_no_drift(any_rig):
    outputs = {name: {"value": {"get_attr": [name, "show"]}} for name in NAMED}
    outputs["metadata"] = {"value": {"get_attr": ["disk", "metadata"]}}
    await any_rig.up(bundle(NAMED, outputs=outputs))
    assert "setpoint-stk" not in str(await any_rig.outputs())
    assert await any_rig.call("drift") == []


async def test_the_mark_outlasts_updates(any_rig):
    def stack(word):
        return {
            "disk": volume(name=word, metadata={word: "1"}),
            "net": resource("Neutron::Net", name=word, tags=[word], value_specs={"description": word}),
        }

    await any_rig.up(stack("old"))
    await any_rig.up(stack("new"))
    ids, first = any_rig.ids(), switch_state(any_rig)
    said, any_rig.store = await refusal(any_rig, stack("other")), first
    assert ids["disk"] in said and ids["net"] in said


async def test_an_older_state_notices_what_was_made_since(rig):
    group = {"type": "OS::Heat::ResourceGroup", "properties": {"resource_def": volume()}}

    def stack(count):
        return {"disks": {**group, "properties": group["properties"] | {"count": count}}}

    await rig.up(stack(1))
    older = switch_state(rig, copy=True)
    await rig.up(stack(2))
    ids, rig.store = rig.ids(), older
    said = await refusal(rig, stack(2))
    assert f"{ids['disks/1']} (for disks/1)" in said and ids["disks/0"] not in said
    assert ids["disks/1"] in await refusal(rig, None)
    plan = await rig.plan(None, ignore_existing=True)
    [warning] = [*plan.warnings, *plan.blockers]
    assert ids["disks/1"] in warning and "not deleted" in warning
    await rig.edit("adopt", "disks/1", ids["disks/1"], bundle(stack(2)))
    await rig.up(stack(2))
    assert (rig.ids(), rig.sandbox.losses()) == (ids, [])


@pytest.mark.slow
async def test_a_neighbouring_database_that_manages_the_objects_is_no_lost_state(
    rig, postgresql, tmp_path, monkeypatch
):
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path))
    with Store(url := postgresql.new_database()) as rig.store:
        await rig.up({"disk": volume()})
    with Store(postgresql.new_database()) as rig.store:
        plan = await rig.plan({"disk": volume()})
        assert (plan.blockers, "manages a stack test" in plan.warnings[0]) == ((), True)
        with psycopg.connect(url) as connection:
            connection.execute("DROP SCHEMA public CASCADE; CREATE SCHEMA public")
        assert "--ignore-existing" in await refusal(rig, {"disk": volume()})


async def test_what_was_ignored_once_is_not_asked_about_again(rig):
    await rig.up({"a": volume()})
    left = rig.ids()["a"]
    switch_state(rig)
    assert left in " ".join((await rig.up({"a": volume()}, ignore_existing=True)).warnings)
    await rig.up({"a": volume(), "b": volume()})
    assert (await rig.census())["volume"] == 3


async def test_what_was_retained_forgotten_or_moved_does_not_count_even_after_a_purge(rig):
    stack = {"kept": volume() | {"deletion_policy": "Retain"}, "dropped": volume(), "old": volume()}
    await rig.up(stack)
    await rig.edit("forget", "dropped")
    await rig.edit("move", "old", "new")
    await rig.up(stack | {"new": volume()})
    await rig.destroy()
    assert rig.store.upkeep.purge_stacks(time.time()) == 1
    assert await refusal(rig, stack) == ""
    switch_state(rig)
    assert (await refusal(rig, stack)).count("OS::Cinder::Volume") == 2


async def test_a_similar_name_a_namesake_and_a_copy_are_not_mistaken(rig):
    await rig.up({"v": volume()}, stack=f"{STACK}-2")  # Its name has the form of `2-v` in the other stack.
    await rig.request("network", "post", "/networks", {"network": {"name": "front"}})
    await rig.up({"disk": volume()})
    [original] = [each for each in (await rig.inventory())["volume"].values() if "disk" in each["name"]]
    copy = {"size": 1, "name": original["name"], "metadata": original["metadata"]}
    await rig.request("volume", "post", "/volumes", {"volume": copy})
    await rig.destroy()
    switch_state(rig)
    assert await refusal(rig, {"2-v": volume(), "disk": volume(), "net": NAMED["net"]}) == ""


async def test_objects_with_no_mark_are_known_by_their_names(rig):
    inner = template({"disk": volume()})
    stack = bundle({"inner": {"type": "inner.yaml"}, "net": NAMED["net"]}, files={"inner.yaml": inner})
    ours = {"size": 1, "name": physical_name(physical_name(STACK, "inner", 255), "disk", 255)}
    other = {"size": 1, "name": physical_name(physical_name(f"{STACK}-2", "inner", 255), "disk", 255)}
    ours, other = [
        (await rig.request("volume", "post", "/volumes", {"volume": each}))["volume"]
        for each in (ours, other)
    ]
    net = {"name": "front", "description": "setpoint-" + "a" * 20}
    net = (await rig.request("network", "post", "/networks", {"network": net}))["network"]
    said = await refusal(rig, stack)
    assert (ours["id"] in said, net["id"] in said, other["id"] in said) == (True, True, False)


@pytest.mark.lab
async def test_a_stack_that_heat_runs_is_not_mistaken(lab_rig):
    stack = {"disk": volume()}
    body = {"stack_name": STACK, "template": template(stack)}
    path = (
        f"/stacks/{STACK}/" + (await lab_rig.request("orchestration", "post", "/stacks", body))["stack"]["id"]
    )

    async def status():
        return (await lab_rig.request("orchestration", "get", path))["stack"]["stack_status"]

    try:
        await lab_rig.eventually(status, "CREATE_COMPLETE")
        assert await refusal(lab_rig, stack) == ""
    finally:
        await lab_rig.request("orchestration", "delete", path)
        await lab_rig.eventually(status, "DELETE_COMPLETE")


async def test_the_search_takes_one_request_for_each_kind_that_is_made(rig):
    async def listings(stack):
        seen = []

        async def note(request, phase):
            if (phase, request.method) == ("before", "listing") and request.path in (
                "/volumes/detail",
                "/networks",
            ):
                seen.append(request.path)

        rig.tap.watcher = note
        await rig.plan(stack)
        rig.tap.watcher = None
        return seen

    stack = {f"v{number}": volume() for number in range(5)}
    assert await listings(stack) == ["/volumes/detail"]
    await rig.up(stack)
    assert await listings(stack | {"v0": volume(name="renamed")}) == []
    assert await listings(stack | {"net": NAMED["net"]}) == ["/networks"]


@pytest.mark.parametrize(("status", "blocks"), [(403, False), (503, True)])
async def test_a_listing_that_fails_is_not_taken_for_an_empty_one(rig, status, blocks):
    async def refuse(request, phase):
        if request.path == "/volumes/detail":
            raise CloudError("No", status)

    rig.tap.watcher = refuse
    plan = await rig.plan({"disk": volume()})
    assert "Could not look" in (plan.blockers if blocks else plan.warnings)[0]
    assert bool(plan.blockers) == blocks
    assert (await rig.plan({"disk": volume()}, ignore_existing=True)).blockers == ()


WORDS = st.text("ab2-_.", min_size=1, max_size=30)


@settings(max_examples=60, derandomize=True)
@given(stack=WORDS, path=st.lists(WORDS, min_size=1, max_size=8), limit=st.sampled_from([53, 64, 255]))
@pytest.mark.slow
def test_every_generated_name_has_the_form_of_its_path(stack, path, limit):
    name = stack
    for depth, step in enumerate(path, 1):
        name = physical_name(name, step, limit if depth == len(path) else 255)
    assert has_form(name, name_form(stack, "/".join(path), limit))
    assert not has_form(name, name_form(stack, "/".join(path) + "x", limit))
