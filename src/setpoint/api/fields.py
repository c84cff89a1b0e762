"""The fields of a body or a query, each of the type that it must have."""

import json
import re
from collections.abc import Mapping
from typing import TypeVar

from setpoint.api.errors import bad_request, over_limit
from setpoint.model.values import Json
from setpoint.template import limits
from setpoint.template.parsing import count_json_values

T = TypeVar("T")

_NAMES: dict[type, str] = {str: "text", dict: "a map", list: "a list"}
_LONGEST_TAG = 80
_MOST_TAGS = 1_000
_MOST_VALUES = 1_000_000
TOO_DEEP = f"The body is nested beyond the limit of {limits.DATA_DEPTH} levels."


class Fields:
    """Typed access to fields. Null counts as left out. No message quotes a value, which may be secret."""

    def __init__(self, values: Mapping[str, Json]) -> None:
        self.values = values

    def __contains__(self, name: str) -> bool:
        return self.values.get(name) is not None

    def get(self, name: str, kind: type[T]) -> T | None:
        value = self.values.get(name)
        if value is None or isinstance(value, kind):
            return value
        raise bad_request(f"{name} must be {_NAMES[kind]}.")

    def text(self, name: str, longest: int = 255) -> str | None:
        if (value := self.get(name, str)) and len(value) > longest:
            raise bad_request(f"{name} is longer than {longest:,} characters.")
        return value

    def required(self, name: str, longest: int = 255) -> str:
        if not (value := self.text(name, longest)):
            raise bad_request(f"{name} is missing.")
        return value

    def texts(self, name: str) -> list[str]:
        items = self.get(name, list) or []
        if not all(isinstance(item, str) for item in items):
            raise bad_request(f"{name} must be a list of texts.")
        return items

    def flag(self, name: str, default: bool = False) -> bool:
        if name not in self:
            return default
        if (word := str(self.values[name]).lower()) not in ("true", "false"):
            raise bad_request(f"{name} must be true or false.")
        return word == "true"

    def number(self, name: str) -> int | None:
        if self.values.get(name) in (None, ""):
            return None
        if not re.fullmatch(r"[0-9]{1,15}", str(self.values[name])):
            raise bad_request(f"{name} must be a whole number that is not negative.")
        return int(self.values[name])

    def tags(self, name: str) -> list[str]:
        given = self.values.get(name)
        tags = list(
            dict.fromkeys(filter(None, given.split(",") if isinstance(given, str) else self.texts(name)))
        )
        if any(len(tag) > _LONGEST_TAG or "," in tag for tag in tags):
            raise bad_request(f"Each of {name} must have no comma, and at most {_LONGEST_TAG} characters.")
        if len(tags) > _MOST_TAGS:
            raise over_limit(f"{name} is over the limit of {_MOST_TAGS:,} tags.")
        return tags


def read_json(content: bytes) -> Json:
    """The body as JSON, or None if it is empty."""
    try:
        text = content.decode(json.detect_encoding(content), "surrogatepass")
        if len(text) > _MOST_VALUES and count_json_values(text) > _MOST_VALUES:
            raise over_limit(f"The body is over the limit of {_MOST_VALUES:,} values.")
        value = json.loads(text) if content.strip() else None
    except json.JSONDecodeError as error:
        raise bad_request(f"The body is not valid JSON: {error}") from None
    except (ValueError, RecursionError):
        raise bad_request(
            "The body is not UTF-8 text, or is nested too deeply, or has too long a number."
        ) from None
    if is_too_deep(value):
        raise over_limit(TOO_DEEP)
    return value


def is_too_deep(value: Json) -> bool:
    level = [value]
    for _ in range(limits.DATA_DEPTH):
        inner = (
            each.values() if isinstance(each, dict) else each
            for each in level
            if isinstance(each, dict | list)
        )
        if not (level := [item for items in inner for item in items]):
            return False
    return True
