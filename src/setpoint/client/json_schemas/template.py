"""The schema of a template, in HOT or in CloudFormation's format."""

from collections.abc import Sequence

from setpoint.client.json_schemas import resources, values
from setpoint.client.json_schemas.parts import Node, described, document, list_of, map_of, with_keys
from setpoint.client.json_schemas.values import ANYTHING
from setpoint.model.resource_type import ResourceType, TypeCatalog
from setpoint.template.dialects import DIALECTS, HOT, LATEST, Dialect
from setpoint.template.parameters import KINDS

_CFN = DIALECTS["AWSTemplateFormatVersion"]["2010-09-09"]
"""It has all that Heat's own CloudFormation format has."""
_BOUNDS = with_keys({"min": {}, "max": {}})
_CONSTRAINT = with_keys(
    {
        "range": described("The bounds of a number.", _BOUNDS),
        "length": described("The bounds of the length of a text, list or map.", _BOUNDS),
        "modulo": described("A multiple of `step`, plus `offset`.", with_keys({"step": {}, "offset": {}})),
        "allowed_values": described("The values to choose from.", {"type": "array"}),
        "allowed_pattern": described(
            "A regular expression that the whole value matches.", {"type": "string"}
        ),
        "custom_constraint": described("A named check, such as `nova.flavor`.", {"type": "string"}),
        "description": described("What to say of a value that breaks the constraint."),
    }
)
_PARAMETER_KEYS = {
    "description": described("What the parameter is for."),
    "label": described("A short name for forms."),
    "default": described("The value if none is given."),
    "constraints": described(
        "Checks that a value must pass.", {"type": ["array", "null"], "items": _CONSTRAINT}
    ),
    "hidden": described("Whether the value is a secret, which is masked."),
    "no_echo": described("Whether the value is a secret, which is masked."),
    "immutable": described("Whether an update that changes the value is refused."),
    "tags": described("Labels for other tools.", {"type": "array"}),
    "schema": {"doNotSuggest": True},
}
_GROUP = {
    "label": described("The group's heading."),
    "description": described("What its parameters are about."),
    "parameters": described("Their names, in order.", list_of({})),
}


def template_schema(catalog: TypeCatalog) -> Node:
    kinds = [kind for name in catalog.names() if (kind := catalog.get(name))]
    cfn_keys = [key for key in DIALECTS if key != HOT]
    body = {
        "type": "object",
        "if": {"anyOf": [{"required": [key]} for key in cfn_keys]},
        "then": _template(kinds, _CFN, cfn_keys),
        "else": _template(kinds, LATEST, [HOT]) | {"required": [HOT]},
        "definitions": values.definitions() | resources.definitions(kinds),
    }
    return document("Heat template", body)


def _template(kinds: Sequence[ResourceType], dialect: Dialect, version_keys: Sequence[str]) -> Node:
    sections = {
        "description": described("What the template makes."),
        "parameter_groups": described(
            "How forms arrange the parameters.",
            {"type": ["array", "null"], "items": with_keys(_GROUP, "parameters", closed=False)},
        ),
        "parameters": described("The values that a stack is given.", map_of(_parameter(dialect))),
        "mappings": described("Tables for `Fn::FindInMap`.", map_of({})),
        "conditions": described("Named tests, for resources, outputs and `if`.", map_of(resources.CONDITION)),
        "resources": described("What the stack has, by name.", map_of(resources.resource(kinds, dialect))),
        "outputs": described("The values that a stack offers.", map_of(_output(dialect))),
    }
    text = "The version of the template language."
    return with_keys(
        {key: described(text, {"enum": list(DIALECTS[key])}) for key in version_keys}
        | {dialect.spell(key): node for key, node in sections.items() if key in dialect.sections}
    )


def _parameter(dialect: Dialect) -> Node:
    kinds = described("The kind of value.", {"enum": [dialect.spell(each) for each in KINDS]})
    known = {"type": kinds, **_PARAMETER_KEYS}
    keys = {dialect.spell(key): known.get(key, {}) for key in sorted(dialect.parameter_keys)}
    return with_keys(keys, dialect.spell("type"))


def _output(dialect: Dialect) -> Node:
    keys = {
        "value": described("What the output gives.", ANYTHING),
        "description": described("What the output is for."),
        "condition": described("The output is null unless this holds."),
    }
    spelt = {dialect.spell(key): node for key, node in keys.items()}
    return with_keys(spelt, dialect.spell("value"), closed=False)
