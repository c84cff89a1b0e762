"""What Heat accepts until it is used, and the errors that it finds first."""

import pytest

from tests.support.templates import checked, hot, problems_of, save, value

BROKEN = "heat_template_version: wallaby\nresources: [\n"
ALIAS = {"resource_registry": {"My::Part": "part.yaml"}}
GROUP = {
    "type": "OS::Heat::AutoScalingGroup",
    "properties": {"min_size": 1, "max_size": 1, "resource": value(1)},
}


@pytest.mark.parametrize(
    ("resource", "severity"),
    [
        (value(1), "warning"),
        ({"type": "part.yaml", "condition": False}, "warning"),
        ({"type": "My::Part"}, "error"),
        ({"type": "part.yaml"}, "error"),
        ({"type": "OS::Heat::ResourceGroup", "properties": {"resource_def": {"type": "My::Part"}}}, "error"),
    ],
    ids=["only in the registry", "switched off", "by its alias", "by its name", "as a member"],
)
def test_a_broken_template_is_an_error_only_if_it_is_used(resource, severity, tmp_path):
    save(tmp_path, {"main.yaml": hot(resources={"r": resource}), "env.yaml": ALIAS, "part.yaml": BROKEN})
    [problem] = problems_of("-t", tmp_path / "main.yaml", "-e", tmp_path / "env.yaml")
    assert problem["severity"] == severity
    assert problem["message"].startswith("Broken YAML")
    assert problem["file"].endswith("part.yaml")


def test_a_missing_property_does_not_hide_a_broken_rule():
    errors = checked(hot(resources={"r": {"type": "OS::Nova::Server"}})).errors
    assert {error.code[0] for error in errors} == {"missing property", "property rule"}


def test_an_unknown_attribute_is_an_error_only_of_a_type_with_a_fixed_list():
    outputs = {"o": {"value": {"get_attr": ["r", "colour"]}}}
    report = checked(hot(resources={"r": GROUP}, outputs=outputs))
    assert not report.errors
    assert [warning.code for warning in report.warnings] == [("no attribute", "colour")]
    [error] = checked(hot(resources={"r": value(1)}, outputs=outputs)).errors
    assert error.code == ("no attribute", "colour")


@pytest.mark.parametrize(("key", "codes"), [("image", [("no value", "p")]), ("description", [])])
def test_a_deep_parameter_without_a_value_is_an_error_where_it_names_a_cloud_object(key, codes):
    volume = {"type": "OS::Cinder::Volume", "properties": {"size": 1, key: {"get_param": "p"}}}
    files = {
        "outer.yaml": hot(resources={"r": {"type": "inner.yaml"}}),
        "inner.yaml": hot(parameters={"p": {"type": "string"}}, resources={"r": volume}),
    }
    report = checked(hot(resources={"r": {"type": "outer.yaml"}}), files)
    assert [error.code for error in report.errors] == codes
