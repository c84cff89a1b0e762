"""What is made of a site's policy file, and of its mistakes."""

import pytest

from setpoint.model.problems import InvalidInput
from setpoint.resources.catalog import Catalog
from setpoint.service.policy import credentials
from setpoint.service.policy_defaults import default_rules
from setpoint.service.policy_files import read_policy


def read(tmp_path, text):
    (file := tmp_path / "policy.yaml").write_bytes(text.encode())
    return read_policy([file], default_rules(enforce_new_defaults=True), Catalog())


@pytest.mark.parametrize(
    "text",
    [
        '\ufeff# Ours.\r\nours: role:owner\r\n"stacks:create": "rule:ours and not (role:trainee or !)"\r\n',
        '\ufeff{\r\n\t"stacks:create": "role:Owner",\r\n\t"cloudformation:ListStacks": ""\r\n}\r\n',
        '{"stacks:create": [["role:owner", "is_admin:False"], "role:other"], "default": "(!)"}',
    ],
    ids=["YAML", "JSON", "lists"],
)
def test_each_form_is_read(tmp_path, text):
    policy, warnings = read(tmp_path, text)
    allowed = [
        policy.allows("stacks:create", {}, credentials(roles=[role], is_admin=False))
        for role in ("owner", "member")
    ]
    assert (allowed, warnings) == ([True, False], [])


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ('"stacks:create": "role:a or"', "cannot be understood"),
        ('"stacks:create": "not member"', "cannot be understood"),
        ('"stacks:create": "role:a or member"', "cannot be understood"),
        ('"stacks:create": "project_id:%(project_id"', "cannot be understood"),
        ('"stacks:create":', "cannot be understood"),
        ('"stacks:create": !', "cannot be understood"),
        ('"stacks:create": false', "cannot be understood"),
        ('"stacks:create": "not rule:deny_stack_users"', "'deny_stack_users', which is not defined"),
        ('"stacks:update_patch": "rule:stacks:update_no_change"', "depends on itself"),
        ('"stacks:create": "https://policy.example/check"', "asks a web server"),
        ('"stacks:create": "a" b', "Broken YAML"),
    ],
)
def test_a_mistake_is_refused_with_its_line(tmp_path, line, message):
    with pytest.raises(InvalidInput, match=message) as raised:
        read(tmp_path, f'"stacks:index": ""\n{line}\n')
    at = raised.value.problems[0].position
    assert (at.file.rpartition("/")[2], at.line) == ("policy.yaml", 2)


def test_a_rule_that_nothing_uses_gets_a_warning(tmp_path):
    text = '"stacks:delet": "!"\n"resource_types:OS::Nova::*": "!"\n"resource_types:OS::Nova::Sever": "!"'
    warnings = read(tmp_path, text)[1]
    assert [each.position.line for each in warnings] == [1, 3]
    assert warnings[0].suggestion == "Did you mean 'stacks:delete'?"
    assert read(tmp_path, "# Nothing yet.\n")[1] == []
