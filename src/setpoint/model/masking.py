"""Finds secrets in text that others wrote, however they were escaped, folded, encoded or cut short."""

import base64
import html
import re
from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator
from typing import TypeAlias

from setpoint.model.values import MASK

Span: TypeAlias = tuple[int, int]

SHORT = 6
"""A shorter secret is masked only as a word, since a secret `1` should not shred every id."""
_FRAGMENT = 12
"""This many characters of a longer secret are masked wherever they stand."""
_STUB = 3
"""This many of a secret's first or last characters are masked beside an ellipsis."""
_GRAM = 8
_MOST_PLACES = 8
_LONGEST_KEPT, _MOST_KEPT = 100, 50_000
_DEPTH = 3
"""How many times over a text may have been escaped or encoded."""

_ESCAPE = re.compile(
    r"(?:%[0-9A-Fa-f]{2})+|&#?\w{1,32};?"
    r"|(?:\\{1,8}x[0-9A-Fa-f]{2})+|(?:\\{1,8}u[0-9A-Fa-f]{4})+|\\U000[0-9A-Fa-f]{5}|\\[abfnrtv]"
)
_LAYOUT = re.compile(r"""[\s\\+'"\x00-\x1f\x7f-\x9f\xad\u200b-\u200f\u2060\ufeff]+""")
_ELLIPSIS = re.compile(r"\.\.\.+|…")
_BASE64 = re.compile(r"(?:[\w+/-]{60,}+(?:\s|\\+[nr])++)*+[\w+/-]*+={0,2}", re.ASCII)
_BREAK = re.compile(r"\s|\\+[nr]|=")
_WORD = re.compile(r"[\w-]")


class Masker:
    """Masks known secrets in text. The work grows with the text, and not with the number of secrets."""

    def __init__(self, secrets: Iterable[str] = ()) -> None:
        self._known: set[str] = set()
        self._waiting: list[str] = []
        self._index = _Index()
        self._clean: set[tuple[str, bool]] = set()
        """Short texts that have none of the secrets known so far, each with its `short`."""
        self.add(secrets)

    def add(self, secrets: Iterable[str]) -> None:
        for secret in secrets:
            if secret not in self._known and secret.strip():
                self._known.add(secret)
                self._waiting.append(secret)
                self._clean.clear()

    def mask(self, text: str, *, short: bool = True) -> str:
        """Without `short`, short secrets are not sought: in data, most matches would be chance."""
        while self._waiting:
            for spelling in _spellings(self._waiting.pop()):
                self._index.add(spelling)
        if not self._known or (text, short) in self._clean:
            return text
        pieces: list[str] = []
        done = 0
        for start, end in sorted(self._spans(text, _DEPTH, short)):
            if start > done or not pieces:
                pieces += [text[done:start], MASK]
            done = max(done, end)
        if not pieces and len(text) <= _LONGEST_KEPT and len(self._clean) < _MOST_KEPT:
            self._clean.add((text, short))
        return "".join(pieces) + text[done:]

    def _spans(self, text: str, depth: int, with_short: bool) -> Iterator[Span]:
        def is_word(start: int, end: int) -> bool:
            after_escape = text[max(start - 2, 0) : start] in ("\\n", "\\t")
            glued = start > 0 and _WORD.match(text, start - 1) and not after_escape
            return not glued and not _WORD.match(text, end)

        folded, unfold = _fold(text)
        found = list(self._index.find(text))
        if folded != text:
            found += [(unfold(span), short) for span, short in self._index.find(folded)]
        yield from (span for span, short in found if not short or (with_short and is_word(*span)))
        for run in _BASE64.finditer(text) if depth > 1 else ():
            if len(run[0]) >= _GRAM and any(
                any(self._spans(each, depth - 1, with_short)) for each in _decoded(run[0])
            ):
                yield run.span()


def _spellings(secret: str) -> set[str]:
    spellings = {written := secret.strip()}
    # A secret that is mostly white space and quotes would match everywhere once folded.
    if 2 * len(folded := _fold(secret)[0]) >= min(len(written), 2 * SHORT):
        spellings.add(folded)
    if len(secret) >= SHORT and "\n" not in secret:
        spellings.add(secret.lower().replace(" ", "-").replace("_", "-"))  # As in a host name.
    return spellings


class _Index:
    def __init__(self) -> None:
        self._whole: dict[int, set[str]] = {}
        """By length, the secrets that are too short to have fragments."""
        self._grams: dict[str, tuple[tuple[str, int], ...]] = {}
        self._secrets: list[str] = []
        self._stubbed = 0
        """How many of them are in `_heads` and `_tails`, which only a text with an ellipsis needs."""
        self._heads: set[str] = set()
        self._tails: set[str] = set()

    def add(self, secret: str) -> None:
        self._secrets.append(secret)
        if len(secret) < _FRAGMENT:
            self._whole.setdefault(len(secret), set()).add(secret)
            return
        last = len(secret) - _GRAM
        for offset in (*range(0, last, min(4 + len(secret) // 4096, 16)), last):
            places = self._grams.get(gram := secret[offset : offset + _GRAM], ())
            if len(places) < _MOST_PLACES:
                self._grams[gram] = (*places, (secret, offset))

    def find(self, text: str) -> Iterator[tuple[Span, bool]]:
        """The span of each match, and whether the match is a short secret."""
        for length, secrets in self._whole.items():
            for at in range(len(text) - length + 1):
                if text[at : at + length] in secrets:
                    yield (at, at + length), length < SHORT
        at = 0
        while self._grams and at <= len(text) - _GRAM:
            following = at + 1
            for secret, offset in self._grams.get(text[at : at + _GRAM], ()):
                start, end = _shared(text, at, secret, offset)
                if end - start >= _FRAGMENT:
                    yield (start, end), False
                    following = max(following, end - _GRAM + 1)
            at = following
        for dots in _ELLIPSIS.finditer(text):
            self._add_stubs()
            before, after = dots.span()
            for length in range(_STUB, _FRAGMENT):
                if length <= before and text[before - length : before] in self._heads:
                    yield (before - length, before), False
                if after + length <= len(text) and text[after : after + length] in self._tails:
                    yield (after, after + length), False

    def _add_stubs(self) -> None:
        for secret in self._secrets[self._stubbed :]:
            for length in range(_STUB, min(len(secret), _FRAGMENT)):
                self._heads.add(secret[:length])
                self._tails.add(secret[-length:])
        self._stubbed = len(self._secrets)


def _shared(text: str, at: int, secret: str, offset: int) -> Span:
    """How far the text around `at` is the secret around `offset`."""
    start, end, shift = at, at + _GRAM, offset - at
    while start > 0 and start + shift > 0 and text[start - 1] == secret[start - 1 + shift]:
        start -= 1
    while end < len(text) and end + shift < len(secret) and text[end] == secret[end + shift]:
        end += 1
    return start, end


def _fold(text: str) -> tuple[str, Callable[[Span], Span]]:
    """The text without escapes, quotes and white space, and the way back to a place in the original."""
    if not (_ESCAPE.search(text) or _LAYOUT.search(text)):
        return text, lambda span: span
    steps = []
    for _ in range(_DEPTH):
        steps.append(_Rewrite(text, _ESCAPE, _unescaped))
        if steps[-1].text == text:
            break
        text = steps[-1].text
    steps.append(_Rewrite(text, _LAYOUT, lambda _: ""))

    def unfold(span: Span) -> Span:
        for step in reversed(steps):
            span = step.source(span[0])[0], step.source(span[1] - 1)[1]
        return span

    return steps[-1].text, unfold


class _Rewrite:
    """A substitution that remembers where each character of its result came from."""

    def __init__(self, text: str, pattern: re.Pattern[str], rewrite: Callable[[str], str]) -> None:
        self._edits: list[tuple[int, int, int, int]] = [(0, 0, 0, 0)]
        """The start and end of each edit in the result, and then in the original."""

        def edit(match: re.Match[str]) -> str:
            if (new := rewrite(match[0])) != match[0]:
                _, end, _, old_end = self._edits[-1]
                start = end + match.start() - old_end
                self._edits.append((start, start + len(new), *match.span()))
            return new

        self.text = pattern.sub(edit, text)

    def source(self, index: int) -> Span:
        latest = bisect_right(self._edits, index, key=lambda edit: edit[0]) - 1
        _, end, old_start, old_end = self._edits[latest]
        return (old_start, old_end) if index < end else (old_end + index - end, old_end + index - end + 1)


def _unescaped(escape: str) -> str:
    if escape[0] == "&":
        return html.unescape(escape)
    if len(escape) == 2:
        return " "
    kind, code = escape.lstrip("\\")[0], bytes.fromhex(re.sub(r"[%\\xuU]", "", escape))
    try:
        return code.decode({"u": "utf-16-be", "U": "utf-32-be"}.get(kind, "utf-8"))
    except UnicodeError:
        return code.decode("latin-1")


def _decoded(run: str) -> Iterator[str]:
    """The readable decodings of Base64 text. It may be cut at either end, so each alignment is tried."""
    letters = _BREAK.sub("", run)
    for shift in range(4):
        part = letters[shift:]
        part = part[:-1] if len(part) % 4 == 1 else part
        text = base64.urlsafe_b64decode(part + "==").decode(errors="replace")
        if 4 * text.count("\ufffd") < len(text) and (len(text) >= 2 * _FRAGMENT or "\ufffd" not in text):
            yield text
