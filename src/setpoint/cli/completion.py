"""What a shell offers for an argument. Nothing here logs in."""

from contextlib import closing, suppress
from typing import TYPE_CHECKING

import click

from setpoint.client.target import Target
from setpoint.model.problems import SetpointError

if TYPE_CHECKING:
    from click.shell_completion import CompletionItem


def files(_context: click.Context, _parameter: click.Parameter, typed: str) -> "list[CompletionItem]":
    from click.shell_completion import CompletionItem

    return [CompletionItem(typed, type="file")]


def stack_names(context: click.Context, _parameter: click.Parameter, typed: str) -> list[str]:
    from setpoint.store import SCHEMA_VERSION
    from setpoint.store.sqlite import SqliteDatabase

    with suppress(SetpointError, OSError):
        target = Target(None, bool(context.params.get("sandbox")), context.params.get("state"))
        if target.state_url or not target.has_state:
            return []
        with closing(SqliteDatabase(target.state_file.resolve(), busy_seconds=1)) as database:
            if database.schema_version() != SCHEMA_VERSION:  # Pressing Tab must not migrate the state.
                return []
        with target.open_store() as store:
            return sorted({root.name for root in store.roots(living=True) if root.name.startswith(typed)})
    return []
