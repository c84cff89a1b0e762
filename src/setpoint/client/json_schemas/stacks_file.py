"""The schema of the stacks file."""

from setpoint.client.json_schemas.parts import (
    BOOLEAN_WORDS,
    Node,
    described,
    document,
    list_of,
    map_of,
    with_keys,
)
from setpoint.client.stacks_file_reader import KEYS

_TEXT = {"type": "string", "minLength": 1}
_SOURCES = {
    "output": described(
        "An output of another stack: `[STACK, NAME]`.", list_of(_TEXT) | {"minItems": 2, "maxItems": 2}
    ),
    "env": described("An environment variable, whose value is masked.", _TEXT),
    "file": described("A file, whose content is masked.", _TEXT),
}
_SETTINGS = {
    "template": described("The template: a path relative to this file, or a URL.", _TEXT),
    "environments": described("Environment files, of which later ones win.", list_of(_TEXT)),
    "cloud": described("A name in `clouds.yaml`.", _TEXT),
    "parameters": described("Values for parameters, which win over the environments.", map_of({})),
    "inputs": described(
        "Parameters whose values come from elsewhere.",
        map_of(with_keys(_SOURCES) | {"minProperties": 1, "maxProperties": 1}),
    ),
    "protect": described(
        "Refuses what would destroy the stack (`true`), or the listed paths.",
        {"type": ["boolean", "array", "string"], "items": _TEXT, "pattern": BOOLEAN_WORDS},
    ),
    "moved": described("The new path of each old one. `STACK:PATH` is in another stack.", map_of(_TEXT)),
    "adopt": described("The id of an existing object, by the path that is to take it.", map_of(_TEXT)),
    "ignore_drift": described(
        "Properties whose drift is left alone, by a pattern of paths.", map_of(list_of(_TEXT))
    ),
}


def stacks_schema() -> Node:
    settings = {key: _SETTINGS[key] for key in KEYS}
    each = described(
        "A stack `NAME-KEY` for each key, with its settings laid over these.",
        map_of(with_keys(settings) | {"type": ["object", "null"]}),
    )
    stack = with_keys({**settings, "each": each}) | {
        "if": {"required": ["each"]},
        "else": {"required": ["template"]},
    }
    stacks = described("The stacks, by name.", map_of(stack) | {"type": "object"})
    return document("Setpoint stacks file", with_keys({"stacks": stacks}, "stacks"))
