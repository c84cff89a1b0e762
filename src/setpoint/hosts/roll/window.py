"""A maintenance window: the days and hours in which a roll may begin on a host."""

import re
from dataclasses import dataclass
from datetime import datetime, tzinfo
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from setpoint.model.problems import InvalidInput, Problem

_DAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
_DAY = 24 * 60
_FORM = re.compile(
    r"(?P<days>[a-z]+(?:\s*[,-]\s*[a-z]+)*)?\s*"
    r"(?:(?P<start>[0-9]{1,2}(?::[0-9]{2})?)\s*-\s*(?P<end>[0-9]{1,2}(?::[0-9]{2})?))?(?:\s+(?P<zone>\S+))?",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Window:
    text: str
    days: frozenset[int]
    start: int
    end: int
    """Minutes after midnight. A window that ends before it starts runs into the next day."""
    zone: tzinfo | None

    @classmethod
    def parse(cls, text: str) -> "Window":
        try:
            found = _FORM.fullmatch(text.strip())
            if not found or not (found["days"] or found["start"]):
                raise ValueError("it has no days or hours")
            start, end = (_minutes(found["start"]), _minutes(found["end"])) if found["start"] else (0, _DAY)
            if start in (end, _DAY):
                raise ValueError("it must end at another time than it starts")
            return cls(text, _days(found["days"]), start, end, _zone(found["zone"]))
        except ValueError as error:
            example = "Write it like 'Mon-Fri 22:00-06:00', 'Sat,Sun' or '01:00-05:00 Europe/Berlin'."
            raise InvalidInput(Problem(f"'{text}' is not a window: {error}.", None, example)) from None

    def is_open(self, moment: float) -> bool:
        now = datetime.fromtimestamp(moment, self.zone)
        day, minute = now.weekday(), now.hour * 60 + now.minute
        if self.start < self.end:
            return day in self.days and self.start <= minute < self.end
        return (day in self.days and minute >= self.start) or (
            (day - 1) % 7 in self.days and minute < self.end
        )


def _minutes(text: str) -> int:
    hours, _, minutes = text.partition(":")
    if int(minutes or 0) > 59 or (total := int(hours) * 60 + int(minutes or 0)) > _DAY:
        raise ValueError(f"{text} is not a time of day")
    return total


def _days(text: str | None) -> frozenset[int]:
    def number(name: str) -> int:
        name = name.strip().lower()
        if (found := next((i for i, day in enumerate(_DAYS) if name in (day, day[:3])), None)) is None:
            raise ValueError(f"'{name}' is not a day of the week")
        return found

    days: set[int] = set()
    for part in (text or "mon-sun").split(","):
        first, _, last = part.partition("-")
        start, end = number(first), number(last or first)
        days |= {(start + offset) % 7 for offset in range((end - start) % 7 + 1)}
    return frozenset(days)


def _zone(name: str | None) -> tzinfo | None:
    try:
        return ZoneInfo(name) if name else None
    except (ZoneInfoNotFoundError, ValueError, OSError):
        raise ValueError(f"'{name}' is not a time zone") from None
