"""Which lines of a bundle may hold a secret, and so must not be shown."""

import re
from collections.abc import Iterator

from setpoint.model.bundle import Bundle
from setpoint.model.masking import Masker
from setpoint.model.resource_type import TypeCatalog
from setpoint.model.values import Json
from setpoint.template.library import Library
from setpoint.template.source import Map, Seq

_HIDING = re.compile(r"hidden|NoEcho")
_SUSPECT = re.compile(r"(?i:pass(?:w|_?phrase|\b)|_pw|secret|token|payload|private_?key|temp-url-key)")
_HEADING = re.compile(r"([A-Za-z_]+) *:")
_PUBLIC_SECTIONS = ("resources", "outputs", "conditions")
_SHORTEST = 4
"""A shorter value is not sought in other lines: it would match too many."""


class HiddenLines:
    def __init__(self, bundle: Bundle, catalog: TypeCatalog) -> None:
        self._bundle, library = bundle, Library(bundle, catalog)
        self._documents, secrecy = library.documents, library.secrecy
        self._names = secrecy.parameters
        links = (link for each in self._documents.values() for link in each.links if link.is_template)
        all_read = all(url in self._documents for url in (bundle.template, *(link.url for link in links)))
        self._has_secrets = bool(self._names) or not all_read
        pieces = (line.strip() for text in secrecy.texts for line in text.splitlines())
        self._texts = Masker(piece for piece in pieces if len(piece) >= _SHORTEST)
        self._lines: set[tuple[str, int]] = set()
        for node, step in secrecy.places:
            if node.file not in bundle.environments or self._has_secrets or _SUSPECT.search(str(step)):
                self._lines.update((node.file, line) for line in _lines_of(node, step))
        for url in self._documents.keys() & set(bundle.environments):
            self._read_environment(self._documents[url].data)

    def _read_environment(self, data: Map) -> None:
        """Whatever is not in a section that it should be in may be a misplaced parameter."""
        for key, section in data.items():
            lines = {(data.file, line) for line in _lines_of(data, key)}
            if key in ("parameters", "parameter_defaults"):
                misplaced = not isinstance(section, Map | None)
            else:
                misplaced = key not in ("resource_registry", "parameter_merge_strategies")
            if misplaced and (self._has_secrets or _SUSPECT.search(f"{key} {section}")):
                heading = (data.file, data.key_at(key).line)
                is_block = isinstance(section, Map | Seq) and data.value_at(key).line > heading[1]
                self._lines |= lines - {heading} if is_block else lines

    def hides(self, url: str, number: int, lines: list[str]) -> bool:
        """Whether line `number` of the file, counted from 1 in its `lines`, may hold a secret."""
        line = lines[number - 1]
        if (url, number) in self._lines or self._texts.mask(line) != line:
            return True
        if any(
            re.search(rf"(?<![\w-]){re.escape(name)}['\"]?\s*[:=]\s*[^\s{{]", line) for name in self._names
        ):
            return True
        if url in self._documents:
            return False
        # The file does not parse, so go by what it might hold.
        if url in self._bundle.environments:
            return self._has_secrets or bool(_SUSPECT.search(self._bundle.files[url]))
        if _SUSPECT.search(line.partition(":")[0]) or re.search(rf"{_SUSPECT.pattern}\w*['\"]?\s*:", line):
            return True
        headings = (
            match[1].lower() for earlier in lines[number - 1 :: -1] if (match := _HEADING.match(earlier))
        )
        return next(headings, None) not in _PUBLIC_SECTIONS and bool(_HIDING.search(self._bundle.files[url]))


def _lines_of(node: Json, step: str | int) -> Iterator[int]:
    """The numbers of the lines on which an item, or anything in it, begins."""
    yield from (
        (node.key_at(str(step)).line, node.value_at(str(step)).line)
        if isinstance(node, Map)
        else (node.at(step).line,)
    )
    inner = node[step]
    for each in inner if isinstance(inner, Map) else range(len(inner)) if isinstance(inner, Seq) else ():
        yield from _lines_of(inner, each)
