"""What an object in the cloud shows of the stack that made it."""

import re
from dataclasses import dataclass

MARKED = "setpoint-stk"
MARK = re.compile(MARKED + "[a-z2-7]{7}")
"""A stack's mark. Its tokens start with it, and its objects carry it where a listing can filter by it."""


def mark_in(token: str) -> str | None:
    """The mark that a token starts with. Those of version 0.1 are wholly random."""
    match = MARK.match(token)
    return match and match[0]


@dataclass(frozen=True)
class Clues:
    """What a stack's objects of one kind can be told by, without its state."""

    mark: str
    prefixes: frozenset[str]
    """Every generated name starts with one of these."""
    names: frozenset[str]
    """The names that the template gives."""
    is_new: bool = False
    """The state has no such stack, so it is worth a request to ask by name for what lacks the mark."""


@dataclass(frozen=True, slots=True)
class Listed:
    """One object of a listing."""

    id: str
    name: str
    token: str | None = None
    """The token of the instance for which the object was made, if the object still carries it."""
    copied: bool = False
    """The token is a copy of another object's, as on a volume that was made from a backup."""
    marked: bool = False
    """It carries the mark that it was sought by."""
