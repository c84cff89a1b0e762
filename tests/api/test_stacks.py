"""Creating, showing, listing, changing and deleting stacks."""

import json
from urllib.parse import quote

import pytest
import requests

from tests.support.api import wait_for
from tests.support.rig import template
from tests.support.samples import network, port, resource, server, value, volume


def echo(*names, **declarations):
    """Sections whose outputs are the parameters."""
    declared = {name: {"type": "string", "default": "usual"} for name in names} | declarations
    return {"parameters": declared, "outputs": {name: {"value": {"get_param": name}} for name in declared}}


def test_a_stack_from_creation_to_deletion(demo, sandbox, address):
    before, sandbox.delays.of["server.create"] = sandbox.inventory(), 3600
    outputs = {"ip": {"value": {"get_attr": ["box", "networks", "private", 0]}}}
    stack = demo.begin(
        {"box": server(), "disk": volume() | {"depends_on": "box"}}, sections={"outputs": outputs}
    )
    wait_for(lambda: sandbox.inventory()["server"])
    states = {name: each["resource_status"] for name, each in demo.resources(stack).items()}
    assert states == {"box": "CREATE_IN_PROGRESS", "disk": "INIT_COMPLETE"}
    assert demo.get(f"{stack}/outputs/ip")["output"].keys() == {"output_key", "description", "output_value"}
    assert (
        demo.refused("POST", f"{stack}/actions", {"suspend": None}, status=409)["type"] == "ActionInProgress"
    )
    sandbox.settle()

    shown = demo.ends(stack, "CREATE_COMPLETE")
    assert shown["stack_status_reason"] == "Stack CREATE completed successfully"
    assert (shown["updated_time"], shown["stack_owner"]) == (None, "demo")
    assert demo.outputs(stack)["ip"].startswith("10.0.")
    box = demo.get(f"{stack}/resources/box")["resource"]
    assert (box["attributes"]["status"], box["required_by"]) == ("ACTIVE", ["disk"])
    again = {"stack_name": "app", "template": template({})}
    assert demo.refused("POST", "/stacks", again, status=409)["type"] == "StackExists"

    arn = quote(f"arn:openstack:heat::{sandbox.project_id()}:{stack[1:]}", safe="")
    for short in ("app", shown["id"], arn):
        assert demo.send("DELETE", f"/stacks/{short}").headers["Location"] == demo.url + stack
    assert (
        demo.send("GET", "/stacks/app/events?limit=1").headers["Location"].endswith(f"{stack}/events?limit=1")
    )
    assert demo.send("GET", f"/stacks/{arn}/resources/box").headers["Location"] == box["links"][0]["href"]
    demo.refused("GET", f"/stacks/other/{shown['id']}", status=404)

    demo("DELETE", stack, status=204)
    assert demo.ends(stack, "DELETE_COMPLETE")["deletion_time"]
    assert (sandbox.inventory(), demo.names(), demo.names(show_deleted=True)) == (before, [], ["app"])
    demo.refused("GET", "/stacks/app", status=404)
    demo.refused("DELETE", stack, status=404)
    assert requests.get(address).json()["versions"][0]["links"][0]["href"] == f"{address}/v1/"


def test_listing_filters_sorts_and_pages(demo):
    demo.create({}, "b", tags="red,big")
    demo.create({"t": resource("OS::Heat::TestResource", fail=True)}, "c", tags="red", ends="CREATE_FAILED")
    demo.create({}, "a", timeout_mins=5, disable_rollback=False)
    for query, expected in [
        ({}, "acb"),
        ({"sort_dir": "asc"}, "bca"),
        ({"sort_keys": "stack_name"}, "abc"),
        ({"sort_keys": ["stack_status", "stack_name"], "sort_dir": "desc"}, "cba"),
        ({"name": ["a", "b"]}, "ab"),
        ({"stack_status": "CREATE_FAILED"}, "c"),
        ({"stack_status": "COMPLETE", "action": "UPDATE"}, ""),
        ({"tags": "red,big"}, "b"),
        ({"tags_any": "red,big"}, "cb"),
        ({"not_tags": "red,big"}, "ac"),
        ({"not_tags_any": "red,big"}, "a"),
        ({"timeout_mins": 5}, "a"),
        ({"disable_rollback": True}, "cb"),
        ({"username": "alt"}, ""),
    ]:
        assert demo.names(**query) == list(expected), query
    first = demo.get("/stacks", limit=2, with_count=True, sort_keys="stack_name")
    rest = demo.session.get(first["links"][0]["href"]).json()
    assert [each["stack_name"] for each in first["stacks"] + rest["stacks"]] == ["a", "b", "c"]
    assert (first["count"], "links" in rest) == (3, False)
    assert [each["timeout_mins"] for each in demo.get("/stacks/detail")["stacks"]] == [5, None, None]
    for query in ({"limit": -1}, {"sort_dir": "up"}, {"show_deleted": "perhaps"}):
        demo.refused("GET", "/stacks", **query)


def test_environment_files_win_over_parameters_which_win_over_the_environment(demo):
    given = {
        "sections": echo("a", "b", "c"),
        "parameters": {"a": "parameter", "b": "parameter"},
        "environment": "parameters: {a: environment, c: environment}",
    }
    assert demo.outputs(demo.create({}, **given)) == {"a": "parameter", "b": "parameter", "c": "environment"}
    listed = {"files": {"env": "parameters: {a: file}"}, "environment_files": ["env"]}
    stack = demo.create({}, "listed", **given, **listed)
    assert demo.outputs(stack) == {"a": "file", "b": "parameter", "c": "usual"}
    assert demo.get(f"{stack}/files") == listed["files"]


def test_a_patch_keeps_what_it_does_not_name_and_a_put_does_not(demo):
    fields = {"parameters": {"a": "1", "b": "1", "c": "1"}, "tags": "kept", "timeout_mins": 7}
    registry = {"environment": {"resource_registry": {"My::Value": "OS::Heat::Value"}}}
    resources = {"v": resource("My::Value", value=1)}
    stack = demo.create(resources, sections=echo("a", "b", "c"), **fields, **registry)
    demo("PATCH", stack, {"parameters": {"a": "2"}}, status=202)
    demo("PATCH", stack, {"clear_parameters": ["b"]}, status=202)
    assert demo.ends(stack, "UPDATE_COMPLETE")["tags"] == ["kept"]
    assert demo.outputs(stack) == {"a": "2", "b": "usual", "c": "1"}
    demo("PATCH", stack, {"template": template(resources, **echo("a"))}, status=202)
    assert demo.get(f"{stack}/environment")["parameters"] == {"a": "2"}
    demo("PUT", stack, {"template": json.dumps(template({}, **echo("a")))}, status=202)
    shown = demo.ends(stack, "UPDATE_COMPLETE")
    assert (shown["tags"], shown["timeout_mins"], demo.outputs(stack)) == ([], 7, {"a": "usual"})
    assert demo.get(f"{stack}/template") == template({}, **echo("a"))


def test_parameters_show_as_text_and_hidden_ones_are_masked(demo):
    declared = {
        "key": {"type": "string", "hidden": True},
        "list": {"type": "comma_delimited_list", "default": ["a", "b"]},
        "map": {"type": "json", "default": {"a": [1]}},
        "flag": {"type": "boolean", "default": "yes"},
    }
    environment = {"parameter_defaults": {"key": "fallback"}}
    stack = demo.create({}, sections=echo(**declared), parameters={"key": "hunter2"}, environment=environment)
    shown = demo.get(stack)["stack"]["parameters"]
    assert [shown[name] for name in declared] == ["******", "a,b", '{"a": [1]}', "True"]
    assert shown["OS::stack_name"] == "app"
    kept = demo.get(f"{stack}/environment")
    assert kept["parameters"] == kept["parameter_defaults"] == {"key": "******"}
    assert demo.outputs(stack)["key"] == "hunter2"


@pytest.mark.slow
def test_actions_and_snapshots(demo, sandbox):
    stack = demo.create({"box": server(), "v": value(1)})
    for action, status in (("suspend", "SUSPENDED"), ("resume", "ACTIVE"), ("check", "ACTIVE")):
        demo("POST", f"{stack}/actions", {action: None})
        demo.ends(stack, f"{action.upper()}_COMPLETE")
        assert sandbox.inventory()["server"][0]["status"] == status
    assert demo.refused("POST", f"{stack}/actions", {"cancel_update": None})["type"] == "NotSupported"

    snapshot = f"{stack}/snapshots/{demo('POST', f'{stack}/snapshots', {'name': 'before'})['id']}"
    demo.ends(stack, "SNAPSHOT_COMPLETE")
    assert demo.get(snapshot)["snapshot"]["data"]["resources"]["box"]["resource_data"]["image"]
    slow = resource("OS::Heat::TestResource", action_wait_secs={"create": -1})
    demo("PUT", stack, {"template": template({"box": server(), "slow": slow})}, status=202)
    wait_for(lambda: demo.resources(stack)["slow"]["resource_status"] == "CREATE_IN_PROGRESS")
    demo("POST", f"{stack}/actions", {"cancel_update": None})
    demo.ends(stack, "ROLLBACK_COMPLETE")
    demo("POST", f"{snapshot}/restore", status=202)
    demo.ends(stack, "RESTORE_COMPLETE")
    assert demo.resources(stack).keys() == {"box", "v"}
    demo("DELETE", snapshot, status=204)
    wait_for(lambda: demo.get(f"{stack}/snapshots") == {"snapshots": []})


@pytest.mark.slow
def test_what_is_abandoned_can_be_adopted_and_then_deleted(demo, sandbox):
    before = sandbox.inventory()
    inner = template({"word": resource("OS::Heat::RandomString"), "box": server()})
    outputs = {"word": {"value": {"get_attr": ["inner", "resource.word.value"]}}}
    resources = network() | {"port": port(), "inner": {"type": "inner.yaml"}}
    stack = demo.create(resources, sections={"outputs": outputs}, files={"inner.yaml": json.dumps(inner)})
    made, word, exported = sandbox.inventory(), demo.outputs(stack), demo.get(f"{stack}/export")
    assert demo("DELETE", f"{stack}/abandon") == exported

    stack = demo.create({}, adopt_stack_data=json.dumps(exported), ends="ADOPT_COMPLETE")
    assert (sandbox.inventory(), demo.outputs(stack)) == (made, word)
    demo("DELETE", stack, status=204)
    demo.ends(stack, "DELETE_COMPLETE")
    assert sandbox.inventory() == before


def test_a_resource_that_is_marked_unhealthy_is_replaced(demo):
    stack = demo.create({"net": resource("OS::Neutron::Net")})
    old = demo.resources(stack)["net"]["physical_resource_id"]
    demo("PATCH", f"{stack}/resources/{old}", {"mark_unhealthy": True, "resource_status_reason": "flaky"})
    assert demo.resources(stack)["net"]["resource_status_reason"] == "flaky"
    demo("PATCH", stack, {}, status=202)
    demo.ends(stack, "UPDATE_COMPLETE")
    assert demo.resources(stack)["net"]["physical_resource_id"] != old


def test_a_managed_resource_is_not_swapped_for_an_external_one(demo, sandbox):
    stack = demo.create({"net": resource("OS::Neutron::Net")})
    before = sandbox.inventory()
    [private] = [each["id"] for each in before["network"] if each["name"] == "private"]
    external = {"net": {"type": "OS::Neutron::Net", "external_id": private}}
    demo("PUT", stack, {"template": template(external)}, status=202)
    assert "external_id" in demo.ends(stack, "UPDATE_FAILED")["stack_status_reason"]
    demo("DELETE", stack, status=204)
    demo.ends(stack, "DELETE_COMPLETE")
    assert len(sandbox.inventory()["network"]) == len(before["network"]) - 1
