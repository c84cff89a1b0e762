"""`setpoint types --json-schema`, in the real yaml-language-server."""

import json
import re

import pytest

from setpoint.template.parsing import parse
from setpoint.template.source import plain
from tests.support.command import Command
from tests.support.language_server import yaml_language_server
from tests.support.shared import ROOT, THIRD_PARTY, needs_third_party, third_party_cases

pytestmark = pytest.mark.slow

STRICTER_YAML = re.compile("Map keys must be unique|Missing closing .quote|Flow map in block collection")
SERVER = """\
heat_template_version: wallaby
resources:
  web:
    type: OS::Nova::Server
    properties:
      flavor: small
"""
VOLUME = """\
HeatTemplateFormatVersion: '2012-12-12'
Resources:
  Data:
    Type: AWS::EC2::Volume
    Properties:
      AvailabilityZone: {Ref: Zone}
"""


@pytest.fixture(scope="module")
def editor(tmp_path_factory):
    command = Command(tmp_path_factory.mktemp("schemas"))
    schemas = {
        command.write(f"{index}.json", command("types", "--json-schema", *words).stdout): pattern
        for index, (words, pattern) in enumerate(
            [([], "template.yaml"), (["stacks"], "setpoint.yaml"), (["hosts"], "hosts.yaml")]
        )
    }
    with yaml_language_server(schemas) as editor:
        yield editor


def problems(editor, texts, file="template.yaml"):
    """Only for the texts that have some."""
    found = editor.problems({f"{name}/{file}": text for name, text in texts.items()})
    return {name: each for name in texts if (each := found[f"{name}/{file}"])}


def test_types_keys_values_and_functions_are_completed(editor):
    def offered(text):
        return editor.completions("template.yaml", text)

    assert {"OS::Nova::Server", "OS::Cinder::Volume"} <= offered(SERVER + "  data:\n    type: |\n")
    keys = offered(SERVER + "      |\n")
    assert {"image", "networks", "user_data"} <= keys
    assert not {"size", "admin_user"} & keys
    assert {"port", "subnet"} <= offered(SERVER + "      networks:\n        - network: a\n          |\n")
    assert {"RAW", "SOFTWARE_CONFIG"} <= offered(SERVER + "      user_data_format: |\n")
    functions = offered(SERVER + "      image:\n        get|\n")
    assert "get_param" in functions
    assert "Fn::Join" not in functions
    assert "Size" in offered(VOLUME + "      |\n")


def test_a_hover_shows_the_description(editor):
    def hover(text):
        return editor.hover("template.yaml", text).replace("\\", "").replace("&nbsp;", " ")

    assert "A server, with the ports" in hover(SERVER.replace("Nova", "No|va"))
    assert "The server's size" in hover(SERVER.replace("flavor", "fla|vor"))
    assert "An existing port to attach." in hover(SERVER + "      networks: [{po|rt: a}]\n")
    assert "The value of a parameter" in hover(SERVER + "      image: {get_|param: a}\n")


def test_a_mistake_is_reported_on_its_line(editor):
    mistakes = {
        SERVER + "      imgae: debian\n": "imgae",
        SERVER + "      networks: [{netwrk: a}]\n": "netwrk",
        SERVER + "      image: {get_parm: a}\n": "get_parm",
        SERVER + "      networks: private\n": "array",
        SERVER + "      config_drive: maybe\n": "true or false",
        SERVER + "      user_data_format: raw\n": "RAW",
        SERVER + "    depend_on: db\n": "depend_on",
        SERVER + "output: {}\n": "output",
        SERVER + "parameters: {size: {type: int}}\n": "number",
        SERVER + "  net: {type: OS::Neutron::Trunk, properties: {name: a}}\n": "port",
        VOLUME + "      Sise: 1\n": "Sise",
        VOLUME + "      Size: 0\n": "minimum",
    }
    found = problems(editor, dict(enumerate(mistakes)))
    for index, (text, word) in enumerate(mistakes.items()):
        assert [(line, word in message) for line, message in found.get(index, ())] == [(7, True)], (
            text,
            found.get(index),
        )


def test_a_function_may_stand_for_any_value(editor):
    texts = [
        SERVER + "      networks: {get_param: a}\n",
        SERVER + "      networks: [{get_param: a}, {port: {get_resource: b}}]\n",
        SERVER + "      user_data_format: {if: [a, RAW, SOFTWARE_CONFIG]}\n",
        SERVER + "      config_drive: {get_param: a}\n    deletion_policy: {get_param: a}\n",
        SERVER + "      deployment_swift_data: {map_merge: [{get_param: a}]}\n",
        SERVER.replace("flavor: small", "get_param: a"),
        SERVER + "      config_drive: yes\n      name:\n",
        SERVER + "  db: {type: db.yaml, properties: {anything: 1}}\n",
    ]
    assert problems(editor, dict(enumerate(texts))) == {}


def test_the_projects_templates_are_accepted(editor):
    texts = {path: path.read_text() for path in (ROOT / "examples").rglob("*.yaml")}
    templates = {path: text for path, text in texts.items() if "heat_template_version" in text}
    assert templates
    assert problems(editor, templates) == {}


@needs_third_party
def test_every_third_party_template_that_heat_accepts_is_accepted(editor):
    paths = {
        THIRD_PARTY / case["root"] / case["template"]
        for case in third_party_cases()
        if case["verdict"] == "valid"
    }
    assert len(paths) == 434
    found = problems(editor, {path: path.read_text() for path in paths})
    # The editor's parser refuses some YAML that Heat's takes. The schema is given those as JSON.
    assert {path: each for path, each in found.items() if not STRICTER_YAML.match(each[0][1])} == {}
    as_json = {path: json.dumps(plain(parse(path.as_uri(), path.read_text()).data)) for path in found}
    assert problems(editor, as_json) == {}


@pytest.mark.parametrize(
    ("file", "page", "key", "meaning", "sibling"),
    [
        ("setpoint.yaml", "reference/stacks-file.md", "environments", "later ones win", "ignore_drift"),
        ("hosts.yaml", "guides/operator/hosts.md", "availability_zone", "change but not remove", "state"),
    ],
)
def test_the_stacks_file_and_the_hosts_file(editor, file, page, key, meaning, sibling):
    example = re.findall(r"```yaml\n(.*?)```", (ROOT / "docs" / page).read_text(), re.S)[0]
    found = problems(editor, {"sound": example, "misspelt": example.replace(key, key[:-1])}, file)
    assert {name: [message for _, message in each] for name, each in found.items()} == {
        "misspelt": [f"Property {key[:-1]} is not allowed."]
    }
    assert meaning in editor.hover(file, example.replace(key, f"{key[0]}|{key[1:]}")).replace("&nbsp;", " ")
    assert sibling in editor.completions(file, example.replace(key, f"|\n    {key}"))
