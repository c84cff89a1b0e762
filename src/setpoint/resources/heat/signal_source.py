"""The signals of one resource: those in the store, and those that guests have put to its TempURL.

Swift acknowledges a signal itself, and nothing is taken out of the object, so no kill can lose one.
"""

import json
import time
from collections.abc import Callable, Collection, Sequence

from setpoint.model.callbacks import Signal
from setpoint.model.polling import poll_interval
from setpoint.model.steps import Context, ReadContext, State
from setpoint.model.values import Json
from setpoint.resources.heat.transports import credentials_of
from setpoint.resources.swift import api, temp_urls

UNREADABLE = "it is not a JSON object of at most 1 MiB"
"""Swift takes anything, so such a signal has the body None."""
_LARGEST = 2**20
_UNSIGNALLED = b"in progress"
"""What Heat puts into the object of a handle, which is no signal."""
_FASTEST_POLL, _SLOWEST_POLL = 0.1, 15


class SignalReader:
    def __init__(self, context: ReadContext, holder: State, topic: str = "") -> None:
        self._context, self._credentials, self._topic = context, credentials_of(holder), topic
        self._temp_url = temp_urls.of(holder, "signals")
        self._bodies: dict[str, Json] = {}

    async def signals(self) -> Sequence[Signal]:
        """The signals from the store and from Swift, oldest first."""
        stored = self._context.signals(self._credentials, self._topic)
        in_swift = await self._in_swift(self._temp_url) if self._temp_url else []
        return sorted([*stored, *in_swift], key=lambda each: each.created_at) if in_swift else stored

    async def _in_swift(self, temp_url: temp_urls.TempUrlObject) -> list[Signal]:
        """A signal's id is its time, which is also the end of its name once a newer one has displaced it."""
        name, cloud = self._topic or temp_url.object, self._context.cloud
        found: dict[str, Json] = {}
        spent: set[str] = set()
        # The newest is read first: if it is displaced meanwhile, it is seen twice rather than not at all.
        if newest := await api.head(cloud, temp_url.container, name):
            small = int(newest.get("content-length", 0)) <= _LARGEST
            if answer := await api.fetch(cloud, "GET" if small else "HEAD", temp_url.container, name):
                found[answer.headers["x-timestamp"]] = _parsed(answer.content) if small else None
        for each in [] if self._topic else await api.objects(cloud, temp_url.container):
            listed = each["name"]
            if listed.startswith(temp_urls.SPENT) and await self._load(temp_url, each):
                spent.update((self._bodies[listed] or {}).get("ids", ()))
            elif listed[3:].startswith(f"{name}/") and await self._load(temp_url, each):
                found[listed.rpartition("/")[2]] = self._bodies[listed]
        return [
            Signal(
                id=moment,
                instance_id=self._credentials.key,
                body=body,
                created_at=float(moment.split("_")[0]),
            )
            for moment, body in found.items()
            if moment not in spent and body is not _UNSIGNALLED
        ]

    async def _load(self, temp_url: temp_urls.TempUrlObject, listed: Json) -> bool:
        """Fetch a signal's body. False if that must wait: Swift also says 404 while replicas are down."""
        name, cloud = listed["name"], self._context.cloud
        if listed["bytes"] > _LARGEST:
            self._bodies[name] = None
        elif name not in self._bodies and (answer := await api.fetch(cloud, "GET", temp_url.container, name)):
            self._bodies[name] = _parsed(answer.content)
        return name in self._bodies


class SignalSource(SignalReader):
    _context: Context

    def __init__(self, context: Context, holder: State, topic: str = "") -> None:
        super().__init__(context, holder, topic)

    async def until(
        self, enough: Callable[[Sequence[Signal]], bool], reason: str, began: float, deadline: float | None
    ) -> Sequence[Signal] | None:
        """As `Context.until_signals`. Swift is polled more slowly the longer ago the wait `began`."""
        context = self._context
        if self._temp_url is None:
            return await context.until_signals(self._credentials, self._topic, enough, reason, deadline)
        while not enough(signals := await self.signals()):
            if deadline is not None and time.time() > deadline:
                return None
            pause = poll_interval(time.time() - began, _FASTEST_POLL, _SLOWEST_POLL)
            next_poll = min(time.time() + pause, deadline or float("inf"))
            await context.until_signals(self._credentials, self._topic, lambda _: False, reason, next_poll)
        return signals

    async def discard(self, ids: Collection[str]) -> None:
        context, temp_url = self._context, self._temp_url
        if temp_url and await api.head(context.cloud, temp_url.container) is not None:
            # Deleting the newest signal would bring back an older one, and could hit one that has just come.
            await api.put(
                context.cloud, temp_url.container, temp_urls.SPENT + context.token, body={"ids": sorted(ids)}
            )
        context.discard(each for each in context.signals(self._credentials, self._topic) if each.id in ids)


def _parsed(content: bytes) -> Json:
    if content == _UNSIGNALLED:
        return _UNSIGNALLED
    try:
        body = json.loads(content.strip() or "{}")
    except (ValueError, RecursionError):
        return None
    return body if isinstance(body, dict) else None
