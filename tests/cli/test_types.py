"""`setpoint types`."""

import json
from itertools import pairwise

import pytest
from click.testing import CliRunner

from setpoint.cli.main import main


def types(*words, status=0):
    result = CliRunner(env={"COLUMNS": None}).invoke(main, ["types", *words], catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result.output


def test_the_list_says_what_each_type_is():
    [line] = [line for line in types().splitlines() if line.startswith("OS::Neutron::Net ")]
    assert line.endswith("  A layer-2 network.")


def test_a_type_is_shown_with_what_its_keys_mean():
    lines = [line.strip() for line in types("OS::Nova::Server").splitlines()]
    below = {line.partition(" ")[0]: after for line, after in pairwise(lines)}
    assert below["OS::Nova::Server"].startswith("A server")
    assert below["swap_size"] == "Makes this a local swap disk of so many MiB."
    assert below["console_urls"].startswith("A URL for its console")


def test_words_are_found_in_names_and_descriptions_at_any_depth():
    [found] = json.loads(types("nova", "sr-iov LINK", "-f", "json"))
    assert found["name"] == "OS::Nova::Server"
    assert [each["name"] for each in found["matches"]] == [
        "networks[].port_extra_properties.propagate_uplink_status"
    ]
    assert "  mtu (attribute)  " in types("largest", "packet")


def test_a_retired_type_names_its_successor():
    assert "OS::Octavia::Pool" in types("OS::Neutron::LBaaS::Pool")
    assert json.loads(types("OS::Glance::Image", "-f", "json"))["successor"] == "OS::Glance::WebImage"
    assert "It has no successor" in types("OS::Heat::HARestarter")


def test_a_part_of_a_name_lists_the_types_that_have_it():
    names = [line.split()[0] for line in types("OS::Designate").splitlines()]
    assert names == ["OS::Designate::RecordSet", "OS::Designate::Zone"]


def test_the_json_schema_is_of_all_types():
    assert "OS.Nova.Server" in json.loads(types("--json-schema"))["definitions"]
    assert "takes no name" in types("OS::Nova::Server", "--json-schema", status=2)


@pytest.mark.parametrize(
    ("word", "answer"),
    [("OS::Nova::Sever", "OS::Nova::Server"), ("xyzzy", "No type, property or attribute matches 'xyzzy'")],
)
def test_what_matches_nothing_is_bad_input(word, answer):
    assert answer in types(word, status=2)
