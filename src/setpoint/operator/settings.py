"""How one operator process is set up."""

from dataclasses import dataclass, field

from setpoint.hosts.spec import EvictionSpec, SmokeTest


@dataclass(frozen=True)
class Settings:
    """The operator's options. Times are in seconds."""

    namespace: str = "setpoint"
    """The namespace of the Lease, and of the pods that hold Nodes."""
    liveness: str | None = None
    wait_for_ha: bool = False
    max_unavailable: str = "10%"
    from_nodes: bool = False
    hold_image: str | None = None
    test: SmokeTest = field(default_factory=SmokeTest)
    parallel: int = EvictionSpec.parallel
    move_seconds: float = EvictionSpec.move_seconds
    force_seconds: float = EvictionSpec.force_seconds
    poll: float = 3
    """The interval between checks of work in progress."""
    retry: float = 30
    """The interval between retries of a blocked step."""
    resync: float = 600
    """The interval between checks of a host that needs nothing, and before a failed eviction is repeated."""
    lease: float = 15
