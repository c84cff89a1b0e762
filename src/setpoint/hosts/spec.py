"""The desired state of a host, and the options of an eviction."""

import math
import time
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from enum import StrEnum

TEST_AGGREGATE = "tenant_filter_tests"


class Maintenance(StrEnum):
    NONE = ""
    MANUAL = "manual"
    AUTO = "auto"
    HA = "ha"
    TERMINATION = "termination"

    @property
    def empties_host(self) -> bool:
        return self in (Maintenance.MANUAL, Maintenance.AUTO, Maintenance.TERMINATION)


@dataclass(frozen=True)
class SmokeTest:
    """What the test server uses, by name or id. By default: the smallest flavor that fits, and no network."""

    image: str = "cirros"
    flavor: str | None = None
    network: str | None = None
    seconds: float = 300


@dataclass(frozen=True)
class HostSpec:
    name: str
    """The compute service's host, which need not be the name of its hypervisor."""
    lifecycle: bool = True
    test: SmokeTest | None = None
    zone_aggregate: str | None = None
    aggregates: frozenset[str] | None = None
    """The complete membership. Here and in `traits`, None means that it is not managed."""
    traits: frozenset[str] | None = None
    awaits_ha: bool = False
    maintenance: Maintenance = Maintenance.NONE
    reason: str = ""
    forced: bool = False
    """Whether to enable it although someone else disabled it."""
    roll: str = ""
    """The id of the roll that asks, which may enable the hosts that it has disabled."""
    adopts: bool = False
    """Whether an empty host counts as in use too, if it is in aggregates or was disabled for a reason."""

    @property
    def terminating(self) -> bool:
        return self.maintenance is Maintenance.TERMINATION


class Policy(StrEnum):
    LIVE = "live"
    COLD = "cold"
    STOP = "stop"
    EVACUATE = "evacuate"


@dataclass(frozen=True)
class EvictionSpec:
    host: str
    policy: Policy = Policy.LIVE
    target: str | None = None
    fallbacks: tuple[Policy, ...] = ()
    """The policies to try in turn for a server on which `policy` fails."""
    forced: bool = False
    """Whether a lack of room is reason enough to fall back to stopping a server."""
    skip_servers: frozenset[str] = frozenset()
    skip_projects: frozenset[str] = frozenset()
    """The ids of projects whose servers stay, as `skip_servers` has the ids of servers."""
    parallel: int = 2
    move_seconds: float = 1800
    """The time limit of one attempt at a move, and of the wait for a busy server."""
    force_seconds: float = math.inf
    """After this long, a live migration is forced to complete."""
    attempts: int = 3
    pause_seconds: float = 10
    """The pause between a failed attempt and the next."""
    deadline: float | None = None
    """The time limit of the whole eviction, in seconds since the epoch."""
    destinations: Mapping[str, str] = field(default_factory=dict)
    """The forecast's host for each server, by id. An empty one leaves the choice to Nova."""
    groups: Mapping[str, str] = field(default_factory=dict)
    """The id of each server's group, or empty, as far as the forecast has read that."""
    failed_at: Mapping[str, Collection[str]] = field(default_factory=dict)
    """The hosts to which each server has failed to move."""
    preferred: frozenset[str] = frozenset()
    """The hosts to fill first."""
    beside: tuple["EvictionSpec", ...] = ()
    """The evictions that share the free capacity with this one."""
    partial: bool = False
    """Whether only the servers in `destinations` move, off a host that stays enabled."""

    @property
    def policies(self) -> tuple[Policy, ...]:
        return self.policy, *self.fallbacks

    @property
    def is_out_of_time(self) -> bool:
        return self.deadline is not None and time.time() > self.deadline
