"""What users are told of a type, beside the descriptions in its schemas."""

import re
from collections.abc import Iterator

from setpoint.model.resource_type import ResourceType
from setpoint.model.schema import Attribute, Property, Schema

SHOW = Attribute("map", "The whole object as its service shows it, if there is one.")
"""The attribute that types have without declaring it."""


def summary_of(kind: ResourceType) -> str:
    """The first sentence of the type's docstring."""
    paragraph = (type(kind).__doc__ or "").strip().partition("\n\n")[0]
    return re.split(r"(?<=\.) ", " ".join(paragraph.split()))[0]


def with_nested_keys(schema: Schema, prefix: str = "") -> Iterator[tuple[str, Property]]:
    """What a template may set, in order and at any depth, under paths such as `networks[].port`."""
    for key, rule in sorted(schema.items()):
        if rule.implemented:
            yield prefix + key, rule
            inner, step = (rule.items, "[].") if rule.items else (rule, ".")
            if inner.implemented:
                yield from with_nested_keys(inner.properties or {}, prefix + key + step)
