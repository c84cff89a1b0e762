"""How much input is accepted. `docs/reference/limits.md` lists these for users."""

import math
import time
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass

from setpoint.model.problems import InvalidInput
from setpoint.model.usage import STACK_BYTES, shown_size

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
    fetch_seconds: float = 30.0
    file_values: int = 3_000_000
    """Keys and values in one file. A map or a list counts twice, and an alias as all that it stands for."""
    stack_depth: int = 32
    resources: int = 100_000
    stack_bytes: int = STACK_BYTES
    """The properties and metadata of all resources together, as `tally.weight` counts them."""
    result_values: int = 1_000_000
    result_characters: int = 32 * 2**20
    replace_work: int = 2**30
    """The length of a text times the number of placeholders sought in it."""
    expression_seconds: float = 1.0
    expression_bytes: int = 400 * 2**20
    validation_seconds: float = 600.0
    """By the clock. This bounds input that does many things, each just within its limit."""
    # Heat's defaults, which decide whether an expression has a value at all.
    yaql_items: int = 200
    yaql_bytes: int = 10_000
    tenant: str = ""
    """Whose work this is. Equal limits share a worker process, so one tenant's expressions take turns."""


_DEFAULT = Limits()
_in_force = ContextVar("limits", default=_DEFAULT)
current = _in_force.get
_deadline = ContextVar("deadline", default=math.inf)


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


@contextmanager
def timed() -> Iterator[None]:
    """Start the clock that `check_time` reads."""
    token = _deadline.set(time.monotonic() + current().validation_seconds)
    try:
        yield
    finally:
        _deadline.reset(token)


def check_time() -> None:
    if time.monotonic() > _deadline.get():
        raise LimitExceeded(f"Validation stopped at the limit of {current().validation_seconds:g} s")


size = shown_size


class LimitExceeded(InvalidInput):
    """Unlike other problems, this ends validation at once."""


def check_file_count(count: int) -> None:
    if count > (most := current().files):
        raise LimitExceeded(f"The stack is over the limit of {most:,} files")


def check_file_size(name: str, length: int) -> None:
    if length > (most := current().file_bytes):
        raise LimitExceeded(f"'{name}' is over the limit of {size(most)} a file")


def check_total_size(length: int) -> None:
    if length > (most := current().bundle_bytes):
        raise LimitExceeded(f"Together the files are over the limit of {size(most)}")
