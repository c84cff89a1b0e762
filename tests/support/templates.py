"""Small stacks written inside tests, and just enough of an engine to evaluate `OS::Heat::Value`."""

import json
from graphlib import TopologicalSorter
from textwrap import dedent

from click.testing import CliRunner

from setpoint.cli.main import main
from setpoint.model.bundle import Bundle
from setpoint.model.definitions import StackIdentity
from setpoint.model.problems import InvalidInput
from setpoint.model.values import reveal, select
from setpoint.resources.catalog import Catalog
from setpoint.template.stack import load
from setpoint.template.validation import validate

CATALOG = Catalog()
IDENTITY = StackIdentity("case", "5d3a1c9e-0000-4000-8000-000000000001", "0123456789abcdef0123456789abcdef")
FOLDER = "file:///stack/"


def _text(content):
    return dedent(content).lstrip("\n") if isinstance(content, str) else json.dumps(content, indent=1)


def bundle(template, files=None, environments=(), parameters=None):
    """Each file is text or data."""

    contents = {"main.yaml": template, **(files or {})}
    names = [f"env{number}.yaml" for number in range(len(environments))]
    contents |= dict(zip(names, environments, strict=True))
    return Bundle(
        FOLDER + "main.yaml",
        {
            FOLDER + name: content if name.endswith(".txt") else _text(content)
            for name, content in contents.items()
        },
        [FOLDER + name for name in names],
        parameters or {},
    )


def hot(**sections):
    return {"heat_template_version": "wallaby", **sections}


def value(expression, **keys):
    return {"type": "OS::Heat::Value", "properties": {"value": expression}, **keys}


def loaded(*args, **options):
    return load(bundle(*args, **options), CATALOG, IDENTITY)


def checked(*args, **options):
    return validate(bundle(*args, **options), CATALOG, IDENTITY)


def outcome(given, zones=()):
    """What becomes of a stack of `OS::Heat::Value` resources, in the terms of the corpus's function cases."""
    if validate(given, CATALOG, IDENTITY).errors:
        return {"result": "rejected"}
    stack = load(given, CATALOG, IDENTITY)
    try:
        facts = ValueFacts(stack)
    except InvalidInput:
        return {"result": "create-failed"}
    facts.zones = zones
    found = {"result": "created", "outputs": {}}
    for name in stack.outputs:
        try:
            found["outputs"][name] = reveal(stack.output(name, facts))
        except InvalidInput:
            found.setdefault("output_errors", []).append(name)
    return found


def run(*words, status=None):
    """The command, in this process."""
    result = CliRunner().invoke(main, list(map(str, words)), catch_exceptions=False)
    assert status in (None, result.exit_code), result.output
    return result


def problems_of(*words):
    """What `validate --offline -f json` finds."""
    result = run("validate", "--offline", "-f", "json", *words)
    report = json.loads(result.stdout)
    valid = all(problem["severity"] == "warning" for problem in report["problems"])
    assert (result.exit_code, report["valid"]) == (0 if valid else 2, valid)
    return report["problems"]


def save(folder, files):
    """Each file is bytes, text or data."""
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content if isinstance(content, bytes) else _text(content).encode())


class ValueFacts:
    def __init__(self, stack):
        self.values = {}
        order = TopologicalSorter({name: resource.depends_on for name, resource in stack.resources.items()})
        for name in order.static_order():
            self.values[name] = stack.resources[name].properties(self)["value"]

    zones = ("nova",)

    def reference(self, resource):
        return f"case-{resource}"

    def attribute(self, resource, name, path=()):
        return select(self.values[resource], path) if name == "value" else None

    def attributes(self, resource):
        return {"value": self.values[resource]}

    def availability_zones(self):
        return list(self.zones)
