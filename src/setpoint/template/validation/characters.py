"""Names the invisible and look-alike characters that make a right-looking template wrong."""

import base64
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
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
_ENCODED_TEXT = re.compile("//[4-7]|IyE|I2Nsb3Vk")
"""How the byte order mark of UTF-16, `#!` and `#cloud` begin in base64."""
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


def script_warnings(library: Library) -> Iterator[Problem]:
    """`get_file` does not mend a script that was saved for Windows, and a guest fails on it unseen."""
    for document in library.documents.values():
        for link in document.links:
            if not link.is_template and (fault := _script_fault(library.bundle.files.get(link.url, ""))):
                hint = "If it is for Linux, save it as UTF-8 with no BOM and with LF line endings."
                yield Problem(f"This file {fault}", link.position, hint, warning=True)


def _script_fault(text: str) -> str | None:
    if text.startswith(("\ufeff#!", "\ufeff#cloud-")):
        return "has a byte order mark before its first line, which get_file keeps"
    if re.match(r"#![^\r\n]{0,255}\r", text):
        return "is a script with CRLF line endings, which get_file keeps"
    with suppress(ValueError):
        if _ENCODED_TEXT.match(text) and base64.encodebytes(raw := base64.b64decode(text)) == text.encode():
            is_utf_8 = raw.decode(errors="ignore").encode() == raw
            return None if is_utf_8 else "is not UTF-8 text, so get_file gives it in base64"
    return None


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
