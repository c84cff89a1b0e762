"""Which lines of a bundle may hold the value of a hidden parameter, and so must not be shown."""

import re
from collections.abc import Iterator

from setpoint.model.bundle import Bundle
from setpoint.model.values import Json, leaves
from setpoint.template.library import readable_documents
from setpoint.template.parameters import is_hidden
from setpoint.template.source import Map, Seq

_HIDING = re.compile(r"hidden|NoEcho")
_HEADING = re.compile(r"([A-Za-z_]+) *:")
_PUBLIC_SECTIONS = ("resources", "outputs", "conditions")
_SHORTEST = 4
"""A shorter value is not sought in other lines: it would match too many."""


class HiddenLines:
    def __init__(self, bundle: Bundle) -> None:
        self._bundle = bundle
        self._documents = readable_documents(bundle)
        self._lines: set[tuple[str, int]] = set()
        self._texts: set[str] = set()
        self._names: set[str] = set()
        declarations = set()
        for url, document in self._documents.items():
            section = document.data.get("parameters", document.data.get("Parameters"))
            if url in bundle.environments or not isinstance(section, Map):
                continue
            declarations.add(id(section))
            for name, declaration in section.items():
                if is_hidden(declaration):
                    self._names.add(name)
                    # Whatever is not known to be harmless may be a misspelt `default`.
                    for key in declaration.keys() - {"type", "Type", "hidden", "NoEcho", "constraints"}:
                        self._hide(declaration, key, seek=key.lower() == "default")
        if self._names:
            for document in self._documents.values():
                self._search(document.data, declarations)
            self._seek([value for name, value in bundle.parameters.items() if name in self._names])

    def hides(self, url: str, number: int, lines: list[str]) -> bool:
        """`number` counts from 1 in `lines`, which are those of the file."""
        line = lines[number - 1]
        if (url, number) in self._lines or any(text in line for text in self._texts):
            return True
        if any(re.search(rf"(?<![\w-]){re.escape(name)}['\"]? *: *[^\s{{]", line) for name in self._names):
            return True
        if url in self._documents:
            return False
        # The file does not parse, so go by what it might hold.
        if url in self._bundle.environments:
            return any(_HIDING.search(text) for text in self._bundle.files.values())
        headings = (
            match[1].lower() for earlier in lines[number - 1 :: -1] if (match := _HEADING.match(earlier))
        )
        return next(headings, None) not in _PUBLIC_SECTIONS and bool(_HIDING.search(self._bundle.files[url]))

    def _search(self, node: Json, seen: set[int]) -> None:
        """A value under a hidden parameter's name: in an environment, or passed to a nested template."""
        if not isinstance(node, dict | list) or id(node) in seen:
            return
        seen.add(id(node))
        for key, value in node.items() if isinstance(node, dict) else enumerate(node):
            if key in self._names and isinstance(node, Map) and not _is_lookup(value):
                self._hide(
                    node, str(key), seek=node.file in self._bundle.environments or isinstance(value, str)
                )
            else:
                self._search(value, seen)

    def _hide(self, node: Map, key: str, *, seek: bool) -> None:
        self._lines.update((node.file, line) for line in (node.value_at(key).line, *_lines_of(node[key])))
        if seek:
            self._seek(node[key])

    def _seek(self, value: Json) -> None:
        texts = (str(leaf) for leaf in leaves(value) if leaf is not None and not isinstance(leaf, bool))
        self._texts.update(line for text in texts for line in text.splitlines() if len(line) >= _SHORTEST)


def _is_lookup(value: Json) -> bool:
    lookups = ("get_param", "get_attr", "get_resource", "get_file", "Ref", "Fn::GetAtt")
    return isinstance(value, dict) and len(value) == 1 and next(iter(value)) in lookups


def _lines_of(node: Json) -> Iterator[int]:
    if isinstance(node, Map):
        for key, value in node.items():
            yield from (node.key_at(key).line, node.value_at(key).line, *_lines_of(value))
    elif isinstance(node, Seq):
        for index, value in enumerate(node):
            yield from (node.at(index).line, *_lines_of(value))
