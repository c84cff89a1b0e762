"""The cloud's time, and how long its transitions take."""

import time
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import UTC, datetime

ZULU = "%Y-%m-%dT%H:%M:%SZ"
NAIVE = "%Y-%m-%dT%H:%M:%S.000000"


class Clock:
    """Follows `source`, in seconds since the epoch, until a test freezes or advances it."""

    def __init__(self, source: Callable[[], float] = time.time) -> None:
        self._source = source
        self._offset = 0.0
        self._frozen_at: float | None = None

    @property
    def frozen(self) -> bool:
        return self._frozen_at is not None

    def now(self) -> float:
        return (self._source() if self._frozen_at is None else self._frozen_at) + self._offset

    def advance(self, seconds: float) -> None:
        self._offset += seconds

    def freeze(self) -> None:
        if self._frozen_at is None:
            self._frozen_at = self._source()

    def resume(self) -> None:
        self._offset = self.now() - self._source()
        self._frozen_at = None

    def stamp(self, layout: str = ZULU) -> str:
        return stamp(self.now(), layout)


def stamp(moment: float, layout: str = ZULU) -> str:
    return datetime.fromtimestamp(moment, UTC).strftime(layout)


def parse_time(text: str) -> float:
    moment = datetime.fromisoformat(text)
    return (moment if moment.tzinfo else moment.replace(tzinfo=UTC)).timestamp()


@dataclass
class Delays:
    """Seconds that transitions take. `of` sets single ones by name, such as `server.create`.

    On a running clock a transition that no request has looked at lasts `unseen` seconds longer, so a client
    that does not wait meets the transitional state however short the delay is.
    """

    default: float = 0.002
    unseen: float = 1.0
    of: dict[str, float] = field(default_factory=dict)
