import json

import pytest
import requests

from setpoint.sandbox.server import Sandbox
from tests.support.api import api_process, sandbox_client, wait_for
from tests.support.guests import inputs, outputs, ref, resource

pytestmark = pytest.mark.slow

SCALING = {
    "group": resource("AutoScalingGroup", min_size=1, max_size=9, resource=resource("Delay", min_wait=0.3)),
    "up": resource(
        "ScalingPolicy",
        auto_scaling_group_id=ref("group"),
        adjustment_type="change_in_capacity",
        scaling_adjustment=1,
    ),
}
SHOWN = {"outputs": outputs(size="group.current_size", alarm="up.alarm_url")}


@pytest.fixture(scope="module")
def sandbox():
    with Sandbox().in_thread() as sandbox:
        yield sandbox


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("service")


@pytest.fixture(scope="module")
def demo(sandbox, folder):
    with api_process(folder, sandbox.environ("service")) as (address, _):
        yield sandbox_client(address, sandbox)


def post(url, **options):
    with requests.Session() as session:
        session.trust_env = False
        return session.post(url, **options).status_code


def sent(client, stack, action):
    """The deployment that is at this action, once there is one."""

    def find():
        deployments = client.send("GET", f"{stack}/resources/server/metadata").json().get("metadata", {})
        return next(
            (each for each in deployments.get("deployments", ()) if inputs(each)["deploy_action"] == action),
            None,
        )

    return wait_for(find)


def test_users_and_alarms_scale_a_group_unless_it_is_suspended(demo, folder):
    stack = demo.create(SCALING, "scaled", sections=SHOWN)
    alarm = demo.outputs(stack)["alarm"]
    demo("POST", f"{stack}/resources/up/signal")
    assert [post(alarm), post(alarm + "0"), post(alarm, data="x" * (2**20 + 1))] == [200, 403, 413]
    wait_for(lambda: demo.outputs(stack)["size"] == 3)
    assert demo.get(stack)["stack"]["stack_status"] == "CREATE_COMPLETE"
    assert "takes no signals" in demo.refused("POST", f"{stack}/resources/group/signal")["message"]

    demo("POST", f"{stack}/actions", {"suspend": None})
    demo.ends(stack, "SUSPEND_COMPLETE")
    assert post(alarm) == 400
    assert alarm[-64:] not in (folder / "serve.log").read_text()


def test_a_deployment_follows_suspend_and_resume_and_shows_in_the_api(demo):
    resources = {
        "server": resource("DeployedServer"),
        "deployment": resource("SoftwareDeployment", server=ref("server"), actions=["SUSPEND", "RESUME"]),
    }
    stack = demo.create(resources, "deployed")
    for action in ("SUSPEND", "RESUME"):
        demo("POST", f"{stack}/actions", {action.lower(): None})
        config = sent(demo, stack, action)
        [record] = demo.get("/software_deployments")["software_deployments"]
        assert (record["action"], record["status"], record["config_id"]) == (
            action,
            "IN_PROGRESS",
            config["id"],
        )
        assert demo.get(f"/software_configs/{config['id']}")["software_config"]["inputs"] == config["inputs"]
        demo("POST", f"{stack}/resources/deployment/signal", {"deploy_stdout": action})
        demo.ends(stack, f"{action}_COMPLETE")


def test_a_policy_is_refused_where_keystone_gives_no_trust(demo, sandbox):
    sandbox.inject("error_before", "identity", "POST", "/OS-TRUST/trusts", status=403)
    body = {"stack_name": "untrusted", "template": {"heat_template_version": "wallaby", "resources": SCALING}}
    assert "takes a trust" in demo.refused("POST", "/stacks", body)["message"]
    assert "untrusted" not in demo.names()


def test_signals_that_were_acknowledged_just_before_a_kill_are_acted_on_once(sandbox, tmp_path):
    wait = {
        "handle": resource("WaitConditionHandle"),
        "wait": resource("WaitCondition", handle=ref("handle"), timeout=600),
    }
    variables = sandbox.environ("service")
    with api_process(tmp_path, variables) as (address, process):
        client = sandbox_client(address, sandbox)
        scaled, waiting = (
            client.create(SCALING, sections=SHOWN),
            client.begin(wait, "waiting", sections={"outputs": outputs(data="wait.data")}),
        )
        wait_for(lambda: client.resources(waiting)["wait"]["resource_status"] == "CREATE_IN_PROGRESS")
        for _ in range(2):
            client("POST", f"{scaled}/resources/up/signal")
        client("POST", f"{waiting}/resources/handle/signal", {"data": "kept"})
        process.kill()
    with api_process(tmp_path, variables) as (address, _):
        client = sandbox_client(address, sandbox)
        client.ends(waiting, "CREATE_COMPLETE")
        assert json.loads(client.outputs(waiting)["data"]) == {"1": "kept"}
        wait_for(lambda: client.outputs(scaled)["size"] == 3)
        client("POST", f"{scaled}/actions", {"check": None})  # It comes after any scaling that is left.
        client.ends(scaled, "CHECK_COMPLETE")
        assert client.outputs(scaled)["size"] == 3
