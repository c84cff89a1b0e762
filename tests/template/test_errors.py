"""What `validate` tells a user about a broken or doubtful template."""

import pytest

from tests.support.templates import checked, hot, problems_of, run, save, value

BROKEN = {
    "main.yaml": """
        heat_template_version: wallaby
        parameters:
          image: {type: strng}
          flavor: {type: string, default: small}
        resources:
          net: {type: OS::Neutron::Nett}
          web:
            type: OS::Nova::Server
            depends_on: nett
            properties:
              imgae: cirros
              flavor: {get_param: flavour}
              user_data: {get_file: boot.s}
          middle: {type: parts/middle.yaml}
        outputs:
          address: {value: {get_attr: [web, first_adress]}}
    """,
    "boot.sh": "true",
    "parts/middle.yaml": """
        heat_template_version: wallaby
        resources:
          leaf: {type: leaf.yaml}
    """,
    "parts/leaf.yaml": """
        heat_template_version: wallaby
        resources:
          port:
            type: OS::Neutron::Port
            properties: {netwrk: private}
    """,
}


def test_one_run_finds_every_independent_error_and_no_other(here):
    save(here, BROKEN)
    found = [(p["file"], p["line"], p["column"], p["suggestion"]) for p in problems_of("-t", "main.yaml")]
    assert found == [
        ("main.yaml", 3, 17, "Did you mean 'string'?"),
        ("main.yaml", 6, 15, "Did you mean 'OS::Neutron::Net'?"),
        ("main.yaml", 9, 17, "Did you mean 'net'?"),
        ("main.yaml", 11, 7, "Did you mean 'image'?"),
        ("main.yaml", 12, 16, "Did you mean 'flavor'?"),
        ("main.yaml", 13, 29, "Did you mean 'boot.sh'?"),
        ("main.yaml", 16, 21, "Did you mean 'first_address'?"),
        ("parts/leaf.yaml", 5, 18, "Did you mean 'network'?"),
    ]


def test_an_error_as_text_and_as_data(here):
    save(here, BROKEN)
    shown = run("validate", "--offline", "-t", "main.yaml", status=2)
    assert shown.stdout == ""
    assert shown.stderr.splitlines()[-8:] == [
        "parts/leaf.yaml:5:18: error: Unknown property 'netwrk'",
        "    5 |     properties: {netwrk: private}",
        "      |                  ^",
        "  included from parts/middle.yaml:3:3",
        "  included from main.yaml:14:3",
        "  Did you mean 'network'?",
        "",
        "Not valid: 8 errors.",
    ]
    assert problems_of("-t", "main.yaml")[-1] == {
        "severity": "error",
        "message": "Unknown property 'netwrk'",
        "file": "parts/leaf.yaml",
        "line": 5,
        "column": 18,
        "source": "    properties: {netwrk: private}",
        "parents": [
            {"file": "main.yaml", "line": 14, "column": 3},
            {"file": "parts/middle.yaml", "line": 3, "column": 3},
        ],
        "suggestion": "Did you mean 'network'?",
    }


def test_json_has_positions_too(here):
    save(here, {"main.json": '{"heat_template_version": "wallaby",\n\t"resources": {"a": {"type": "No"}}}'})
    assert [(p["line"], p["column"]) for p in problems_of("-t", "main.json")] == [(2, 30)]


def test_a_suggestion_is_found_among_thousands_of_names():
    resources = {f"server_{n}": value(n) for n in range(1_000)} | {"a": value({"get_resource": "sever_917"})}
    assert [e.suggestion for e in checked(hot(resources=resources)).errors] == ["Did you mean 'server_917'?"]


def test_each_cycle_is_named():
    pairs = {"a": "b", "b": "a", "c": "c", "d": "a"}
    resources = {name: value({"get_resource": other}) for name, other in pairs.items()}
    messages = [error.message for error in checked(hot(resources=resources)).errors]
    assert messages == ["Dependency cycle: a -> b -> a", "Dependency cycle: c -> c"]


@pytest.mark.parametrize(
    "expression",
    [
        {"str_replace": {"template": 7, "params": {"a": {"get_resource": "other"}}}},
        {"str_replace": {"template": "a", "params": {"get_resource": "other"}}},
        {"str_replace_strict": {"template": "a", "params": {"z": {"get_resource": "other"}}}},
        {"list_join": [",", [{"get_resource": "other"}, 7]]},
        {"map_merge": [{"a": 1}, {"get_resource": "other"}]},
    ],
)
def test_a_value_that_is_not_known_yet_hides_no_mistake_beside_it(expression):
    (error,) = checked(hot(resources={"other": value(1), "r": value(expression)})).errors
    assert error.message.startswith(next(iter(expression)))


@pytest.mark.parametrize("path", [["vaule"], ["attributes", "vaule"], ["resource.0.vaule"]])
def test_a_group_has_only_the_attributes_of_its_members(path):
    def errors(count):
        group = {"type": "OS::Heat::ResourceGroup", "properties": {"count": count, "resource_def": value(1)}}
        return checked(
            hot(resources={"g": group}, outputs={"o": {"value": {"get_attr": ["g", *path]}}})
        ).errors

    assert [error.suggestion for error in errors(2)] == ["Did you mean 'value'?"]
    assert errors(0) == []


@pytest.mark.parametrize(
    "declaration, words",
    [
        ("{type: number, hidden: true}", ["--parameter", "word=opensesame"]),
        ("{type: number, hidden: true}", ["-e", "env.yaml"]),
        ("{type: number, hidden: true, default: opensesame}", []),
        ("{type: string, hidden: true, defualt: opensesame}", []),
        ("{type: string, hidden: true, default: 'opensesame}", []),
        ("{type: string, hidden: true, constraints: [allowed_values: [a]]}", ["-e", "env.yaml"]),
    ],
)
def test_a_hidden_value_is_never_shown(here, declaration, words):
    template = f"heat_template_version: wallaby\nparameters:\n  word: {declaration}\n"
    save(here, {"main.yaml": template, "env.yaml": "parameters:\n  word: opensesame\n"})
    for form in ("text", "json"):
        assert "opensesame" not in run("validate", "-t", "main.yaml", "-f", form, *words, status=2).output


@pytest.mark.parametrize("path", [[], [{"get_resource": "other"}]])
def test_a_name_that_is_hidden_is_not_shown(path):
    parameters = {"word": {"type": "string", "hidden": True, "default": "opensesame"}}
    resources = {"other": value(1), "r": value({"get_param": [{"get_param": "word"}, *path]})}
    (error,) = checked(hot(parameters=parameters, resources=resources)).errors
    assert error.message == "get_param: there is no such parameter"


def test_a_terminal_gets_no_control_characters(here):
    save(here, {"main.yaml": hot(resources={"r": {"type": "\x1b]0;title\x07"}})})
    shown = run("validate", "-t", "main.yaml", status=2).output
    assert "\\x1b]0;title\\x07" in shown


@pytest.mark.parametrize(
    "properties, words",
    [
        ("{value: 1, value: 2}", "'value' is repeated"),
        ("{value: no}", "as a boolean"),
        ("{value: 0644}", "octal"),
        ("{value: 22:22}", "base 60"),
        ("{value: 3.10}", "drops its last zero"),
        ("{value: {make_url: {host: a}}}", "not a function in version 2016-10-14"),
    ],
)
def test_what_is_legal_but_doubtful_is_a_warning(here, properties, words):
    resource = f"r: {{type: OS::Heat::Value, properties: {properties}}}"
    save(here, {"main.yaml": f"heat_template_version: newton\nresources:\n  {resource}\n"})
    (problem,) = problems_of("-t", "main.yaml")
    assert (problem["severity"], problem["line"]) == ("warning", 3)
    assert words in problem["message"]
    assert run("validate", "-t", "main.yaml", status=0).stdout == "Valid: 1 warning.\n"


def test_a_word_that_is_meant_as_a_boolean_gets_no_warning():
    template = """
        heat_template_version: wallaby
        parameters:
          up: {type: boolean, default: yes, hidden: no}
        resources:
          net: {type: OS::Neutron::Net, properties: {shared: off}}
    """
    assert checked(template, environments=["parameters: {up: no}"]).problems == []


def test_a_retired_type_is_accepted_with_a_warning():
    report = checked(hot(resources={"r": {"type": "OS::Heat::HARestarter", "properties": {"any": 1}}}))
    assert report.errors == []
    assert ["does nothing" in warning.message for warning in report.warnings] == [True]
