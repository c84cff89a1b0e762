"""A stack's history: who asked for what, and how it ended."""

import time
import uuid
from collections import Counter
from dataclasses import dataclass, field

from setpoint.model.plans import Plan

_MOST_CHANGES = 1000


@dataclass(slots=True, kw_only=True)
class HistoryEntry:
    """One operation or edit."""

    id: str = field(default_factory=lambda: uuid.uuid4().hex)
    number: int | None = None
    """What users call its revision. It is given when the work begins."""
    revision_id: str | None = None
    """The template that it was given, or else the one that the stack had."""
    time: float = field(default_factory=time.time)
    user: str = ""
    """The name of the Keystone user."""
    origin: str = ""
    """The account and the machine of a command, or the API."""
    action: str = ""
    status: str = ""
    changes: list[tuple[str, str]] = field(default_factory=list)
    """The path and the action of each change in its plan. Of a long plan, the destructive ones are kept."""
    counts: dict[str, int] = field(default_factory=dict)
    """How many changes of each action the whole plan has."""

    @classmethod
    def of(cls, plan: Plan) -> "HistoryEntry":
        changes = plan.changes
        if len(changes) > _MOST_CHANGES:
            changes = tuple(sorted(changes, key=lambda change: not change.destructive)[:_MOST_CHANGES])
        return cls(
            changes=[(change.resource, change.action.value) for change in changes],
            counts=dict(Counter(change.action.value for change in plan.changes)),
        )
