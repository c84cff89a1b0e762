"""An update of a nested stack by itself: in its root's queue, and under its root's rules."""

import json
import re

import pytest
from structlog.testing import capture_logs

from tests.model import rest
from tests.model.design import Design
from tests.model.history import STACK, new_history
from tests.model.terminal import Terminal
from tests.support.api import wait_for
from tests.support.rig import template
from tests.support.samples import group, ref, resource, server, value, volume

WORD = {"get_param": "word"}
slow = pytest.mark.slow


def inner(**resources):
    return template({"disk": volume(description=WORD), **resources}, parameters={"word": {"type": "string"}})


def pause(seconds=600):
    return resource("OS::Heat::Delay", min_wait=seconds) | {"depends_on": "more"}


def create(demo, part=None, **others):
    """Gives the root, and its nested stack."""
    files = {"inner.yaml": json.dumps(part or inner())}
    root = demo.create({"part": resource("inner.yaml", word="root"), **others}, files=files)
    return root, demo.nested(root, "part")


def update(demo, stack, ends="UPDATE_COMPLETE", method="PATCH", **body):
    demo(method, stack, body, status=202)
    return demo.ends(stack, ends)


def volumes(sandbox):
    return ids(sandbox, "volume")


def ids(sandbox, kind):
    return {each["id"] for each in sandbox.inventory("demo").get(kind, ())}


def reaches(demo, stack, name, state):
    wait_for(lambda: demo.resources(stack).get(name, {}).get("resource_status") == state)


@pytest.fixture
def terminal(sandbox, tmp_path, address):
    with capture_logs(), Terminal(sandbox, "demo", tmp_path / "state.db").attached() as terminal:
        yield terminal


def test_the_command_line_plans_what_the_roots_update_would_undo(demo, sandbox, terminal):
    root, part = create(demo)
    update(demo, part, template=inner(more=volume()))
    plan = json.loads(terminal("plan", "app", "--existing", "-f", "json").out)
    changes = [(each["resource"], each["action"], each["data_loss"]) for each in plan["changes"]]
    assert changes == [("part/more", "delete", True)]
    assert plan["warnings"] == ["part was updated by itself, and goes back to this template."]
    latest = json.loads(terminal("history", "app", "-f", "json").out)[0]
    assert (latest["action"], latest["status"]) == ("update nested stack", "UPDATE_COMPLETE")
    assert "Update the root first" in demo.refused("POST", f"{root}/snapshots", {})["message"]

    assert terminal("protect", "app", "part/more").status == 0
    for stack, body in ((root, {}), (part, {"template": inner()})):
        assert "part/more is protected" in demo.refused("PATCH", stack, body)["message"]
    assert len(volumes(sandbox)) == 2


@slow
def test_an_update_that_changes_no_resource_is_undone_too(demo, terminal):
    _, part = create(demo)
    update(demo, part, template=inner() | {"outputs": {"a": {"value": 1}}})
    assert terminal("up", "app", "--existing", "--yes").status == 0
    assert demo.get(f"{part}/template") == inner()


@slow
def test_a_move_inside_it_is_not_undone_by_a_stored_template(demo, terminal):
    root, part = create(demo)
    renamed = inner() | {
        "resources": {"data": volume(), "bad": resource("OS::Heat::TestResource", fail=True)}
    }
    renamed["resources"]["data"]["depends_on"] = "bad"
    update(demo, part, "UPDATE_FAILED", template=renamed)
    assert terminal("move", "app", "part/disk", "part/data", "--yes").status == 0
    for stack in (root, part):
        assert "part/disk was moved" in demo.refused("PATCH", stack, {})["message"]


@slow
@pytest.mark.parametrize("settings", [{"stack_depth": 2, "resources_per_stack": 8}])
def test_it_is_refused_for_what_its_root_would_be(demo, sandbox):
    fixed = inner()
    fixed["parameters"]["word"]["immutable"] = True
    root, part = create(demo, fixed, sibling=group(3, value(1)))

    def refusal(status=400, method="PATCH", **body):
        return demo.refused(method, part, body, status=status)["message"]

    assert "immutable" in refusal(parameters={"word": "other"})
    assert "(word) was not provided" in refusal(method="PUT", template=inner())
    assert "resources.more.properties.sise" in refusal(template=inner(more=volume(sise=1)))
    assert "no-such" in refusal(template=inner(more=volume(image="no-such")))
    assert "OS::Nova::Flavor" in refusal(403, template=inner(f=resource("OS::Nova::Flavor", ram=1, vcpus=1)))
    assert "limit of 8 resources" in refusal(template=inner(more=group(2, value(1))))
    assert "limit of 2 levels" in refusal(template=inner(more=group(1, group(0, value(1)))))
    demo("POST", f"{root}/actions", {"suspend": None})
    demo.ends(root, "SUSPEND_COMPLETE")
    assert "suspended" in refusal()
    assert len(volumes(sandbox)) == 1


@slow
def test_it_deletes_nothing_that_is_retained_or_used_from_outside(demo, sandbox):
    outputs = {"outputs": {"disk": {"value": ref("disk")}}}
    copy = volume(metadata={"source": {"get_attr": ["part", "disk"]}})
    _, part = create(demo, inner(kept=volume()) | outputs, copy=copy)
    before = volumes(sandbox)
    error = demo.refused("PATCH", part, {"template": template({"kept": volume()})})
    assert error["message"].startswith("part/disk: copy uses it, and is outside this nested stack.")

    leaving = volume() | {"deletion_policy": "Retain", "condition": False}
    update(demo, part, template=inner(kept=leaving) | outputs)
    assert (demo.resources(part).keys(), volumes(sandbox)) == ({"disk"}, before)


@slow
def test_a_failed_update_of_the_root_is_not_carried_out_by_one_of_a_nested_stack(demo):
    root, part = create(demo)
    bad = resource("OS::Heat::TestResource", fail=True)
    failing = template({"bad": bad, "part": resource("inner.yaml", word="root") | {"depends_on": "bad"}})
    update(demo, root, "UPDATE_FAILED", template=failing)
    update(demo, part, parameters={"word": "own"})
    assert demo.get(root)["stack"]["stack_status"] == "UPDATE_FAILED"

    update(demo, root, "UPDATE_FAILED", files={"inner.yaml": json.dumps(inner() | {"resources": {}})})
    assert "may not have reached it" in demo.refused("PATCH", part, {})["message"]


@slow
def test_a_rollback_of_the_root_gives_it_back(demo, sandbox):
    root, part = create(demo)
    own = inner(more=resource("OS::Neutron::Net"))
    update(demo, part, template=own)
    before = ids(sandbox, "network")
    bad = resource("OS::Heat::TestResource", fail=True) | {"depends_on": "part"}
    failing = template({"part": resource("inner.yaml", word="new"), "bad": bad})
    demo("PATCH", root, {"template": failing, "disable_rollback": False}, status=202)
    wait_for(lambda: demo.get(root)["stack"]["stack_status"] == "ROLLBACK_COMPLETE")
    assert (demo.get(f"{part}/template"), ids(sandbox, "network")) == (own, before)


@slow
def test_it_is_cancelled_and_superseded(demo, sandbox, terminal):
    root, part = create(demo, other=group(1, value(1)))
    before, waiting = volumes(sandbox), {"template": inner(more=volume(), pause=pause())}

    def begin():
        demo("PATCH", part, waiting, status=202)
        reaches(demo, part, "pause", "CREATE_IN_PROGRESS")

    assert (
        "no update of its own" in demo.refused("POST", f"{part}/actions", {"cancel_update": None})["message"]
    )
    begin()
    assert demo.get(root)["stack"]["stack_status"] == "CREATE_COMPLETE"
    demo("POST", f"{part}/actions", {"cancel_update": None})
    demo.ends(part, "ROLLBACK_COMPLETE")
    assert (demo.get(f"{part}/template"), volumes(sandbox)) == (inner(), before)

    begin()
    demo("PATCH", part, {"parameters": {"word": "second"}}, status=202)
    assert demo.get(f"{part}/template") == waiting["template"]
    update(demo, part, template=inner())
    assert (demo.get(part)["stack"]["parameters"]["word"], volumes(sandbox)) == ("second", before)

    begin()
    other = demo.nested(root, "other")
    demo("PATCH", other, {"template": template({"a": value(2)})}, status=202)
    assert demo.get(f"{other}/template") == template({"a": value(2)})
    demo.refused("POST", f"{other}/actions", {"cancel_update": None}, status=409)
    demo("POST", f"{part}/actions", {"cancel_without_rollback": None})
    demo.ends(other, "UPDATE_COMPLETE")
    assert demo.get(part)["stack"]["stack_status"] == "UPDATE_FAILED"

    update(demo, part, template=inner())
    begin()
    assert terminal("cancel", "app", "--yes").status == 0
    demo.ends(part, "UPDATE_FAILED")

    update(demo, part, template=inner())
    waiting["template"] = inner(more=value(1), pause=pause())
    begin()
    update(demo, root)
    assert demo.get(part)["stack"]["stack_status"] == "UPDATE_COMPLETE"
    assert (demo.resources(part).keys(), volumes(sandbox)) == ({"disk"}, before)


@slow
def test_another_worker_finishes_it_after_a_kill(tmp_path):
    with new_history(0, tmp_path, "demo") as h:
        h.up(Design({"Disks": {"image": "cirros", "size": 1, "second": True}}, nested={"Disks"}))
        before = h.state.resources(STACK)
        with rest.serving(h) as api:
            h.terminal.kill_after = 1
            body = {"template": template({"data": volume(image="cirros"), "more": volume()})}
            api.send("PUT", api.nested_url(STACK, "disks_"), body)
        rows = h.state.resources(STACK)
        assert (h.terminal.deaths, rows["disks_"]["resource_status"]) == (1, "UPDATE_COMPLETE")
        kept = {before["disks_/data"]["physical_resource_id"], rows["disks_/more"]["physical_resource_id"]}
        assert volumes(h.sandbox) == kept


@slow
def test_a_member_that_has_failed_is_still_in_its_groups_template(demo, sandbox):
    pool = resource(
        "OS::Heat::AutoScalingGroup", min_size=2, max_size=3, resource=resource("inner.yaml", word="a")
    )
    root = demo.create({"pool": pool}, files={"inner.yaml": json.dumps(inner())})
    members, before = demo.nested(root, "pool"), volumes(sandbox)
    first, second = demo.resources(members)
    bad = resource("OS::Heat::TestResource", fail=True)
    update(demo, demo.nested(members, first), "UPDATE_FAILED", template=inner(bad=bad))
    given = demo.get(f"{members}/template")
    assert given["resources"].keys() == {first, second}
    update(demo, demo.nested(members, first), template=inner())
    update(demo, members, template=given)
    assert volumes(sandbox) == before

    given["resources"][first]["depends_on"] = second
    assert "none can depend" in demo.refused("PATCH", members, {"template": given})["message"]


@slow
def test_an_instance_groups_members_last_but_not_its_size(demo, sandbox):
    config = resource("AWS::AutoScaling::LaunchConfiguration", ImageId="cirros", InstanceType="m1.tiny")
    servers = resource(
        "OS::Heat::InstanceGroup", AvailabilityZones=["nova"], LaunchConfigurationName=ref("config"), Size=1
    )
    root = demo.create({"config": config, "servers": servers})
    members = demo.nested(root, "servers")
    given, before = demo.get(f"{members}/template"), demo.resources(members)
    [(name, member)] = given["resources"].items()
    member["properties"]["InstanceType"] = "m1.small"
    update(demo, members, template=given)
    update(demo, root)
    assert demo.get(f"{members}/template")["resources"] == {name: member}
    assert demo.resources(members)[name]["physical_resource_id"] == before[name]["physical_resource_id"]

    update(demo, members, template=given | {"resources": {}})
    assert not ids(sandbox, "server")
    update(demo, root)
    assert len(demo.resources(members)) == 1


@slow
def test_a_secret_that_was_shown_masked_keeps_its_value(demo, client, sandbox, tmp_path):
    password = {"get_param": "password"}
    script = {"str_replace": {"template": "login PW", "params": {"PW": password}}}
    member = server(user_data=script, metadata={"key": password, "note": "a"})
    files = {"inner.yaml": json.dumps(inner())}
    resources = {
        "pool": resource("OS::Heat::AutoScalingGroup", min_size=1, max_size=2, resource=member),
        "part": resource("inner.yaml", word=password),
        "inline": resource(
            "OS::Heat::Stack", template=f"{files['inner.yaml']} ", parameters={"word": password}
        ),
    }
    sections = {"parameters": {"password": {"type": "string", "hidden": True}}}
    defaults = {"parameter_defaults": {"password": "SECRETroot"}}
    root = demo.create(resources, sections=sections, files=files, environment=defaults)
    members, part, inline = (demo.nested(root, name) for name in resources)
    servers, given = ids(sandbox, "server"), {}

    for method, note, reads in (("PATCH", "x", True), ("PATCH", "b", False), ("PUT", "c", True)):
        given = demo.get(f"{members}/template") if reads else given
        [properties] = (each["properties"] for each in given["resources"].values())
        properties["metadata"]["note"] = note
        update(demo, members, method=method, template=given)
    update(demo, root)
    properties["user_data"] = "login ****** now"
    assert "Send the value itself" in demo.refused("PATCH", members, {"template": given})["message"]
    update(demo, members)
    update(demo, inline)
    shown = demo.get(f"{part}/environment")["parameters"]
    update(demo, part, method="PUT", template=inner(), parameters=shown)
    assert ids(sandbox, "server") == servers
    rows = json.dumps(sandbox.rows(), default=str)
    assert "******" not in rows
    assert '"note": "c"' in rows

    hiding = inner(v=value({"get_param": "own"}))
    hiding["parameters"]["own"] = {"type": "string", "hidden": True}
    update(demo, part, template=hiding, parameters={"own": "SECRETown"})
    for stack in (members, part, inline):
        paths = ["", "/environment", "/template", "/files", "/events"]
        answers = [demo.send("GET", stack + path).text for path in paths]
        paths += ["/resources?with_detail=true"]
        answers += [client("auditor").send("GET", stack + path).text for path in paths]
        assert not re.findall(".{60}SECRET", " ".join(answers))
    assert not any(b"SECRET" in each.read_bytes() for each in tmp_path.glob("state.db*") if each.is_file())


@slow
def test_a_nested_template_still_sees_its_parent_resource_and_its_registry(demo):
    outputs = {"said": {"value": {"resource_facade": "metadata"}}}
    wrapper = template({"v": resource("My::Value", value=1)}, outputs=outputs)
    root = demo.create(
        {"part": resource("My::Part") | {"metadata": {"a": 1}}},
        files={"wrapper.yaml": json.dumps(wrapper)},
        environment={"resource_registry": {"My::Value": "OS::Heat::Value", "My::Part": "wrapper.yaml"}},
    )
    part = demo.nested(root, "part")
    wrapper["resources"]["w"] = resource("My::Value", value=2)
    update(demo, part, template=wrapper)
    assert (demo.outputs(part), demo.resources(part).keys()) == ({"said": {"a": 1}}, {"v", "w"})


@slow
def test_a_group_that_it_added_scales_and_is_updated_in_turn(demo, sandbox):
    root, part = create(demo)
    pool = resource("OS::Heat::AutoScalingGroup", min_size=1, max_size=3, resource=volume())
    step = {"adjustment_type": "change_in_capacity", "scaling_adjustment": 1}
    grow = resource("OS::Heat::ScalingPolicy", auto_scaling_group_id=ref("pool"), **step)
    update(demo, part, template=inner(pool=pool, grow=grow))
    demo("POST", f"{part}/resources/grow/signal")
    wait_for(lambda: len(volumes(sandbox)) == 3)
    demo.ends(members := demo.nested(part, "pool"), "UPDATE_COMPLETE")

    given = demo.get(f"{members}/template")
    leaving, _ = given["resources"].popitem()
    fates = demo("PUT", f"{members}/preview", {"template": given})["resource_changes"]
    assert [each["resource_name"] for each in fates["deleted"]] == [leaving]
    update(demo, members, method="PUT", template=given)
    update(demo, part)
    assert (demo.resources(members).keys(), len(volumes(sandbox))) == (given["resources"].keys(), 2)
    demo("DELETE", root, status=204)
    wait_for(lambda: not volumes(sandbox))


@slow
def test_the_api_refuses_a_roots_update_that_would_delete_the_data_it_added(demo, sandbox):
    root, part = create(demo)
    update(demo, part, template=inner(more=volume()))
    before = volumes(sandbox)
    said = demo.refused("PATCH", root, {})["message"]
    assert said.startswith("part/more: It would be deleted") and "Add it to this template" in said
    update(demo, root, files={"inner.yaml": json.dumps(inner(more=volume()))})
    assert volumes(sandbox) == before
    update(demo, root, files={"inner.yaml": json.dumps(inner())})
    assert len(volumes(sandbox)) == 1


@slow
def test_a_check_or_a_snapshot_leaves_a_stack_suspended(demo):
    root, part = create(demo)
    demo("POST", f"{root}/actions", {"suspend": None})
    demo.ends(root, "SUSPEND_COMPLETE")
    for path, body, state in (("actions", {"check": None}, "CHECK"), ("snapshots", {}, "SNAPSHOT")):
        demo("POST", f"{root}/{path}", body)
        demo.ends(root, f"{state}_COMPLETE")
        for stack in (root, part):
            assert "is suspended" in demo.refused("PATCH", stack, {})["message"]
    demo("POST", f"{root}/actions", {"resume": None})
    demo.ends(root, "RESUME_COMPLETE")
    for stack in (part, root):
        update(demo, stack)
