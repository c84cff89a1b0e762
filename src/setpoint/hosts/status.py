"""What the steps remember. SQL and Kubernetes store the same JSON document."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field, fields, is_dataclass, replace
from enum import StrEnum
from typing import Any, Self

from setpoint.hosts.conditions import Condition, Conditions, Kind
from setpoint.model.values import Json


@dataclass
class HostStatus:
    hypervisor_id: str = ""
    service_id: str = ""
    internal_ip: str = ""
    aggregates: list[dict[str, Json]] = field(default_factory=list)
    traits: list[str] = field(default_factory=list)
    evicted: bool = False
    in_maintenance: bool = False
    """Stored before the service is disabled. A host that someone else disabled is never enabled."""
    test_started_at: float = 0
    test_result: str = ""
    """Stored before the test server is deleted."""
    provider_ids: list[str] = field(default_factory=list)
    """Stored before the service is deleted, since Nova then forgets them."""
    last_heartbeat: str = ""
    conditions: Conditions = field(default_factory=Conditions)

    @classmethod
    def load(cls, document: Mapping[str, Json]) -> Self:
        return replace(cls(**_known(cls, document)), conditions=_conditions(document))


class Phase(StrEnum):
    QUEUED = "Queued"
    STARTING = "Starting"
    """Its request may or may not have been sent."""
    MOVING = "Moving"
    MOVED = "Moved"
    STOPPED = "Stopped"
    GONE = "Gone"
    SKIPPED = "Skipped"
    STUCK = "Stuck"


@dataclass
class Move:
    id: str
    """The server's."""
    name: str = ""
    phase: str = Phase.QUEUED
    method: str = ""
    attempts: int = 0
    given_up: bool = False
    since: float = 0
    """When this try, the pause after a failed one, or the wait for a busy server began."""
    group: str | None = None
    """None until it is known, and empty for a server that is in no group."""
    detail: str = ""
    """Where it went, or why it waits or cannot move."""

    @property
    def in_flight(self) -> bool:
        return self.phase in (Phase.STARTING, Phase.MOVING)

    @property
    def label(self) -> str:
        return f"{self.name} ({self.id})" if self.name else self.id


@dataclass
class EvictionStatus:
    hypervisor_service_id: str = ""
    outstanding_instances: list[str] = field(default_factory=list)
    outstanding_ram_mb: int = 0
    moves: list[Move] = field(default_factory=list)
    stopped_instances: list[str] = field(default_factory=list)
    """Those that the stop policy stopped, to be started when the host is enabled."""
    conditions: Conditions = field(default_factory=Conditions)

    @classmethod
    def load(cls, document: Mapping[str, Json]) -> Self:
        moves = [Move(**_known(Move, move)) for move in document.get("moves") or ()]
        return replace(cls(**_known(cls, document)), moves=moves, conditions=_conditions(document))

    @property
    def over(self) -> bool:
        return self.conditions.is_false(Kind.EVICTING)

    @property
    def succeeded(self) -> bool:
        return self.over and self.conditions.reason(Kind.EVICTING) == "Succeeded"

    def renewed(self) -> "EvictionStatus":
        """For another run: each server gets its tries again, and what is under way is followed up."""
        under_way = [move for move in self.moves if move.in_flight]
        return EvictionStatus(moves=under_way, stopped_instances=self.stopped_instances)


def dump(value: Any) -> Json:
    if isinstance(value, Conditions):
        return [dump(condition) for condition in value.values()]
    if is_dataclass(value):
        members = {_camel(each.name): getattr(value, each.name) for each in fields(value)}
        return {name: dump(member) for name, member in members.items() if member is not None}
    if isinstance(value, list):
        return [dump(item) for item in value]
    return str(value) if isinstance(value, StrEnum) else value


def _camel(name: str) -> str:
    return re.sub("_(.)", lambda found: found[1].upper(), name)


def _known(kind: Any, document: Mapping[str, Json]) -> dict[str, Any]:
    """Others may write fields of their own into a resource's status."""
    found = {each.name: document.get(_camel(each.name)) for each in fields(kind)}
    return {name: dump(value) for name, value in found.items() if value is not None}


def _conditions(document: Mapping[str, Json]) -> Conditions:
    listed = document.get("conditions") or ()
    return Conditions({each["type"]: Condition(**_known(Condition, each)) for each in listed})
