"""Tells whether the values given for hidden parameters are those that Heat has.

A wrong one would be stored as applied, and the right one would later count as a change, which may replace a
server. Heat masks the parameters but not what it computed from them, so the two results are compared.
"""

import glob
from collections.abc import Iterator, Mapping
from fnmatch import fnmatchcase
from itertools import product, starmap, takewhile
from operator import eq

from setpoint.model.problems import Problem
from setpoint.model.values import MASK, Json, Value, leaves, secret_leaves


class Evidence:
    def __init__(self, hidden: Mapping[str, Value]) -> None:
        self._given = {name: _texts(value) for name, value in hidden.items()}
        self._confirmed: set[str] = set()
        self._refuted: dict[str, str] = {}

    @property
    def is_needed(self) -> bool:
        return bool(self._given)

    def weigh(self, place: str, ours: Value, heats: Json) -> bool:
        """Whether every secret in `ours` is in what Heat computed for the same place.

        A value is blamed only where Heat has another in its very place, since there are other causes.
        """
        secret, theirs = _texts(secret_leaves(ours)), _texts(heats)
        if not theirs or any(MASK in text for text in theirs):
            return True
        lines, their_lines = _lines(secret), _lines(theirs)
        differing, unexplained = lines - their_lines, their_lines - lines
        for name, given in self._given.items():
            sought = _lines(given)
            trials = product(differing, sought, unexplained)
            trimmed = {text.replace(each, each.strip()) for text in secret - theirs for each in given}
            if trimmed & theirs or any(starmap(_differs_only_in, trials)):
                self._refuted.setdefault(name, place)
            elif any(each and each in line for line in lines - differing for each in sought):
                self._confirmed.add(name)
        return not differing

    def problems(self) -> Iterator[Problem]:
        for name, place in sorted(self._refuted.items()):
            message = f"The value given for {name!r} is not the one that Heat used in {place}."
            yield Problem(message, suggestion="Check it, down to any newline at the end of its file.")

    def warnings(self) -> Iterator[str]:
        for name in sorted(self._given.keys() - self._confirmed):
            yield (
                f"Nothing in Heat confirms the value given for {name!r}. If it is wrong, the right one will "
                "later count as a change, and may replace what uses it."
            )


def _differs_only_in(line: str, value: str, other: str) -> bool:
    if not value:
        shared = sum(takewhile(bool, map(eq, line, other)))
        return other.endswith(line[shared:]) and len(other) > len(line)
    return value in line and fnmatchcase(other, "*".join(map(glob.escape, line.split(value))))


def _texts(value: Value) -> set[str]:
    return {str(leaf) for leaf in leaves(value) if leaf is not None}


def _lines(texts: set[str]) -> set[str]:
    return {line for text in texts for line in (text.strip("\n").splitlines() or [""])}
