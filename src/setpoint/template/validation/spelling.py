"""Warnings about YAML that is legal, but that was probably meant otherwise."""

from collections.abc import Iterator

from setpoint.model.problems import Problem
from setpoint.model.schema import Schema
from setpoint.template.library import Library

_TEMPLATE_KEYS = {"hidden", "immutable", "permutations", "condition", "NoEcho", "Condition"}


def boolean_keys(schema: Schema) -> Iterator[str]:
    for key, rule in schema.items():
        if rule.kind == "boolean":
            yield key
        yield from boolean_keys((rule.items or rule).properties or {})


def spelling_warnings(library: Library, property_keys: set[str]) -> Iterator[Problem]:
    """A `yes` or `no` under a key that takes a boolean is meant as one."""
    parameters = {name for name, parameter in library.parameters.items() if parameter.rule.kind == "boolean"}
    expected = _TEMPLATE_KEYS | property_keys | parameters
    for document in library.documents.values():
        yield from document.parsed.warnings
        for owner, key, problem in document.parsed.booleans:
            typed = isinstance(owner, dict) and str(owner.get("type", owner.get("Type"))).lower() == "boolean"
            if key not in expected and not typed:
                yield problem
