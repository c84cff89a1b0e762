"""`validate --nested`, for a nested template whose parent is not at hand."""

import pytest

from tests.support.templates import problems_of

MEMBER = """\
heat_template_version: wallaby
parameters:
  size: {type: number, constraints: [{range: {min: 1}}]}
  names: {type: comma_delimited_list}
  wanted: {type: boolean}
resources:
  data:
    type: OS::Cinder::Volume
    metadata: {resource_facade: metadata}
    deletion_policy: {resource_facade: deletion_policy}
    properties: {size: {get_param: size}, name: {get_param: [names, 0]}}
  spare: {type: OS::Heat::None, condition: {get_param: wanted}}
outputs:
  id: {value: {get_resource: data}}
"""


def errors(folder, text, *words):
    (path := folder / "member.yaml").write_text(text)
    problems = problems_of("-t", path, *words)
    return [each["message"] for each in problems if each["severity"] == "error"]


def test_what_a_parent_would_give_is_not_missed(tmp_path):
    assert "The parameter 'size' has no value" in errors(tmp_path, MEMBER)
    assert errors(tmp_path, MEMBER, "--nested") == []


@pytest.mark.parametrize(
    ("right", "wrong", "error"),
    [
        ("name: {", "nmae: {", "Unknown property 'nmae'"),
        ("get_param: size", "get_param: sise", "sise"),
        ("id: {value", "id: {label: a, value", "Unknown output key 'label'"),
        ("{get_resource: data}", "{get_file: absent.sh}", "absent.sh"),
    ],
)
def test_its_own_mistakes_are_errors(tmp_path, right, wrong, error):
    [found] = errors(tmp_path, MEMBER.replace(right, wrong), "--nested")
    assert error in found


def test_a_value_that_is_given_is_checked(tmp_path):
    [found] = errors(tmp_path, MEMBER, "--nested", "--parameter", "size=0")
    assert "must be at least 1" in found
