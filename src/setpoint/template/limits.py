"""How much input is accepted. `docs/limits.md` lists these for users."""

from setpoint.model.problems import InvalidInput

FILE_BYTES = 16 * 2**20
BUNDLE_BYTES = 64 * 2**20
FILES = 5_000
FILE_VALUES = 2_000_000
"""Keys and values in one file, an alias counting as all that it stands for."""
DATA_DEPTH = 100
NUMBER_DIGITS = 1_000
STACK_DEPTH = 32
RESOURCES = 100_000
RESULT_VALUES = 1_000_000
RESULT_CHARACTERS = 32 * 2**20
REPLACE_WORK = 2**30
"""The length of a text times the number of placeholders sought in it."""
CHAIN = 50
"""Conditions that name conditions, and registry entries that name registry entries."""
EXPRESSION_SECONDS = 1.0
EXPRESSION_BYTES = 400 * 2**20
# Heat's defaults, which decide whether an expression has a value at all.
YAQL_ITEMS = 200
YAQL_BYTES = 10_000


class LimitExceeded(InvalidInput):
    """Unlike other problems, this ends validation at once."""
