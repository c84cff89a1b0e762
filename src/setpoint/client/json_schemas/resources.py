"""A template's resource, whose `type` decides what its properties may be."""

from collections.abc import Sequence

from setpoint.client.json_schemas.parts import Node, described, list_of, ref, with_keys
from setpoint.client.json_schemas.values import ANYTHING, CALL, keys_or_call
from setpoint.model.capabilities import CustomSyntax
from setpoint.model.descriptions import summary_of
from setpoint.model.resource_type import ResourceType
from setpoint.template.dialects import Dialect

CONDITION = {"type": ["string", "boolean", "object"], "allOf": [ANYTHING]}
_TEXT = {"type": ["string", "number"]}
_MAP = {"type": "object"}
_POLICIES = [
    {"enum": ["Delete", "Retain", "Snapshot"]},
    {"type": "string", "pattern": "^(delete|retain|snapshot)$"},
]
_KEYS = {
    "description": described("A note on the resource.", {"type": "string"}),
    "properties": described("The settings that its type takes.", _MAP),
    "metadata": described("Data for a guest to read.", _MAP | {"allOf": [ANYTHING]}),
    "update_policy": described("How a group brings a change to its members.", _MAP),
    "depends_on": described("Resources that must be complete first.", {"anyOf": [_TEXT, list_of(_TEXT)]}),
    "deletion_policy": described(
        "What becomes of the object when the resource goes.", {"anyOf": [*_POLICIES, CALL]}
    ),
    "external_id": described("The id of an existing object, which is only read.", ref("string")),
    "condition": described("The resource exists only while this holds.", CONDITION),
}


def definitions(kinds: Sequence[ResourceType]) -> dict[str, Node]:
    """The properties and the update policy of each type, which all template formats share."""
    return {name: node for kind in kinds for name, node in _sections(kind).values()}


def resource(kinds: Sequence[ResourceType], dialect: Dialect) -> Node:
    """Any other type may be a template, or a name that an environment defines."""
    offered = [
        {"label": kind.name, "description": summary_of(kind), "body": kind.name}
        for kind in kinds
        if kind.status != "hidden"
    ]
    keys = {"type": {"type": "string", "defaultSnippets": offered}, **_KEYS}
    spelt = {dialect.spell(key): node for key, node in keys.items() if key in dialect.resource_keys}
    node = with_keys(spelt, dialect.spell("type"), closed=dialect.hot)
    # It comes last, since a hover shows the first description that applies.
    text = "A resource type, a template file, or a name that an environment maps to one."
    any_other = {"properties": {dialect.spell("type"): described(text)}}
    return node | {"allOf": [*(_of_type(kind, dialect) for kind in kinds), any_other]}


def _sections(kind: ResourceType) -> dict[str, tuple[str, Node]]:
    """The name and body of a definition, by the resource's key."""
    name, policy = kind.name.replace("::", "."), CustomSyntax.of(kind).update_policy
    sections = {} if kind.accepts_anything else {"properties": (name, keys_or_call(kind.properties))}
    return sections | ({"update_policy": (f"{name}.update_policy", keys_or_call(policy))} if policy else {})


def _of_type(kind: ResourceType, dialect: Dialect) -> Node:
    key = dialect.spell("type")
    sections = {dialect.spell(section): ref(name) for section, (name, _) in _sections(kind).items()}
    return {
        "if": {"properties": {key: {"const": kind.name}}, "required": [key]},
        "then": {"properties": {key: described(summary_of(kind)), **sections}},
    }
