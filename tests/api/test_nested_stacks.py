"""Nested stacks, with their resources, events and previews."""

import json

import pytest

from tests.support.rig import template
from tests.support.samples import group, ref, resource, value


def files(**properties):
    leaf = resource("OS::Heat::TestResource", value={"get_param": "word"}, **properties)
    outputs = {"said": {"value": {"get_attr": ["leaf", "output"]}}}
    inner = template({"leaf": leaf}, parameters={"word": {"type": "string"}}, outputs=outputs)
    return {"parts/inner.yaml": json.dumps(inner)}


def tree(count=2, word="n%index%"):
    return {"many": group(count, resource("parts/inner.yaml", word=word)), "v": value(ref("many"))}


@pytest.fixture
def stack(demo):
    return demo.create(tree(), files=files())


def test_a_nested_stack_is_a_stack_of_its_own(demo, stack):
    members = demo.nested(stack, "many")
    second = demo.nested(members, "1")
    shown = demo.get(second)["stack"]
    assert (shown["parent"], shown["parameters"]["word"]) == (members.rpartition("/")[2], "n1")
    assert demo.outputs(second) == {"said": "n1"}
    assert demo.get(f"{second}/template") == json.loads(files()["parts/inner.yaml"])
    assert demo.get(f"{members}/template")["resources"]["1"]["properties"] == {"word": "n1"}
    assert demo.get(f"{second}/environment")["parameters"] == {"word": "n1"}
    assert demo.resources(second)["leaf"]["parent_resource"] == "1"
    assert demo.get(f"{members}/resources/1")["resource"]["attributes"] == {"said": "n1"}
    assert demo.send("GET", f"/stacks/{shown['stack_name']}").headers["Location"] == demo.url + second
    assert (len(demo.names()), len(demo.names(show_nested=True))) == (1, 4)

    counts = [len(demo.get(f"{stack}/resources", nested_depth=depth)["resources"]) for depth in range(4)]
    assert counts == [2, 4, 6, 6]
    assert demo.resources(stack, nested_depth=2, type="TestResource").keys() == {"leaf"}
    demo.refused("GET", f"{stack}/resources", colour="red")

    error = demo.refused("DELETE", f"{second}/abandon")
    assert f"its root, app ({stack.rpartition('/')[2]})" in error["message"]
    for action in ("suspend", "resume", "check", "suspend"):
        demo("POST", f"{second}/actions", {action: None})
        demo.ends(second, f"{action.upper()}_COMPLETE")
    assert demo.get(demo.nested(members, "0"))["stack"]["stack_status"] == "CREATE_COMPLETE"


def test_events_are_ordered_paged_and_filtered_at_any_depth(demo, stack):
    def events(path=stack, **query):
        return demo.get(f"{path}/events", **query)["events"]

    def steps(found):
        return [(each["resource_name"], each["resource_status"].partition("_")[2]) for each in found]

    own = events(sort_dir="asc")
    assert [name for name, _ in steps(own)] == ["app", "many", "many", "v", "v", "app"]
    assert events() == own[::-1]
    assert [each["physical_resource_id"] for each in own[1:3]] == demo.nested(stack, "many").split("/")[2:]
    assert steps(events(resource_name="v", resource_status="COMPLETE")) == [("v", "COMPLETE")]
    assert events(f"{stack}/resources/v") == events(resource_type="OS::Heat::Value")
    assert events(marker=own[2]["id"]) == own[1::-1]

    inner = demo.nested(demo.nested(stack, "many"), "0")
    name = inner.split("/")[2]
    expected = [(name, "IN_PROGRESS"), ("leaf", "IN_PROGRESS"), ("leaf", "COMPLETE"), (name, "COMPLETE")]
    assert steps(events(inner, sort_dir="asc")) == expected

    everything, followed = events(sort_dir="asc", nested_depth=2), []
    while page := events(
        sort_dir="asc", nested_depth=2, limit=5, marker=followed[-1]["id"] if followed else None
    ):
        followed += page
    assert followed == everything
    assert len({each["id"] for each in everything}) == 6 + 6 + 2 * 4
    latest = demo.session.get(own[4]["links"][0]["href"]).json()["event"]
    assert latest["resource_properties"]["value"] == demo.resources(stack)["many"]["physical_resource_id"]


def test_a_failure_is_told_with_its_path_from_each_stack(demo):
    stack = demo.create(tree(1), files=files(fail=True), ends="CREATE_FAILED")
    reason = "Resource CREATE failed: ValueError: {}resources.0.resources.leaf: Test Resource failed leaf"
    assert demo.get(stack)["stack"]["stack_status_reason"] == reason.format("resources.many.")
    assert demo.get(demo.nested(stack, "many"))["stack"]["stack_status_reason"] == reason.format("")


def test_previews_change_nothing(demo, stack):
    def fates(resources, **properties):
        body = {"template": template(resources), "files": files(**properties)}
        changes = demo("PUT", f"{stack}/preview", body, show_nested=True)["resource_changes"]
        return {
            fate: sorted(each["resource_name"] for each in found) for fate, found in changes.items() if found
        }

    assert fates(tree(3)) == {
        "added": ["2", "leaf"],
        "unchanged": ["leaf", "leaf", "v"],
        "updated": ["0", "1", "many"],
    }
    assert fates({"many": tree(1, "other")["many"]}, update_replace=True) == {
        "deleted": ["1", "leaf", "v"],
        "replaced": ["leaf"],
        "updated": ["0", "many"],
    }
    body = {"stack_name": "new", "template": template(tree()), "files": files()}
    [[first], [second]], after = demo("POST", "/stacks/preview", body)["stack"]["resources"]
    assert [each["properties"]["value"] for each in (first, second, after)] == ["n0", "n1", None]
    assert demo.names(stack_status="CREATE_COMPLETE") == demo.names() == ["app"]
