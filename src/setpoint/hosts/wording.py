"""Lists of names in messages."""

from collections.abc import Sequence

from setpoint.model.problems import first_few

_MOST_NAMED = 5


def some_of(names: Sequence[str]) -> str:
    """The first few names, and how many more there are."""
    return first_few(names, _MOST_NAMED)
