"""Moves notifications from the state's outbox to the broker: in order, and each at least once."""

import asyncio
import threading
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

import structlog

from setpoint.model.problems import InvalidInput
from setpoint.service.broker import Broker
from setpoint.service.context import ServiceContext
from setpoint.store.errors import StoreError

log = structlog.get_logger(__name__)

_LOCK = "outbox"
_AT_ONCE = 100
_LAST_SECONDS = 5


@asynccontextmanager
async def relaying(context: ServiceContext) -> AsyncIterator[None]:
    """Send notifications during the block, and for a moment after it. The rest wait for the next start."""
    outbox, broker = context.store.outbox, context.site.broker
    if outbox.is_open() != bool(broker):
        if not context.settings.notification_url:
            raise InvalidInput(
                "This state's service sends notifications, and this process has no notification_url. "
                'Give it the same one, or "off" to end notifications for the whole state.'
            )
        outbox.set_open(bool(broker))
        if not broker:
            log.warning("notifications are now off", waiting=outbox.count())
    if not broker:
        yield
        return
    relay = _Relay(context, broker)
    # In a thread of its own, since a broker may keep a publisher waiting for any length of time.
    (thread := threading.Thread(target=relay.run, name="notifications", daemon=True)).start()
    try:
        yield
    finally:
        relay.stopping.set()
        await asyncio.to_thread(thread.join, _LAST_SECONDS)


class _Relay:
    def __init__(self, context: ServiceContext, broker: Broker) -> None:
        self._store, self._pace, self._broker = context.store, context.pace, broker
        self.stopping = threading.Event()
        self._is_failing = False

    def run(self) -> None:
        while not self.stopping.wait(self._pace.recovery if self._is_failing else self._pace.store_poll):
            self._try_to_send()
        if not self._is_failing:
            self._try_to_send()
        self._broker.close()

    def _try_to_send(self) -> None:
        try:
            while self._store.outbox.oldest(1) and self._send_some():
                if self._is_failing:
                    log.info("notifications are sent again")
                self._is_failing = False
        except Exception as error:
            # A driver's message may quote the URL, with its password.
            reason = str(error) if isinstance(error, StoreError) else type(error).__name__
            if not self._is_failing:
                log.warning("notifications wait in the state", reason=reason)
            self._is_failing = True

    def _send_some(self) -> bool:
        """Returns False if another process is sending. Only one does at a time, which keeps the order."""
        outbox, sent = self._store.outbox, []
        if not (lock := self._store.lock(_LOCK)).acquire():
            return False
        try:
            for notification in outbox.oldest(_AT_ONCE):
                if not lock.is_ours():
                    break
                self._broker.publish(notification)
                sent.append(notification.id)
        finally:
            try:
                outbox.remove(sent)
            finally:
                lock.release()
        return True
