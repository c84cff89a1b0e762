"""Names the invisible and look-alike characters that make a right-looking template wrong."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace

from setpoint.model.bundle import Bundle
from setpoint.model.characters import as_it_looks, deceptive, is_invisible
from setpoint.model.problems import Problem
from setpoint.model.values import Json
from setpoint.template.dialects import DIALECTS
from setpoint.template.library import Library
from setpoint.template.source import Map, Seq

_FUNCTIONS = {
    name
    for versions in DIALECTS.values()
    for dialect in versions.values()
    for name in (*dialect.functions, *dialect.condition_functions)
}
_CALL = re.compile(r"(?:Fn::)?\w+(?=:|$)")
_NEAR = 100
"""How far from a problem such a character is sought, in a long line."""


def deceptive_keys(library: Library) -> Iterator[Problem]:
    for url, document in library.documents.items():
        text = library.bundle.files[url]
        if not text.isascii() or "\\u" in text:
            yield from _in_node(document.data, set())


def _in_node(node: Json, seen: set[int]) -> Iterator[Problem]:
    if not isinstance(node, Map | Seq) or id(node) in seen:
        return
    seen.add(id(node))
    for key in node if isinstance(node, Map) else ():
        assert isinstance(node, Map)
        if odd := deceptive(key):
            call = _CALL.match(as_it_looks(key))
            if len(node) == 1 and call and call[0] in _FUNCTIONS:
                message = f"This is not the function {call[0]}, because it has {odd}"
                yield Problem(message, node.key_at(key), "Type it again.")
            elif any(map(is_invisible, key)):
                yield Problem(f"This key has {odd}", node.key_at(key), "Type it again.", warning=True)
    for item in node.values() if isinstance(node, Map) else node:
        yield from _in_node(item, seen)


def with_characters_named(problems: Iterable[Problem], bundle: Bundle) -> Iterator[Problem]:
    """An error in a line that has such a character says so, since that is its likely cause."""
    files: dict[str, list[str]] = {}
    for problem in problems:
        at, said = problem.position, f"{problem.message} {problem.suggestion}"
        if problem.warning or at is None or "U+" in said or "no-break" in said:
            yield problem
            continue
        if at.file not in files:
            files[at.file] = bundle.files.get(at.file, "").removeprefix("\ufeff").split("\n")
        line = "".join(files[at.file][at.line - 1 : at.line])
        if line.rstrip().endswith(":"):  # Its value begins below.
            line += " " + "".join(files[at.file][at.line : at.line + 1])
        odd = deceptive(line[max(at.column - _NEAR, 0) : at.column + _NEAR].partition(" #")[0])
        hint = " ".join(filter(None, [f"The text here has {odd}.", problem.suggestion]))
        yield replace(problem, suggestion=hint) if odd else problem
