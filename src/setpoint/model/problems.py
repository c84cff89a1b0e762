"""What is wrong with the user's input, and where."""

import difflib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from setpoint.model.characters import as_it_looks, deceptive

_MOST = 200
"""A suggestion compares at most this many characters of a word, with at most this many names."""


@dataclass(frozen=True, slots=True)
class Position:
    """A place in a file of the bundle. Lines and columns count from 1."""

    file: str
    line: int = 1
    column: int = 1


@dataclass(frozen=True, slots=True)
class Problem:
    """An error or a warning. `parents` are the resources that led to a nested template, outermost first."""

    message: str
    position: Position | None = None
    suggestion: str | None = None
    parents: tuple[Position, ...] = ()
    warning: bool = False
    code: tuple[str, ...] = ()
    """For the few problems that a front door tells apart: the kind, and then the names that it is about."""


class SetpointError(Exception):
    """A failure whose message is written for the user."""


class InvalidInput(SetpointError):
    """The input is refused, and nothing has been changed."""

    def __init__(self, *problems: Problem | str) -> None:
        self.problems = tuple(Problem(item) if isinstance(item, str) else item for item in problems)
        super().__init__("; ".join(problem.message for problem in self.problems))


def harmless(text: str) -> str:
    """The text with control characters, and others that do not show, written as escapes."""
    return text if text.isprintable() else "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)


def first_few(names: Sequence[str], most: int = 8, separator: str = ", ") -> str:
    """The first names, and how many more there are. Names that have commas need "; " between them."""
    more, before_and = len(names) - most, " " if separator == ", " else separator
    return separator.join(names[:most]) + (f"{before_and}and {more:,} more" if more > 0 else "")


def did_you_mean(word: object, choices: Iterable[str]) -> str | None:
    text, names = str(word)[:_MOST], list(choices)
    if (odd := deceptive(text)) is None:
        close = closest(text, names)
        odd = deceptive(close) if close and as_it_looks(close) == text else None
        return close and f"Did you mean '{close}'?" + (f" That has {odd}." if odd else "")
    close = closest(as_it_looks(text), names)
    return f"It has {odd}." + (f" Did you mean '{close}'?" if close else "")


def closest(text: str, names: list[str]) -> str | None:
    text = text[:_MOST]
    if len(names) > _MOST:
        # Comparing is slow. One slip leaves half of the word whole, so try the names with the rarer half.
        head, tail = text[: len(text) // 2], text[len(text) // 2 + 1 :]
        halves = ([n for n in names if n.startswith(head)], [n for n in names if n.endswith(tail)])
        names = min(filter(None, halves), key=len, default=names)[:_MOST]
    close = difflib.get_close_matches(text, names, n=1)
    return next(iter(close or (name for name in names if name.lower() == text.lower())), None)


def with_place(problem: Problem) -> str:
    """The problem as one line, for where the template cannot be shown beside it."""
    at = problem.position
    return f"{problem.message} ({at.file.rpartition('/')[2]}, line {at.line})" if at else problem.message
