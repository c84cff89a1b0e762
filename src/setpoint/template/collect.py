"""Gathers a template, its environments and every file that they name into a `Bundle`."""

import base64
import json
import re
from collections import deque
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import TypeAlias
from urllib.parse import unquote

from setpoint.model.bundle import Bundle
from setpoint.model.problems import InvalidInput, Position, Problem
from setpoint.model.values import Json
from setpoint.template import limits
from setpoint.template.documents import Document, Link, environment_document, template_document
from setpoint.template.limits import LimitExceeded

Fetch: TypeAlias = Callable[[str], bytes]
"""Raises `OSError`, or `InvalidInput` without a position, for what cannot be read."""
Check: TypeAlias = Callable[[str, str], None]
"""Is given the URL of a local file, and that of the file which names it. Raises `InvalidInput` to refuse."""
_Reader: TypeAlias = Callable[[str, str], Document]


class IncompleteBundle(InvalidInput):
    """Some files are missing or unreadable. `bundle` has the others, and the text that problems point to."""

    def __init__(self, bundle: Bundle, problems: Iterable[Problem]) -> None:
        super().__init__(*problems)
        self.bundle = bundle


class OversizedBundle(IncompleteBundle, LimitExceeded):
    """A limit was exceeded, so no more was read."""


class _Collector:
    def __init__(self, check: Check | None) -> None:
        self._check, self._oversized = check, False
        self.files: dict[str, str] = {}
        self.documents: dict[str, Document] = {}
        self.problems: list[Problem] = []
        self._unreadable: dict[str, Problem] = {}
        self._binary: dict[str, int] = {}
        self._parsed: set[str] = set()
        self._trimmed: dict[str, str] = {}
        self._verbatim: set[str] = set()
        self._bytes = 0

    def follow(self, root: str, reader: _Reader, fetch: Fetch, stored: Collection[str] = ()) -> None:
        """Read `root` and all that it leads to. `stored` files are fetched without reading the disk."""
        queue: deque[tuple[Link, _Reader | None, tuple[Position, ...]]]
        queue = deque([(Link(root, _shown(root), None, True), reader, ())])
        while queue and not self._oversized:
            link, read, parents = queue.popleft()
            try:
                self._fetch(link, fetch, stored)
            except InvalidInput as error:
                self.problems += [replace(p, position=link.position, parents=parents) for p in error.problems]
                self._oversized = isinstance(error, LimitExceeded)
                continue
            if read is None:
                self._verbatim.add(link.url)
            if read is None or link.url in self._parsed:
                continue
            self._parsed.add(link.url)
            parents += (link.position,) if link.position else ()
            try:
                document = self.documents[link.url] = self._parse(link.url, read)
            except InvalidInput as error:
                self._oversized = isinstance(error, LimitExceeded)
                # As in Heat, a broken nested template is an error only where validation finds it used.
                if self._oversized or link.position is None or link.url not in self.files:
                    self.problems += [replace(problem, parents=parents) for problem in error.problems]
                continue
            queue += [
                (new, template_document if new.is_template else None, parents) for new in document.links
            ]

    def _parse(self, url: str, read: _Reader) -> Document:
        if url in self._binary:
            del self.files[url]
            hint = "Save it as UTF-8, rather than UTF-16 or a Windows code page."
            raise InvalidInput(Problem("The file is not UTF-8 text", Position(url, self._binary[url]), hint))
        if read is template_document:
            # The OpenStack client does this, so a block of text that ends a template has no final newline.
            self._trimmed[url] = self.files[url].rstrip()
        return read(url, self._trimmed.get(url, self.files[url]))

    def _fetch(self, link: Link, fetch: Fetch, stored: Collection[str]) -> None:
        url = link.url
        local = url.startswith("file:") and url not in stored
        if local and link.position and not link.position.file.startswith("file:"):
            raise InvalidInput(f"A file from the network may not read the local file '{link.written}'")
        if local and self._check:
            try:
                self._check(url, link.position.file if link.position else url)
            except InvalidInput as error:
                raise _cannot_read(link, error.problems[0]) from None
        if url in self.files or url in self._binary:
            return
        limits.check_file_count(len(self.files) + len(self._unreadable) + 1)
        if url not in self._unreadable:
            try:
                self._keep(link, fetch(url))
                return
            except LimitExceeded:
                raise
            except OSError as error:
                self._unreadable[url] = Problem(error.strerror or str(error))
            except InvalidInput as error:
                self._unreadable[url] = error.problems[0]
        raise _cannot_read(link, self._unreadable[url])

    def _keep(self, link: Link, content: bytes) -> None:
        self._bytes += len(content)
        limits.check_file_size(link.written, len(content))
        limits.check_total_size(self._bytes)
        try:
            self.files[link.url] = content.decode()
        except UnicodeDecodeError as error:
            # The OpenStack client sends such a file in base64, so that is what `get_file` gives.
            self.files[link.url] = base64.encodebytes(content).decode()
            self._binary[link.url] = content.count(b"\n", 0, error.start) + 1

    def bundle(self, template: str, environments: Sequence[str], parameters: Mapping[str, Json]) -> Bundle:
        files = self.files | {url: text for url, text in self._trimmed.items() if url not in self._verbatim}
        bundle = Bundle(template, files, tuple(environments), dict(parameters))
        if self.problems:
            raise (OversizedBundle if self._oversized else IncompleteBundle)(bundle, self.problems)
        return bundle


def _cannot_read(link: Link, cause: Problem) -> InvalidInput:
    message = f"Cannot read '{link.written}': {cause.message}"
    return InvalidInput(replace(cause, message=message, code=("unreadable file",)))


def _shown(url: str) -> str:
    """A file as its path, and a URL without its password."""
    is_file = url.startswith("file://")
    return unquote(url.removeprefix("file://")) if is_file else re.sub(r"(?<=://)[^/]*@", "", url)


def collect(
    template_url: str,
    environment_urls: Sequence[str],
    parameters: Mapping[str, Json],
    fetch: Fetch,
    check: Check | None = None,
) -> Bundle:
    collector = _Collector(check)
    collector.follow(template_url, template_document, fetch)
    for url in environment_urls:
        collector.follow(url, environment_document, fetch)
    return collector.bundle(template_url, environment_urls, parameters)


def collect_over(
    existing: Bundle,
    template_url: str | None,
    environment_urls: Sequence[str],
    parameters: Mapping[str, Json],
    fetch: Fetch,
    check: Check | None = None,
) -> Bundle:
    """Lay new input over a stack's stored input. Only what the new input names is read afresh."""

    def stored(url: str) -> bytes:
        return existing.files[url].encode() if url in existing.files else fetch(url)

    collector = _Collector(check)
    for url in environment_urls:
        collector.follow(url, environment_document, fetch)
    template = template_url or existing.template
    if template_url:
        collector.follow(template, template_document, fetch)
    else:
        collector.follow(template, template_document, stored, existing.files)
    kept = [url for url in existing.environments if url not in environment_urls]
    for url in kept:
        collector.follow(url, environment_document, stored, existing.files)
    bundle = collector.bundle(template, [*kept, *environment_urls], parameters)

    def section(url: str, *names: str) -> Mapping[str, Json]:
        found = (collector.documents[url].data.get(name) for name in names)
        return next((value for value in found if isinstance(value, dict)), {})

    declared = section(template, "parameters", "Parameters")
    files = dict(bundle.files)
    for url in kept:
        given = section(url, "parameters")
        if given.keys() - declared.keys():
            remaining = {name: value for name, value in given.items() if name in declared}
            files[url] = json.dumps({**collector.documents[url].data, "parameters": remaining}, indent=2)
    overridden = {name for url in environment_urls for name in section(url, "parameters")}
    old = {k: v for k, v in existing.parameters.items() if k in declared and k not in overridden}
    return replace(bundle, files=files, parameters={**old, **parameters}, hidden=existing.hidden)
