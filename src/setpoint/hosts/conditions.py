"""Conditions, as Kubernetes has them, and the answer of a step that is not finished."""

from collections import UserDict
from dataclasses import dataclass
from datetime import UTC, datetime
from enum import StrEnum
from typing import Literal

import msgspec


class Kind(StrEnum):
    ONBOARDING = "Onboarding"
    TRAITS = "TraitsUpdated"
    AGGREGATES = "AggregatesUpdated"
    DISABLED = "HypervisorDisabled"
    QUEUED = "MaintenanceQueued"
    EVICTING = "Evicting"
    TERMINATING = "Terminating"
    AGENT_PODS = "AgentPodsEvicted"
    OFFBOARDED = "Offboarded"
    TAINTED = "Tainted"
    IGNORED = "FieldsIgnored"
    READY = "Ready"
    PREFLIGHT = "PreflightChecksSucceeded"
    MIGRATING = "MigratingInstance"


HA_ENABLED = "HaEnabled"
"""Written by an external service, and only read here."""


class Condition(msgspec.Struct, frozen=True, rename="camel"):
    type: str
    status: str
    reason: str = ""
    message: str = ""
    last_transition_time: str = ""


class Conditions(UserDict[str, Condition]):
    """Conditions by their type. They are stored as a list."""

    def set(self, kind: Kind, holds: bool, reason: str, message: str) -> None:
        old, status = self.get(kind), str(holds)
        now = f"{datetime.now(UTC):%Y-%m-%dT%H:%M:%SZ}"
        since = old.last_transition_time if old and old.status == status else now
        self[kind.value] = Condition(kind.value, status, reason, message, since)

    def is_true(self, kind: str) -> bool:
        return kind in self and self[kind].status == "True"

    def is_false(self, kind: str) -> bool:
        return kind in self and self[kind].status == "False"

    def reason(self, kind: str) -> str | None:
        return self[kind].reason if kind in self else None

    def message(self, kind: str) -> str:
        return self[kind].message if kind in self else ""


@dataclass(frozen=True)
class Wait:
    reason: str
    on: Literal["store", "work", "blocker"] = "work"
    """store: call again as soon as the status is stored.
    work: the cloud is busy with something that will end.
    blocker: something that the step cannot change. The command exits, and the operator looks again later.
    """

    @property
    def blocked(self) -> bool:
        return self.on == "blocker"
