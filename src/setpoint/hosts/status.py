"""The status of a host and of an eviction. SQL and Kubernetes store the same JSON document.

Fields that other programs add to a Kubernetes status are ignored.
"""

from collections.abc import Mapping
from enum import StrEnum
from typing import Self, TypeVar

import msgspec
from msgspec import UNSET, Struct, UnsetType, field

from setpoint.hosts.conditions import Condition, Conditions, Kind
from setpoint.model.problems import SetpointError
from setpoint.model.values import Json

T = TypeVar("T")


class HostStatus(Struct, rename="camel"):
    hypervisor_id: str = ""
    service_id: str = ""
    internal_ip: str = ""
    aggregates: list[dict[str, Json]] = field(default_factory=list)
    traits: list[str] = field(default_factory=list)
    evicted: bool = False
    in_maintenance: bool = False
    """Whether Setpoint disabled the service, stored before it does. Only such a host is enabled again."""
    admitted: bool = False
    """Whether the operator has let its maintenance leave the queue."""
    adopted: bool = False
    """Whether it was in use already when it was onboarded, and so was left as it was."""
    test_started_at: float = 0
    test_result: str = ""
    """The smoke test's outcome in words, or empty until it ends. Stored before its server is deleted."""
    test_passed: bool = False
    provider_ids: list[str] = field(default_factory=list)
    """The host's resource providers, stored before its service is deleted: Nova then forgets them."""
    last_heartbeat: str = ""
    conditions: Conditions = field(default_factory=Conditions)

    @classmethod
    def load(cls, document: Mapping[str, Json]) -> Self:
        status = _load(cls, document)
        if "testPassed" not in document:  # Version 0.1 stored only the words.
            status.test_passed = status.test_result.startswith("The smoke test passed")
        return status

    def reset_test(self) -> None:
        self.test_started_at, self.test_result, self.test_passed = 0, "", False


class Phase(StrEnum):
    QUEUED = "Queued"
    STARTING = "Starting"
    """Chosen to move. After a crash, the request may or may not have been sent."""
    MOVING = "Moving"
    MOVED = "Moved"
    STOPPED = "Stopped"
    GONE = "Gone"
    SKIPPED = "Skipped"
    STUCK = "Stuck"


class Reason(StrEnum):
    """Why a move is in its phase, where the next pass needs to know."""

    NONE = ""
    BUSY = "Busy"
    """The server has a task that the eviction did not start."""
    CONFIRMING = "Confirming"
    """Its cold migration has finished, and Nova was asked to confirm it."""
    SETTLING = "Settling"
    """The server is idle again, but the record of its move is still open."""
    UNANSWERED = "Unanswered"
    """The request for its evacuation got no answer."""
    FORCED = "Forced"
    """Its live migration was forced to complete."""
    NO_HOST = "NoHost"
    """No host was found for it while other servers were moving."""


class Move(Struct, rename="camel"):
    """The progress of one server in an eviction."""

    id: str
    """The server's id."""
    name: str = ""
    phase: str = Phase.QUEUED
    method: str = ""
    attempts: int = 0
    given_up: bool = False
    since: float = 0
    """When this try, the pause after a failed one, or the wait for a busy server began."""
    group: str | UnsetType = UNSET
    """The server group's id: unset until it is known, and empty for a server that is in none."""
    destination: str | UnsetType = UNSET
    """Unset until it is planned, and empty if Nova's scheduler is to choose."""
    failed_at: list[str] = field(default_factory=list)
    """The destinations that have failed."""
    exhausted: list[str] = field(default_factory=list)
    """The methods that were given up. `attempts` counts those of the present one."""
    reason: Reason = Reason.NONE
    detail: str = ""
    """For people to read: where the server went, or why it waits or cannot move."""

    @property
    def in_flight(self) -> bool:
        return self.phase in (Phase.STARTING, Phase.MOVING)

    @property
    def label(self) -> str:
        return f"{self.name} ({self.id})" if self.name else self.id

    def mark(self, phase: Phase, detail: str, reason: Reason = Reason.NONE) -> None:
        self.phase, self.detail, self.reason = phase, detail, reason

    def give_up(self, why: str) -> None:
        self.given_up = True
        self.mark(Phase.STUCK, why)

    def avoid_destination(self) -> None:
        self.failed_at = list(dict.fromkeys([*self.failed_at, self.destination or ""]))
        self.destination = UNSET


class EvictionStatus(Struct, rename="camel"):
    hypervisor_service_id: str = ""
    outstanding_instances: list[str] = field(default_factory=list)
    outstanding_ram_mb: int = 0
    moves: list[Move] = field(default_factory=list)
    stopped_instances: list[str] = field(default_factory=list)
    """The servers that the stop policy stopped, to be started when the host is enabled. Each is tagged."""
    conditions: Conditions = field(default_factory=Conditions)

    @classmethod
    def load(cls, document: Mapping[str, Json]) -> Self:
        status = _load(cls, document)
        for move, stored in zip(status.moves, document.get("moves", ()), strict=True):
            if "reason" not in stored:  # Version 0.1 stored only the words.
                move.reason = _REASONS_OF_0_1.get(move.detail.partition(":")[0], Reason.NONE)
        return status

    @property
    def over(self) -> bool:
        return self.conditions.is_false(Kind.EVICTING)

    @property
    def succeeded(self) -> bool:
        return self.over and self.conditions.reason(Kind.EVICTING) == "Succeeded"

    def renewed(self) -> "EvictionStatus":
        """The status for a new run. It keeps the moves under way, and resets the others' attempts."""
        under_way = [move for move in self.moves if move.in_flight]
        return EvictionStatus(moves=under_way, stopped_instances=self.stopped_instances)


_REASONS_OF_0_1 = {"it is busy": Reason.BUSY, "confirming": Reason.CONFIRMING}


def dump(status: HostStatus | EvictionStatus) -> Json:
    return msgspec.to_builtins(status, enc_hook=lambda conditions: list(conditions.values()))


def _load(kind: type[T], document: Mapping[str, Json]) -> T:
    def conditions(_kind: type, listed: Json) -> Conditions:
        return Conditions({each.type: each for each in msgspec.convert(listed, list[Condition])})

    try:
        return msgspec.convert(document, kind, dec_hook=conditions)
    except msgspec.ValidationError as error:
        raise SetpointError(f"The stored status of the host is malformed: {error}.") from None
