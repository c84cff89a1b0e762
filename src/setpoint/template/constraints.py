"""Whether a value meets a constraint. Parameters and properties share these."""

import contextlib
from collections.abc import Callable

from setpoint.model.problems import did_you_mean
from setpoint.model.schema import AllowedPattern, AllowedValues, Constraint, Custom, Length, Modulo, Range
from setpoint.model.values import Unknown, Value, is_known
from setpoint.template import bounded
from setpoint.template.custom_constraints import check_custom
from setpoint.template.values import Refusal, TooMuch, kind_name, quoted, to_boolean, to_number

_AS_KIND: dict[str, Callable[[Value], Value]] = {
    "string": str,
    "integer": to_number,
    "number": to_number,
    "boolean": to_boolean,
}


def check_constraint(constraint: Constraint, value: Value, kind: str) -> None:
    """Raises `Refusal` with the end of a sentence about the value, which has no `Secret` wrappers."""
    if isinstance(value, Unknown) or not (isinstance(constraint, Length) or is_known(value)):
        return
    try:
        _check(constraint, value, kind)
    except TooMuch:
        raise
    except Refusal as refusal:
        if not constraint.description:
            raise
        message = f"{refusal.message} ({' '.join(str(constraint.description).split())})"
        raise Refusal(message, refusal.detail, refusal.suggestion) from None


def describe(constraint: Constraint) -> str:
    match constraint:
        case Range(low, high):
            return _bounds(low, high)
        case Length(low, high):
            return f"length {_bounds(low, high)}"
        case Modulo(step, offset):
            return f"a multiple of {step} plus {offset}"
        case AllowedValues(allowed):
            return f"one of {', '.join(map(str, allowed))}"
        case AllowedPattern(pattern):
            return f"matches {pattern}"
        case Custom(name):
            return name


def _check(constraint: Constraint, value: Value, kind: str) -> None:
    match constraint:
        case Range(low, high):
            if _outside(to_number(value), low, high):
                raise Refusal(f"must be {_bounds(low, high)}", quoted(value))
        case Length(low, high):
            if not isinstance(value, str | list | dict):
                raise Refusal(f"has no length, being {kind_name(value)}", suggestion="Put it in quotes.")
            if _outside(len(value), low, high):
                raise Refusal(f"must have a length of {_bounds(low, high)}", f"it has {len(value)}")
        case Modulo(step, offset):
            with contextlib.suppress(OverflowError):
                if to_number(value) % step == offset:
                    return
            raise Refusal(f"must be a multiple of {step} plus {offset}", quoted(value))
        case AllowedValues(allowed):
            _check_allowed(list(allowed), value, kind)
        case AllowedPattern(pattern):
            if not isinstance(value, str):
                raise Refusal(f"must be text, not {kind_name(value)}", suggestion="Put it in quotes.")
            if not bounded.matches(pattern, value):
                raise Refusal(f"must match the pattern {quoted(pattern)}", quoted(value))
        case Custom(name):
            check_custom(name, value)


def _check_allowed(allowed: list[Value], value: Value, kind: str) -> None:
    if isinstance(value, list):
        wrong = [item for item in value if item not in allowed]
    else:
        convert = _AS_KIND.get(kind, lambda item: item)
        try:
            choices = [convert(item) for item in allowed]
        except Refusal as refusal:
            raise Refusal(f"has allowed values that {refusal.message}", refusal.detail) from None
        wrong = [] if convert(value) in choices else [value]
    if wrong:
        listed = ", ".join(map(quoted, allowed[:20])) + (", ..." if len(allowed) > 20 else "")
        close = did_you_mean(wrong[0], map(str, allowed))
        raise Refusal("is not an allowed value", f"{quoted(wrong[0])} is none of {listed}", close)


def _outside(number: float, low: float | None, high: float | None) -> bool:
    return (low is not None and number < low) or (high is not None and number > high)


def _bounds(low: float | None, high: float | None) -> str:
    if low is None or high is None:
        return f"at most {high}" if low is None else f"at least {low}"
    return f"{low} to {high}"
