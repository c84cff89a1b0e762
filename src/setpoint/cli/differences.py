"""An old and a new value as a few lines that show only what differs."""

import difflib
import json
from collections.abc import Iterator
from functools import lru_cache
from itertools import islice
from os.path import commonprefix

from setpoint.cli.output import styled
from setpoint.model.values import MASK, Json, same

_SHORT = 70
"""Two values are shown whole if their lengths add up to no more than this."""
_LONGEST = 200
_MOST_LINES = 40
_CONTEXT = 20


def difference_lines(name: str, old: Json, new: Json, note: str = "") -> list[str]:
    """The lines that show one difference. `note` is added to the first."""
    lines = list(islice(_compare(name, old, new), _MOST_LINES + 1))
    lines = lines or [_arrow(name, _compact(old), _compact(new))]  # They differ only in order.
    if len(lines) > _MOST_LINES:
        lines[-1] = styled(f"... more of {name} differs; -f json has all of it", dim=True)
    lines[0] += f"  {note}" if note else ""
    return lines


def property_lines(name: str, value: Json) -> Iterator[str]:
    """The lines that show the whole value of a new resource's property."""
    if _has_lines(value):
        lines = value.rstrip("\n").split("\n")
        yield styled(f"{name}:")
        yield from (styled(f"  {_cut(line)}", dim=True) for line in lines[:_MOST_LINES])
        if len(lines) > _MOST_LINES:
            yield styled(f"  ... and {len(lines) - _MOST_LINES:,} more lines; -f json has them", dim=True)
    elif isinstance(value, dict | list) and len(_compact(value)) > _SHORT // 2:
        items = value.items() if isinstance(value, dict) else enumerate(value)
        for key, item in items:
            yield from property_lines(f"{name}.{key}" if isinstance(value, dict) else f"{name}[{key}]", item)
    elif _without_unset(value) not in (None, "", [], {}):
        yield styled(f"{name}: {_cut(_compact(value))}")


def _compare(name: str, old: Json, new: Json) -> Iterator[str]:
    before, after = _compact(old), _compact(new)
    if same(old, new) and MASK in before and len(before) > _SHORT // 2:
        yield _arrow(name, MASK, MASK)  # Only a secret in it differs.
    elif same(old, new) or (len(before) + len(after) <= _SHORT and not (_has_lines(old) and _has_lines(new))):
        yield _arrow(name, before, after)
    elif isinstance(old, dict) and isinstance(new, dict):
        old, new = json.loads(json.dumps([old, new], default=str))  # Keys become text, as when stored.
        for key in {**old, **new}:
            if not same(old.get(key), new.get(key)):
                yield from _compare(f"{name}.{key}", old.get(key), new.get(key))
    elif isinstance(old, list) and isinstance(new, list):
        yield from _compare_lists(name, old, new)
    elif isinstance(old, str) and isinstance(new, str) and (_has_lines(old) or _has_lines(new)):
        yield styled(f"{name}:")
        yield from _compare_text(old, new)
    else:
        yield _arrow(name, before, after)


def _compare_lists(name: str, old: list[Json], new: list[Json]) -> Iterator[str]:
    before, after = ([_compact(item) for item in side] for side in (old, new))
    for tag, start, end, new_start, new_end in difflib.SequenceMatcher(None, before, after).get_opcodes():
        if tag == "replace" and end - start == new_end - new_start:
            for index, item in enumerate(new[new_start:new_end], start):
                if before[index] != _compact(item):
                    yield from _compare(f"{name}[{index}]", old[index], item)
        elif tag != "equal":
            yield from (f"{styled(name)}: {styled(f'- {_cut(item)}', 'red')}" for item in before[start:end])
            yield from (
                f"{styled(name)}: {styled(f'+ {_cut(item)}', 'green')}" for item in after[new_start:new_end]
            )


@lru_cache(maxsize=16)  # The members of a group share their user data.
def _compare_text(old: str, new: str) -> list[str]:
    lines = []
    for line in islice(difflib.unified_diff(old.split("\n"), new.split("\n"), n=1), 2, _MOST_LINES + 2):
        if line.startswith("@@"):
            lines.append(styled(f"  at line {line.split()[1][1:].partition(',')[0]}", dim=True))
        else:
            colour = {"-": "red", "+": "green"}.get(line[0])
            lines.append(styled(f"  {line[0]} {_cut(line[1:])}", colour, dim=not colour))
    return lines


def _arrow(name: str, before: str, after: str) -> str:
    if max(len(before), len(after)) > _LONGEST and before != after:
        alike = len(commonprefix([before, after])) - _CONTEXT  # noqa: RUF071
        before, after = (f"...{side[alike:]}" if alike > 0 else side for side in (before, after))
    return f"{styled(name)}: {styled(_cut(before), 'red')} -> {styled(_cut(after), 'green')}"


def _has_lines(value: Json) -> bool:
    return isinstance(value, str) and "\n" in value.rstrip("\n")


def _cut(text: str) -> str:
    return text if len(text) <= _LONGEST else f"{text[:_LONGEST]}..."


def _compact(value: Json) -> str:
    if value is None:
        return "(not set)"
    if isinstance(value, str) and (value == MASK or value.endswith(", known after apply)")):
        return value
    return json.dumps(_without_unset(value), ensure_ascii=False, default=str)


def _without_unset(value: Json) -> Json:
    """A value without the unset keys that a schema adds for what the template leaves out."""
    if isinstance(value, dict):
        return {key: _without_unset(item) for key, item in value.items() if item is not None}
    return [_without_unset(item) for item in value] if isinstance(value, list) else value
