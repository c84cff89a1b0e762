"""Maps and lists that remember where each of their items is written."""

from collections.abc import Iterable

from setpoint.model.problems import Position
from setpoint.model.values import Json

_COLUMNS = 2**32


def mark(line: int, column: int) -> int:
    """A line and a column, counted from 0, as one number: a large file has a million of them."""
    return line * _COLUMNS + column


def position(file: str, packed: int) -> Position:
    line, column = divmod(packed, _COLUMNS)
    return Position(file, line + 1, column + 1)


class Map(dict[str, Json]):
    __slots__ = ("file", "marks")

    def __init__(self, file: str) -> None:
        self.file = file
        self.marks: dict[str, tuple[int, int]] = {}

    def key_at(self, key: str) -> Position:
        return position(self.file, self.marks[key][0])

    def at(self, key: str) -> Position:
        """Where the value is, or its key if the value is a block that starts further down."""
        key_mark, value_mark = self.marks[key]
        same_line = key_mark // _COLUMNS == value_mark // _COLUMNS
        return position(self.file, value_mark if same_line else key_mark)

    def value_at(self, key: str) -> Position:
        return position(self.file, self.marks[key][1])


class Seq(list[Json]):
    __slots__ = ("file", "marks")

    def __init__(self, file: str) -> None:
        self.file = file
        self.marks: list[int] = []

    @classmethod
    def of(cls, file: str, items: Iterable[Json], at: int) -> "Seq":
        made = cls(file)
        made += items
        made.marks = [at] * len(made)
        return made

    def at(self, index: int) -> Position:
        return position(self.file, self.marks[index])


def locate(node: Json, path: Iterable[str | int], start: Position, *, key: bool = False) -> Position:
    """The place as far along `path` as is written. With `key`, that of the last key, not of its value."""
    for step in path:
        if isinstance(node, Map) and isinstance(step, str) and step in node:
            start, node = node.key_at(step) if key else node.at(step), node[step]
        elif isinstance(node, Seq) and isinstance(step, int) and 0 <= step < len(node):
            start, node = node.at(step), node[step]
        else:
            break
    return start


def plain(node: Json) -> Json:
    """A copy made of ordinary dicts and lists."""
    if isinstance(node, dict):
        return {key: plain(item) for key, item in node.items()}
    if isinstance(node, list):
        return [plain(item) for item in node]
    return node
