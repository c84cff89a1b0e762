"""What a reader and a member get of a stack's secrets."""

import json
import re

import pytest
import yaml

from setpoint.api.routes import TABLE
from tests.support.rig import template
from tests.support.samples import group, ref, resource, server, value

PASSWORD = {"get_param": "password"}
SCRIPT = {"str_replace": {"template": "login PW; echo readable", "params": {"PW": PASSWORD}}}
INNER = """\
heat_template_version: wallaby
parameters:
  word: {type: string, hidden: true}
  spare:
    type: json
    hidden: true
    default:  # SECRETdefault
      a: [SECRETdefault, 97531]
resources:
  v: {type: OS::Heat::Value, properties: {value: {get_param: word}}}
outputs:
  word: {value: {get_attr: [v, value]}}
"""
FILES = {
    "inner.yaml": INNER,
    "env.yaml": "parameters: {password: SECRETfile}\nparameter_defaults: {wordd: SECRETslip, pin: 86420}\n",
    "admin.txt": "SECRETadmin",
}
RESOURCES = {
    "random": resource("OS::Heat::RandomString"),
    "key": resource("OS::Nova::KeyPair", name=PASSWORD, save_private_key=True),
    "box": server(user_data=SCRIPT, admin_pass={"get_file": "admin.txt"}, metadata={"a": PASSWORD}),
    "host": resource("OS::Heat::DeployedServer") | {"metadata": {"a": PASSWORD, "b": ref("random")}},
    "config": resource("OS::Heat::SoftwareConfig", config=SCRIPT, inputs=[{"name": "a"}]),
    "mime": resource("OS::Heat::MultipartMime", parts=[{"config": ref("config")}]),
    "deployment": resource(
        "OS::Heat::SoftwareDeployment",
        config=ref("config"),
        server=ref("host"),
        input_values={"a": ref("random")},
        signal_transport="NO_SIGNAL",
    ),
    "handle": resource("OS::Heat::WaitConditionHandle", signal_transport="TOKEN_SIGNAL"),
    "nested": resource("inner.yaml", word="SECRETliteral"),
    "group": group(1, resource("inner.yaml", word="SECRETmember")),
    "stack": resource("OS::Heat::Stack", template=f"{INNER}#", parameters={"word": "SECRETstack"}),
    "copy": value([SCRIPT, {"get_param": "pin"}]),
}
SECTIONS = {
    "parameters": {
        "password": {"type": "string", "hidden": True, "default": "SECRETroot"},
        "pin": {"type": "number", "hidden": True},
    },
    "outputs": {
        "script": {"value": SCRIPT},
        "random": {"value": ref("random")},
        "private": {"value": {"get_attr": ["key", "private_key"]}},
        "token": {"value": {"get_attr": ["handle", "token"]}},
        "nested": {"value": {"get_attr": ["nested", "word"]}},
    },
}


def crawl(client):
    """By path, the answer of every route that reads a stack or its software."""
    answers = {}

    def get(path, **query):
        answers[path] = client.get(path, **query)
        return answers[path]

    get("/stacks/detail")
    stacks = [
        f"/stacks/{each['stack_name']}/{each['id']}" for each in get("/stacks", show_nested=True)["stacks"]
    ]
    for at in stacks:
        for part in ("", "/template", "/environment", "/files", "/events"):
            get(at + part)
        for each in get(f"{at}/outputs")["outputs"]:
            get(f"{at}/outputs/{each['output_key']}")
        for each in get(f"{at}/snapshots")["snapshots"]:
            get(f"{at}/snapshots/{each['id']}")
        for each in get(f"{at}/resources", with_detail=True)["resources"]:
            path = f"{at}/resources/{each['resource_name']}"
            get(path, with_attr=["private_key", "value", "config", "os_collect_config", "console_urls"])
            get(f"{path}/metadata")
            for event in get(f"{path}/events")["events"][-2:]:
                get(f"{path}/events/{event['id']}")
    for each in get("/software_configs")["software_configs"]:
        get(f"/software_configs/{each['id']}")
    for each in get("/software_deployments")["software_deployments"]:
        get(f"/software_deployments/{each['id']}")
        get(f"/software_deployments/metadata/{each['server_id']}")
    return answers


def unvisited(answers):
    """The routes about stacks and software that a reader may get, and that gave none of these answers."""
    return [
        each.path
        for each in TABLE
        if each.method == "GET"
        and each.path.startswith(("/stacks", "/software"))
        and each.action not in ("stacks:lookup", "stacks:export")
        and not any(re.fullmatch(re.sub(r"\{.*?\}", "[^/]+", each.path), path) for path in answers)
    ]


@pytest.mark.slow
def test_a_reader_gets_no_secret_and_a_member_keeps_them(demo, client):
    stack = demo.create(RESOURCES, sections=SECTIONS, files=FILES, environment_files=["env.yaml"])
    demo("POST", f"{stack}/snapshots", {})
    demo.ends(stack, "SNAPSHOT_COMPLETE")
    outputs = demo.outputs(stack)
    assert (outputs["script"], outputs["nested"]) == ("login SECRETfile; echo readable", "SECRETliteral")
    assert demo.get(f"{stack}/resources/random")["resource"]["attributes"] == {"value": outputs["random"]}
    assert "SECRETmember" in json.dumps(demo.get(f"{stack}/export")["resources"]["group"]["template"])
    assert demo.get(f"{stack}/files")["env.yaml"] == FILES["env.yaml"]

    secrets = [
        "SECRET",
        "97531",
        "86420",
        outputs["random"],
        outputs["token"][-64:],
        outputs["private"][50:70],
    ]
    answers = crawl(client("auditor"))
    assert unvisited(answers) == []
    assert [
        path for path, answer in answers.items() if any(each in json.dumps(answer) for each in secrets)
    ] == []
    assert answers[f"{stack}/outputs/script"]["output"]["output_value"] == "login ******; echo readable"
    assert answers[f"{stack}/resources/box"]["resource"]["attributes"]["status"] == "ACTIVE"
    inner = yaml.safe_load(answers[f"{stack}/files"]["inner.yaml"])
    assert inner["parameters"]["spare"]["default"] == "******"
    assert inner["resources"] == yaml.safe_load(INNER)["resources"]


def test_a_reader_gets_no_hidden_value_from_files_or_previews(demo, client):
    sections = {"parameters": SECTIONS["parameters"], "outputs": {"script": {"value": SCRIPT}}}
    fields = {"files": {"env.yaml": FILES["env.yaml"]}, "environment_files": ["env.yaml"]}
    stack, reader = demo.create({}, sections=sections, **fields), client("auditor")
    assert yaml.safe_load(reader.get(f"{stack}/files")["env.yaml"])["parameters"] == {"password": "******"}
    body = {"stack_name": "other", "template": template({"v": value(SCRIPT)}, **sections), **fields}
    answers = [reader("POST", "/stacks/preview", body), *crawl(reader).values()]
    assert "SECRET" not in json.dumps(answers) and "86420" not in json.dumps(answers)


def test_a_misspelt_parameter_is_refused_however_the_others_came(demo):
    sections = {"parameters": {"size": {"type": "number", "default": 1}, "tier": {"type": "string"}}}
    fields = {"files": {"e.yaml": "parameters: {sise: 5}"}, "environment_files": ["e.yaml"]}
    body = {"stack_name": "a", "template": template({}, **sections), "parameters": {"tier": "a"}, **fields}
    assert "Did you mean 'size'?" in demo.refused("POST", "/stacks", body)["message"]
    stack = demo.create({}, sections=sections, parameters={"tier": "a"})
    assert "Did you mean 'size'?" in demo.refused("PATCH", stack, {"parameters": {"sise": 5}})["message"]


def test_a_reader_gets_nothing_from_an_earlier_requests_environment(demo, client):
    fields = {"files": {"env.yaml": FILES["env.yaml"]}, "environment_files": ["env.yaml"]}
    stack = demo.create({}, sections={"parameters": SECTIONS["parameters"]}, **fields)
    demo("PATCH", stack, {"parameters": {"password": "another"}}, status=202)
    demo.ends(stack, "UPDATE_COMPLETE")
    assert "SECRET" not in json.dumps(crawl(client("auditor")))


def test_a_reader_gets_no_values_of_software_that_was_made_through_the_api(demo, client):
    inputs = [{"name": "word", "type": "String", "default": "SECRETdefault", "value": "SECRETvalue"}]
    body = {"name": "setup", "config": "SECRETscript", "inputs": inputs, "options": {"key": "SECREToption"}}
    config = demo("POST", "/software_configs", body)["software_config"]["id"]
    body = {"config_id": config, "server_id": "box", "input_values": {"word": "SECRETinput"}}
    deployment = demo("POST", "/software_deployments", body)["software_deployment"]["id"]
    demo("PUT", f"/software_deployments/{deployment}", {"output_values": {"out": "SECREToutput"}})
    answers = crawl(client("auditor"))
    assert "SECRET" not in json.dumps(answers)
    assert answers[f"/software_configs/{config}"]["software_config"]["inputs"][0]["name"] == "word"
    assert len(set(re.findall(r"SECRET\w+", json.dumps(crawl(demo))))) == 6
