"""Small stacks written inside tests, and just enough of an engine to evaluate `OS::Heat::Value`."""

import json
from graphlib import TopologicalSorter
from textwrap import dedent

from setpoint.model.bundle import Bundle
from setpoint.model.definitions import StackIdentity
from setpoint.model.values import select
from setpoint.resources.catalog import Catalog
from setpoint.template.stack import load
from setpoint.template.validation import validate

CATALOG = Catalog()
IDENTITY = StackIdentity("case", "5d3a1c9e-0000-4000-8000-000000000001", "0123456789abcdef0123456789abcdef")
FOLDER = "file:///stack/"


def bundle(template, files=None, environments=(), parameters=None):
    """Each file is text or data."""

    def text(content):
        return dedent(content).lstrip("\n") if isinstance(content, str) else json.dumps(content, indent=1)

    contents = {"main.yaml": template, **(files or {})}
    names = [f"env{number}.yaml" for number in range(len(environments))]
    contents |= dict(zip(names, environments, strict=True))
    return Bundle(
        FOLDER + "main.yaml",
        {
            FOLDER + name: content if name.endswith(".txt") else text(content)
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
