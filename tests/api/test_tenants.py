"""What `setpoint serve` keeps from its logs and its state, and one tenant from another."""

import base64
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.api import api_process, sandbox_client, wait_for
from tests.support.rig import template
from tests.support.samples import group, resource, server, value

SECRET = "correct-horse-battery"


@pytest.fixture
def served(sandbox, tmp_path):
    with api_process(tmp_path, sandbox.environ("service") | {"SETPOINT_LOG_LEVEL": "debug"}) as served:
        yield served


@pytest.mark.slow
def test_secrets_are_in_no_log_line_and_not_readable_in_the_state(served, sandbox, tmp_path):
    demo, key = sandbox_client(served[0], sandbox), {"get_param": "key"}
    parameters = {"key": {"type": "string", "hidden": True}}
    given = {"sections": {"parameters": parameters}, "parameters": {"key": SECRET}}
    resources = {"box": server(user_data=key, metadata={"key": key}), "many": group(1, value(key))}
    stack = demo.create(resources, **given)
    demo("POST", f"{stack}/snapshots", {})
    demo.ends(stack, "SNAPSHOT_COMPLETE")
    late = {"v": value(key), "box": server(image={"get_attr": ["v", "value"]})}
    failed = demo.create(late, "failed", ends="CREATE_FAILED", **given)
    refused = {
        "stack_name": "refused",
        "template": template({"box": server(image=key)}, parameters=parameters),
    }
    config = demo("POST", "/software_configs", {"config": SECRET})["software_config"]["id"]
    demo(
        "POST",
        "/software_deployments",
        {"config_id": config, "server_id": "s", "input_values": {"k": SECRET}},
    )

    members = demo.nested(stack, "many")
    answers = [demo.send("POST", "/stacks", refused | {"parameters": {"key": SECRET}})]
    answers.append(demo.send("PATCH", f"{stack}/preview?show_nested=true", {}))
    for path in (stack, failed, members):
        parts = ("", "/environment", "/template", "/snapshots", "/resources", "/events?nested_depth=2")
        answers += [demo.send("GET", path + part) for part in parts]
    answers.append(
        demo.session.get(demo.get(f"{stack}/resources/box/events")["events"][0]["links"][0]["href"])
    )
    assert [answer.url for answer in answers if SECRET in answer.text] == []

    files = [tmp_path / "serve.log", *tmp_path.glob("state.db"), *tmp_path.glob("state.db-wal")]
    written = b"".join(path.read_bytes() for path in files)
    assert b"an operation has ended" in written
    assert b"OS::Nova::Server" in written
    password = sandbox.environ("service")["OS_PASSWORD"]
    for secret in (SECRET, base64.b64encode(SECRET.encode()).decode(), demo.session.headers["X-Auth-Token"]):
        assert secret.encode() not in written
    assert f'"{password}"'.encode() not in written


@pytest.mark.slow
def test_slow_expressions_and_a_huge_stack_hold_up_only_their_own_project(served, sandbox):
    address, process = served

    def with_pattern(pattern, text):
        parameter = {"type": "string", "default": text, "constraints": [{"allowed_pattern": pattern}]}
        return {"parameters": {"p": parameter}}

    def slow(number):
        cube = "range(190).select(range(190).select(range(190).sum()).sum()).sum()"
        by_yaql = template({"v": value({"yaql": {"expression": f"{cube} + {number}", "data": {}}})})
        by_pattern = template({}, **with_pattern("(a|aa)+b", "a" * (80 + number)))
        body = {"stack_name": f"slow{number}", "template": by_yaql if number % 2 else by_pattern}
        return sandbox_client(address, sandbox, "alt").send("POST", "/stacks", body)

    alt, demo = (sandbox_client(address, sandbox, user) for user in ("alt", "demo"))
    huge = alt.begin({"many": group(2000, resource("OS::Heat::TestResource", wait_secs=-1))})
    with ThreadPoolExecutor(70) as threads:
        try:
            # More than the service has threads for requests, and each takes its whole second.
            waiting = [threads.submit(slow, number) for number in range(70)]
            wait_for(lambda: any(each.done() for each in waiting))
            first = next(each.result() for each in waiting if each.done())
            assert "went over the limit" in first.json()["error"]["message"]

            stack = demo.create({"v": value(1)}, sections=with_pattern("a+", "aa"))
            assert demo.names() == ["app"]
            assert demo.resources(stack)["v"]["resource_status"] == "CREATE_COMPLETE"
            assert sum(each.done() for each in waiting) < 35
            assert sandbox_client(address, sandbox, "admin").names(
                id=huge[-36:], stack_status="IN_PROGRESS"
            ) == ["app"]
        finally:
            process.kill()
