"""Translates between a template's properties and an API's fields, and compares the two."""

import ipaddress
import re
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from functools import lru_cache

from setpoint.model.schema import Property, Schema
from setpoint.model.values import Json, Properties, Value, is_known

_MAC = re.compile(r"[0-9a-f]{2}([:-][0-9a-f]{2}){5}", re.I)


class Fields:
    """A property that names another object has `_id` added: `network` is sent as `network_id`.

    `renamed` has the exceptions, for any depth.
    """

    def __init__(self, renamed: Mapping[str, str]) -> None:
        self._renamed = renamed

    def name(self, key: str, schema: Property) -> str:
        return self._renamed.get(key) or (f"{key.removesuffix('_id')}_id" if schema.refers_to else key)

    def of(self, schema: Schema, properties: Properties) -> dict[str, Json]:
        """The fields for the properties that are set. An empty reference is not set."""
        return {
            self.name(key, item): self._to_api(item, properties[key])
            for key, item in schema.items()
            if properties.get(key) is not None and not (item.refers_to and properties[key] == "")
        }

    def _to_api(self, schema: Property, value: Value) -> Json:
        if schema.properties is not None:
            return self.of(schema.properties, value)
        return [self._to_api(schema.items, item) for item in value] if schema.items else value

    def as_property(self, schema: Property, value: Json) -> Value:
        """A field's value as a template would write it."""
        if value is not None and schema.properties is not None:
            return {
                key: None if item.moves_to else self.as_property(item, value.get(self.name(key, item)))
                for key, item in schema.properties.items()
            }
        if value is not None and schema.items:
            return [self.as_property(schema.items, item) for item in value]
        return value


def canonical(value: Json) -> str:
    """One spelling for what APIs rewrite: addresses, and numbers or booleans that were sent as text."""
    return _spelling("" if value is None else str(value))


@lru_cache(maxsize=4096)
def _spelling(text: str) -> str:
    if _MAC.fullmatch(text) or text.lower() in ("true", "false"):
        return text.lower().replace("-", ":")
    with suppress(ValueError):
        return str(ipaddress.ip_network(text, strict=False))
    return text


def satisfies(live: Json, wanted: Json) -> bool:
    """Whether the cloud's value is the wanted one. It may have more keys, and its lists any order."""
    if isinstance(wanted, dict):
        if not isinstance(live, dict):
            return not wanted and not live
        return all(satisfies(live.get(key), item) for key, item in wanted.items())
    if isinstance(wanted, list):
        live = [] if live is None else live
        return isinstance(live, list) and len(live) == len(wanted) and not _unclaimed(live, wanted)
    return live == wanted or canonical(live) == canonical(wanted)


def merged(live: Sequence[Json], earlier: Iterable[Sequence[Json]], wanted: Sequence[Json]) -> list[Json]:
    """The wanted entries, and those of the cloud's that somebody else put there."""
    for ours in (wanted, *earlier):
        live = _unclaimed(live, ours)
    return [*wanted, *live]


def _unclaimed(live: Sequence[Json], entries: Sequence[Json]) -> list[Json]:
    """What is left of `live` when each entry, the most particular first, has taken one that satisfies it."""
    choices = [[index for index, item in enumerate(live) if satisfies(item, entry)] for entry in entries]
    left = dict(enumerate(live))
    for indexes in sorted(choices, key=len):
        if free := [index for index in indexes if index in left]:
            del left[free[0]]
    return list(left.values())


def may_equal(live: Json, planned: Value) -> bool:
    """Whether a value that may be unknown could turn out to be this one, which is set."""
    return bool(live) and (not is_known(planned) or canonical(live) == canonical(planned))


def maps_in(value: Value) -> list[dict[str, Value]]:
    """The entries of a list of maps, as far as a plan knows them."""
    return [each for each in value if isinstance(each, dict)] if isinstance(value, list) else []
