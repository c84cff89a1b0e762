"""Corners of the language that the corpus leaves out. Each answer was checked against Heat 27."""

import json

import pytest
import yaml

from setpoint.template.expressions import PLACEHOLDERS
from tests.support.templates import bundle, checked, hot, loaded, outcome

REJECTED, FAILS = "the template is rejected", "the output fails"


def output_of(template, **options):
    found = outcome(bundle(template, **options))
    return REJECTED if found["result"] == "rejected" else found["outputs"].get("o", FAILS)


@pytest.mark.parametrize(
    "written, expected",
    [
        ("{get_param: [letters, '-1']}", "c"),
        ("{get_param: [letters, 7]}", ""),
        ("{map_merge: {get_param: [letters, 7]}}", {}),
        ("{list_join: [',', [null, {b: 1, a: é}], null, [x]]}", ',{"a": "\\u00e9", "b": 1},x'),
        ("{list_join: [',', [1]]}", FAILS),
        ("{list_join: [',', [a, {if: [false, b]}, c]]}", "a,c"),
        ("{str_replace: {template: abc, params: {a: b, b: c, c: a}}}", "bca"),
        ("{str_replace: {template: abcd, params: {bc: x, ab: y, cd: z}}}", "yz"),
        ("{str_replace_strict: {template: abc, params: {abc: x, b: y}}}", FAILS),
        ("{str_replace_vstrict: {template: abc, params: {a: 0}}}", "0bc"),
        ("{str_split: [null, ' a  b ']}", ["a", "b"]),
        ("{repeat: {for_each: {x: [y], y: [z]}, template: {x: [x, 1]}}}", {"z": ["z", 1]}),
        ("{list_concat_unique: [[a, b, a], [c, b]]}", ["a", "b", "c"]),
        ("{map_replace: [{a: 1, b: 2}, {keys: {a: b, b: a}}]}", FAILS),
        ("{make_url: {host: '::1', port: '80'}}", "//[::1]:80"),
        ("{make_url: {host: h, port: 0}}", REJECTED),
        ("{yaql: {expression: 'datetime(2020, 1, 2)'}}", "2020-01-02T00:00:00.000000"),
        ("{yaql: {expression: 'range(300).sum()'}}", FAILS),
        ("{if: [true, a, {get_attr: [absent, x]}]}", "a"),
        ("{if: [absent, a, b]}", REJECTED),
        ("{'Fn::Join': ['', [a]]}", REJECTED),
        ("{a: 2, <<: [{a: 1, b: 1}, {b: 2}]}", {"a": 2, "b": 1}),
        ("[1e3, 0o10, 010, 2020-01-02, '010', y]", ["1e3", "0o10", 8, "2020-01-02", "010", "y"]),
        ("['1', 1, !!str 1, !!int '1', '1']", ["1", 1, "1", 1, "1"]),
        ("!!omap [a: 1]", [["a", 1]]),
        ("!!set {a, b}", ["a", "b"]),
    ],
)
def test_functions_and_yaml(written, expected):
    template = f"""
        heat_template_version: wallaby
        parameters: {{letters: {{type: comma_delimited_list, default: "a,b,c"}}}}
        outputs: {{o: {{value: {written}}}}}
    """
    expected = [expected] if "repeat" in written else expected
    assert json.dumps(output_of(template), sort_keys=True) == json.dumps(expected, sort_keys=True)


@pytest.mark.parametrize(
    "kind, constraint, given, expected",
    [
        ("string", None, True, "True"),
        ("number", None, "1e3", 1000.0),
        ("number", None, "0x10", REJECTED),
        ("boolean", None, " on ", True),
        ("comma_delimited_list", None, "a, b,", ["a", " b", ""]),
        ("json", None, "", ""),
        ("string", "allowed_pattern: a|ab", "ab", REJECTED),
        ("number", "allowed_values: ['1', 2.0]", "2", 2),
        ("number", "modulo: {step: 2, offset: 1}", -1, -1),
        ("comma_delimited_list", "allowed_values: [1]", "1", REJECTED),
        ("string", "custom_constraint: ip_addr", "01.2.3.4", REJECTED),
        ("string", "custom_constraint: net_cidr", "10.0.0.1/24", "10.0.0.1/24"),
        ("string", "custom_constraint: mac_addr", "fa16.3e00.0001", "fa16.3e00.0001"),
        ("string", "custom_constraint: iso_8601", "2020-1-2", "2020-1-2"),
        ("string", "custom_constraint: iso_8601", "2020-W01-1", REJECTED),
        ("string", "custom_constraint: absent", "a", REJECTED),
    ],
)
def test_parameters(kind, constraint, given, expected):
    declared = {"type": kind, "constraints": [yaml.safe_load(constraint)] if constraint else []}
    template = hot(parameters={"p": declared}, outputs={"o": {"value": {"get_param": "p"}}})
    assert repr(output_of(template, parameters={"p": given})) == repr(expected)


@pytest.mark.parametrize(
    "written, accepted",
    [
        ("conditions: []", False),
        ("conditions: {unused: {get_param: absent}}", True),
        ("conditions: {c: d, d: true}", False),
        ("resources: {r: {type: Absent, condition: false, depends_on: absent}}", True),
        ("resources: {r: {type: OS::Heat::None, condition: false, deletion_policy: x}}", False),
        ("resources: {r: {type: OS::Heat::None, deletion_policy: RETAIN}}", False),
        ("resources: {r: {type: OS::Heat::None, properties: {a: {get_resource: absent}}}}", False),
        ("resources: {r: {type: OS::Heat::Value, properties: {value: 1, x: {if: [false, a]}}}}", False),
        ("resources: {r: {type: OS::Heat::Value, properties: {value: {if: [false, a]}}}}", False),
        ("outputs: {o: {value: {get_attr: [absent, a]}, condition: false}}", True),
    ],
)
def test_verdicts(written, accepted):
    assert (checked(hot(**yaml.safe_load(written))).errors == []) is accepted


def test_a_type_that_does_nothing_ignores_mistakes_in_its_properties():
    resources = {"r": {"type": "OS::Heat::None", "properties": {"a": {"get_param": "absent"}}}}
    assert loaded(hot(resources=resources)).resources["r"].properties(PLACEHOLDERS) == {}


def test_an_old_spelling_of_a_property_is_translated():
    def port(**properties):
        return hot(resources={"r": {"type": "OS::Neutron::Port", "properties": properties}})

    old = loaded(port(network_id="a", fixed_ips=[{"subnet_id": "b"}])).resources["r"].properties(PLACEHOLDERS)
    assert (old["network"], old["fixed_ips"][0]["subnet"]) == ("a", "b")
    (error,) = checked(port(network_id="a", network="b")).errors
    assert "old spelling" in error.message


def test_resource_facade():
    keys = ("metadata", "deletion_policy")
    files = {"inner.yaml": hot(outputs={"o": {"value": [{"resource_facade": key} for key in keys]}})}
    resource = {"type": "inner.yaml", "metadata": {"a": 1}, "deletion_policy": "retain"}
    stack = loaded(hot(resources={"r": resource}), files)
    inner = stack.nested("r", {}, PLACEHOLDERS, stack.scope.identity)
    assert inner.output("o", PLACEHOLDERS) == [{"a": 1}, "Retain"]


CLOUDFORMATION = {
    "Parameters": {"Size": {"Type": "Number", "Default": "3", "MinValue": "1", "MaxValue": 5}},
    "Mappings": {"Names": {"small": {"all": "a,b"}}},
    "Resources": {
        "Parts": {
            "Type": "OS::Heat::Value",
            "Properties": {"value": {"Fn::Split": [",", {"Fn::FindInMap": ["Names", "small", "all"]}]}},
        }
    },
    "Outputs": {
        "o": {
            "Value": [
                {"Fn::Select": ["1", {"Fn::GetAtt": ["Parts", "value"]}]},
                {"Fn::Join": ["-", [{"Ref": "AWS::StackName"}, {"Fn::Base64": "text"}]]},
                {"Ref": "Size"},
                {"get_param": "Size"},
            ]
        }
    },
}
AWS, HEAT = {"AWSTemplateFormatVersion": "2010-09-09"}, {"HeatTemplateFormatVersion": "2012-12-12"}


@pytest.mark.parametrize("version", [AWS, HEAT])
@pytest.mark.parametrize("write", [json.dumps, yaml.safe_dump])
def test_both_cloudformation_formats_as_json_and_yaml(version, write):
    text = write(version | CLOUDFORMATION)
    assert output_of(text) == ["b", "case-text", 3, {"get_param": "Size"}]
    assert output_of(text, parameters={"Size": "6"}) == REJECTED


def test_only_the_aws_format_has_conditions():
    sections = {
        "Conditions": {"same": {"Fn::Equals": ["a", "a"]}, "other": {"Fn::Not": ["same"]}},
        "Outputs": {"o": {"Value": {"Fn::If": ["other", 1, 2]}}},
    }
    assert (output_of(AWS | sections), output_of(HEAT | sections)) == (2, REJECTED)
