import asyncio
import base64
import email
import json
from urllib.parse import unquote

import pytest

from setpoint.model.callbacks import CallbackConfig
from setpoint.model.problems import InvalidInput
from tests.support.guests import inputs, kill, outputs, reaches, ref, resource
from tests.support.rig import actions, bundle

RESULTS = [{"name": "result"}, {"name": "trouble", "error_output": True}]
SCRIPT = resource("SoftwareConfig", config="run", inputs=[{"name": "port", "default": "80"}], outputs=RESULTS)
NOVA = {"image": "cirros", "flavor": "m1.tiny", "networks": [{"network": "private"}]}


def deploying(config=SCRIPT, kind="SoftwareDeployment", server=None, **properties):
    deployment = resource(kind, config=ref("config"), server=ref("server"), **properties)
    resources = {"server": server or resource("DeployedServer"), "config": config, "deployment": deployment}
    return bundle(resources, outputs=outputs(result="deployment.result", stdout="deployment.deploy_stdout"))


@pytest.fixture
def deploy(rig, guest, begin):
    """Runs a command, answers its deployment, and gives the result and what the guest was sent."""

    async def run(source, action, **answer):
        command = begin(rig.attempt(source))
        sent = await guest.asked(action)
        assert await guest.answer(sent, **answer) == 200
        return await command, sent

    return run


async def test_each_action_is_a_run_of_its_own(rig, guest, begin, deploy):
    every = ["CREATE", "UPDATE", "DELETE"]
    _, first = await deploy(deploying(actions=every), "CREATE", result="one", deploy_stdout="said")
    assert (first["config"], inputs(first)["port"]) == ("run", "80")
    assert await rig.outputs() == {"result": "one", "stdout": "said"}

    up = begin(rig.up(deploying(actions=every, input_values={"port": 81, "extra": [1]})))
    second = await guest.asked("UPDATE")
    assert second["id"] != first["id"]
    assert (inputs(second)["port"], inputs(second)["extra"]) == (81, [1])
    assert await guest.answer(first, result="repeated") == 200
    await guest.answer(second, result="two")
    await up
    assert await guest.answer(second, deploy_status_code=1) == 200
    assert await rig.outputs() == {"result": "two", "stdout": None}

    callback_config, rig.callback_config = rig.callback_config, CallbackConfig()
    with pytest.raises(InvalidInput, match="deployment waits for a guest's signal when it is deleted"):
        await rig.plan(None)
    rig.callback_config = callback_config
    assert (await deploy(None, "DELETE"))[0].succeeded
    assert await guest.answer(second) == 403


async def test_a_failure_shows_standard_error_and_the_next_try_deploys_again(rig, guest, begin, deploy):
    up = begin(rig.attempt(deploying()))
    first = await guest.asked("CREATE")
    stderr = "x" * 5000 + f"+ curl {inputs(first)['deploy_signal_id']}\n\x1b]0;no such file\x07"
    await guest.answer(first, deploy_status_code=2, deploy_stderr=stderr)
    reason = (await up).failures["deployment"]
    assert "exited with status 2" in reason
    assert reason.endswith(r"Signature=******\n\x1b]0;no such file\x07")
    assert len(reason) < 1200

    up = begin(rig.attempt(deploying()))
    await reaches(rig, "deployment", "CREATE_IN_PROGRESS")
    second = await guest.asked("CREATE")
    assert second["id"] != first["id"]
    await guest.answer(second, deploy_status_code=0, trouble="no room")
    assert "trouble: no room" in (await up).reason


async def test_a_kill_neither_deploys_twice_nor_loses_the_answer(rig, guest, begin):
    up = begin(rig.up(deploying()))
    sent = await guest.asked("CREATE")
    await kill(up)
    up = begin(rig.up(deploying()))
    await asyncio.sleep(0.2)
    assert await guest.deployments() == [sent]
    await kill(up)
    await guest.answer(sent, result="kept")
    await rig.up(deploying())
    assert (await rig.outputs())["result"] == "kept"


async def test_after_a_timeout_a_late_answer_is_taken_and_silence_deploys_again(rig, guest):
    result = await rig.attempt(deploying(), timeout_minutes=0.005)
    assert "0 of 1 signals came from its server" in result.reason
    assert actions(await rig.plan(deploying())) == {"deployment": "replace"}
    await guest.answer(await guest.asked("CREATE"))
    assert actions(await rig.up(deploying())) == {"deployment": "recover"}


async def test_an_answer_counts_across_an_update_that_takes_over(rig, guest, begin):
    first = begin(rig.attempt(deploying()))
    sent = await guest.asked("CREATE")
    second = begin(rig.up(deploying(server=resource("DeployedServer", name="renamed"))))
    assert not (await first).succeeded
    await guest.answer(sent, result="kept")
    await second
    assert (await rig.outputs())["result"] == "kept"


async def test_a_failed_update_is_rolled_back_with_a_new_deployment(rig, guest, begin, deploy):
    await deploy(deploying(), "CREATE")
    up = begin(rig.attempt(deploying(input_values={"port": 1}), rollback=True))
    await guest.answer(await guest.asked("UPDATE"), deploy_status_code=1)
    await guest.answer(again := await guest.asked("CREATE"))
    assert ((await up).state, inputs(again)["port"]) == ("ROLLBACK_COMPLETE", "80")


async def test_replace_on_change_is_in_the_plan(rig, guest):
    config = resource("SoftwareConfig", inputs=[{"name": "a", "replace_on_change": True}, {"name": "b"}])

    def source(**values):
        return deploying(config, signal_transport="NO_SIGNAL", input_values=values)

    await rig.up(source(a=1, b=1))
    assert actions(await rig.up(source(a=1, b=2))) == {"deployment": "update"}
    assert actions(await rig.up(source(a=2, b=2))) == {"deployment": "replace"}


async def test_structured_inputs_are_filled_in_and_a_component_chooses_its_actions(rig, guest, deploy):
    config = resource("StructuredConfig", config={"a": [{"get_input": "x"}, {"get_input": "missing"}]})
    quiet = {"signal_transport": "NO_SIGNAL", "input_values": {"x": 7}}
    await rig.up(deploying(config, "StructuredDeployment", **quiet))
    assert (await guest.asked("CREATE"))["config"] == {"a": [7, None]}
    result = await rig.attempt(
        deploying(config, "StructuredDeployment", **quiet, input_values_validate="STRICT")
    )
    assert "the input 'missing'" in result.reason

    await rig.up(
        deploying(resource("SoftwareComponent", configs=[{"tool": "script", "actions": ["DELETE"]}]))
    )
    assert await guest.deployments() == []
    result, sent = await deploy(None, "DELETE")
    assert (result.succeeded, sent["group"], sent["config"]["configs"][0]["tool"]) == (
        True,
        "component",
        "script",
    )


async def test_a_group_maps_outputs_by_server_and_its_old_name_is_the_same_type(rig, guest, begin):
    def source(kind):
        group = resource(kind, config=ref("config"), servers={name: ref(name) for name in "ab"})
        resources = {"a": resource("DeployedServer"), "b": resource("DeployedServer"), "config": SCRIPT}
        return bundle(
            resources | {"all": group}, outputs=outputs(codes="all.deploy_status_codes", b="all.result.b")
        )

    up = begin(rig.up(source("SoftwareDeployments")))
    for name in "ab":
        await guest.answer(await guest.asked("CREATE", name), deploy_status_code=0, result=name)
    await up
    assert await rig.outputs() == {"codes": {"a": 0, "b": 0}, "b": "b"}
    assert actions(await rig.up(source("SoftwareDeploymentGroup"))) == {}


async def test_deleting_does_not_wait_for_a_server_that_is_gone(rig, deploy):
    server = resource("OS::Nova::Server", **NOVA, user_data_format="SOFTWARE_CONFIG")
    await deploy(deploying(server=server, actions=["CREATE", "DELETE"]), "CREATE")
    await rig.request("compute", "delete", f"/servers/{rig.ids()['server']}")

    async def servers():
        return (await rig.census())["server"]

    await rig.eventually(servers, 0)
    await rig.destroy()


async def user_data(rig, **properties):
    server = resource("OS::Nova::Server", **NOVA, **properties) | {"metadata": {"own": 1}}
    rig.tap.requests.clear()
    await rig.up({"server": server})
    [boot] = (each for each in rig.tap.changes if each.path == "/servers")
    return base64.b64decode(boot.body.partition("'user_data': '")[2].partition("'")[0]).decode()


async def test_user_data_tells_the_guest_where_to_call(rig, guest):
    def parts(text):
        found = email.message_from_string(text).get_payload()
        return {each.get_filename(): each.get_payload(decode=True).decode() for each in found}

    assert (
        parts(await user_data(rig, user_data="x"))["cfn-metadata-server"]
        == f"{rig.callback_config.signal_url}/v1/"
    )

    given = parts(await user_data(rig, user_data="#!/bin/sh\necho é\n", user_data_format="SOFTWARE_CONFIG"))
    metadata = json.loads(given["cfn-init-data"])
    assert (given[""], metadata["own"], metadata["deployments"]) == ("#!/bin/sh\necho é\n", 1, [])
    assert metadata["os-collect-config"]["collectors"] == ["ec2", "cfn", "local"]
    assert metadata["os-collect-config"]["cfn"]["access_key_id"] == rig.instance("server").id

    ignition = json.dumps({"ignition": {"version": "3.0.0"}})
    files = json.loads(await user_data(rig, user_data=ignition, user_data_format="SOFTWARE_CONFIG"))[
        "storage"
    ]["files"]
    assert "os-collect-config" in json.loads(unquote(files[0]["contents"]["source"].removeprefix("data:,")))


async def test_a_plan_refuses_a_server_that_runs_no_agent(rig, guest):
    with pytest.raises(InvalidInput, match="server needs user_data_format SOFTWARE_CONFIG"):
        await rig.plan(deploying(server=resource("OS::Nova::Server", **NOVA)))
