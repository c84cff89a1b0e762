"""Whether a template has the properties and attributes of the type that the registry replaces with it."""

from dataclasses import replace

from setpoint.model.problems import Problem
from setpoint.model.schema import Schema
from setpoint.template.registry import Target
from setpoint.template.resource import Resource
from setpoint.template.validation.report import Notes


def _interface(target: Target, resource: Resource) -> tuple[Schema, set[str]]:
    if target.type:
        return target.type.properties, set(target.type.attributes)
    library = resource.scope.library
    template, defaults = library.template(target.name), library.environment.defaults
    schema = {
        name: replace(parameter.rule, required=parameter.default is None and name not in defaults)
        for name, parameter in template.parameters.items()
    }
    return schema, set(template.outputs)


def check_facade(resource: Resource, notes: Notes) -> None:
    """A template that the registry puts in the place of another type must have that type's interface."""
    name = resource.source.type
    original = resource.registry.overridden(name, resource.name)
    if original is None or original.planned:
        return
    theirs, attributes = _interface(original, resource)
    ours, outputs = _interface(resource.target, resource)
    faults: list[tuple[str, tuple[str, ...]]] = [
        (f"it needs a parameter '{key}'", ("facade property", key, name))
        for key, rule in theirs.items()
        if rule.required and key not in ours
    ]
    faults += [
        (f"'{key}' needs a default", ()) for key, rule in ours.items() if rule.required and key not in theirs
    ]
    faults += [
        (f"the parameter '{key}' must take a {rule.kind}", ())
        for key, rule in theirs.items()
        if key in ours and rule.kind != "any" and ours[key].kind != rule.kind.replace("integer", "number")
    ]
    if missing := sorted(attributes - outputs - {"show"}):
        names = ", ".join(missing)
        faults.append((f"it needs the outputs {names}", ("facade attribute", names, name)))
    at, parents = resource.at("type"), resource.scope.parents
    notes.add(
        Problem(f"The template cannot stand in for {name}: {fault}", at, None, parents, code=code)
        for fault, code in faults
    )
