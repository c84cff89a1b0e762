from dataclasses import dataclass

from setpoint.model.polling import poll_interval


@dataclass(frozen=True)
class Pace:
    """How long the engine waits, in seconds."""

    first_poll: float = 0.2
    slowest_poll: float = 5
    busy: float = 60
    """For a locked or busy object, and for a create or an action that gets 500."""
    blocked: float = 4
    """For an obstacle to clear by itself, once the operation has nothing else to do."""
    late_landing: float = 5
    """For a request that got no answer to take effect, before it is taken as lost."""
    store_poll: float = 0.25
    """Between a running operation's polls of its queue and its signals."""
    shortest_park: float = 5
    """A wait that is known to be shorter than this does not park the operation."""
    recovery: float = 5
    """Between a service's searches for operations whose worker has died."""
    after_failure: float = 10
    """For signals that are on their way, once something else has failed."""

    def landing(self, lookup: float) -> float:
        """How long to wait for a lost create: `late_landing`, or up to 12 times that if lookups are slow."""
        return min(12 * self.late_landing, max(self.late_landing, 20 * lookup))

    def poll_after(self, waited: float) -> float:
        """Fast at first, then slower, so that polling adds at most an eighth to any long wait."""
        return poll_interval(waited, self.first_poll, self.slowest_poll, share=1 / 8)


SANDBOX_PACE = Pace(
    first_poll=0.01, slowest_poll=0.5, busy=3, blocked=0.3, late_landing=0.1, store_poll=0.05, after_failure=1
)
