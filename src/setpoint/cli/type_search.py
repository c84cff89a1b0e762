"""Finds resource types, and their properties and attributes, by words."""

from collections.abc import Iterator, Sequence

from setpoint.model.capabilities import CustomSyntax
from setpoint.model.descriptions import summary_of, with_nested_keys
from setpoint.model.resource_type import ResourceType
from setpoint.model.values import Json


def matches(kind: ResourceType, words: Sequence[str]) -> list[dict[str, Json]] | None:
    """The parts that have the words which the type's name and summary lack. None if that is no match."""
    missing = _missing(words, f"{kind.name} {summary_of(kind)}")
    found = [
        {"section": section, "name": name, "description": description}
        for section, name, description in _parts(kind)
        if missing and not _missing(missing, f"{name} {description}")
    ]
    return found if found or not missing else None


def _missing(words: Sequence[str], text: str) -> list[str]:
    return [word for word in words if word.casefold() not in text.casefold()]


def _parts(kind: ResourceType) -> Iterator[tuple[str, str, str]]:
    for section, rules in (
        ("properties", with_nested_keys(kind.properties)),
        ("update_policy", with_nested_keys(CustomSyntax.of(kind).update_policy)),
        ("attributes", kind.attributes.items()),
    ):
        yield from ((section, name, rule.description) for name, rule in rules)
