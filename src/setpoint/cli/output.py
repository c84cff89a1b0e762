"""Writing to the terminal or a pipe. All text that comes from templates or clouds goes through `styled`."""

import json
import os
import sys
from collections.abc import Sequence
from enum import IntEnum

import click

from setpoint.cli.problems import render_problems
from setpoint.model.bundle import Bundle
from setpoint.model.problems import Problem, harmless
from setpoint.model.values import Json

_BUNDLE = "setpoint.bundle"


class Exit(IntEnum):
    DONE = 0
    FAILED = 1
    BAD_INPUT = 2
    DRIFT = 3
    """Also for `plan --exit-code`, if there are changes."""


def styled(text: str, colour: str | None = None, *, bold: bool = False, dim: bool = False) -> str:
    text = harmless(text)
    if not (colour or bold or dim):
        return text
    return click.style(text, fg=colour, bold=bold or None, dim=dim or None)


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def protected_names(paths: Sequence[str]) -> list[str]:
    return [each or "the whole stack" for each in paths]


def duration(seconds: float) -> str:
    return f"{max(seconds, 0):.1f}s" if seconds < 60 else f"{seconds // 60:.0f}m{int(seconds % 60):02}s"


def on_terminal(*, err: bool = False) -> bool:
    stream = sys.stderr if err else sys.stdout
    return stream is not None and stream.isatty() and os.environ.get("TERM") != "dumb"


def say(text: str = "", *, err: bool = False, end_line: bool = True) -> None:
    """Print text. Styles are dropped in a pipe, and under NO_COLOR."""
    click.echo(text, nl=end_line, err=err, color=on_terminal(err=err) and not os.environ.get("NO_COLOR"))


def warning_line(text: str) -> str:
    return f"{styled('warning:', 'yellow', bold=True)} {styled(text)}"


def say_warning(text: str) -> None:
    say(warning_line(text), err=True)


def say_error(text: str) -> None:
    say(f"{styled('error:', 'red', bold=True)} {styled(text)}", err=True)


def print_text(text: str) -> None:
    """Print a file or a value: exactly in a pipe, and on a terminal without control characters."""
    if sys.stdout is not None and sys.stdout.isatty():
        text = "\n".join(harmless(line.expandtabs()) for line in text.replace("\r\n", "\n").split("\n"))
    click.echo(text, nl=not text.endswith("\n"), color=True)


def print_json(data: Json) -> None:
    click.echo(json.dumps(data, indent=2, default=str))


def remember_bundle(bundle: Bundle) -> Bundle:
    """Let any problem that is reported later quote its line from this bundle."""
    click.get_current_context().meta[_BUNDLE] = bundle
    return bundle


def report_problems(problems: Sequence[Problem], bundle: Bundle | None = None) -> None:
    if problems:
        bundle = bundle or click.get_current_context().meta.get(_BUNDLE)
        say(render_problems(problems, bundle, colour=True), err=True)
