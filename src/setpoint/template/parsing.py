"""Text to data, read as Heat reads it: JSON first, dates stay text, keys become text, the last key wins."""

import json
import re
from dataclasses import dataclass, field
from typing import Any

import yaml

from setpoint.model.problems import InvalidInput, Position, Problem
from setpoint.model.values import Json
from setpoint.template import limits
from setpoint.template.limits import LimitExceeded
from setpoint.template.source import Map, Seq, mark, position

_Loader: Any = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
_TAG = "tag:yaml.org,2002:"
_TEXT_TAGS = {_TAG + name for name in ("str", "timestamp", "value", "merge")}
_TYPED_TAGS = {_TAG + name for name in ("null", "bool", "int", "float", "binary")}
_MAP_TAGS = {None, "!", _TAG + "map", _TAG + "set"}
_LIST_TAGS = {None, "!", _TAG + "seq", _TAG + "omap", _TAG + "pairs"}
_JSON_TOKEN = re.compile(r'"(?:[^"\\]++|\\.)*+"|[{}\[\]\n]|[^\s,:{}\[\]]+')
_SURROGATE = re.compile("[\ud800-\udfff]")
_QUOTE_IT = "Put it in quotes if it is meant as text."
_NO_KEY, _MERGE = object(), object()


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
    height: int = 1
    key: Any = _NO_KEY
    key_mark: int = 0
    merged: tuple[Map, ...] = ()


class _Builder:
    """Assembles data from a parser's events, without recursion, so that limits apply before the work."""

    def __init__(self, file: str) -> None:
        self.file, self.result = file, Parsed()
        self.open: list[_Open] = []
        self.anchors: dict[str, tuple[Json, int, int]] = {}
        self.values, self.most = 0, limits.current().file_values

    def error(self, message: str, at: int, suggestion: str | None = None) -> InvalidInput:
        return InvalidInput(Problem(message, position(self.file, at), suggestion))

    def warning(self, message: str, at: int, suggestion: str) -> Problem:
        return Problem(message, position(self.file, at), suggestion, warning=True)

    def start(self, node: Map | Seq, at: int, anchor: str | None = None, tag: str | None = None) -> None:
        self._check_depth(1, at)
        self.open.append(_Open(node, at, anchor, tag, self.values))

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
            self.anchors[done.anchor] = (node, self.values - done.values_before + 1, done.height)
        self.add(node, done.mark, 1, done.height)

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
        value, size, height = self.anchors[anchor]
        self._check_depth(height, at)
        self.add(value, at, size, height)

    def add(self, value: Json, at: int, size: int = 1, height: int = 0) -> None:
        self.values += size
        if self.values > self.most:
            message = f"With aliases expanded, the file is over the limit of {self.most:,} values"
            raise LimitExceeded(Problem(message, position(self.file, at)))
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
            if key is _MERGE:
                layers = value[::-1] if isinstance(value, list) else [value]
                if not all(isinstance(layer, Map) for layer in layers):
                    raise self.error("<< merges a map or a list of maps", at)
                top.merged += tuple(layers)
                return
            if key in top.node:
                message = f"The key '{key}' is repeated, so line {top.node.key_at(key).line} has no effect"
                self.result.warnings.append(self.warning(message, top.key_mark, "Remove or rename one."))
            top.node[key] = value
            top.node.marks[key] = (top.key_mark, at)

    def wants_key(self) -> bool:
        return bool(self.open) and isinstance(self.open[-1].node, Map) and self.open[-1].key is _NO_KEY

    def _key(self, value: Json, at: int) -> object:
        if isinstance(value, dict | list):
            raise self.error("A map or a list cannot be a key", at, "Quote text that starts with { or [.")
        return value if value is _MERGE else json.dumps(value)

    def _check_depth(self, more: int, at: int) -> None:
        if len(self.open) + more > limits.DATA_DEPTH:
            message = f"Maps and lists are nested beyond the limit of {limits.DATA_DEPTH} levels"
            raise LimitExceeded(Problem(message, position(self.file, at)))


def parse(file: str, text: str) -> Parsed:
    text = text.removeprefix("\ufeff")
    builder = _Builder(file)
    if _is_json(text):
        _read_json(text, builder)
        return builder.result
    try:
        _read_yaml(text, builder)
    except yaml.MarkedYAMLError as error:
        raise InvalidInput(_syntax_problem(file, text, error)) from None
    except (yaml.YAMLError, UnicodeError):
        found = yaml.reader.Reader.NON_PRINTABLE.search(text)
        before = text[: found.start() if found else 0]
        at = mark(before.count("\n"), len(before) - before.rfind("\n") - 1)
        hint = "Remove it. If the file was saved as UTF-16, save it as UTF-8."
        raise builder.error("YAML does not allow this control character", at, hint) from None
    return builder.result


def _is_json(text: str) -> bool:
    try:
        json.loads(text, object_pairs_hook=len)
    except (ValueError, RecursionError):
        return False
    return True


def _read_json(text: str, builder: _Builder) -> None:
    """The text is known to be valid, so its tokens are enough to place each value."""
    line = line_start = 0
    for match in _JSON_TOKEN.finditer(text):
        token, at = match[0], mark(line, match.start() - line_start)
        if token == "\n":
            line, line_start = line + 1, match.end()
        elif token in ("{", "["):
            builder.start(Map(builder.file) if token == "{" else Seq(builder.file), at)
        elif token in ("}", "]"):
            builder.end()
        else:
            value = json.loads(token)
            if isinstance(value, str) and _SURROGATE.search(value):
                raise builder.error("This text has half of a \\u surrogate pair", at)
            builder.add(value, at)


def _read_yaml(text: str, builder: _Builder) -> None:
    loader = _Loader(text)
    documents = 0
    while (event := loader.get_event()) is not None:
        kind, at = type(event), mark(event.start_mark.line, event.start_mark.column)
        if kind is yaml.ScalarEvent:
            value = _scalar(loader, event, at, builder)
            if event.anchor:
                builder.anchors[event.anchor] = (event.value if value is _MERGE else value, 1, 0)
            builder.add(value, at)
        elif kind is yaml.MappingStartEvent or kind is yaml.SequenceStartEvent:
            collection, tags = (Map, _MAP_TAGS) if kind is yaml.MappingStartEvent else (Seq, _LIST_TAGS)
            if event.tag not in tags:
                raise _unknown_tag(builder, at)
            builder.start(collection(builder.file), at, event.anchor, event.tag)
        elif kind is yaml.MappingEndEvent or kind is yaml.SequenceEndEvent:
            builder.end()
        elif kind is yaml.AliasEvent:
            builder.alias(event.anchor, at)
        elif kind is yaml.DocumentStartEvent and (documents := documents + 1) > 1:
            raise builder.error("A second YAML document starts here", at, "A file holds one; remove the ---.")


def _scalar(loader: Any, event: Any, at: int, builder: _Builder) -> Json:
    text, tag = event.value, event.tag
    implied = tag is None or tag == "!"
    if implied:
        tag = loader.resolve(yaml.ScalarNode, text, event.implicit)
    if tag in _TEXT_TAGS:
        return _MERGE if text == "<<" and tag == _TAG + "merge" and builder.wants_key() else text
    if tag not in _TYPED_TAGS:
        raise _unknown_tag(builder, at)
    kind = tag.removeprefix(_TAG)
    if kind != "binary" and len(text) > limits.NUMBER_DIGITS:
        raise builder.error(
            f"This number is over the limit of {limits.NUMBER_DIGITS:,} digits", at, _QUOTE_IT
        )
    try:
        value = loader.yaml_constructors[tag](loader, yaml.ScalarNode(tag, text, event.start_mark))
        value = value.decode() if isinstance(value, bytes) else value
    except (ValueError, LookupError, OverflowError):
        raise builder.error(f"YAML cannot read this as !!{kind}", at, _QUOTE_IT) from None
    if implied:
        _note_surprise(kind, text, at, builder)
    return value


def _note_surprise(kind: str, text: str, at: int, builder: _Builder) -> None:
    """The messages leave the value out, since it may be a password."""
    if kind == "bool" and text.lower() not in ("true", "false") and builder.open:
        problem = builder.warning("YAML reads this word as a boolean", at, _QUOTE_IT)
        builder.result.booleans.append((builder.open[-1].node, builder.open[-1].key, problem))
        return
    if kind in ("int", "float") and ":" in text:
        message = "YAML reads this as one number in base 60"
    elif kind == "int" and re.fullmatch(r"[-+]?0[0-7_]+", text):
        message = "YAML reads this as an octal number, because of its leading zero"
    elif kind == "float" and re.fullmatch(r"\d+\.\d*[1-9]0+", text):
        message = "YAML reads this as a number, and drops its last zero"
    else:
        return
    builder.result.warnings.append(builder.warning(message, at, _QUOTE_IT))


def _unknown_tag(builder: _Builder, at: int) -> InvalidInput:
    hint = "Write a function as a map, such as {Ref: name}. Quote text that starts with !."
    return builder.error("Templates do not support this YAML tag", at, hint)


def _syntax_problem(file: str, text: str, error: yaml.MarkedYAMLError) -> Problem:
    lines = text.split("\n")
    where = error.problem_mark or error.context_mark
    line, column = (where.line, where.column) if where else (0, 0)
    message = f"Broken YAML: {error.problem}"
    if error.context and error.context_mark:
        message += f" ({error.context} from line {error.context_mark.line + 1})"
    if line < len(lines) and "\t" in lines[line][: column + 1]:
        suggestion = "This line has a tab, where YAML allows only spaces."
    elif "\xa0" in "".join(lines[max(line - 1, 0) : line + 1]):
        suggestion = "There is a no-break space here or on the line above; YAML needs ordinary spaces."
    else:
        suggestion = "Check the indentation, and that quotes and brackets are closed."
    return Problem(message, Position(file, line + 1, column + 1), suggestion)
