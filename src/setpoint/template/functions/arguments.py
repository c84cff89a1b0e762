"""Checks that several functions make of their arguments."""

from collections.abc import Callable

from setpoint.model.problems import did_you_mean
from setpoint.model.values import Unknown, Value
from setpoint.template.expressions import Expression, decided
from setpoint.template.values import Refusal, is_reference, kind_name


def list_of(usage: str, least: int, most: float | None = None) -> Callable[[Expression], None]:
    """A check for a list of `least` to `most` items, or of exactly `least`."""

    def check(args: Expression) -> None:
        if not isinstance(args, list) or not least <= len(args) <= (most or least):
            raise Refusal(f"the arguments must be {usage}")

    return check


def require_keys(args: Expression, *keys: str) -> None:
    if not isinstance(args, dict):
        raise Refusal(f"the arguments must be a map with {' and '.join(keys)}")
    for key in keys:
        if key not in args:
            close = did_you_mean(key, args)
            raise Refusal(f"'{key}' is missing", suggestion=close and f"Did you mean '{key}'?")


def allow_keys(args: Expression, *keys: str) -> None:
    for key in args:
        if key not in keys:
            raise Refusal(f"it takes only {', '.join(keys)}", f"found '{key}'", did_you_mean(key, keys))


def as_text(value: Value, what: str) -> str:
    if not isinstance(decided(value), str):
        raise Refusal(f"{what} must be text, not {kind_name(value)}")
    return str(value)


def _structure(value: Value) -> Value:
    """`decided`, except that an unknown id passes: it is text, even before it is known."""
    return value if isinstance(value, Unknown) and is_reference(value) else decided(value)


def as_list(value: Value, what: str) -> list[Value]:
    """Null counts as empty."""
    if _structure(value) is None:
        return []
    if not isinstance(value, list):
        raise Refusal(f"{what} must be a list, not {kind_name(value)}")
    return value


def as_map(value: Value, what: str) -> dict[Value, Value]:
    """Null counts as empty."""
    if _structure(value) is None:
        return {}
    if not isinstance(value, dict):
        raise Refusal(f"{what} must be a map, not {kind_name(value)}")
    return value
