"""Shows what is wrong with the user's input: as text with the source line, or as JSON."""

import re
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import click

from setpoint.model.bundle import Bundle
from setpoint.model.problems import InvalidInput, Position, Problem, harmless
from setpoint.model.values import Json

if TYPE_CHECKING:
    from setpoint.template.hidden import HiddenLines

WIDTH = 120
_LINE_BREAK = re.compile("\r\n|[\n\r\x85\u2028\u2029]")  # as YAML counts them


def render_problems(
    problems: Iterable[Problem], bundle: Bundle | None = None, *, colour: bool = False
) -> str:
    sources = _Sources(bundle)
    text = "\n\n".join("\n".join(_describe(problem, sources)) for problem in problems)
    return text if colour else click.unstyle(text)


def problems_as_json(problems: Iterable[Problem], bundle: Bundle | None = None) -> list[Json]:
    sources = _Sources(bundle)

    def place(at: Position | None) -> dict[str, Json]:
        return {"file": at and file_name(at.file), "line": at and at.line, "column": at and at.column}

    return [
        {
            "severity": "warning" if problem.warning else "error",
            "message": problem.message,
            **place(problem.position),
            "source": sources.line(problem.position),
            "parents": [place(parent) for parent in problem.parents],
            "suggestion": _advice(problem),
        }
        for problem in problems
    ]


def tally(problems: Sequence[Problem]) -> str:
    """A count of the problems, such as "2 errors, 1 warning"."""
    warnings = sum(problem.warning for problem in problems)
    counts = {"error": len(problems) - warnings, "warning": warnings}
    return ", ".join(f"{count} {noun}{'s' * (count > 1)}" for noun, count in counts.items() if count)


def file_name(url: str) -> str:
    """A local file as a path, relative if it is under the current folder. A URL without its password."""
    from setpoint.client.inputs import to_path

    path = to_path(url)
    if path is None:
        return re.sub(r"(?<=://)[^/]*@", "", url)
    return str(path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path)


class _Sources:
    def __init__(self, bundle: Bundle | None) -> None:
        self._bundle = bundle
        self._lines: dict[str, list[str]] = {}

    @cached_property
    def _hidden(self) -> "HiddenLines | None":
        from setpoint.resources.catalog import Catalog
        from setpoint.template.hidden import HiddenLines

        assert self._bundle is not None
        try:
            return HiddenLines(self._bundle, Catalog())
        except InvalidInput:  # It is over a limit.
            return None

    def line(self, at: Position | None) -> str | None:
        if at is None or self._bundle is None or at.file not in self._bundle.files:
            return None
        if at.file not in self._lines:
            self._lines[at.file] = _LINE_BREAK.split(self._bundle.files[at.file].removeprefix("\ufeff"))
        lines = self._lines[at.file]
        if at.line > len(lines) or not self._hidden or self._hidden.hides(at.file, at.line, lines):
            return None
        return lines[at.line - 1]


def _where(at: Position) -> str:
    return harmless(f"{file_name(at.file)}:{at.line}:{at.column}")


def _describe(problem: Problem, sources: _Sources) -> Iterator[str]:
    at, (severity, colour) = problem.position, ("warning", "yellow") if problem.warning else ("error", "red")
    heading = f"{click.style(f'{severity}:', fg=colour, bold=True)} {harmless(problem.message)}"
    yield f"{click.style(f'{_where(at)}:', bold=True)} {heading}" if at else heading
    if at and (line := sources.line(at)) and line.strip():
        before, after = _excerpt(line, at.column - 1)
        number = f"{at.line:>5}"
        yield f"{click.style(f'{number} |', dim=True)} {before}{after}".rstrip()
        margin = click.style(f"{' ' * len(number)} |", dim=True)
        yield f"{margin} {' ' * _columns(before)}{click.style('^', fg=colour, bold=True)}"
    for parent in reversed(problem.parents):
        yield f"  included from {_where(parent)}"
    if advice := _advice(problem):
        yield f"  {click.style(harmless(advice), fg='cyan')}"


def _advice(problem: Problem) -> str | None:
    """The problem's suggestion, in terms of the command's own options where one helps."""
    match problem.code:
        case ("no value", name) if not problem.parents:
            return f"Give it with --parameter {name}=VALUE or in an environment, or declare a default."
        case ("refused change", path):
            return f"Undo it, or ask for a new one with --replace {path}."
        case ("unavailable type", _, "planned"):
            return "`setpoint types` lists the types that are."
    return problem.suggestion


def _excerpt(line: str, index: int) -> tuple[str, str]:
    """Split a line at the index. A long line, as in compact JSON, is shortened around it."""
    start = 0 if len(line) <= WIDTH else max(0, index - WIDTH // 2)
    before = ("..." if start else "") + line[start:index]
    after = line[index : start + WIDTH] + ("..." if len(line) > start + WIDTH else "")
    return harmless(before), harmless(after)


def _columns(text: str) -> int:
    return sum(0 if unicodedata.combining(c) else 1 + (unicodedata.east_asian_width(c) in "WF") for c in text)
