"""Folds the changes that are the same for several members of a group into one entry."""

from collections.abc import Callable, Collection
from dataclasses import dataclass
from itertools import groupby

from setpoint.model.plans import Change, Plan

_AFTER_A_PATH = ("/", ",", " ", ";", "\x1b", "\n")


@dataclass
class Entry:
    change: Change
    """The first of those that it stands for."""
    path: str
    """With `*` for the member's name, if it stands for several. So it is in the reason and the details."""
    reason: str
    details: list[str]
    members: list[str]

    @property
    def member_names(self) -> str:
        """All of them, with runs of numbers as ranges: `0-9, 12`."""
        numbers = sorted(
            int(each)
            for each in self.members
            if each.isascii() and each.isdecimal() and each == str(int(each))
        )
        if len(numbers) < len(self.members):
            return ", ".join(self.members)
        runs = (
            [number for _, number in run]
            for _, run in groupby(enumerate(numbers), lambda pair: pair[1] - pair[0])
        )
        return ", ".join(f"{run[0]}-{run[-1]}" if len(run) > 2 else ", ".join(map(str, run)) for run in runs)


def fold(plan: Plan, details: Callable[[Change], list[str]]) -> list[Entry]:
    entries: dict[object, Entry] = {}
    groups = frozenset(plan.groups)
    for number, change in enumerate(plan.changes):
        lines = [change.resource, change.reason.replace("\n", " "), *details(change)]
        text, names = _generalised("\n".join(lines) + "\n", change.resource, groups)
        key = (change.action, change.resource_type, text) if names else number
        if (entry := entries.get(key)) is None:
            entries[key] = Entry(change, change.resource, change.reason, lines[2:], ["/".join(names)])
            continue
        entry.members.append("/".join(names))
        entry.path, entry.reason, *entry.details = text.split("\n")[:-1]
    return list(entries.values())


def _generalised(text: str, path: str, groups: Collection[str]) -> tuple[str, list[str]]:
    """The text with `*` for each member on the way to this path, and the names of those members."""
    names, segments = list[str](), path.split("/")
    for depth in range(len(segments) - 1, 0, -1):
        if (group := "/".join(segments[:depth])) in groups:
            names.insert(0, segments[depth])
            for end in _AFTER_A_PATH:
                text = text.replace(f"{group}/{segments[depth]}{end}", f"{group}/*{end}")
    return text, names
