"""Files as people save them."""

import base64
import json

import pytest

from setpoint.client.inputs import read_bundle
from setpoint.client.stacks_file_reader import read_stacks_file
from setpoint.model.problems import InvalidInput
from tests.support.templates import hot, outcome, problems_of, save

TEMPLATE = """\
heat_template_version: wallaby
# Réseau
parameters:
  place: {type: string}
outputs:
  script:
    value: |
      echo café
      exit
  place:
    value: {get_param: place}
"""
ENVIRONMENT = "parameters:\n  place: Zürich\n"
WAYS = {
    "clean": lambda text: text,
    "crlf": lambda text: text.replace("\n", "\r\n"),
    "cr": lambda text: text.replace("\n", "\r"),
    "bom": lambda text: "\ufeff" + text,
    "document marks": lambda text: f"---\n{text}...\n",
    "bom, marks and crlf": lambda text: f"\ufeff---\n{text}".replace("\n", "\r\n"),
    "trailing blanks": lambda text: text.replace(":\n", ":  \n").replace("}\n", "} \n") + "  \n\n",
    "blank lines first": lambda text: "\n\n" + text,
    "no final newline": str.rstrip,
}


def outputs(*arguments):
    return outcome(read_bundle(*arguments))["outputs"]


@pytest.mark.parametrize("way", WAYS)
def test_the_result_is_that_of_a_clean_file(here, way):
    folder = "my stäcks #1 (100%)"
    files = {"main.yaml": TEMPLATE, "env.yaml": ENVIRONMENT}
    save(here / folder, {name: WAYS[way](text).encode() for name, text in files.items()})
    found = outputs(f"{folder}/main.yaml", [f"{folder}/env.yaml"])
    assert found == {"script": "echo café\nexit\n", "place": "Zürich"}


def test_json_with_a_bom_and_tabs(here):
    text = json.dumps(hot(outputs={"o": {"value": "é😀"}}), indent="\t")
    save(here, {"main.json": text.replace("\n", "\r\n").encode("utf-8-sig")})
    assert outputs("main.json") == {"o": "é😀"}


@pytest.mark.parametrize(
    "content, line, cause",
    [
        (TEMPLATE.encode("utf-16"), 1, "UTF-16"),
        (TEMPLATE.replace("é", "e").encode("utf-16-le"), 1, "UTF-16"),
        (TEMPLATE.encode("cp1252"), 2, "UTF-8"),
        (TEMPLATE.replace("  place: {", "\tplace: {").encode(), 4, "tab"),
        (f"```yaml\n{TEMPLATE}```".encode(), 1, "```"),
        (TEMPLATE.replace("wallaby", "Wallaby").encode(), 1, "'wallaby'"),
        (b'{"heat_template_version": "wallaby"\n "outputs": {}}', 2, "JSON"),
        (b'// Ours\n{\n "heat_template_version": "wallaby"\n}', 3, "comments"),
    ],
    ids=["utf-16", "utf-16 without a bom", "windows", "tab", "fence", "capital", "json", "comment"],
)
def test_what_cannot_be_read_is_refused_with_its_cause(here, content, line, cause):
    save(here, {"main.yaml": content})
    (problem,) = problems_of("-t", "main.yaml")
    assert (problem["file"], problem["line"]) == ("main.yaml", line)
    assert cause in problem["suggestion"]


@pytest.mark.parametrize("content", ["\ufeffé\r\n\ttab  \r\n\r\n", "", "heat_template_version: wallaby\n\n"])
def test_get_file_changes_nothing(here, content):
    template = hot(outputs={"o": {"value": {"get_file": "a b/é #1.yaml"}}})
    save(here, {"main.yaml": template, "a b/é #1.yaml": content.encode()})
    assert outputs("main.yaml") == {"o": content}


@pytest.mark.parametrize(
    "content, cause",
    [
        (b"#!/bin/sh\r\nexit\r\n", "CRLF"),
        ("#!/bin/sh\n".encode("utf-8-sig"), "byte order mark"),
        ("#cloud-config\n".encode("utf-8-sig"), "byte order mark"),
        ("echo one\r\n".encode("utf-16"), "base64"),
        ("#!/bin/sh\necho café\n".encode("cp1252"), "base64"),
        ("#cloud-config\n# café\n".encode("cp1252"), "base64"),
        ("#!/bin/sh\necho 'café\r'\n".encode(), None),
        ("#ps1\r\nexit\r\n".encode("utf-8-sig"), None),
        (base64.encodebytes(b"#!/bin/sh\n"), None),
        (b"//4 lines\n", None),
        (bytes(range(256)), None),
    ],
)
def test_a_script_that_a_guest_cannot_run_gets_a_warning(here, content, cause):
    template = "heat_template_version: wallaby\noutputs:\n  o: {value: {get_file: script}}\n"
    save(here, {"main.yaml": template, "script": content})
    found = [(p["severity"], p["line"], str(cause) in p["message"]) for p in problems_of("-t", "main.yaml")]
    assert found == ([("warning", 3, True)] if cause else [])


def test_get_file_gives_a_binary_file_in_base64(here):
    save(here, {"main.yaml": hot(outputs={"o": {"value": {"get_file": "blob"}}}), "blob": bytes(range(256))})
    assert base64.b64decode(outputs("main.yaml")["o"]) == bytes(range(256))


def test_a_parameter_file_loses_its_bom_and_nothing_else(here):
    save(here, {"main.yaml": TEMPLATE, "place": "Zürich \r\n".encode("utf-8-sig")})
    assert outputs("main.yaml", [], [], ["place=place"])["place"] == "Zürich \r\n"


def test_a_parameter_file_must_be_utf_8(here):
    save(here, {"main.yaml": TEMPLATE, "place": "Zürich".encode("utf-16")})
    with pytest.raises(InvalidInput, match="'place': it is not UTF-8"):
        read_bundle("main.yaml", parameter_files=["place=place"])


def test_a_block_that_ends_a_template_loses_its_newline_as_in_the_openstack_client(here):
    template = "heat_template_version: wallaby\nparameters: {p: {type: string}}\noutputs:\n"
    template += "  p: {value: {get_param: p}}\n  o:\n    value: |\n      last\n"
    save(here, {"main.yaml": template, "env.yaml": "parameters:\n  p: |\n    kept\n"})
    assert outputs("main.yaml", ["env.yaml"]) == {"o": "last", "p": "kept\n"}


def test_a_stacks_file_in_a_windows_code_page_is_refused_with_its_line(here):
    save(here, {"setpoint.yaml": "stacks:\r\n  a: {template: é.yaml}\r\n".encode("cp1252")})
    with pytest.raises(InvalidInput, match="line 2 is not UTF-8"):
        read_stacks_file(here / "setpoint.yaml", was_named=True)


def test_a_nested_template_with_its_extension_in_capitals_is_refused_for_that(here):
    save(here, {"main.yaml": hot(resources={"part": {"type": "PART.YAML"}}), "PART.YAML": hot()})
    (problem,) = problems_of("-t", "main.yaml")
    assert "must end in .yaml" in problem["suggestion"]
