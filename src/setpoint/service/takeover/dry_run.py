"""The state that a dry run reads. Opening a state that does not exist would create it, with its key."""

import tempfile
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import replace
from pathlib import Path

from setpoint.service.settings import Settings


@contextmanager
def creating_no_state(settings: Settings) -> Iterator[Settings]:
    """The same settings if their state exists, or else with an empty one that is then thrown away."""
    if _has_state(settings):
        yield settings
        return
    with tempfile.TemporaryDirectory() as folder:
        yield replace(settings, state=str(Path(folder) / "state.db"), key_file="")


def _has_state(settings: Settings) -> bool:
    if isinstance(location := settings.location, Path):
        return location.exists()
    from setpoint.store.postgresql import PostgresqlDatabase

    with closing(
        PostgresqlDatabase(location, busy_seconds=10, lease_seconds=settings.lease_seconds)
    ) as found:
        return found.schema_version() is not None
