"""Input past a limit is refused by name. `benchmarks/limits.py` shows how quickly."""

import asyncio

import pytest

from setpoint.model.bundle import Bundle
from setpoint.model.problems import InvalidInput
from setpoint.template.limits import Limits, enforcing
from setpoint.template.validation import validate
from tests.support.oversized import OVERSIZED
from tests.support.templates import CATALOG, IDENTITY, checked, hot, loaded, outcome, problems_of, save, value
from tests.support.templates import bundle as bundle_of

# Each of these takes a second or so. Below, the same limits are tried at a smaller size.
SLOW = {"files", "values in YAML", "values in JSON", "resources in a file", "yaql", "pattern", "errors"}


@pytest.mark.parametrize(
    "name", [pytest.param(name, marks=[pytest.mark.long] * (name in SLOW)) for name in OVERSIZED]
)
def test_the_command_names_the_limit(here, name):
    make, words = OVERSIZED[name]
    files = make()
    save(here, {name: text.encode() for name, text in files.items()})
    problems = problems_of("-t", "main.yaml", *(["-e", "env.yaml"] if "env.yaml" in files else []))
    assert words in problems[-1]["message"]


def computing(expression):
    return hot(resources={"r": value(expression)})


def matching(text):
    rule = {"type": "string", "default": text, "constraints": [{"allowed_pattern": "(a+)+b|a*"}]}
    return hot(parameters={"p": rule})


REPEAT = {"repeat": {"for_each": {"x": list("abcdefgh"), "y": list("abcdefgh")}, "template": "xy"}}
LONG_TEXT = {"str_replace": {"template": "x" * 20, "params": {"x": "y" * 20}}}
TIGHT = [
    ({"file_bytes": 20}, hot(), "20 bytes a file"),
    ({"bundle_bytes": 40}, hot(), "Together the files"),
    ({"files": 1}, hot(), "1 files"),
    ({"file_values": 20}, hot(description=[1] * 20), "20 values"),
    ({"file_values": 20}, f"heat_template_version: wallaby\ndescription: {[1] * 20}", "20 values"),
    ({"stack_depth": 0}, hot(resources={"r": {"type": "inner.yaml"}}), "0 levels"),
    ({"resources": 2}, hot(resources=dict.fromkeys("abc", value(1))), "2 resources"),
    ({"result_values": 100}, computing(REPEAT), "100 values"),
    ({"result_values": 150}, computing({"list_concat_unique": [REPEAT] * 3}), "150 values"),
    ({"result_characters": 300}, computing(LONG_TEXT), "300 characters"),
    ({"replace_work": 10}, computing(LONG_TEXT), "placeholders is over the limit of 10"),
    ({"expression_seconds": 0.002}, matching("a" * 19), "0.002 s"),
    (
        {"expression_seconds": 0.002},
        computing({"yaql": {"expression": "range(199).select($ * 2).sum()"}}),
        "0.002 s",
    ),
    ({"yaql_items": 5}, computing({"yaql": {"expression": "range(9).sum()"}}), "exceeds 5 elements"),
    ({"validation_seconds": 0}, computing(1), "limit of 0 s"),
]


@pytest.mark.parametrize("bounds, template, words", TIGHT, ids=[next(iter(case[0])) for case in TIGHT])
def test_a_caller_sets_tighter_limits(bounds, template, words):
    files = {"inner.yaml": hot()}
    assert checked(template, files).errors == []
    with enforcing(Limits(**bounds)):
        (error,) = checked(template, files).errors
    assert words in error.message
    assert checked(template, files).errors == []


async def test_each_task_keeps_its_own_limits():
    async def accepted(limits):
        with enforcing(limits):
            await asyncio.sleep(0)
            try:
                return bool(loaded(hot(resources=dict.fromkeys("abc", value(1)))))
            except InvalidInput:
                return False

    assert await asyncio.gather(accepted(Limits(resources=2)), accepted(Limits())) == [False, True]


def test_a_bundle_reads_nothing_beyond_itself(here):
    save(here, {"private.txt": "private"})
    given = bundle_of(computing({"get_file": (here / "private.txt").as_uri()}))
    (error,) = validate(given, CATALOG, IDENTITY).errors
    assert "not among the stack's files" in error.message


def test_the_names_in_a_bundle_need_not_be_urls():
    text = "{heat_template_version: wallaby, outputs: {o: {value: {get_file: boot.sh}}}}"
    assert outcome(Bundle("template", {"template": text, "boot.sh": "true"}))["outputs"] == {"o": "true"}


def test_validation_stops_at_200_errors():
    errors = checked(hot(resources={f"r{n}": {} for n in range(300)})).errors
    assert len(errors) == 201
    assert "limit of 200 errors" in errors[-1].message


def test_a_template_that_includes_itself_is_told_so():
    (error,) = checked(hot(resources={name: {"type": "main.yaml"} for name in "ab"})).errors
    assert error.suggestion == "Does a template include itself?"


def test_depth_20_is_accepted():
    files = {f"{n}.yaml": hot(resources={"r": {"type": f"{n + 1}.yaml"}}) for n in range(20)}
    assert checked(files["0.yaml"], files | {"20.yaml": computing(1)}).problems == []


@pytest.mark.long
def test_a_chain_of_50_000_resources_is_accepted(here):
    resources = {f"r{n + 1}": value({"get_attr": [f"r{n}", "value"]}) for n in range(50_000)}
    save(here, {"main.yaml": hot(resources={"r0": value(0), **resources})})
    assert problems_of("-t", "main.yaml") == []


def test_a_group_of_50_000_is_accepted():
    properties = {"count": 50_000, "resource_def": value("%index%")}
    assert (
        checked(hot(resources={"g": {"type": "OS::Heat::ResourceGroup", "properties": properties}})).problems
        == []
    )
