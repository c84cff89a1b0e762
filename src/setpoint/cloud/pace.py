"""How long to wait for the cloud, how often to try again, and how much to ask of it at once."""

import random
from dataclasses import dataclass
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime


@dataclass(frozen=True)
class RequestPace:
    """Timeouts, retries and concurrency for HTTP requests. Times are in seconds."""

    timeout: float = 120
    """The timeout of one attempt at a request. `api_timeout` in clouds.yaml overrides it."""
    connect_timeout: float = 10
    backoff: float = 0.25
    """The pause before the second try. Each later pause is twice as long."""
    longest_pause: float = 60
    """The longest pause between attempts, even if `Retry-After` asks for more."""
    tries: int = 5
    throttled_tries: int = 12
    """Attempts for a request that gets 429. They are counted apart, since throttling is not a failure."""
    concurrency: int = 16
    """Requests in flight to each service."""

    def pause(self, failures: int, retry_after: str | None = None) -> float:
        """How long to wait after this many failures. The jitter keeps concurrent requests apart."""
        backoff = self.backoff * 2.0 ** (failures - 1) * random.uniform(0.75, 1.25)
        return min(max(backoff, _seconds(retry_after)), self.longest_pause)


def _seconds(retry_after: str | None) -> float:
    """Parse `Retry-After`, which holds either a number of seconds or a date."""
    if not retry_after:
        return 0
    if retry_after.isdecimal():
        return float(retry_after)
    try:
        return (parsedate_to_datetime(retry_after) - datetime.now(UTC)).total_seconds()
    except (TypeError, ValueError):
        return 0
