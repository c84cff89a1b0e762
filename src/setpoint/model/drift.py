"""Drift: how an object in the cloud differs from what was last applied."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from typing import Literal

from setpoint.model.values import Json


@dataclass(frozen=True)
class Deviation:
    property: str
    declared: Json
    actual: Json
    in_place: bool
    """Whether `up --converge` can undo it."""


@dataclass(frozen=True)
class Drift:
    resource: str
    resource_type: str
    status: Literal["changed", "deleted", "broken", "unreadable", "unchecked"]
    """`unchecked` is for a colleague's object, which is no sign of trouble."""
    reason: str
    differences: tuple[Deviation, ...] = ()
    repair: Literal["up", "converge", "replace"] | None = None
    """The step that undoes all of it, if there is one."""
    loses: str | None = None
    """The data that this step would lose."""
    advice: str = ""
    """What else the user should know, such as why no step helps."""


def matches(pattern: str, path: str) -> bool:
    """Whether a path fits a pattern in which `*` stands for any text within one name."""
    wanted, names = pattern.split("/"), path.split("/")
    return len(wanted) == len(names) and all(map(fnmatchcase, names, wanted))


def ignored_properties(ignored: Mapping[str, Sequence[str]], path: str) -> set[str]:
    return {key for pattern, keys in ignored.items() if matches(pattern, path) for key in keys}
