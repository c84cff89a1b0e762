"""The result of each test on the lab's Heat."""

from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

FILE = Path(__file__).with_name("baseline.tsv")


class Row(NamedTuple):
    id: str
    result: str
    seconds: float = 0
    reason: str = ""


def read() -> dict[str, Row]:
    _, *lines = (line.split("\t") for line in FILE.read_text().splitlines())
    return {id: Row(id, result, float(seconds), *reason) for id, result, seconds, *reason in lines}


def write(rows: Iterable[Row]) -> None:
    FILE.write_text("".join("\t".join(map(str, row)).rstrip() + "\n" for row in [Row._fields, *sorted(rows)]))
