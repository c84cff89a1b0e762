"""A consumer of notifications, as a billing system would write one."""

import contextlib
import time
import uuid

import oslo_messaging
from oslo_config import cfg

from tests.support.api import wait_for


def new_topic():
    return f"setpoint-test-{uuid.uuid4().hex[:8]}"


class Consumer:
    def __init__(self):
        self._heard, self._taken = [], 0

    def info(self, context, publisher_id, event_type, payload, metadata, priority="info"):
        own = {"context": context, "publisher_id": publisher_id, "event_type": event_type}
        self._heard.append(own | metadata | {"payload": payload, "priority": priority})

    def error(self, *arguments):
        self.info(*arguments, priority="error")

    def until(self, event_type, stack_name):
        """What has come since the last call, in the order of its times, once this has."""
        wanted = (f"orchestration.{event_type}", stack_name)
        wait_for(
            lambda: wanted in [(each["event_type"], name_in(each)) for each in self._heard[self._taken :]]
        )
        time.sleep(0.05)  # Errors have a queue of their own, and may overtake.
        new = self._heard[self._taken :]
        self._taken += len(new)
        return sorted(new, key=lambda each: each["timestamp"])


def name_in(notification):
    return notification["payload"]["stack_name"]


@contextlib.contextmanager
def consuming(url, topic):
    transport = oslo_messaging.get_notification_transport(cfg.ConfigOpts(), url)
    targets, consumer = [oslo_messaging.Target(exchange="heat", topic=topic)], Consumer()
    listener = oslo_messaging.get_notification_listener(transport, targets, [consumer])
    listener.start(override_pool_size=1)
    try:
        yield consumer
    finally:
        listener.stop()
        listener.wait()
        transport.cleanup()
