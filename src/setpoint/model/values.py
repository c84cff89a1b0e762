"""Template values: JSON, in which any node may be `Unknown` or wrapped as `Secret`."""

import json
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, fields, is_dataclass
from typing import Any, ClassVar, TypeAlias

Json: TypeAlias = Any
Value: TypeAlias = Any
Properties: TypeAlias = Mapping[str, Value]

MASK = "******"
COLLECTIONS = (dict, list)
_SCALARS = frozenset([str, int, float, bool, type(None)])


@dataclass(frozen=True, slots=True)
class Unknown:
    """A value that only applying will tell. Two with the same source are the same value.

    `path` is the resource it comes from and `attribute` is None for that resource's reference id.
    `derivation` tells apart the results of different selections from, or functions of, that source.
    """

    path: str
    attribute: str | None = None
    derivation: str = ""

    def __str__(self) -> str:
        return f"({self.attribute or 'id'} of {self.path}, known after apply)"


@dataclass(frozen=True, slots=True, repr=False)
class Secret:
    """A value computed from a hidden parameter or a generated secret."""

    value: Value
    masked: Json = field(default=MASK, compare=False)
    """What may be shown of it, such as a script without the password that was put into it."""
    sources: tuple[str, ...] | None = field(default=None, compare=False)
    """The secret texts in it. None if all of it is secret."""
    watchers: ClassVar[list[Callable[["Secret"], None]]] = []
    """Called with each new secret, so that a log can mask it before anything quotes it."""

    def __post_init__(self) -> None:
        for watcher in self.watchers:
            watcher(self)

    def __repr__(self) -> str:
        return MASK


def leaves(value: Value) -> Iterator[Value]:
    """Everything that is not a map or a list, secrets opened."""
    if isinstance(value, Secret):
        yield from leaves(value.value)
    elif isinstance(value, dict):
        for item in value.values():
            yield from leaves(item)
    elif isinstance(value, list):
        for item in value:
            yield from leaves(item)
    else:
        yield value


def secret_leaves(value: Value) -> list[Value]:
    """The `leaves` that are inside a `Secret`."""
    if isinstance(value, Secret):
        return list(leaves(value))
    if isinstance(value, COLLECTIONS):
        items = value.values() if isinstance(value, dict) else value
        return [leaf for item in items if not isinstance(item, str) for leaf in secret_leaves(item)]
    return []


def secret_texts(value: Value) -> list[str]:
    """What must be masked wherever others quote this value."""
    if isinstance(value, Secret) and value.sources is not None:
        return list(value.sources)
    if isinstance(value, Secret):
        texts = (leaf for leaf in leaves(value) if isinstance(leaf, str | int | float) and leaf != "")
        return [str(leaf) for leaf in texts if not isinstance(leaf, bool)]
    if isinstance(value, COLLECTIONS):
        items = value.values() if isinstance(value, dict) else value
        return [text for item in items if type(item) not in _SCALARS for text in secret_texts(item)]
    return []


def marked_like(value: Value, masked: Json, sources: Sequence[str]) -> Value:
    """Undoes `reveal`, given what `displayable` and `secret_texts` made of the same value."""
    if isinstance(value, dict) and isinstance(masked, dict):
        return {
            key: marked_like(item, masked.get(key, masked.get(_json_key(key), MASK)), sources)
            for key, item in value.items()
        }
    if isinstance(value, list) and isinstance(masked, list) and len(value) == len(masked):
        return [marked_like(*pair, sources) for pair in zip(value, masked, strict=True)]
    if value is None or same(value, masked):
        return value
    if masked == MASK and not (isinstance(value, str) and any(each in value for each in sources)):
        return Secret(value)
    return Secret(value, masked, tuple(sources))


def first_unknown(value: Value) -> Unknown | None:
    return next((leaf for leaf in leaves(value) if isinstance(leaf, Unknown)), None)


def is_known(value: Value) -> bool:
    return first_unknown(value) is None


def same(left: Value, right: Value) -> bool:
    """Equal as stored JSON: `1` is not `true`, and the key `1` is the key `"1"`."""
    if left is right and type(left) is not float:
        return True
    if isinstance(left, dict) and isinstance(right, dict):
        if left.keys() != right.keys():
            left, right = ({_json_key(key): item for key, item in side.items()} for side in (left, right))
        return left.keys() == right.keys() and all(same(item, right[key]) for key, item in left.items())
    if isinstance(left, list) and isinstance(right, list):
        return len(left) == len(right) and all(map(same, left, right))
    return bool(left == right) and isinstance(left, bool) == isinstance(right, bool)


def _json_key(key: Value) -> str:
    return key if isinstance(key, str) else json.dumps(key, default=str)


def _fields_of(value: Value) -> Json:
    parts = [getattr(value, each.name) for each in fields(value)] if is_dataclass(value) else repr(value)
    return {f"\0{type(value).__name__}": parts}


as_text_to_hash = json.JSONEncoder(default=_fields_of, check_circular=False).encode
"""A text that differs whenever the value does, or what is secret in it. It has the secrets in clear."""


def has_secret(value: Value) -> bool:
    if isinstance(value, dict):
        return any(map(has_secret, value.values()))
    if isinstance(value, list):
        return any(map(has_secret, value))
    return isinstance(value, Secret)


def reveal(value: Value) -> Value:
    """The same value without `Secret` wrappers."""
    if isinstance(value, Secret):
        return reveal(value.value)
    if isinstance(value, dict):
        return {key: item if type(item) in _SCALARS else reveal(item) for key, item in value.items()}
    if isinstance(value, list):
        return [item if type(item) in _SCALARS else reveal(item) for item in value]
    return value


def displayable(value: Value) -> Json:
    """Plain JSON that is safe to show: secrets masked, unknowns described."""
    if isinstance(value, Secret):
        return value.masked
    if isinstance(value, dict):
        return {key: displayable(item) for key, item in value.items()}
    if isinstance(value, list):
        return [displayable(item) for item in value]
    return str(value) if isinstance(value, Unknown) else value


def select(value: Value, path: Sequence[Value]) -> Value:
    """Follow the keys and indexes of a `get_attr` path. As in Heat, a path that leads nowhere gives None."""
    for depth, key in enumerate(path):
        if isinstance(value, Secret):
            return Secret(select(value.value, path[depth:]))
        if isinstance(value, Unknown):
            return Unknown(value.path, value.attribute, f"{value.derivation}{list(path[depth:])}")
        if not isinstance(key, str | int) or not isinstance(value, dict | list | str):
            return None
        try:
            value = value[key]  # type: ignore[index]
        except (LookupError, TypeError):
            return None
    return value


def timestamp(seconds: float | None) -> str | None:
    """The time in Heat's format, such as `2024-01-31T12:00:00Z`."""
    return None if seconds is None else time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(seconds))
