"""Environments: their order, how values merge, and the resource registry. The answers are Heat 27's."""

import pytest

from setpoint.client.inputs import read_bundle
from setpoint.model.problems import InvalidInput
from setpoint.template.expressions import PLACEHOLDERS
from setpoint.template.stack import load
from tests.support.templates import CATALOG, IDENTITY, checked, hot, loaded, save

NONE = "OS::Heat::None"


def taking(kind, **keys):
    return hot(parameters={"p": {"type": kind, **keys}})


def inside(stack, name):
    return stack.nested(name, stack.resources[name].properties(PLACEHOLDERS), PLACEHOLDERS, IDENTITY)


@pytest.mark.parametrize(
    "environments, given, expected",
    [
        ([], {}, "template"),
        (["parameter_defaults: {p: a}"], {}, "a"),
        (["parameters: {p: a}", "parameters: {p: b}"], {}, "b"),
        (["parameters: {p: a}", "parameter_defaults: {p: b}"], {}, "a"),
        (["parameters: {p: a}", "parameters: {p: null}", ""], {}, "a"),
        (["parameters: {p: a}"], {"p": "typed"}, "typed"),  # in Heat the file wins
    ],
)
def test_which_value_wins(environments, given, expected):
    assert loaded(taking("string", default="template"), None, environments, given).parameters["p"] == expected


@pytest.mark.parametrize(
    "kind, strategy, first, second, expected",
    [
        ("string", "merge", "a", "b", "ab"),
        ("string", "overwrite", "a", "b", "b"),
        ("number", "merge", "1", "2", 12),
        ("comma_delimited_list", "merge", ["a"], ["b"], ["a", "b"]),
        ("comma_delimited_list", "merge", "a", "", ["a", ""]),
        ("json", "merge", {"a": [1], "b": 1}, {"a": [2], "b": None}, {"a": [2], "b": 1}),
        (
            "json",
            "deep_merge",
            {"m": {"a": [1], "s": "x"}},
            {"m": {"a": [2], "s": "y"}},
            {"m": {"a": [1, 2], "s": "xy"}},
        ),
    ],
)
@pytest.mark.parametrize("key", ["p", "default"])
def test_merge_strategies(kind, strategy, first, second, expected, key):
    environments = [
        {"parameter_merge_strategies": {key: strategy}, "parameters": {"p": v}} for v in (first, second)
    ]
    assert loaded(taking(kind), None, environments).parameters["p"] == expected


@pytest.mark.parametrize(
    "environments, words",
    [
        (["parameters: {p: a}", "{parameter_merge_strategies: {p: merge}, parameters: {p: b}}"], "strategy"),
        (["parameters: {q: a}"], "no parameter 'q'"),
        (["parameter: {p: a}"], "Unknown environment section"),
        (["parameters:"], "is empty"),
        (["- a"], "a map of sections"),
        (["resource_registry: {resources: {r: {restricted_actions: delete}}}"], "takes only"),
    ],
)
def test_a_broken_environment_is_blamed(environments, words):
    (error,) = checked(taking("string", default="d"), None, environments).errors
    assert words in error.message
    assert error.position.file.endswith(f"env{len(environments) - 1}.yaml")


def test_only_parameter_defaults_reach_a_nested_template():
    parent = taking("string") | {"resources": {"r": {"type": "inner.yaml"}}}
    stack = loaded(
        parent, {"inner.yaml": taking("string")}, ["{parameters: {p: a}, parameter_defaults: {p: b}}"]
    )
    assert (stack.parameters["p"], inside(stack, "r").parameters["p"]) == ("a", "b")


def test_a_default_for_a_nested_template_must_meet_its_constraints():
    files = {"inner.yaml": taking("string", constraints=[{"length": {"min": 2}}])}
    report = checked(hot(resources={"r": {"type": "inner.yaml"}}), files, ["parameter_defaults: {p: x}"])
    assert [(p.warning, p.position.file) for p in report.problems] == [(False, "file:///stack/env0.yaml")]


FILES = {"a.yaml": hot(description="a"), "b.yaml": hot(description="b")}


def meaning(stack, name):
    kind = stack.resources[name].type
    return kind.name if kind else inside(stack, name).description


@pytest.mark.parametrize(
    "written, registries, expected",
    [
        ("My::A", [{"My::A": "a.yaml"}, {"My::A": "b.yaml"}], "b"),
        ("My::A", [{"My::A": "a.yaml"}, {"My::A": None}], "a"),
        ("My::A", [{"My::A": "My::B", "My::B": "b.yaml"}], "b"),
        ("My::None", [{"My::*": "OS::Heat::*"}], NONE),
        ("My::None", [{"My::*": "OS::Heat::*", "My::None": "a.yaml"}], NONE),
        ("My::None", [{"My::*": "Absent::*", "My::None": "a.yaml"}], "a"),
        ("OS::Nova::Server", [{"OS::*": NONE}], NONE),
        ("OS::Swift::Container", [{"OS::Swift::Container": NONE}], NONE),
        ("a.yaml", [{"*": NONE}], NONE),
        ("My::A", [{"My::A": "a.yaml", "resources": {"r": {"My::A": "b.yaml"}}}], "b"),
        ("My::A", [{"My::A": "a.yaml", "resources": {"other": {"My::A": "b.yaml"}}}], "a"),
        ("My::A", [{"My::A": "a.yaml", "resources": {"r*": {"My::A": "b.yaml"}}}], "a"),
        ("OS::Quantum::Net", [], "OS::Neutron::Net"),
        ("OS::Quantum::Net", [{"OS::Neutron::Net": NONE}], "OS::Neutron::Net"),
    ],
)
def test_what_a_type_stands_for(written, registries, expected):
    environments = [{"resource_registry": registry} for registry in registries]
    assert meaning(loaded(hot(resources={"r": {"type": written}}), FILES, environments), "r") == expected


@pytest.mark.parametrize("registry", [{"My::A": "My::B", "My::B": "My::A"}, {"My::*": "a.yaml"}])
def test_an_entry_that_leads_nowhere(registry):
    with pytest.raises(InvalidInput, match="Unknown resource type 'My::A'"):
        loaded(hot(resources={"r": {"type": "My::A"}}), FILES, [{"resource_registry": registry}])


def test_an_entry_for_a_resource_of_a_nested_stack():
    files = FILES | {"middle.yaml": hot(resources={"leaf": {"type": "My::A"}})}
    registry = {"My::A": "a.yaml", "resources": {"o*": {"leaf": {"My::A": "b.yaml"}}}}
    resources = {name: {"type": "middle.yaml"} for name in ("one", "two")}
    stack = loaded(hot(resources=resources), files, [{"resource_registry": registry}])
    assert [meaning(inside(stack, name), "leaf") for name in resources] == ["b", "a"]


def test_a_template_that_stands_in_for_a_type_may_use_it():
    wrapper = hot(resources={"r": {"type": NONE}})
    stack = loaded(wrapper, {"wrapper.yaml": wrapper}, [{"resource_registry": {NONE: "wrapper.yaml"}}])
    assert meaning(inside(stack, "r"), "r") == NONE


def test_restricted_actions_gather_from_every_pattern():
    entries = {"db*": {"restricted_actions": "replace"}, "db1": {"restricted_actions": ["update"]}}
    resources = {name: {"type": NONE} for name in ("db1", "db2", "web")}
    stack = loaded(hot(resources=resources), None, [{"resource_registry": {"resources": entries}}])
    found = [resource.restricted_actions for resource in stack.resources.values()]
    assert found == [{"replace", "update"}, {"replace"}, set()]


@pytest.mark.parametrize("base, expected", [({}, "beside"), ({"base_url": "../library"}, "library")])
def test_a_file_is_found_beside_its_environment_or_at_base_url(here, base, expected):
    files = {
        "main.yaml": hot(resources={"r": {"type": "My::A"}}),
        "site/env.yaml": {"resource_registry": {**base, "My::A": "a.yaml"}},
        "site/a.yaml": hot(description="beside"),
        "library/a.yaml": hot(description="library"),
    }
    save(here, files)
    assert meaning(load(read_bundle("main.yaml", ["site/env.yaml"]), CATALOG, IDENTITY), "r") == expected


def test_parameters_on_the_command_line(here):
    kinds = {"a": "string", "b": "comma_delimited_list", "c": "string"}
    save(
        here,
        {"main.yaml": hot(parameters={name: {"type": kind} for name, kind in kinds.items()}), "c": "é\n"},
    )
    for options in (["a=x=y", "b=1", "b=2"], ["a=x=y;b=1,2"]):
        stack = load(read_bundle("main.yaml", [], options, ["c=c"]), CATALOG, IDENTITY)
        assert stack.parameters == {"a": "x=y", "b": ["1", "2"], "c": "é\n"}
