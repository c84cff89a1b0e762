"""Publishes notifications through oslo.messaging, where and as Heat does."""

import socket
from collections.abc import Sequence
from datetime import UTC, datetime

from oslo_config import cfg

from setpoint.model.notifications import Notification
from setpoint.model.problems import InvalidInput

_EXCHANGE = "heat"


class Broker:
    def __init__(self, url: str, topics: Sequence[str]) -> None:
        """This does not connect yet."""
        try:
            import oslo_messaging
        except ImportError:
            raise InvalidInput("notification_url needs Setpoint's extra `notifications`.") from None
        try:
            self._transport = oslo_messaging.get_notification_transport(cfg.ConfigOpts(), url)
        except Exception as error:  # Its message may quote the password.
            example = "rabbit://USER:PASSWORD@HOST:5672/"
            why = f"oslo.messaging refuses notification_url ({type(error).__name__})"
            raise InvalidInput(f"{why}. Write it like Heat's transport_url: {example}") from None
        self._targets = {
            priority: [oslo_messaging.Target(_EXCHANGE, f"{topic}.{priority.lower()}") for topic in topics]
            for priority in ("INFO", "ERROR")
        }
        self._publisher_id = f"orchestration.{socket.gethostname()}"

    def publish(self, notification: Notification) -> None:
        """Return once the broker has confirmed it. Raises whatever the transport's driver does."""
        priority = "ERROR" if notification.event_type.endswith(".error") else "INFO"
        for target in self._targets[priority]:
            message = {
                "message_id": notification.id,
                "publisher_id": self._publisher_id,
                "event_type": notification.event_type,
                "priority": priority,
                "payload": notification.payload,
                "timestamp": f"{datetime.fromtimestamp(notification.time, UTC):%Y-%m-%d %H:%M:%S.%f}",
            }
            # The call that oslo's own drivers make. Its `Notifier` would hide a failure, and give each try
            # a new id and time.
            self._transport._send_notification(target, notification.context, message, version=2.0, retry=0)

    def close(self) -> None:
        self._transport.cleanup()
