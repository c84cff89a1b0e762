"""Text to data, read as Heat reads it: JSON first, dates stay text, keys become text, the last key wins."""

import json
import re
from typing import Any

import yaml

from setpoint.model.characters import deceptive
from setpoint.model.problems import InvalidInput, Position, Problem
from setpoint.model.values import Json
from setpoint.template import limits
from setpoint.template.builder import MERGE, Builder, Parsed
from setpoint.template.source import Map, Seq, mark

_Loader: Any = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
_TAG = "tag:yaml.org,2002:"
_TEXT_TAGS = {_TAG + name for name in ("str", "timestamp", "value", "merge")}
_TYPED_TAGS = {_TAG + name for name in ("null", "bool", "int", "float", "binary")}
_MAP_TAGS = {None, "!", _TAG + "map", _TAG + "set"}
_LIST_TAGS = {None, "!", _TAG + "seq", _TAG + "omap", _TAG + "pairs"}
_JSON_TOKEN = re.compile(r'"(?:[^"\\]++|\\.)*+"|[{}\[\]\n]|[^\s,:{}\[\]]+')
_JSON_START = re.compile(r'\s*(\[|\{\s*")')
_JSON_STRING = re.compile(r'"(?:[^"\\]++|\\.)*+"?')
_SURROGATE = re.compile("[\ud800-\udfff]")
_QUOTE_IT = "Put it in quotes if it is meant as text."


def parse(file: str, text: str, *, as_written: bool = False) -> Parsed:
    """Read JSON or YAML. With `as_written`, numbers and booleans stay the text that they are written as."""
    text = text.removeprefix("\ufeff")
    builder = Builder(file, as_written)
    if len(text) > builder.most.file_values // 2 and _JSON_START.match(text):
        builder.check_values(count_json_values(text))
    if _is_json(text):
        _read_json(text, builder)
        return builder.result
    try:
        _read_yaml(text, builder)
    except yaml.MarkedYAMLError as error:
        if "nesting depth" in str(error.problem) and error.problem_mark:
            raise builder.too_deep(mark(error.problem_mark.line, error.problem_mark.column)) from None
        raise InvalidInput(_syntax_problem(file, text, error)) from None
    except (yaml.YAMLError, UnicodeError):
        found = yaml.reader.Reader.NON_PRINTABLE.search(text)
        before = text[: found.start() if found else 0]
        at = mark(before.count("\n"), len(before) - before.rfind("\n") - 1)
        hint = "Remove it. If the file was saved as UTF-16, save it as UTF-8."
        named = f": U+{ord(found[0]):04X}" if found else ""
        raise builder.error(f"YAML does not allow this control character{named}", at, hint) from None
    return builder.result


def count_json_values(text: str) -> int:
    """Count the keys and values of JSON text without parsing it. A map or a list counts twice."""
    return sum(map(_JSON_STRING.sub("", text).count, ",:[{"))


def _is_json(text: str) -> bool:
    try:
        json.loads(text, object_pairs_hook=len)
    except (ValueError, RecursionError):
        return False
    return True


def _read_json(text: str, builder: Builder) -> None:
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
            value = token if builder.as_written and token[0] not in '"n' else json.loads(token)
            if isinstance(value, str) and _SURROGATE.search(value):
                raise builder.error("This text has half of a \\u surrogate pair", at)
            builder.add(value, at)


def _read_yaml(text: str, builder: Builder) -> None:
    if len(text) > builder.most.file_values // 2 and yaml.__with_libyaml__:
        # Counting alone stays in C, and is many times faster. Four events frame the stream and the document.
        builder.check_values(_Loader(text).raw_parse() - 4)
    loader = _Loader(text)
    documents = 0
    texts: set[str] = set()  # words that were read as text before: most are repeated keys
    while (event := loader.get_event()) is not None:
        kind, at = type(event), mark(event.start_mark.line, event.start_mark.column)
        if kind is yaml.ScalarEvent:
            value = event.value
            builder.characters += len(value)
            if value not in texts or event.tag:
                value = _scalar(loader, event, at, builder)
                if value is event.value and event.implicit[0] and value != "<<":
                    texts.add(value)
            if event.anchor:
                builder.anchors[event.anchor] = (
                    event.value if value is MERGE else value,
                    1,
                    len(event.value),
                    0,
                )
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


def _scalar(loader: Any, event: Any, at: int, builder: Builder) -> Json:
    text, tag = event.value, event.tag
    implied = tag is None or tag == "!"
    if implied:
        tag = loader.resolve(yaml.ScalarNode, text, event.implicit)
    if tag in _TEXT_TAGS:
        return MERGE if text == "<<" and tag == _TAG + "merge" and builder.wants_key() else text
    if tag not in _TYPED_TAGS:
        raise _unknown_tag(builder, at)
    kind = tag.removeprefix(_TAG)
    if builder.as_written and kind in ("bool", "int", "float"):
        return text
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


def _note_surprise(kind: str, text: str, at: int, builder: Builder) -> None:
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


def _unknown_tag(builder: Builder, at: int) -> InvalidInput:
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
    elif odd := deceptive(
        "\n".join(each[max(column - 200, 0) :][:400] for each in lines[max(line - 1, 0) : line + 1])
    ):
        suggestion = f"This line or the one above has {odd}."
    elif text.lstrip().startswith("```"):
        suggestion = "Remove the lines of ``` that came with the copied text."
    elif _JSON_START.match(text) or text.lstrip().startswith(("//", "/*")):
        suggestion = "It is not JSON either: check commas, quotes and brackets, and remove any comments."
    else:
        suggestion = "Check the indentation, and that quotes and brackets are closed."
    return Problem(message, Position(file, line + 1, column + 1), suggestion, code=("syntax",))
