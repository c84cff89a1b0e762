"""The pieces of JSON Schema that all the schemas are made of."""

from collections.abc import Mapping

from setpoint.model.values import Json

Node = dict[str, Json]

# Editors read YAML 1.2, to which `yes` and `off` are text. Setpoint reads YAML 1.1, as Heat does.
BOOLEAN_WORDS = "^([Tt][Rr][Uu][Ee]|[Ff][Aa][Ll][Ss][Ee]|[Yy]es|YES|[Nn]o|NO|[Oo]n|ON|[Oo]ff|OFF)$"


def document(title: str, body: Node) -> Node:
    return {"$schema": "http://json-schema.org/draft-07/schema#", "title": title, **body}


def ref(name: str) -> Node:
    return {"$ref": f"#/definitions/{name}"}


def described(text: str, node: Node | None = None) -> Node:
    """The node with a hover text. Draft 7 ignores what stands beside a `$ref`, so that is wrapped."""
    node = {"allOf": [node]} if node and "$ref" in node else node or {}
    texts = ("description", "markdownDescription") if "`" in text else ("description",) if text else ()
    return dict.fromkeys(texts, text) | node


def with_keys(keys: Mapping[str, Node], *required: str, closed: bool = True) -> Node:
    node: Node = {"type": "object", "properties": dict(keys)}
    return node | ({"required": list(required)} if required else {}) | {"additionalProperties": not closed}


def map_of(entry: Node) -> Node:
    """A section whose keys the user chooses. It may be empty."""
    return {"type": ["object", "null"], "additionalProperties": entry}


def list_of(item: Node) -> Node:
    return {"type": "array", "items": item}
