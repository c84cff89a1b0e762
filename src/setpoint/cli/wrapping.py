"""Fits lines of styled text to a narrow terminal."""

import os
import shutil
from collections.abc import Iterable, Iterator

import click

from setpoint.cli.output import on_terminal

_NARROWEST = 40


def width(*, err: bool = False) -> int | None:
    """The columns to fit into. None in a pipe, which may be searched for sentences, unless COLUMNS is set."""
    if not (on_terminal(err=err) or os.environ.get("COLUMNS", "").isdecimal()):
        return None
    return max(shutil.get_terminal_size().columns, _NARROWEST)


def fitted(lines: Iterable[str], *, err: bool = False) -> Iterator[str]:
    """Break long lines between words. What is carried over is indented below its beginning."""
    columns = width(err=err)
    for line in lines:
        fits = columns is None or (line.isascii() and len(click.unstyle(line)) <= columns)
        yield from [line] if fits or columns is None else _wrapped(line, columns)


def _wrapped(line: str, columns: int) -> list[str]:
    from rich.console import Console
    from rich.text import Text

    console, text = Console(force_terminal=True, color_system="standard", width=columns), Text.from_ansi(line)
    if text.cell_len <= columns:
        return [line]
    indent = min(len(text.plain) - len(text.plain.lstrip()), columns // 4)
    pieces = []
    for number, piece in enumerate(text[indent:].wrap(console, columns - indent - 2)):
        piece.rstrip()
        with console.capture() as drawn:
            console.print(piece, end="", soft_wrap=True)
        pieces.append(" " * (indent + 2 * bool(number)) + drawn.get())
    return pieces
