"""How much input is accepted. `docs/limits.md` lists these for users."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass

from setpoint.model.problems import InvalidInput

# These keep Python's own recursion and arithmetic in bounds, so they are not a caller's choice.
DATA_DEPTH = 100
NUMBER_DIGITS = 1_000
CHAIN = 50
"""Conditions that name conditions, and registry entries that name registry entries."""


@dataclass(frozen=True)
class Limits:
    """The defaults are those of the command line."""

    file_bytes: int = 16 * 2**20
    bundle_bytes: int = 64 * 2**20
    files: int = 5_000
    file_values: int = 2_000_000
    """Keys and values in one file, an alias counting as all that it stands for."""
    stack_depth: int = 32
    resources: int = 100_000
    result_values: int = 1_000_000
    result_characters: int = 32 * 2**20
    replace_work: int = 2**30
    """The length of a text times the number of placeholders sought in it."""
    expression_seconds: float = 1.0
    expression_bytes: int = 400 * 2**20
    # Heat's defaults, which decide whether an expression has a value at all.
    yaql_items: int = 200
    yaql_bytes: int = 10_000


_DEFAULT = Limits()
_in_force = ContextVar("limits", default=_DEFAULT)
current = _in_force.get


@contextmanager
def enforcing(limits: Limits) -> Iterator[None]:
    """Apply these limits to all template work in the block, and in the tasks that it starts.

    A stack's expressions are evaluated all through an operation, so a service wraps the whole of it.
    """
    token = _in_force.set(limits)
    try:
        yield
    finally:
        _in_force.reset(token)


def size(count: int) -> str:
    return f"{count >> 20} MiB" if count % 2**20 == 0 else f"{count:,} bytes"


class LimitExceeded(InvalidInput):
    """Unlike other problems, this ends validation at once."""
