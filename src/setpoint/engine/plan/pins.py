"""Names of images, flavors and networks resolve to ids once, and stay so for the life of an instance."""

from collections.abc import Callable, Iterator, Mapping
from typing import Protocol, TypeAlias

from setpoint.model.schema import Property, Schema
from setpoint.model.values import Properties, Value

Pins: TypeAlias = dict[str, dict[str, str]]
PropertyPath: TypeAlias = tuple[str | int, ...]
Resolve: TypeAlias = Callable[[str, Value, PropertyPath], Value]


class Resolver(Protocol):
    """Resolves the names in one resource's properties."""

    def resolve(self, kind: str, text: Value, path: PropertyPath) -> Value: ...

    def standing(self, pins: Pins) -> Pins:
        """Those of an instance's pins that still hold."""


def _map_references(schema: Property, value: Value, path: PropertyPath, change: Resolve) -> Value:
    if isinstance(value, list):
        item = schema.items or Property("any")
        if schema.refers_to:
            item = Property("any", refers_to=schema.refers_to)
        return [_map_references(item, each, (*path, index), change) for index, each in enumerate(value)]
    if isinstance(value, dict):
        return map_references(schema.properties or {}, value, change, path)
    return change(schema.refers_to, value, path) if schema.refers_to and value not in (None, "") else value


def map_references(
    schema: Schema, properties: Properties, change: Resolve, path: PropertyPath = ()
) -> dict[str, Value]:
    """The properties, with `change(kind, value, path)` in place of each value that names a cloud object."""
    return {
        key: _map_references(schema[key], value, (*path, key), change) if key in schema else value
        for key, value in properties.items()
    }


def references(schema: Schema, properties: Properties) -> Iterator[tuple[str, Value]]:
    """Each value that names a cloud object, after its kind."""
    found: list[tuple[str, Value]] = []
    map_references(schema, properties, lambda kind, value, _path: found.append((kind, value)))
    return iter(found)


def pin(schema: Schema, properties: Properties, old: Pins, resolve: Resolve) -> tuple[dict[str, Value], Pins]:
    """Swap names for ids, asking `resolve` only about new text. Also gives the pins that are now in use."""
    pins: Pins = {}

    def swap(kind: str, text: Value, path: PropertyPath) -> Value:
        if not isinstance(text, str):
            return text
        found = old.get(kind, {}).get(text) or resolve(kind, text, path)
        if isinstance(found, str):
            pins.setdefault(kind, {})[text] = found
        return found

    return map_references(schema, properties, swap), pins


def unpin(schema: Schema, properties: Properties, pins: Mapping[str, Mapping[str, str]]) -> dict[str, Value]:
    """The properties with the names that the template used, for people to read."""
    names = {(kind, found): text for kind, texts in pins.items() for text, found in texts.items()}
    return map_references(schema, properties, lambda kind, value, _path: names.get((kind, value), value))


def merged(old: Pins, new: Pins) -> Pins:
    return {kind: old.get(kind, {}) | new.get(kind, {}) for kind in old | new}
