"""The result of validation, and its assembly."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace

from setpoint.model.definitions import NameCheck
from setpoint.model.problems import InvalidInput, Position, Problem
from setpoint.template.limits import LimitExceeded

MOST_ERRORS = 200
"""Suggestions are slow to find among thousands of names, and nobody reads further."""


@dataclass(frozen=True)
class Report:
    problems: Sequence[Problem]
    """Errors and warnings, in the order of the files and their lines."""
    name_checks: Sequence[NameCheck] = ()

    @property
    def errors(self) -> Sequence[Problem]:
        return [problem for problem in self.problems if not problem.warning]

    @property
    def warnings(self) -> Sequence[Problem]:
        return [problem for problem in self.problems if problem.warning]


class Notes:
    def __init__(self) -> None:
        self.problems: dict[tuple[str, Position | None], Problem] = {}
        self.name_checks: dict[tuple[str, str], NameCheck] = {}
        self.provided: set[tuple[str, str | None]] = set()
        """The kind and name of what the stack makes. The name is None if it is not known yet."""
        self._errors = 0

    def add(self, problems: Iterable[Problem], *, warning: bool = False) -> None:
        """A problem that several stacks share is kept once, and as an error if it is one anywhere."""
        for problem in problems:
            key = (problem.message, problem.position)
            if warning or problem.warning:
                self.problems.setdefault(key, replace(problem, warning=True))
            elif key not in self.problems or self.problems[key].warning:
                self.problems[key] = problem
                self._errors += 1
                if self._errors == MOST_ERRORS:
                    raise LimitExceeded(f"Validation stopped at the limit of {MOST_ERRORS} errors")

    @contextmanager
    def catching(self, *, warning: bool = False) -> Iterator[None]:
        try:
            yield
        except LimitExceeded:
            raise
        except InvalidInput as error:
            self.add(error.problems, warning=warning)

    def ask(self, checks: Iterable[NameCheck]) -> None:
        for check in checks:
            first = self.name_checks.setdefault((check.kind, check.text), check)
            if check.secret and not first.secret:
                self.name_checks[check.kind, check.text] = replace(first, secret=True)

    def report(self, files: Iterable[str]) -> Report:
        checks = [
            check
            for (kind, text), check in self.name_checks.items()
            if (kind, text) not in self.provided and (kind, None) not in self.provided
        ]
        return Report(in_order(self.problems.values(), files), checks)


def in_order(problems: Iterable[Problem], files: Iterable[str]) -> list[Problem]:
    order = {url: index for index, url in enumerate(files)}

    def place(problem: Problem) -> tuple[int, int, int]:
        at = problem.position
        return (order.get(at.file, 0), at.line, at.column) if at else (len(order), 0, 0)

    return sorted(problems, key=place)
