"""What a shell offers for an argument. Nothing here logs in."""

from contextlib import suppress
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
    from setpoint.store.roster import FileRoster

    with suppress(SetpointError):
        target = Target(None, bool(context.params.get("sandbox")), context.params.get("state"))
        if not target.state_url and (roster := FileRoster.of(target.state_file)):
            living = {root.name for root in roster.roots() if not root.deleted_at}
            return sorted(name for name in living if name.startswith(typed))
    return []
