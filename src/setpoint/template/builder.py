"""Assembles data from a parser's events, without recursion, so that limits apply before the work."""

import json
from dataclasses import dataclass, field, replace
from typing import Any

from setpoint.model.problems import InvalidInput, Problem
from setpoint.model.values import Json
from setpoint.template import limits
from setpoint.template.limits import LimitExceeded
from setpoint.template.source import Map, Seq, position

MERGE = object()
"""YAML's key `<<`."""
_NO_KEY = object()


@dataclass
class Parsed:
    data: Json = None
    warnings: list[Problem] = field(default_factory=list)
    booleans: list[tuple[Json, Json, Problem]] = field(default_factory=list)
    """Each `yes`, `no`, `on` and `off` with its collection and key. Only a schema tells if it is meant."""


@dataclass(slots=True)
class _Open:
    """A collection whose end has not been read yet."""

    node: Map | Seq
    mark: int
    anchor: str | None
    tag: str | None
    values_before: int
    characters_before: int
    height: int = 1
    key: Any = _NO_KEY
    key_mark: int = 0
    merged: tuple[Map, ...] = ()


class Builder:
    def __init__(self, file: str, as_written: bool) -> None:
        self.file, self.as_written, self.result = file, as_written, Parsed()
        self.open: list[_Open] = []
        self.anchors: dict[str, tuple[Json, int, int, int]] = {}
        """Each anchor's data, with its number of values, its number of characters and its height."""
        self.values = self.characters = 0
        self.most = limits.current()

    def error(self, message: str, at: int, suggestion: str | None = None) -> InvalidInput:
        return InvalidInput(Problem(message, position(self.file, at), suggestion))

    def warning(self, message: str, at: int, suggestion: str) -> Problem:
        return Problem(message, position(self.file, at), suggestion, warning=True)

    def start(self, node: Map | Seq, at: int, anchor: str | None = None, tag: str | None = None) -> None:
        self._check_depth(1, at)
        self.open.append(_Open(node, at, anchor, tag, self.values, self.characters))

    def end(self) -> None:
        done = self.open.pop()
        node = done.node
        if done.merged and isinstance(node, Map):
            node = Map(self.file)
            for layer in (*done.merged, done.node):
                assert isinstance(layer, Map)
                node.update(layer)
                node.marks.update(layer.marks)
        if done.tag and not done.tag.endswith(("!", ":map", ":seq")):
            node = self._as_list(node, done.mark)
        if done.anchor:
            size = self.values - done.values_before + 2
            self.anchors[done.anchor] = (node, size, self.characters - done.characters_before, done.height)
        self.add(node, done.mark, 2, done.height)

    def _as_list(self, node: Map | Seq, at: int) -> Seq:
        """What JSON makes of them: of a !!set its keys, and of !!omap and !!pairs each key with its value."""
        if isinstance(node, Map):
            return Seq.of(self.file, node, at)
        if not all(isinstance(item, Map) and len(item) == 1 for item in node):
            raise self.error("Each item under this tag must be a map of one key", at)
        return Seq.of(self.file, (Seq.of(self.file, pair, at) for item in node for pair in item.items()), at)

    def alias(self, anchor: str, at: int) -> None:
        if anchor not in self.anchors:
            hint = "An anchor must be complete before its alias. Quote text that starts with *."
            raise self.error("This alias has no anchor", at, hint)
        value, size, characters, height = self.anchors[anchor]
        self._check_depth(height, at)
        self.characters += characters
        if self.characters > self.most.bundle_bytes:
            raise self.over(
                f"With aliases expanded, the file is over the limit of {limits.size(self.most.bundle_bytes)}",
                at,
            )
        self.add(value, at, size, height)

    def check_values(self, count: int, at: int = 0) -> None:
        if count > (most := self.most.file_values):
            raise self.over(f"With aliases expanded, the file is over the limit of {most:,} values", at)

    def over(self, message: str, at: int) -> LimitExceeded:
        return LimitExceeded(Problem(message, position(self.file, at)))

    def too_deep(self, at: int) -> LimitExceeded:
        return self.over(f"Maps and lists are nested beyond the limit of {limits.DATA_DEPTH} levels", at)

    def add(self, value: Json, at: int, size: int = 1, height: int = 0) -> None:
        self.values += size
        if self.values > self.most.file_values:
            self.check_values(self.values, at)
        if not self.open:
            self.result.data = value
            return
        top = self.open[-1]
        if height >= top.height:
            top.height = height + 1
        if isinstance(top.node, Seq):
            top.node.append(value)
            top.node.marks.append(at)
        elif top.key is _NO_KEY:
            top.key, top.key_mark = value if type(value) is str else self._key(value, at), at
        else:
            key, top.key = top.key, _NO_KEY
            if key is MERGE:
                layers = value[::-1] if isinstance(value, list) else [value]
                if not all(isinstance(layer, Map) for layer in layers):
                    raise self.error("<< merges a map or a list of maps", at)
                top.merged += tuple(layers)
                return
            if key in top.node:
                message = f"The key '{key}' is repeated, so line {top.node.key_at(key).line} has no effect"
                warning = self.warning(message, top.key_mark, "Remove or rename one.")
                self.result.warnings.append(replace(warning, code=("repeated key",)))
            top.node[key] = value
            top.node.marks[key] = (top.key_mark, at)
            if len(top.node) > self.most.resources and self._in_resources():
                raise self.over(f"The stack is over the limit of {self.most.resources:,} resources", at)

    def wants_key(self) -> bool:
        return bool(self.open) and isinstance(self.open[-1].node, Map) and self.open[-1].key is _NO_KEY

    def _in_resources(self) -> bool:
        return len(self.open) == 2 and self.open[0].key in ("resources", "Resources")

    def _key(self, value: Json, at: int) -> object:
        if isinstance(value, dict | list):
            raise self.error("A map or a list cannot be a key", at, "Quote text that starts with { or [.")
        return value if value is MERGE else json.dumps(value)

    def _check_depth(self, more: int, at: int) -> None:
        if len(self.open) + more > limits.DATA_DEPTH:
            raise self.too_deep(at)
