"""Heat's own clients and tests against `setpoint serve`, and its answers beside Heat's."""

import json
import os
import subprocess
import sys

import pytest

from tests.support.api import wait_for
from tests.support.api_samples import sample_requests
from tests.support.lab import environ, fresh_project
from tests.support.lab_api import HEAT, connection, lab_client, own_region, served_on_the_lab
from tests.support.rig import template
from tests.support.samples import resource, server
from tests.support.shared import LAB_CLOUDS, ROOT

pytestmark = [pytest.mark.lab, pytest.mark.timeout(1800)]

QUICK = r"test_(preview|stack_events|stack_outputs|stack_tags|template_validate|templates|abandon_adopt)\."
QUICK += "|ExposureTest|test_versionnegotiation|ValidateFacade|ErrorMessage|UpdatePreviewStackTestNested"

MAIN = """\
heat_template_version: wallaby
parameters:
  word: {type: string, default: one}
resources:
  part: {type: parts/part.yaml, properties: {word: {get_param: word}}}
  config: {type: OS::Heat::SoftwareConfig, properties: {config: {get_file: boot.sh}}}
outputs:
  said: {value: {get_attr: [part, said]}}
"""
PART = template(
    {"box": server(metadata={"word": {"get_param": "word"}})},
    parameters={"word": {"type": "string"}},
    outputs={"said": {"value": {"get_param": "word"}}},
)


@pytest.fixture(scope="module")
def address(tmp_path_factory):
    with served_on_the_lab(tmp_path_factory.mktemp("serve")) as (address, _):
        yield address


@pytest.fixture
async def member():
    async with fresh_project() as config:
        yield config


@pytest.fixture
def moved(member, address):
    """The member's login, in a region whose catalog points here."""
    with own_region(address) as region:
        yield member | {"region_name": region}


@pytest.fixture
def main(tmp_path):
    (tmp_path / "parts").mkdir()
    for name, text in {"main.yaml": MAIN, "parts/part.yaml": json.dumps(PART), "boot.sh": "true"}.items():
        (tmp_path / name).write_text(text)
    return str(tmp_path / "main.yaml")


@pytest.mark.smoke
@pytest.mark.parametrize("pattern", ["test_heat_api", QUICK], ids=["api", "functional"])
def test_a_quick_part_of_heats_suites(address, pattern):
    command = [sys.executable, "-m", "conformance", "--endpoint", f"{address}/v1/%(project_id)s"]
    done = subprocess.run([*command, pattern], cwd=ROOT, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


def test_the_openstack_command(moved, main, tmp_path):
    variables = {name: text for name, text in os.environ.items() if not name.startswith("OS_")} | environ(
        moved
    )

    def run(line, *words):
        command = [LAB_CLOUDS.parent / "venv/bin/openstack", *line.split(), *words]
        done = subprocess.run(command, env=variables, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    assert "setpoint" in run("orchestration build info")
    assert "word" in run("orchestration template validate -t", main)
    assert "box" in run("stack create app --dry-run -f json -t", main)
    assert "[app]: CREATE_COMPLETE" in run("stack create app --wait --tags a,b -t", main)
    assert "CREATE_COMPLETE" in run("stack list --tags a")
    assert "OS::Nova::Server" in run("stack resource list app --nested-depth 2")
    assert "[app.part.box]: CREATE_COMPLETE" in run("stack event list app --nested-depth 2")
    assert "part" in run("stack update app --existing --parameter word=two --dry-run -f json")
    assert "[app]: UPDATE_COMPLETE" in run("stack update app --existing --parameter word=two --wait")
    assert json.loads(run("stack output show app said -f json"))["output_value"] == "two"
    assert "word: two" in run("stack environment show app")
    assert "boot.sh" in run("stack file list app")
    assert "get_file" in run("stack template show app")
    for action in ("suspend", "resume", "check"):
        assert f"{action.upper()}_COMPLETE" in run(f"stack {action} app --wait")
    run("stack resource mark unhealthy app config stale")
    assert "stale" in run("stack resource show app config")
    assert "-config-" in run("software config list")
    run("stack abandon app --output-file", data := tmp_path / "abandoned.json")
    assert "ADOPT_COMPLETE" in run("stack adopt app --wait --adopt-file", data)
    assert "before" in run("stack snapshot create app --name before")
    wait_for(lambda: "COMPLETE" in run("stack snapshot list app"))
    run("stack delete app --yes --wait")
    assert run("stack list -f value") == run("server list -f value") == ""

    (broken := tmp_path / "broken.yaml").write_text(
        json.dumps(template({"t": resource("OS::Heat::TestResource", fail=True)}))
    )
    run("stack create broken -t", broken)
    assert "Test Resource failed t" in run("stack failures list broken")
    run("stack delete broken --yes --wait")


def test_openstacksdk(moved, main):
    cloud = connection(moved)
    heat = cloud.orchestration
    assert (
        cloud.create_stack("app", template_file=main, tags=["a"], wait=True, word="given").status
        == "CREATE_COMPLETE"
    )
    assert (
        cloud.update_stack("app", template_file=main, tags=["a"], wait=True, word="two").outputs[0][
            "output_value"
        ]
        == "two"
    )
    stack = heat.find_stack("app")
    assert [each.id for each in heat.stacks(tags="a", limit=1)] == [stack.id]
    assert {each.name for each in heat.resources(stack)} == {"part", "config"}
    assert "UPDATE_COMPLETE" in {
        each.resource_status for each in heat.stack_events(stack, resource_name="part")
    }
    assert "part" in heat.get_stack_template(stack).resources
    assert heat.get_stack_environment(stack).parameters == {"word": "two"}
    assert len(heat.get_stack_files(stack)) == 2
    assert heat.export_stack(stack)["name"] == "app"
    assert "word" in heat.validate_template(PART).parameters
    for action in ("suspend", "resume", "check"):
        getattr(heat, f"{action}_stack")(stack)
        heat.wait_for_status(stack, f"{action.upper()}_COMPLETE", interval=0.5, wait=120)

    config = heat.create_software_config(name="c", group="script", config="true")
    deployment = heat.create_software_deployment(config_id=config.id, server_id="s", action="CREATE")
    assert heat.update_software_deployment(deployment, status="COMPLETE").status == "COMPLETE"
    assert config.id in [each.id for each in heat.software_configs()]
    heat.delete_software_deployment(deployment)
    heat.delete_software_config(config)
    assert cloud.delete_stack("app", wait=True)
    assert cloud.list_stacks() == cloud.list_servers() == []


DATA = ("attributes", "properties", "data", "template", "files", "environment", "resource_data")
"""The keys below these are not Heat's own."""


def shape(value, path=""):
    """The paths of its keys. Heat repeats all of the files in each nested stack of an export."""
    if isinstance(value, list):
        return {found for item in value for found in shape(item, path)}
    if not isinstance(value, dict) or path.rpartition(".")[2] in DATA:
        return set()
    inner = {f"{path}.{key}": item for key, item in value.items() if not (key == "files" and path)}
    return {found for place, item in inner.items() for found in (place, *shape(item, place))}


def answers(client):
    _, samples = sample_requests(client)
    found = {}
    # Reads come first, and the stack's deletion last.
    for each in sorted(
        samples, key=lambda s: (s.method != "GET", s.method == "DELETE", s.action == "stacks:delete")
    ):
        if each.action != "stacks:abandon" and each is not samples[-1]:
            response = client.send(each.method, each.path, each.body)
            is_json = response.headers.get("Content-Type") == "application/json" and response.content
            body = response.json() if is_json and response.status_code not in (202, 302) else None
            found[each.method, each.route] = response.status_code, shape(body)
            wait_for(lambda: not client.names(stack_status="IN_PROGRESS"))
    for each in client.get("/stacks")["stacks"]:
        client.send("DELETE", f"/stacks/{each['stack_name']}/{each['id']}")
    for each in client.get("/software_deployments")["software_deployments"]:
        client("DELETE", f"/software_deployments/{each['id']}", status=204)
    for each in client.get("/software_configs")["software_configs"]:
        client("DELETE", f"/software_configs/{each['id']}", status=204)
    wait_for(lambda: not client.names())
    return found


def test_each_route_answers_with_heats_status_and_keys(member, address):
    heats, ours = (answers(lab_client(each, member)) for each in (HEAT, address))
    differences = {
        route: (status, ours[route][0], sorted(keys - ours[route][1]))
        for route, (status, keys) in heats.items()
        if status != 500 and (status != ours[route][0] or keys - ours[route][1])
    }
    assert not differences, "\n".join(map(str, differences.items()))
