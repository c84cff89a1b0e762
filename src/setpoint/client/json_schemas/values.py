"""The values of a template: a type's properties, any of which may be a function."""

import re

from setpoint.client.json_schemas.parts import BOOLEAN_WORDS, Node, described, ref
from setpoint.model.schema import AllowedValues, Length, Property, Range, Schema
from setpoint.model.values import Json
from setpoint.template.dialects import LATEST
from setpoint.template.functions.descriptions import DESCRIPTIONS
from setpoint.template.values import quoted

ANYTHING, CALL, _CALL_IF_A_MAP = ref("anything"), ref("call"), ref("call_if_a_map")
_SCALAR = ["string", "number", "boolean"]
# As wide as `coerce`, which takes a number for text and text for a number.
_KINDS: dict[str, Node] = {
    "string": {"type": _SCALAR},
    "integer": {
        "type": _SCALAR,
        "pattern": r"^\s*[-+]?[0-9]",
        "patternErrorMessage": "Expected a whole number.",
    },
    "number": {
        "type": _SCALAR,
        "pattern": r"^\s*[-+]?[0-9.iInN]",
        "patternErrorMessage": "Expected a number.",
    },
    "boolean": {
        "type": ["boolean", "string"],
        "pattern": BOOLEAN_WORDS,
        "patternErrorMessage": "Expected true or false.",
    },
    "list": {"type": ["array"]},
}
_MAP = {"type": ["object", "null"]}


def definitions() -> dict[str, Node]:
    """What values refer to. Every version's functions pass, and the latest's are offered."""
    current = {*LATEST.functions, *LATEST.condition_functions}
    functions = {
        name: described(text, ANYTHING)
        | ({} if name in current and name.islower() else {"doNotSuggest": True})
        for name, text in DESCRIPTIONS.items()
    }
    call = {"properties": functions, "additionalProperties": False, "minProperties": 1, "maxProperties": 1}
    return {
        "anything": {"properties": functions, "additionalProperties": ANYTHING, "items": ANYTHING},
        "call_if_a_map": call,
        "call": {"type": "object", "allOf": [_CALL_IF_A_MAP]},
        # A null is a value that is left out.
        **{
            kind: node | {"type": [*node["type"], "object", "null"], "allOf": [_CALL_IF_A_MAP]}
            for kind, node in _KINDS.items()
        },
    }


def keys_or_call(schema: Schema) -> Node:
    """A map with these keys. With `anyOf`, a misspelt key could be reported as an unknown function."""
    offered = {key: rule for key, rule in schema.items() if rule.implemented}
    keys: Node = {
        "properties": {key: _key(rule) for key, rule in offered.items()},
        "additionalProperties": False,
    }
    if required := _required_keys(schema):
        keys["required"] = required
    return _MAP | {"if": CALL, "then": CALL, "else": keys}


def _required_keys(schema: Schema) -> list[str]:
    """Without those that an old spelling can stand in for."""
    respelt = {rule.moves_to for rule in schema.values()}
    return [
        key for key, rule in schema.items() if rule.required and rule.default is None and key not in respelt
    ]


def _key(rule: Property) -> Node:
    # A `default` keyword would make editors write the default into the template.
    notes = [
        rule.description,
        "Required." if rule.required else "",
        "" if rule.default is None else f"The default is {quoted(rule.default)}.",
        "Deprecated." if rule.status in ("deprecated", "hidden") else "",
    ]
    node = described(" ".join(filter(None, notes)), _value(rule))
    return node | ({"doNotSuggest": True} if rule.status == "hidden" else {})


def _value(rule: Property) -> Node:
    if rule.kind == "map" and rule.properties is not None:
        return keys_or_call(rule.properties)
    if rule.kind in ("any", "map"):
        return (_MAP if rule.kind == "map" else {}) | {"allOf": [ANYTHING]}
    node = {"allOf": [ref(rule.kind)], **_bounds(rule)}
    allowed = next((list(each.values) for each in rule.constraints if isinstance(each, AllowedValues)), None)
    if rule.kind == "list":
        return node | {
            "items": _one_of(allowed) if allowed else _value(rule.items) if rule.items else ANYTHING
        }
    return _one_of(allowed) if allowed else node


def _one_of(allowed: list[Json]) -> Node:
    """A number may be quoted too."""
    numbers = "|".join(re.escape(str(each)) for each in allowed if not isinstance(each, str))
    as_text = [{"type": "string", "pattern": f"^({numbers})$"}] if numbers else []
    return {"anyOf": [{"enum": allowed}, *as_text, CALL, {"type": "null", "doNotSuggest": True}]}


def _bounds(rule: Property) -> Node:
    found: Node = {}
    for each in rule.constraints:
        if isinstance(each, Range):
            found |= {"minimum": each.min, "maximum": each.max}
        elif isinstance(each, Length):
            unit = "Items" if rule.kind == "list" else "Length"
            found |= {f"min{unit}": each.min, f"max{unit}": each.max}
    return {key: bound for key, bound in found.items() if bound is not None}
