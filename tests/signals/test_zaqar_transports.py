"""Guests that use Zaqar's client. The callback app answers in Zaqar's place."""

import asyncio
import json
import os
from pathlib import Path

import pytest

from setpoint.model.callbacks import QUEUES_PATH
from tests.support.guests import inputs, outputs, ref, resource
from tests.support.rig import bundle

DEPLOYED = {
    "server": resource("DeployedServer", software_config_transport="ZAQAR_MESSAGE"),
    "config": resource("SoftwareConfig", config="true"),
    "run": resource(
        "SoftwareDeployment", server=ref("server"), config=ref("config"), signal_transport="ZAQAR_SIGNAL"
    ),
}
SHOWN = outputs(agent="server.os_collect_config", said="run.deploy_stdout")
AGENT = """
import json, sys
from keystoneclient.v3 import client as keystone
from zaqarclient.queues.v2 import client as zaqar

def queue(given):
    login = keystone.Client(**{key: given[key] for key in ("auth_url", "user_id", "password", "project_id")})
    url = login.service_catalog.url_for(service_type="messaging", endpoint_type="publicURL")
    options = {"os_auth_token": login.auth_token, "os_project_id": given["project_id"]}
    conf = {"auth_opts": {"backend": "keystone", "options": options}}
    return zaqar.Client(url, conf=conf, version=2).queue(given["queue_id"])

[deployment] = next(queue(json.load(sys.stdin)).pop()).body["deployments"]
given = {each["name"].removeprefix("deploy_"): each["value"] for each in deployment["inputs"]}
queue(given).post({"body": {"deploy_stdout": "done"}, "ttl": 600})
"""


def messages(rig, queue):
    return f"{rig.callback_config.signal_url}{QUEUES_PATH}/v2/queues/{queue}/messages"


def posting(body):
    return {"messages": [{"ttl": 600, "body": body}]}


async def test_a_deployment_is_popped_and_only_an_answer_to_its_run_counts(rig, guest, begin):
    up = begin(rig.up(bundle(DEPLOYED, outputs=SHOWN)))
    given = inputs(await guest.asked("CREATE"))
    agent = (await rig.outputs())["agent"]["zaqar"]
    own = messages(rig, agent["queue_id"]) + "?pop=1"
    assert (await guest.send(own, method="DELETE", token="wrong"))[0] == 401
    [message] = json.loads((await guest.send(own, method="DELETE", token=agent["password"]))[1])["messages"]
    assert inputs(message["body"]["deployments"][0]) == given

    token, queue = given["deploy_password"], given["deploy_queue_id"]
    assert (await guest.send(messages(rig, queue), {"messages": [1]}, token=token))[0] == 400
    for name, said in (("earlier", "stale"), (queue, "done")):
        assert (await guest.send(messages(rig, name), posting({"deploy_stdout": said}), token=token))[
            0
        ] == 201
    await up
    assert (await rig.outputs())["said"] == "done"


async def test_a_handle_takes_a_message(rig, guest, begin):
    source = {
        "handle": resource("WaitConditionHandle", signal_transport="ZAQAR_SIGNAL"),
        "wait": resource("WaitCondition", handle=ref("handle"), timeout=20),
    }
    up = begin(rig.up(bundle(source, outputs=outputs(how="handle.signal", data="wait.data"))))
    await guest.instance("wait")
    how = json.loads((await rig.outputs())["how"])
    await guest.send(
        messages(rig, how["queue_id"]), posting({"id": "a", "data": "up"}), token=how["password"]
    )
    await up
    assert json.loads((await rig.outputs())["data"]) == {"a": "up"}


@pytest.mark.lab
async def test_the_real_clients_get_a_deployment_and_answer_it(rig, guest, begin):
    python = Path(os.environ.get("LAB_HOME") or Path.home() / ".cache/openstack-lab") / "venv/bin/python"
    up = begin(rig.up(bundle(DEPLOYED, outputs=SHOWN)))
    await guest.asked("CREATE")
    agent = await asyncio.create_subprocess_exec(python, "-c", AGENT, stdin=asyncio.subprocess.PIPE)
    await agent.communicate(json.dumps((await rig.outputs())["agent"]["zaqar"]).encode())
    assert agent.returncode == 0
    await up
    assert (await rig.outputs())["said"] == "done"
