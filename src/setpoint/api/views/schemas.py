"""Resource types, and the templates that are generated from them."""

import inspect
from collections.abc import Iterator, Sequence
from dataclasses import asdict

from setpoint.model.descriptions import SHOW
from setpoint.model.resource_type import ResourceType
from setpoint.model.schema import (
    AllowedPattern,
    AllowedValues,
    Constraint,
    Custom,
    Length,
    Modulo,
    Property,
    Range,
    Schema,
)
from setpoint.model.values import Json

PARAMETER_TYPES = {
    "string": "String",
    "number": "Number",
    "integer": "Number",
    "list": "CommaDelimitedList",
    "map": "Json",
    "boolean": "Boolean",
    "any": "Json",
}
"""The parameter type for each kind of property, in CloudFormation's spelling."""
_CFN_KEYS = {
    Range: {"min": "MinValue", "max": "MaxValue"},
    Length: {"min": "MinLength", "max": "MaxLength"},
    Modulo: {"step": "Step", "offset": "Offset"},
    AllowedValues: {"values": "AllowedValues"},
    AllowedPattern: {"pattern": "AllowedPattern"},
    Custom: {"name": "CustomConstraint"},
}


def description_of(kind: ResourceType) -> str:
    return inspect.cleandoc(type(kind).__doc__ or "")


def support_status(kind: ResourceType) -> str:
    return "HIDDEN" if kind.status == "retired" else kind.status.upper()


def type_view(kind: ResourceType) -> dict[str, Json]:
    attributes = {
        name: {"description": each.description} | ({} if each.kind == "any" else {"type": each.kind})
        for name, each in kind.attributes.items()
        if each.status != "hidden"
    }
    if kind.knows_attribute("show"):
        attributes["show"] = {"description": SHOW.description, "type": "map"}
    return {
        "resource_type": kind.name,
        "properties": {name: _property(rule) for name, rule in _offered(kind.properties)},
        "attributes": attributes,
        "support_status": {"status": support_status(kind)}
        | dict.fromkeys(("message", "version", "previous_status")),
    }


def _offered(schema: Schema) -> Iterator[tuple[str, Property]]:
    return ((name, rule) for name, rule in schema.items() if rule.implemented and rule.status != "hidden")


def _property(rule: Property) -> dict[str, Json]:
    inner = {"*": rule.items} if rule.items else rule.properties or {}
    named = [Custom(rule.refers_to)] if rule.refers_to else []
    optional = {
        "description": rule.description or None,
        "default": rule.default,
        "constraints": [_hot_constraint(each) for each in (*rule.constraints, *named)] or None,
        "schema": {name: _property(each) for name, each in _offered(inner)} or None,
    }
    usual = {"type": rule.kind, "required": rule.required, "update_allowed": rule.updatable}
    return usual | {"immutable": rule.immutable} | _without_nulls(optional)


def _without_nulls(values: dict[str, Json]) -> dict[str, Json]:
    return {key: value for key, value in values.items() if value is not None}


def _hot_constraint(constraint: Constraint) -> dict[str, Json]:
    match constraint:
        case AllowedValues(values):
            return {"allowed_values": list(values)}
        case AllowedPattern(pattern):
            return {"allowed_pattern": pattern}
        case Custom(name):
            return {"custom_constraint": name}
    return {type(constraint).__name__.lower(): _without_nulls(asdict(constraint) | {"description": None})}


def cfn_constraints(constraints: Sequence[Constraint]) -> dict[str, Json]:
    pairs = (
        (key, getattr(each, field)) for each in constraints for field, key in _CFN_KEYS[type(each)].items()
    )
    return _without_nulls(dict(pairs))


def generated_template(kind: ResourceType, *, hot: bool) -> dict[str, Json]:
    """One resource of the type, with a parameter for each property and an output for each attribute."""
    name = kind.name.rpartition("::")[2]
    # A list whose items are not implemented can only be empty, so a parameter for it would be refused.
    offered = {
        key: rule for key, rule in _offered(kind.properties) if not rule.items or rule.items.implemented
    }
    attributes, description = type_view(kind)["attributes"], f"A template with one {kind.name}."
    if hot:
        return {
            "heat_template_version": "2016-10-14",
            "description": description,
            "parameters": {key: _hot_parameter(rule) for key, rule in offered.items()},
            "resources": {
                name: {"type": kind.name, "properties": {key: {"get_param": key} for key in offered}}
            },
            "outputs": {
                key: {"description": each["description"], "value": {"get_attr": [name, key]}}
                for key, each in attributes.items()
            }
            | {"OS::stack_id": {"value": {"get_resource": name}}},
        }
    return {
        "HeatTemplateFormatVersion": "2012-12-12",
        "Description": description,
        "Parameters": {key: _cfn_parameter(rule) for key, rule in offered.items()},
        "Resources": {name: {"Type": kind.name, "Properties": {key: {"Ref": key} for key in offered}}},
        "Outputs": {
            key: {"Description": each["description"], "Value": {"Fn::GetAtt": [name, key]}}
            for key, each in attributes.items()
        }
        | {"OS::stack_id": {"Value": {"Ref": name}}},
    }


def _portable(rule: Property) -> list[Constraint]:
    return [each for each in rule.constraints if not isinstance(each, Custom | Modulo)]


def _hot_parameter(rule: Property) -> dict[str, Json]:
    kind = "comma_delimited_list" if rule.kind == "list" else PARAMETER_TYPES[rule.kind].lower()
    constraints = [_hot_constraint(each) for each in _portable(rule)]
    usual = {"type": kind, "description": rule.description or None, "default": rule.default}
    return _without_nulls(usual | {"constraints": constraints or None})


def _cfn_parameter(rule: Property) -> dict[str, Json]:
    usual = {
        "Type": PARAMETER_TYPES[rule.kind],
        "Description": rule.description or None,
        "Default": rule.default,
    }
    return _without_nulls(usual) | cfn_constraints(_portable(rule))
