"""How long to wait for the cloud, how often to try again, and how much to ask of it at once."""

import random
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime


@dataclass(frozen=True)
class RequestPace:
    """Timeouts, retries and concurrency for HTTP requests. Times are in seconds."""

    timeout: float = 120
    """The timeout of one attempt at a request. `api_timeout` in clouds.yaml overrides it, and the next."""
    read_timeout: float = 25
    """How long a login, or a read outside a stack operation, waits for a service that has yet to answer."""
    connect_timeout: float = 10
    patience: float = 20
    """How long a service may fail before a request outside a stack operation gives up."""
    backoff: float = 0.25
    """The pause before the second try. Each later pause is twice as long, up to 16 times this."""
    longest_pause: float = 60
    """The longest pause that `Retry-After` can ask for."""
    tries: int = 5
    """Attempts at a request outside a stack operation."""
    throttled_tries: int = 12
    """The same, for one that may have met a rate limit."""
    concurrency: int = 16
    """Requests in flight to each service."""

    def with_timeout(self, api_timeout: str | float | None) -> "RequestPace":
        if not api_timeout:
            return self
        return replace(self, timeout=float(api_timeout), read_timeout=float(api_timeout))

    def pause(self, failures: int, retry_after: str | None = None) -> float:
        """How long to wait after this many failures. The jitter keeps concurrent requests apart."""
        backoff = self.backoff * 2.0 ** min(failures - 1, 4) * random.uniform(0.75, 1.25)
        return max(backoff, self.asked_for(retry_after))

    def asked_for(self, retry_after: str | None) -> float:
        return min(max(seconds_in(retry_after), 0), self.longest_pause)


def seconds_in(retry_after: str | None) -> float:
    """Parse `Retry-After`, which holds either a number of seconds or a date."""
    if not retry_after:
        return 0
    if retry_after.isdecimal():
        return float(retry_after)
    try:
        return (parsedate_to_datetime(retry_after) - datetime.now(UTC)).total_seconds()
    except (TypeError, ValueError):
        return 0
