"""What an update of a nested stack by itself does, and how long that lasts. The lab's Heat must agree."""

import json

import pytest

from tests.support.api import wait_for
from tests.support.lab import fresh_project
from tests.support.lab_api import HEAT, lab_client
from tests.support.rig import template
from tests.support.samples import group, ref, resource

WORD = {"get_param": "word"}


def leaf(word, **properties):
    return resource("OS::Heat::TestResource", value=word, **properties)


def inner(**others):
    parameters = {"word": {"type": "string"}, "spare": {"type": "string", "default": "unset"}}
    outputs = {"said": {"value": {"get_attr": ["leaf", "output"]}}}
    return template({"leaf": leaf(WORD), **others}, parameters=parameters, outputs=outputs)


FILES = {"inner.yaml": json.dumps(inner())}
SECTIONS = {"parameters": {"word": {"type": "string", "default": "root"}}}


@pytest.fixture
async def on_the_lab():
    async with fresh_project(private_network=False) as member:
        yield (heat := lab_client(HEAT, member))
        for each in heat.get("/stacks")["stacks"]:
            heat.send("DELETE", f"/stacks/{each['stack_name']}/{each['id']}")
        wait_for(lambda: not heat.names())


@pytest.fixture(
    params=[pytest.param("demo", marks=pytest.mark.slow), pytest.param("on_the_lab", marks=pytest.mark.lab)]
)
def api(request):
    return request.getfixturevalue(request.param)


def update(api, stack, method="PATCH", ends="UPDATE_COMPLETE", **body):
    api.send(method, stack, body).raise_for_status()
    return api.ends(stack, ends)


def words(api, members):
    """By name, what the resource in each member's stack was last given."""
    return {name: api.outputs(api.nested(members, name))["said"] for name in api.resources(members)}


def test_a_nested_template_keeps_its_update_until_the_roots_next(api):
    sections = SECTIONS | {"outputs": {"said": {"value": {"get_attr": ["part", "said"]}}}}
    defaults = {"parameter_defaults": {"spare": "inherited"}}
    root = api.create(
        {"part": resource("inner.yaml", word=WORD)}, sections=sections, files=FILES, environment=defaults
    )
    part, events = api.nested(root, "part"), api.get(f"{root}/events")["events"]
    fates = api("PATCH", f"{part}/preview", {"template": inner(more=leaf("x"))})["resource_changes"]
    assert {fate: [each["resource_name"] for each in found] for fate, found in fates.items() if found} == {
        "added": ["more"],
        "unchanged": ["leaf"],
    }

    shown = update(api, part, parameters={"word": "own"}, tags="a,b", timeout_mins=7)
    assert (shown["parameters"]["word"], shown["parameters"]["spare"]) == ("own", "inherited")
    assert (shown["tags"], shown["timeout_mins"], shown["disable_rollback"]) == (["a", "b"], 7, True)
    assert shown["stack_status_reason"] == "Stack UPDATE completed successfully"
    assert shown["parent"] == root.rpartition("/")[2]
    assert api.get(f"{part}/environment")["parameters"] == {"word": "own"}
    assert api.get(f"{part}/files") == FILES
    own_events = api.get(f"{part}/events", resource_name=shown["stack_name"], sort_dir="asc")["events"]
    assert [each["resource_status"] for each in own_events[2:]] == ["UPDATE_IN_PROGRESS", "UPDATE_COMPLETE"]
    assert api.get(root)["stack"]["stack_status"] == "CREATE_COMPLETE"
    assert api.get(f"{root}/events", resource_name="app")["events"] == [events[0], events[-1]]

    shown = update(api, part, "PUT", template=inner(more=leaf("x")), parameters={"word": "put"})
    assert (shown["parameters"]["spare"], api.outputs(part)) == ("unset", {"said": "put"})
    assert api.get(f"{part}/template") == inner(more=leaf("x"))
    assert (api.resources(part).keys(), api.get(f"{part}/files")) == ({"leaf", "more"}, {})

    update(api, root)
    assert api.resources(part).keys() == {"leaf"}
    assert api.outputs(part) == api.outputs(root) == {"said": "root"}
    assert api.get(f"{part}/template")["resources"] == inner()["resources"]


def test_the_roots_update_undoes_that_of_a_resource_group_or_a_chain(api):
    chain = resource(
        "OS::Heat::ResourceChain", resources=["inner.yaml"] * 2, resource_properties={"word": WORD}
    )
    resources = {"many": group(2, resource("inner.yaml", word=WORD)), "chain": chain}
    root = api.create(resources, sections=SECTIONS, files=FILES)
    stacks = [api.nested(root, name) for name in resources]
    for members in stacks:
        given = api.get(f"{members}/template")
        given["resources"]["0"]["properties"]["word"] = "own"
        given["resources"]["extra"] = resource("inner.yaml", word="added")
        update(api, members, template=given)
        assert words(api, members) == {"0": "own", "1": "root", "extra": "added"}
    assert api.resources(stacks[1])["0"]["required_by"] == ["1"]
    update(api, root)
    assert [words(api, members) for members in stacks] == [{"0": "root", "1": "root"}] * 2


def test_a_scaling_groups_member_keeps_its_update_until_the_group_is_redefined(api):
    pool = resource(
        "OS::Heat::AutoScalingGroup", min_size=2, max_size=4, resource=resource("inner.yaml", word=WORD)
    )
    step = {"adjustment_type": "change_in_capacity", "scaling_adjustment": 1}
    grow = resource("OS::Heat::ScalingPolicy", auto_scaling_group_id=ref("pool"), **step)
    root = api.create({"pool": pool, "grow": grow}, sections=SECTIONS, files=FILES)
    members = api.nested(root, "pool")
    given = api.get(f"{members}/template")
    first, second = given["resources"]
    given["resources"][first]["properties"]["word"] = "own"
    update(api, members, template=given, stack_id=members)
    assert words(api, members) == {first: "own", second: "root"}

    api("POST", f"{root}/resources/grow/signal")
    wait_for(lambda: len(api.resources(members)) == 3)
    api.ends(members, "UPDATE_COMPLETE")
    assert sorted(words(api, members).values()) == ["own", "root", "root"]
    shown = api.get(f"{members}/template")["resources"]
    assert (len(shown), shown[first]["properties"]) == (3, {"word": "own"})

    update(api, root)
    assert sorted(words(api, members).values()) == ["own", "root", "root"]
    update(api, root, parameters={"word": "new"})
    assert list(words(api, members).values()) == ["new"] * 3


def test_a_failure_stays_in_the_nested_stack_and_can_be_rolled_back(api):
    root = api.create({"part": resource("inner.yaml", word="root")}, files=FILES)
    part = api.nested(root, "part")
    failing = {
        "template": inner(bad=leaf("x", fail=True) | {"depends_on": "leaf"}),
        "parameters": {"word": "own"},
    }
    api.send("PATCH", part, failing | {"disable_rollback": False}).raise_for_status()
    wait_for(lambda: api.get(part)["stack"]["stack_status"] == "ROLLBACK_COMPLETE")
    assert (api.resources(part).keys(), api.outputs(part)) == ({"leaf"}, {"said": "root"})
    assert api.get(f"{part}/template") == inner()

    shown = update(api, part, ends="UPDATE_FAILED", disable_rollback=True, **failing)
    assert shown["stack_status_reason"].endswith("ValueError: resources.bad: Test Resource failed bad")
    assert api.get(root)["stack"]["stack_status"] == "CREATE_COMPLETE"
    update(api, part, template=inner())
    assert (api.resources(part).keys(), api.outputs(part)) == ({"leaf"}, {"said": "own"})
