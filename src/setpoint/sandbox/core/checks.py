"""Checks of request fields. Each returns the value as the cloud keeps it, or raises ValueError."""

import ipaddress
import re
import uuid
from collections.abc import Callable, Collection, Mapping
from typing import Any, TypeAlias

from setpoint.sandbox.core.api import Refusal
from setpoint.sandbox.core.store import Row

Check: TypeAlias = Callable[[Any], Any]


class _InvalidField(ValueError):
    pass


def _at(name: object, value: Any, check: Check) -> Any:
    """As in Nova and Cinder, an error names the innermost field and quotes its value in full."""
    try:
        return check(value)
    except _InvalidField:
        raise
    except ValueError as error:
        raise _InvalidField(f"Invalid input for field/attribute {name}. Value: {value}. {error}") from None


def anything(value: Any) -> Any:
    return value


def text(longest: int = 255, shortest: int = 0, pattern: str | None = None) -> Check:
    def check(value: Any) -> str:
        if not isinstance(value, str):
            raise ValueError(f"{value!r} is not of type 'string'")
        if len(value) > longest:
            raise ValueError(f"{value!r} is too long")
        if len(value) < shortest:
            raise ValueError(f"{value!r} is too short")
        if pattern and not re.fullmatch(pattern, value):
            raise ValueError(f"{value!r} does not match {pattern!r}")
        return value

    return check


def integer(lowest: int = 0, highest: int = 2**31 - 1) -> Check:
    def check(value: Any) -> int:
        if not isinstance(value, int | str) or not re.fullmatch(r"-?\d+", str(value)):
            raise ValueError(f"{value!r} is not an integer")
        if not lowest <= int(value) <= highest:
            raise ValueError(f"{value!r} is not between {lowest} and {highest}")
        return int(value)

    return check


def boolean(value: Any) -> bool:
    word = str(value).lower()
    if word not in ("true", "1", "on", "yes", "false", "0", "off", "no"):
        raise ValueError(f"{value!r} is not a boolean")
    return word in ("true", "1", "on", "yes")


def one_of(*allowed: object) -> Check:
    def check(value: Any) -> Any:
        if value not in allowed:
            raise ValueError(f"{value!r} is not one of {list(allowed)}")
        return value

    return check


def optional(inner: Check) -> Check:
    return lambda value: None if value is None else inner(value)


def identifier(value: Any) -> str:
    try:
        uuid.UUID(value)
    except (ValueError, TypeError, AttributeError):
        raise ValueError(f"{value!r} is not a valid UUID") from None
    return str(value)


def address(value: Any) -> str:
    return str(ipaddress.ip_address(text()(value)))


def cidr(value: Any) -> str:
    if "/" not in text()(value):
        raise ValueError(f"{value!r} is not a CIDR: it has no prefix length")
    return str(ipaddress.ip_interface(value))


def list_of(item: Check, *, longest: int | None = None, unique: bool = False) -> Check:
    def check(value: Any) -> list[Any]:
        if not isinstance(value, list):
            raise ValueError(f"{value!r} is not of type 'array'")
        if longest is not None and len(value) > longest:
            raise ValueError(f"{value!r} is too long")
        items = [_at(index, each, item) for index, each in enumerate(value)]
        if unique and len({repr(each) for each in items}) < len(items):
            raise ValueError(f"{value!r} has duplicate items")
        return items

    return check


def map_of(key: Check, item: Check) -> Check:
    def check(value: Any) -> Row:
        if not isinstance(value, dict):
            raise ValueError(f"{value!r} is not of type 'object'")
        return {key(name): _at(name, each, item) for name, each in value.items()}

    return check


def record(fields: Mapping[str, Check], required: Collection[str] = (), *, closed: bool = True) -> Check:
    def check(value: Any) -> Row:
        given = map_of(anything, anything)(value)
        if missing := [name for name in required if name not in given]:
            raise ValueError(f"{missing[0]!r} is a required property")
        if closed and (unknown := [name for name in given if name not in fields]):
            raise ValueError(f"Additional properties are not allowed ({unknown[0]!r} was unexpected)")
        return {name: _at(name, each, fields.get(name, anything)) for name, each in given.items()}

    return check


def checked(name: str, value: Any, check: Check) -> Any:
    """The checked value, or a 400."""
    try:
        return _at(name, value, check)
    except ValueError as error:
        raise Refusal(400, str(error)) from None
