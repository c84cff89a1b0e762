"""Writes the entries of a stack's history."""

from setpoint.engine.runtime.context import EngineContext
from setpoint.engine.runtime.journal import Journal
from setpoint.model.history import HistoryEntry


def record(engine: EngineContext, journal: Journal, entry: HistoryEntry, status: str) -> None:
    """Store an entry, or its new status. A new one gets the next number, so flush before another."""
    root = engine.tree.root
    entry.number = entry.number or engine.store.history.next_number(root.id)
    entry.revision_id, entry.status = entry.revision_id or root.revision_id, status
    journal.put(entry)
