"""How one operator process is set up."""

from dataclasses import dataclass, field

from setpoint.hosts.spec import EvictionSpec, SmokeTest


@dataclass(frozen=True)
class Settings:
    """Times are in seconds."""

    namespace: str = "setpoint"
    """Of the lease."""
    liveness: str | None = None
    wait_for_ha: bool = False
    test: SmokeTest = field(default_factory=SmokeTest)
    parallel: int = EvictionSpec.parallel
    move_seconds: float = EvictionSpec.move_seconds
    poll: float = 3
    """Between looks at work in progress."""
    retry: float = 30
    """Between looks at a blocker."""
    resync: float = 600
    """Between looks at a host that needs nothing, and before a failed eviction is made again."""
    lease: float = 15
