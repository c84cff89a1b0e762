"""A tenant cannot make a stack or the state grow past its limit, and can always shrink them."""

import time

import pytest
from sqlalchemy import func, select

from setpoint.service.settings import Settings
from setpoint.store import tables, upkeep, usage
from tests.support.api import api_in_thread, sandbox_client, wait_for
from tests.support.groups import KIB, NOTHING, group, heat, later, text
from tests.support.rig import template


@pytest.fixture
def settings(state):
    return state | {"resources_per_stack": 20, "stack_bytes": 512 * KIB, "project_bytes": 1024 * KIB}


@pytest.fixture
def store(settings, address):
    with Settings(**settings).open_store() as store:
        yield store


def update(client, stack, resources, ends="UPDATE_COMPLETE"):
    client("PUT", stack, {"template": template(resources)}, status=202)
    return client.ends(stack, ends)["stack_status_reason"]


def delete(client, stack):
    client("DELETE", stack, status=204)
    client.ends(stack, "DELETE_COMPLETE")


def refusal(client, resources, **fields):
    error = client.refused(
        "POST", "/stacks", {"stack_name": "big", "template": template(resources), **fields}
    )
    return error["message"]


def members(client, stack):
    listed = client.get(f"{stack}/resources", nested_depth=9)["resources"]
    return {each["physical_resource_id"] for each in listed} - {""}


def stored(store, *among):
    with store._database.transaction() as connection:
        return sum(connection.scalar(select(func.sum(usage.size_in(table)))) or 0 for table in among)


def counts_are_exact(store):
    with store.one_moment(), store._database.transaction() as connection:
        counted = connection.execute(
            select(func.sum(tables.usage.c.bytes), func.sum(tables.usage.c.event_bytes))
        )
        held = stored(store, *usage._OF_STACK, *usage._OF_PROJECT), stored(store, tables.events)
        return tuple(counted.one()) == held


def test_members_that_differ_in_size_are_each_counted(demo):
    inner = template({"g": group(9)})
    for resources in (
        {"g": group(7, group("%index%"))},
        {"c": heat("ResourceChain", resources=["inner.yaml"] * 3)},
        {"g": group(7, heat("AutoScalingGroup", min_size="%index%", max_size=9, resource=NOTHING))},
    ):
        body = {"stack_name": "big", "template": template(resources), "files": {"inner.yaml": inner}}
        for path in ("/validate", "/stacks/preview", "/stacks"):
            assert "limit of 20 resources" in demo.refused("POST", path, body)["message"]
    assert demo.names() == []
    assert len(members(demo, demo.create({"g": group(5, group("%index%")), "h": group(3)}))) == 20


@pytest.mark.slow
def test_a_count_that_is_known_only_while_applying_fails_its_group_and_destroys_nothing(demo):
    stack = demo.create({"old": group(3)})
    before = members(demo, stack)
    late, count = later(6)
    for _ in range(2):
        reason = update(demo, stack, late | {"g": group(count, group(count))}, "UPDATE_FAILED")
        assert "resources.g" in reason
        assert "limit of 20 resources" in reason
        assert before <= members(demo, stack)
        assert len(members(demo, stack) - before) <= 20
        late["late"]["properties"]["length"] = 9
    delete(demo, stack)


@pytest.mark.slow
def test_a_full_stack_trades_one_groups_members_for_anothers(demo):
    stack = demo.create({"a": group(1), "z": group(17)})
    update(demo, stack, {"a": group(17), "z": group(1)})
    update(demo, stack, {"a": group(1), "z": group(17)})
    assert len(members(demo, stack)) == 20


@pytest.mark.slow
def test_scaling_counts_the_rest_of_the_stack(demo):
    scaling = heat("AutoScalingGroup", min_size=1, max_size=10**5, resource=NOTHING)
    policy = heat(
        "ScalingPolicy",
        adjustment_type="exact_capacity",
        auto_scaling_group_id={"get_resource": "g"},
        scaling_adjustment=10,
    )
    stack = demo.create(resources := {"g": scaling, "up": policy, "rest": group(12)})
    before = members(demo, stack)
    demo("POST", f"{stack}/resources/up/signal")
    wait_for(lambda: demo.resources(stack)["g"]["resource_status"] == "UPDATE_FAILED")
    assert "limit of 20 resources" in demo.resources(stack)["g"]["resource_status_reason"]
    update(demo, stack, resources)
    assert members(demo, stack) == before


def test_the_gaps_in_adopted_names_are_counted(demo):
    data = {"resources": {"g": {"resource_id": "x", "resources": {"999999": {"resource_id": "y"}}}}}
    stack = demo.begin({"g": group(1)}, adopt_stack_data=data | {"template": template({"g": group(1)})})
    assert "limit of 20 resources" in demo.ends(stack, "ADOPT_FAILED")["stack_status_reason"]


@pytest.mark.slow
def test_a_stack_over_lowered_limits_can_be_read_shrunk_and_deleted(sandbox, tmp_path, state):
    member = heat("Value", value=text(8))
    with api_in_thread(sandbox, tmp_path, **state) as address:
        stack = sandbox_client(address, sandbox).create({"g": group(30, member)})
    lowered = {"resources_per_stack": 5, "stack_bytes": 64 * KIB, "project_bytes": 64 * KIB}
    with api_in_thread(sandbox, tmp_path, **state, **lowered) as address:
        demo = sandbox_client(address, sandbox)
        assert len(members(demo, stack)) == 31
        assert (
            "limit" in demo.refused("PUT", stack, {"template": template({"g": group(31, member)})})["message"]
        )
        update(demo, stack, {"g": group(20, member)})
        assert len(members(demo, stack)) == 21
        assert "project is over" in refusal(demo, {})
        delete(demo, stack)
        demo.create({})


def test_values_that_multiply_are_refused_before_anything_is_stored(demo):
    big = heat("Value", value=text(60))
    for resources in ({"g": group(10, big)}, dict.fromkeys("abcdefghij", big)):
        assert "limit of 524,288 bytes" in refusal(demo, resources)
    assert demo.names(show_deleted=True) == []


@pytest.mark.slow
def test_what_resources_store_of_their_own_is_bounded_and_a_full_stack_is_deleted(demo, store):
    copy = heat("MultipartMime", parts=[{"config": {"get_resource": "config"}}])
    resources = {"config": heat("SoftwareConfig", config=text(60)), "g": group(15, copy)}
    stack = demo.create(resources, ends="CREATE_FAILED")
    assert "limit of 524,288 bytes" in demo.get(stack)["stack"]["stack_status_reason"]
    assert stored(store, tables.instances) < 550 * KIB
    assert counts_are_exact(store)
    delete(demo, stack)
    wait_for(lambda: store.usage.of_project(store.roots()[0].project_id) == 0)


@pytest.mark.slow
@pytest.mark.parametrize("was_sound", [False, True])
def test_a_stack_that_failed_at_its_limit_goes_back_to_a_tiny_template_at_once(demo, store, was_sound):
    copy = heat("MultipartMime", parts=[{"config": {"get_resource": "config"}}])
    resources = {"config": heat("SoftwareConfig", config=text(30)), "g": group(17, copy)}
    big = template(resources, description="d" * 150 * KIB)
    if was_sound:
        demo("PUT", stack := demo.create({"v": heat("Value", value=1)}), {"template": big}, status=202)
    else:
        stack = demo.begin({}, template=big)
    failed = demo.ends(stack, "UPDATE_FAILED" if was_sound else "CREATE_FAILED")
    assert "limit of 524,288 bytes" in failed["stack_status_reason"]
    update(demo, stack, {"v": heat("Value", value=2), "w": heat("Value", value=text(40))})
    assert demo.resources(stack).keys() == {"v", "w"}
    wait_for(lambda: not store.operations.busy_stacks())
    assert counts_are_exact(store)


@pytest.mark.slow
def test_deployments_that_act_on_deletion_take_turns_for_room(demo, store):
    config = {"get_resource": "config"}
    last = heat(
        "SoftwareDeployment", server="s", config=config, actions=["DELETE"], signal_transport="NO_SIGNAL"
    )
    delete(demo, demo.create({"config": heat("SoftwareConfig", config=text(120)), "g": group(18, last)}))
    assert stored(store, tables.instances) == 0


@pytest.mark.slow
def test_a_full_project_takes_no_more_until_it_deletes(demo, client, store):
    handle = {"h": heat("WaitConditionHandle")}
    stack = demo.create(handle, sections={"description": "d" * 60 * KIB})
    config, made = {"config": "c" * 40 * KIB}, []
    while (answer := demo.send("POST", "/software_configs", config)).status_code == 200:
        made.append(answer.json()["software_config"]["id"])
        assert len(made) < 25
    assert answer.json()["error"]["type"] == "RequestLimitExceeded"
    deployment = {"server_id": "s", "config_id": made[0]}
    small = demo("POST", "/software_deployments", deployment)["software_deployment"]["id"]
    large = {"x": "x" * 60 * KIB}
    for method, path, body in (
        ("POST", "/stacks", {"stack_name": "b", "template": template({}, description="d" * 60 * KIB)}),
        ("POST", f"{stack}/snapshots", {}),
        ("POST", "/software_deployments", deployment | {"input_values": large}),
        ("PUT", f"/software_deployments/{small}", {"output_values": large}),
        ("POST", f"{stack}/resources/h/signal", {"data": large["x"]}),
        ("PATCH", f"{stack}/resources/h", {"mark_unhealthy": True, "resource_status_reason": large["x"]}),
    ):
        assert "project" in demo.refused(method, path, body)["message"]
    client("admin")("POST", "/software_configs", config)
    demo("DELETE", f"/software_configs/{made[1]}", status=204)
    demo("POST", "/software_configs", config)
    demo("PUT", f"/software_deployments/{small}", {"output_values": {"a": "é"}})
    demo("POST", f"{stack}/resources/h/signal", {"data": "small"})
    assert counts_are_exact(store)
    delete(demo, stack)
    assert counts_are_exact(store)


@pytest.mark.slow
def test_updates_leave_no_templates_behind_and_the_oldest_events_go(demo, store):
    resources = {str(n): heat("Value", value="") for n in range(20)}
    stack = demo.create(resources)
    first = demo.get(f"{stack}/events", sort_dir="asc", limit=1)["events"][0]["id"]
    for n in range(8):
        resources[str(n)] = heat("Value", value="changed")
        update(demo, stack, resources)
    for _ in range(30):
        body = {"mark_unhealthy": True, "resource_status_reason": "why " * 1000}
        demo("PATCH", f"{stack}/resources/0", body)
    wait_for(lambda: not store.operations.busy_stacks())
    assert stored(store, tables.revisions) == store.usage.template_size(store.roots()[0])
    assert 64 * KIB < stored(store, tables.events) <= 128 * KIB
    kept = demo.get(f"{stack}/events", sort_dir="asc")["events"]
    assert first not in {each["id"] for each in kept}
    assert demo.get(f"{stack}/events", sort_dir="asc", marker=first)["events"] == kept
    assert store.upkeep.purge_events(time.time()) == len(kept)
    assert counts_are_exact(store)


@pytest.mark.slow
def test_the_oldest_deleted_stacks_are_purged(demo, monkeypatch):
    monkeypatch.setattr(upkeep, "_GRACE_SECONDS", 0.5)
    for n in range(4):
        delete(demo, demo.create({}, f"s{n}", sections={"description": "d" * 100 * KIB}))
    time.sleep(0.5)
    demo.create({}, "last")
    assert demo.names(show_deleted=True) == ["last", "s3", "s2"]
