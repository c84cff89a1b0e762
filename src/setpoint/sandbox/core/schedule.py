"""Transitions under way. They are stored, and finished by whichever request next finds them due."""

import json
import math
from collections import Counter
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any, TypeAlias

from setpoint.sandbox.core.clock import Clock, Delays
from setpoint.sandbox.core.store import Row, Store

if TYPE_CHECKING:
    from setpoint.sandbox.core.cloud import Cloud

Finish: TypeAlias = Callable[["Cloud", Row], None]
TRANSITIONS: dict[str, Finish] = {}
FALLIBLE: set[str] = set()


def transition(name: str, *, fallible: bool = False) -> Callable[[Finish], Finish]:
    """Register what ends a transition. It gets the job: `id`, `failed` and what `start` was given."""

    def register(finish: Finish) -> Finish:
        TRANSITIONS[name] = finish
        if fallible:
            FALLIBLE.add(name)
        return finish

    return register


class Schedule:
    def __init__(self, store: Store, clock: Clock, delays: Delays) -> None:
        self._store, self._clock, self._delays = store, clock, delays
        self._unseen: dict[str, dict[int, float]] = {}
        self.doomed: Counter[str] = Counter()
        """How many of the next transitions of each name fail."""

    def start(self, name: str, id: str, *, shows_on: str | None = None, **details: Any) -> None:
        """Begin a transition of the object `id`. It can also be seen on the object `shows_on`.

        The detail `longer` adds that many seconds to it.
        """
        failed = self.doomed[name] > 0
        self.doomed[name] -= failed
        watched = [id, shows_on] if shows_on else [id]
        job = {"name": name, "id": id, "failed": failed, "watched": watched, **details}
        due = self._clock.now() + self._delays.of.get(name, self._delays.default) + details.get("longer", 0)
        latest = due if self._clock.frozen else due + self._delays.unseen
        number = self._store.sql("INSERT INTO jobs (due, body) VALUES (?, ?)", latest, json.dumps(job))
        for subject in watched:
            self._unseen.setdefault(subject, {})[number.lastrowid or 0] = due

    def notice(self, id: str) -> None:
        """A client has been shown this object, so its transitions may end on time."""
        for number, due in self._unseen.pop(id, {}).items():
            self._store.sql("UPDATE jobs SET due = min(due, ?) WHERE id = ?", due, number)

    def take_due(self, *, everything: bool = False) -> Iterator[Row]:
        query = "SELECT id, body FROM jobs WHERE due <= ? ORDER BY due, id LIMIT 1"
        while found := self._store.sql(query, math.inf if everything else self._clock.now()).fetchone():
            self._store.sql("DELETE FROM jobs WHERE id = ?", found[0])
            job = json.loads(found[1])
            for subject in job["watched"]:
                self._unseen.get(subject, {}).pop(found[0], None)
                if not self._unseen.get(subject):
                    self._unseen.pop(subject, None)
            yield job
