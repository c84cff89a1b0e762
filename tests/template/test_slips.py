"""Slips in the input: they are named, and the secrets beside them are not shown."""

import pytest

from tests.support.samples import group, resource, server, volume
from tests.support.templates import checked, hot, loaded, problems_of, run, save

DECLARED = {
    "db_password": {"type": "string", "hidden": True, "default": ""},
    "size": {"type": "number", "default": 1},
    "tier": {"type": "string", "default": "a"},
}


@pytest.mark.parametrize(
    "text",
    [
        "parameters:\n  db_pasword: SECRET\n",
        "parameters:\n  unlike: SECRET\n",
        "parameters: {size: big, db_pasword: SECRET}\n",
        "parameter_defaults:\n  db_pasword: SECRET\n",
        "parameters:\n  db_pasword: |\n    SECRET\n  db_pasword: SECRET\n",
        "paramters: {db_pasword: SECRET}\n",
        "db_pasword: SECRET\n",
        "parameters:\n  db_password:SECRET\n",
        "parameters:\n  db_password=SECRET\n",
        "parameters: {db_password:SECRET}\n",
        "parameters: {db_password SECRET}\n",
        "parameters: {db_password: a,SECRET}\n",
        "parameters:\n  db_password: @SECRET\n",
        "parameters:\n  db_password: *SECRET\n",
        "parameters:\n  db_password: !SECRET\n",
        "parameters:\n  db_password: 'a\n SECRET' b: c\n",
        "parameters:\n  db_password: {SECRET\n",
        "parameters:\n  - db_pasword: SECRET\n",
        "parameters: [{db_pasword: SECRET}]\n",
    ],
)
def test_a_line_of_an_environment_that_may_be_secret_is_not_quoted(here, text):
    save(here, {"t.yaml": hot(parameters=DECLARED), "e.yaml": text})
    problems = problems_of("-t", "t.yaml", "-e", "e.yaml")
    assert problems[0]["file"] == "e.yaml" and "SECRET" not in str(problems)


def test_a_line_with_a_secret_property_is_not_quoted(here):
    text = "heat_template_version: wallaby\nresources:\n  s:\n    type: OS::Nova::Server\n    properties: "
    for properties in ("{flavr: a, admin_pass: SECRET}", "{admin_pass: SECRET: b}"):
        save(here, {"t.yaml": text + properties})
        problems = problems_of("-t", "t.yaml")
        assert problems and "SECRET" not in str(problems)


@pytest.mark.parametrize(
    "words",
    [
        ["--parameter", "db_password", "SECRET"],
        ["--parameter", "db_password=", "SECRET"],
        ["--parameter", "db_password=a", "SECRET"],
        ["--parameter", "db_password:SECRET"],
        ["--parameter", "db_password:SECRET=="],
        ["--parameter", "SECRET=="],
        ["--parameter", "db_password=a;SECRET=b"],
        ["--parameter", "db_pasword=SECRET"],
        ["--parameter-file", "db_password=SECRET"],
        ["--parameter-file", "db_password=" + "SECRET" * 60],
        ["--paramter=db_password=SECRET"],
        ["db_password=SECRET"],
        ["-e", "db_password=SECRET"],
        ["-f", "db_password=SECRET"],
    ],
)
def test_a_malformed_option_is_not_quoted(here, words):
    save(here, {"t.yaml": hot(parameters=DECLARED)})
    assert "SECRET" not in run("validate", "--offline", "-t", "t.yaml", *words, status=2).output


@pytest.mark.parametrize("name", ["sise", "Size", "SIZE", "size\u200b"])
@pytest.mark.parametrize(
    "others",
    [{}, {"parameters": {"tier": "b"}}, {"environments": [{"parameters": {"tier": "b"}}]}],
    ids=["alone", "option", "environment"],
)
def test_a_misspelt_parameter_is_an_error(name, others):
    environments = [*others.get("environments", ()), {"parameters": {name: 5}}]
    [error] = checked(hot(parameters=DECLARED), **others | {"environments": environments}).errors
    assert "Did you mean 'size'?" in error.suggestion and error.position.line == 3


def test_a_stack_that_was_stored_with_a_misspelt_parameter_can_be_read():
    stack = loaded(
        hot(parameters=DECLARED), environments=[{"parameters": {"sise": 5}}], parameters={"tier": "b"}
    )
    assert stack.parameters["size"] == 1


def test_a_name_that_is_like_no_other_and_a_misspelt_default_are_warned_of():
    environment = {"parameters": {"unlike": 1}, "parameter_defaults": {"sise": 5, "shared": 1}}
    report = checked(hot(parameters=DECLARED), environments=[environment], parameters={"tier": "b"})
    assert not report.errors
    assert [each.message.split("'")[1] for each in report.warnings] == ["unlike", "sise"]


INNER = hot(resources={"v": volume(multiattach={"get_param": "on"})}, parameters={"on": {"type": "boolean"}})


@pytest.mark.parametrize(
    ("wrapped", "name"),
    [
        (volume(multiattach=True), "multiattach"),
        (volume(multiattach=False), None),
        (server(admin_user="ops"), "admin_user"),
        (server(admin_user=""), None),
        (group(2, volume(multiattach=True)), "multiattach"),
        (resource("inner.yaml", on=True), "multiattach"),
        (resource("inner.yaml", on=False), None),
        (
            resource("OS::Heat::Stack", template={"get_file": "inner.yaml"}, parameters={"on": True}),
            "multiattach",
        ),
        (
            resource(
                "OS::Heat::ResourceChain",
                resources=["OS::Cinder::Volume"],
                resource_properties={"size": 1, "multiattach": True},
            ),
            "multiattach",
        ),
        (resource("AWS::IAM::User", Policies=[{"Statement": []}]), "Policies"),
        (resource("AWS::IAM::User", Policies=["named"]), None),
    ],
)
def test_a_property_that_has_no_effect_is_warned_of(wrapped, name):
    report = checked(hot(resources={"it": wrapped}), {"inner.yaml": INNER})
    assert not report.errors
    said = [each.message.partition(":")[0] for each in report.warnings]
    assert said == ([f"The property '{name}' has no effect"] if name else [])


PLAIN = """\
heat_template_version: wallaby
parameters:
  count: {type: number, default: 1}
resources:
  disk:
    type: OS::Cinder::Volume
    metadata: {a: {get_param: count}}
    properties:
      size: 1
  other:
    type: OS::Heat::None
    depends_on: disk
"""


@pytest.mark.parametrize(
    ("right", "wrong", "code"),
    [
        ("{get_param", "{\u00a0get_param", "U+00A0"),
        ("get_param: ", "get_param:\u00a0", "U+00A0"),
        ("get_param", "get_p\u0430ram", "U+0430"),
        ("get_param", "get\uff3fparam", "U+FF3F"),
        ("get_param: count", "get_param: count\u200b", "U+200B"),
        ("get_param: count", "get_param: \u201ccount\u201d", "U+201C"),
        ("  count:", "  \u0441ount:", "U+0441"),
        ("size", "si\u00adze", "U+00AD"),
        ("size: 1", "size:\u00a01", "U+00A0"),
        ("size: 1", "size: 1\u200b", "U+200B"),
        ("    type: OS::Cinder", "\u2003   type: OS::Cinder", "U+2003"),
        ("OS::Cinder", "\u041eS::Cinder", "U+041E"),
        ("depends_on: disk", "depends_on: disk\u2060", "U+2060"),
        ("resources:", "\ufeffresources\u200d:", "U+"),
        ("wallaby", "2021\u201304\u201316", "U+2013"),
    ],
)
def test_an_invisible_or_look_alike_character_is_named(right, wrong, code):
    assert code in " ".join(
        f"{each.message} {each.suggestion}" for each in checked(PLAIN.replace(right, wrong)).problems
    )


def test_names_in_another_alphabet_are_left_alone():
    assert not checked(PLAIN.replace("disk", "\u0434\u0438\u0441\u043a").replace("count", "größe")).problems
