"""Tables as text, with one record on each line so that other programs can parse them."""

import json
from collections.abc import Iterable, Iterator, Mapping, Sequence

from setpoint.cli.output import say, styled
from setpoint.model.problems import harmless
from setpoint.model.values import Json

_STATUS_COLOURS = {"COMPLETE": "green", "FAILED": "red", "PROGRESS": "yellow"}
_WIDEST_COLUMN = 60


def show_table(
    headings: Sequence[str], records: Iterable[Sequence[str | None]], *, err: bool = False
) -> None:
    rows = [[harmless(cell or "-") for cell in record] for record in records]
    widths = [min(_WIDEST_COLUMN, max(map(len, column))) for column in zip(headings, *rows, strict=True)]
    widths[-1] = 0

    def cell(heading: str, text: str, width: int) -> str:
        return styled(text.ljust(width), status_colour(text) if heading == "STATUS" else None)

    heading = styled("  ".join(map(str.ljust, headings, widths)), bold=True)
    say("\n".join([heading, *("  ".join(map(cell, headings, row, widths)) for row in rows)]), err=err)


def status_colour(status: str) -> str | None:
    return _STATUS_COLOURS.get(status.rpartition("_")[2])


def value_lines(values: Mapping[str, Json], indent: str = "") -> Iterator[str]:
    """Names and values as lines. Text is not quoted, so that it can be copied."""
    for name, value in values.items():
        text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, default=str)
        if not isinstance(value, str) and len(text) > _WIDEST_COLUMN:
            text = json.dumps(value, ensure_ascii=False, indent=2, default=str)
        label, lines = indent + styled(f"{name}:", bold=True), text.removesuffix("\n").split("\n")
        if len(lines) == 1:
            yield f"{label} {styled(lines[0])}"
        else:
            yield label
            yield from (f"{indent}  {styled(line)}" for line in lines)
