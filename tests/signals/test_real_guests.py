"""The tools that guests really run, on this machine, against servers that the service has made on the lab.

SETPOINT_GUEST_TOOLS names a virtual environment that `scripts/guest-tools` has filled. Each tool is told to
use only the service's own address, so none looks for a cloud's metadata service.
"""

import base64
import json
import os
import subprocess
from pathlib import Path

import pytest

from tests.support.api import wait_for
from tests.support.guests import inputs, outputs, ref, resource
from tests.support.lab import fresh_project, lab_config
from tests.support.lab_api import connection, lab_client, served_on_the_lab
from tests.support.shared import require

pytestmark = pytest.mark.lab

SERVER = {"image": "cirros", "flavor": "m1.tiny", "networks": [{"network": "private"}]}
SCRIPT = "#!/bin/sh\necho héllo\n"

CLOUD_INIT = """
import json, sys
from cloudinit import handlers, helpers, user_data
parts = []
processor = user_data.UserDataProcessor(helpers.Paths({"cloud_dir": sys.argv[1]}))
def keep(_, name, payload, headers):
    parts.append([name, headers["Content-Type"], payload])
handlers.walk(processor.process(sys.stdin.buffer.read()), keep, None)
print(json.dumps(parts, default=bytes.decode))
"""
# What the agent's heat-config-notify does for HEAT_SIGNAL.
NOTIFY = """
import json, sys
from heatclient import client as heat
from keystoneclient.v3 import client as keystone
given = json.load(sys.stdin)
keys = ("auth_url", "user_id", "password", "project_id")
login = keystone.Client(**{key: given[f"deploy_{key}"] for key in keys})
url = login.service_catalog.url_for(service_type="orchestration", region_name=given["deploy_region_name"])
resources = heat.Client("1", url, token=login.auth_token).resources
resources.signal(given["deploy_stack_id"], given["deploy_resource_name"], given["answer"])
"""
# What cfn-init and cfn-hup ask of boto.
DESCRIBE = """
import json, sys
from boto import cloudformation, regioninfo
key, secret, port, stack, name = sys.argv[1:]
region = regioninfo.RegionInfo(name="heat", endpoint="127.0.0.1")
client = cloudformation.CloudFormationConnection(key, secret, False, int(port), path="/v1", region=region)
print(json.dumps(client.describe_stack_resource(stack, name)))
"""
# It would log to /var/log.
CFN_SIGNAL = (
    "import logging, runpy, sys; logging.basicConfig(); runpy.run_path(sys.argv.pop(1), run_name='__main__')"
)


@pytest.fixture(scope="module")
def tools():
    return require(Path(os.environ.get("SETPOINT_GUEST_TOOLS", ".guest-tools")).resolve()) / "bin"


@pytest.fixture(scope="module")
def address(tmp_path_factory):
    with served_on_the_lab(tmp_path_factory.mktemp("service")) as (address, _):
        yield address


@pytest.fixture
async def client(address):
    async with fresh_project() as config:
        yield (client := lab_client(address, config))
        for stack in client.get("/stacks")["stacks"]:
            client("DELETE", f"/stacks/{stack['stack_name']}/{stack['id']}", status=204)
        wait_for(lambda: not client.names())


def run(*words, given=None):
    environ = {"PATH": os.environ["PATH"], "no_proxy": "127.0.0.1", "BOTO_CONFIG": os.devnull}
    done = subprocess.run(list(map(str, words)), input=given, env=environ, capture_output=True, timeout=120)
    assert done.returncode == 0, done.stderr.decode()
    return done.stdout


def booted_with(client, stack, name, tools, folder):
    """The parts that cloud-init finds in the user data that Nova holds, as `(file name, type, text)`."""

    def booted():
        return (server := client.resources(stack)[name])["resource_status"] == "CREATE_COMPLETE" and server

    server = connection(lab_config("admin")).compute.get_server(wait_for(booted, 240)["physical_resource_id"])
    return json.loads(
        run(tools / "python", "-c", CLOUD_INIT, folder, given=base64.b64decode(server.user_data))
    )


@pytest.mark.parametrize(
    ("polling", "signalling"),
    [
        ("POLL_SERVER_CFN", "CFN_SIGNAL"),
        ("POLL_SERVER_HEAT", "HEAT_SIGNAL"),
        ("POLL_TEMP_URL", "TEMP_URL_SIGNAL"),
    ],
)
def test_os_collect_config_gets_a_deployment_and_the_answer_completes_the_stack(
    client, tools, tmp_path, polling, signalling
):
    agent = {"user_data_format": "SOFTWARE_CONFIG", "software_config_transport": polling, "user_data": SCRIPT}
    resources = {
        "server": resource("OS::Nova::Server", **SERVER, **agent),
        "config": resource("SoftwareConfig", group="script", config="work", outputs=[{"name": "result"}]),
        "deployment": resource(
            "SoftwareDeployment", config=ref("config"), server=ref("server"), signal_transport=signalling
        ),
    }
    stack = client.begin(resources, sections={"outputs": outputs(result="deployment.result")})
    parts = booted_with(client, stack, "server", tools, tmp_path)
    assert ["text/x-shellscript", SCRIPT] in [part[1:] for part in parts]
    settings = json.loads(next(text for name, _, text in parts if name == "cfn-init-data"))[
        "os-collect-config"
    ]
    [collector] = set(settings["collectors"]) - {"ec2", "local"}
    lines = ["[DEFAULT]", f"collectors = {collector}", f"[{collector}]"]
    (config := tmp_path / "agent.conf").write_text(
        "\n".join([*lines, *(f"{key} = {value}" for key, value in settings[collector].items())])
    )

    def collect():
        words = [
            "--config-file",
            config,
            "--cachedir",
            tmp_path / "cache",
            "--backup-cachedir",
            tmp_path / "backup",
        ]
        return json.loads(run(tools / "os-collect-config", *words, "--one-time", "--print", collector))[
            collector
        ]["deployments"]

    [deployment] = wait_for(collect)
    given, answer = inputs(deployment), {"result": "42", "deploy_status_code": 0}
    assert deployment["config"] == "work"
    if signalling == "HEAT_SIGNAL":
        run(tools / "python", "-c", NOTIFY, given=json.dumps(given | {"answer": answer}).encode())
    else:
        run(
            "curl",
            "--fail",
            "-X",
            given["deploy_signal_verb"],
            "--json",
            json.dumps(answer),
            given["deploy_signal_id"],
        )
    client.ends(stack, "CREATE_COMPLETE")
    assert client.outputs(stack) == {"result": "42"}


def test_a_raw_script_completes_its_wait_condition_with_curl_cli(client, tools, tmp_path):
    script = """#!/bin/sh\nnotify --data-binary '{"status": "SUCCESS", "data": "ready"}'\n"""
    text = {"str_replace": {"template": script, "params": {"notify": {"get_attr": ["handle", "curl_cli"]}}}}
    resources = {
        "handle": resource("WaitConditionHandle"),
        "server": resource("OS::Nova::Server", **SERVER, user_data_format="RAW", user_data=text),
        "wait": resource("WaitCondition", handle=ref("handle"), timeout=600),
    }
    stack = client.begin(resources, sections={"outputs": outputs(data="wait.data")})
    [(_, kind, given)] = booted_with(client, stack, "server", tools, tmp_path)
    assert kind == "text/x-shellscript"
    run("sh", given=given.encode())
    client.ends(stack, "CREATE_COMPLETE")
    assert client.outputs(stack) == {"data": '{"1": "ready"}'}


def test_an_instance_reads_its_metadata_with_boto_and_answers_with_cfn_signal(
    client, address, tools, tmp_path
):
    handed = [ref("handle"), ref("key"), {"get_attr": ["key", "SecretAccessKey"]}]
    instance = resource(
        "AWS::EC2::Instance",
        ImageId="cirros",
        InstanceType="m1.tiny",
        SubnetId="private-subnet",
        UserData={"list_join": [" ", handed]},
    )
    resources = {
        "user": resource("AWS::IAM::User"),
        "key": resource("AWS::IAM::AccessKey", UserName=ref("user")),
        "handle": resource("AWS::CloudFormation::WaitConditionHandle"),
        "server": instance | {"metadata": {"AWS::CloudFormation::Init": {"config": {}}}},
        "wait": resource("AWS::CloudFormation::WaitCondition", Handle=ref("handle"), Timeout=600),
    }
    stack = client.begin(resources, sections={"outputs": outputs(data="wait.Data")})
    parts = {name: text for name, _, text in booted_with(client, stack, "server", tools, tmp_path)}
    assert parts["cfn-metadata-server"] == f"{address}/v1/"
    url, key, secret = parts["cfn-userdata"].split()
    answer = json.loads(
        run(tools / "python", "-c", DESCRIBE, key, secret, address.rpartition(":")[2], "app", "server")
    )
    detail = answer["DescribeStackResourceResponse"]["DescribeStackResourceResult"]["StackResourceDetail"]
    assert detail["Metadata"] == json.loads(parts["cfn-init-data"]) == resources["server"]["metadata"]
    # Without --id it would ask the metadata service for one.
    run(
        tools / "python", "-c", CFN_SIGNAL, tools / "cfn-signal", "--id", "one", "-e", "0", "-d", "ready", url
    )
    client.ends(stack, "CREATE_COMPLETE")
    assert client.outputs(stack) == {"data": '{"one": "ready"}'}
