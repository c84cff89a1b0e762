"""One set of scenarios for every type. A type joins by giving a file in `examples/`.

An example has `resources`, of which `subject` is under test, and any of:

- `update`, `replace`: properties to lay over the subject's, which change it in place or replace it;
- `drift`, `remove`: a request that changes or deletes it behind the stack's back, in which `{NAME}` is the
  physical id of resource NAME;
- `files`: templates that the resources refer to;
- `calls_back`: true if it needs a signal URL, which nothing then calls;
- `counts`: further kinds of object to count, each as `KIND: [SERVICE, PATH, KEY, QUERY]`. The query is
  optional, and the key is null if the listing is a bare list;
- `sandbox_only`: why the lab cannot run it;
- `downloads`: true if Glance has to fetch the image that `tests/support/web_download.py` serves;
- `admin`: true if it needs an administrator's login.

One with a type whose service or extension the sandbox lacks runs only on the lab.
"""

import json
import re
from contextlib import AsyncExitStack, suppress
from pathlib import Path

import pytest
import yaml

from setpoint.engine.refresh import prefetch
from setpoint.model.callbacks import CallbackConfig
from setpoint.model.capabilities import Capturable
from setpoint.model.problems import InvalidInput
from tests.support.capturing import as_copy, captured_exactly, recover, with_new_state
from tests.support.extra_services import absent_from_sandbox
from tests.support.lab import fresh_project, lab_config
from tests.support.rig import CATALOG, actions, bundle
from tests.support.web_download import downloading_glance

EXAMPLES = {
    path.stem: yaml.safe_load(path.read_text())
    for path in sorted(Path(__file__).parent.glob("examples/*.yaml"))
}
MOST_KILLS = 400

pytestmark = pytest.mark.slow


def needs_lab(example):
    """What the sandbox lacks for it, or None."""
    return absent_from_sandbox(*(each["type"] for each in example["resources"].values()))


async def skip_unless_served(lab_rig, example):
    async with lab_rig.cloud() as cloud:
        for kind in filter(None, (CATALOG.get(each["type"]) for each in example["resources"].values())):
            if kind.service and not cloud.offers(kind.service):
                pytest.skip(f"the lab has no {kind.service} service")
            if kind.extension and not await cloud.has_extension(kind.extension):
                pytest.skip(f"the lab's Neutron lacks {kind.extension}")
        for service, *_ in example.get("counts", {}).values():  # A property may need another service.
            if service != "volume" and not cloud.offers(service):
                pytest.skip(f"the lab has no {service} service")


def examples(*, having=None, where=lambda example: True):
    return pytest.mark.parametrize(
        "example",
        [
            pytest.param(example, id=name)
            for name, example in EXAMPLES.items()
            if having in (None, *example) and where(example)
        ],
    )


@pytest.fixture(autouse=True)
def listing_even_one(monkeypatch):
    """So `drift` reads by kind, while `converge` reads each object by itself, and both must agree."""
    monkeypatch.setattr(prefetch, "WORTH_A_LISTING", 1)


@pytest.fixture
def private_network(example):
    return "Instance" in json.dumps(example) or '"private' in json.dumps(example)


@pytest.fixture
def glance_url(tmp_path_factory):
    with downloading_glance(tmp_path_factory.mktemp("glance")) as url:
        yield url


@pytest.fixture
async def any_rig(any_rig, example, request):
    if any_rig.sandbox and (absent := needs_lab(example)):
        pytest.skip(f"the sandbox has no {absent}")
    if example.get("sandbox_only") and not any_rig.sandbox:
        pytest.skip(example["sandbox_only"])
    if example.get("admin"):
        any_rig.config = any_rig.sandbox.cloud_config("admin") if any_rig.sandbox else lab_config("admin")
    if example.get("downloads") and not any_rig.sandbox:
        any_rig.config = any_rig.config | {"image_endpoint_override": request.getfixturevalue("glance_url")}
    any_rig.listings = example.get("counts", {})
    if not any_rig.sandbox:
        await skip_unless_served(any_rig, example)
    if example.get("calls_back"):
        any_rig.callback_config = CallbackConfig("http://127.0.0.1:8005")
    yield any_rig
    # The lab's fixture empties only the project, and only of the common kinds.
    for root in any_rig.store.roots(living=True) if example.get("counts") else ():
        await any_rig.destroy(stack=root.name)


def version(example, *changes):
    subject = example["resources"]["subject"]
    properties = subject.get("properties", {})
    for change in changes:
        properties = properties | example.get(change, {})
    return bundle(
        example["resources"] | {"subject": subject | {"properties": properties}}, files=example.get("files")
    )


def is_captured(example):
    return Capturable.of(CATALOG.get(example["resources"]["subject"]["type"])).is_captured()


def lookups(example):
    others = {name: each for name, each in example["resources"].items() if name != "subject"}
    return {} if '"subject"' in json.dumps(others) else others


def instance_id(rig):
    """Unlike a physical id, this differs after every replacement."""
    [instance] = [each for each in rig.store.read_stack(rig.root()).instances if each.name == "subject"]
    return instance.id


async def behind_our_back(rig, request):
    # Barbican's physical ids are URLs, which end in the id that a path takes.
    ids = {name: re.sub(r"^https?://.*/", "", each or "") for name, each in rig.ids().items()}
    await rig.request(**json.loads(re.sub(r"\{(\w+)\}", lambda found: ids[found[1]], json.dumps(request))))


async def drifted(rig):
    return {drift.resource: drift.status for drift in await rig.call("drift")}


async def assert_settled(rig, source):
    assert all(state.endswith("_COMPLETE") for state in rig.states().values()), rig.resources()
    assert actions(await rig.plan(source, converge=True)) == {}
    assert await rig.call("drift") == []


async def assert_destroyed(rig, before):
    await rig.destroy()
    await rig.eventually(rig.census, before)
    assert rig.store.read_stack(rig.root()).instances == []


def test_every_type_has_an_example():
    covered = {example["resources"]["subject"]["type"] for example in EXAMPLES.values()}
    implemented = {name for name in CATALOG.names() if CATALOG.get(name).status != "retired"}
    # Every update replaces the first, and the others need a guest. tests/signals has them.
    left_out = {
        "OS::Heat::UpdateWaitConditionHandle",
        "OS::Heat::SwiftSignal",
        "AWS::RDS::DBInstance",
        "AWS::ElasticLoadBalancing::LoadBalancer",
    }
    assert implemented - covered == left_out


async def test_the_examples_that_need_the_lab_are_those_that_the_sandbox_cannot_serve(rig):
    async with rig.cloud() as cloud:
        for name, example in EXAMPLES.items():
            kinds = filter(None, (CATALOG.get(each["type"]) for each in example["resources"].values()))
            served = [
                (not kind.service or cloud.offers(kind.service))
                and (not kind.extension or await cloud.has_extension(kind.extension))
                for kind in kinds
            ]
            assert all(served) == (needs_lab(example) is None), name


@examples()
async def test_create_repeat_update_replace_delete(any_rig, example):
    rig, before = any_rig, await any_rig.census()
    assert actions(await rig.up(version(example)))["subject"] == "create"
    await assert_settled(rig, version(example))
    first = instance_id(rig)

    rig.tap.requests.clear()
    assert await rig.attempt(version(example), refresh=True) is None
    assert rig.tap.changes == []

    if "update" in example:
        assert actions(await rig.up(version(example, "update")))["subject"] == "update"
        assert instance_id(rig) == first
        await assert_settled(rig, version(example, "update"))
    if "replace" in example:
        assert actions(await rig.up(version(example, "update", "replace")))["subject"] == "replace"
        assert instance_id(rig) != first
        asked = [
            event for event in rig.events("subject") if "replacement:" in event["resource_status_reason"]
        ]
        assert [event["resource_status"] for event in asked] == ["UPDATE_COMPLETE"]
        await assert_settled(rig, version(example, "update", "replace"))
    await assert_destroyed(rig, before)


@examples(having="drift")
async def test_drift_is_seen_and_undone(any_rig, example):
    rig = any_rig
    await rig.up(version(example))
    first = instance_id(rig)
    await behind_our_back(rig, example["drift"])

    await rig.eventually(lambda: drifted(rig), {"subject": "changed"})
    assert actions(await rig.plan(version(example))) == {}
    assert actions(await rig.up(version(example), converge=True))["subject"] == "update"
    assert instance_id(rig) == first
    await assert_settled(rig, version(example))


@examples(having="drift", where=lambda example: not needs_lab(example))
async def test_an_update_overwrites_only_the_changes_by_hand_that_its_plan_names(rig, example):
    if example.get("admin"):
        rig.config = rig.sandbox.cloud_config("admin")
    rig.callback_config = CallbackConfig("http://127.0.0.1:8005")
    await rig.up(version(example))
    await behind_our_back(rig, example["drift"])
    await rig.eventually(lambda: drifted(rig), {"subject": "changed"})
    # One property at a time, since the example's update may well include the one that has drifted.
    for key, value in example.get("update", {}).items():
        [before] = await rig.call("drift")
        with suppress(InvalidInput):  # Some properties can only change together.
            if not (
                result := await rig.attempt(version(example | {"one": {key: value}}, "one"), refresh=True)
            ):
                continue
            named = {each for change in rig.last_plan.changes for each in change.overwrites}
            left = {one.property for each in await rig.call("drift") for one in each.differences}
            # A template that asks for the very value which was set by hand overwrites nothing.
            differing = {
                each.property for each in before.differences if (each.property, each.actual) != (key, value)
            }
            assert differing - named <= left, result
            if not left:
                break


@examples(having="remove")
async def test_adopt_then_outside_deletion(any_rig, example):
    rig, before = any_rig, await any_rig.census()
    await rig.up(version(example))
    made, physical_id = await rig.census(), rig.ids()["subject"]

    rig.tap.requests.clear()
    await rig.edit("forget", "subject")
    assert actions(await rig.plan(version(example)))["subject"] == "create"
    await rig.edit("adopt", "subject", physical_id)
    assert rig.tap.changes == []
    await assert_settled(rig, version(example))

    async def is_gone():
        return (await drifted(rig)).get("subject") == "deleted"

    await behind_our_back(rig, example["remove"])
    await rig.eventually(is_gone)
    assert actions(await rig.up(version(example), converge=True))["subject"] == "create"
    await assert_settled(rig, version(example))
    await rig.eventually(rig.census, made)

    await behind_our_back(rig, example["remove"])
    await assert_destroyed(rig, before)


@examples()
async def test_capture_finds_the_objects_of_a_template(any_rig, example, tmp_path):
    await any_rig.up(version(example))
    ids, given = any_rig.ids(), {}
    with (rig := with_new_state(any_rig, tmp_path / "new")).store:
        try:
            found = await recover(rig, version(example))
        except InvalidInput as refusal:  # Some examples have twins, or objects with no room for a mark.
            given = {
                path: ids[path] for path in re.findall(r"which object (\S+) has", repr(refusal.problems))
            }
            found = await recover(rig, version(example), **given)
        objects = {path: each for path, each in found.added.items() if not found.tree.inner_stack(each)}
        assert all(each.physical_id == ids[path] for path, each in objects.items())
        assert rig.tap.changes == []
        if is_captured(example) and not re.search("RandomString|OS::stack_id", json.dumps(example)):
            assert "subject" in objects
            assert set(actions(await rig.plan(version(example))).values()) <= {"create"}


@examples(where=is_captured)
async def test_capture_writes_a_template_that_makes_a_copy(any_rig, example, tmp_path):
    await any_rig.up(version(example, "update"))
    with (rig := with_new_state(any_rig, tmp_path / "new")).store:
        found = await captured_exactly(rig)
        kind, ids = example["resources"]["subject"]["type"], set(rig.ids().values())
        # A rule is written inside its group, and a route in a set.
        assert any_rig.ids()["subject"] in ids or kind.endswith(("GroupRule", "ExtraRoute"))
    if not example.get("admin"):
        async with AsyncExitStack() as exits:
            config = (
                rig.sandbox.cloud_config("alt")
                if rig.sandbox
                else await exits.enter_async_context(fresh_project(False))
            )
            with (second := with_new_state(rig, tmp_path / "second", config)).store:
                before = await second.census()
                await second.up(as_copy(found), stack="copy")
                assert await second.census() == await rig.census()
                await second.destroy("copy")
                await second.eventually(second.census, before)


async def survive_every_kill(rig, source):
    """Kill the command before and after each change that it has not been killed at, until it gets through."""
    seen = set()

    def is_new(request, phase):
        new = request.changes and (request, phase) not in seen
        seen.add((request, phase))
        return new

    while await rig.killed(rig.up(source), is_new):
        assert len(seen) < MOST_KILLS, "The command starts afresh each time, and so never finishes."
        assert not any(
            "IN_PROGRESS" in state for state in (*rig.states().values(), rig.status()["stack_status"])
        )


@examples()
async def test_a_kill_at_each_step_leaves_no_duplicate_or_orphan(any_rig, example):
    rig, before = any_rig, await any_rig.census()
    offered = [change for change in ("update", "replace") if change in example]
    stages = [offered[:count] for count in range(len(offered) + 1)]
    expected = []
    for changes in stages:
        await rig.up(version(example, *changes), stack="undisturbed")
        expected.append(await rig.census())
    await rig.destroy(stack="undisturbed")
    await rig.eventually(rig.census, before)

    # What the subject stands on is killed in its own example.
    await rig.up(bundle(lookups(example), files=example.get("files")))
    for changes, census in zip(stages, expected, strict=True):
        await survive_every_kill(rig, version(example, *changes))
        await assert_settled(rig, version(example, *changes))
        await rig.eventually(rig.census, census)
    await survive_every_kill(rig, None)
    await assert_destroyed(rig, before)
