"""The options that host commands share."""

import functools
import math
from collections.abc import Callable
from typing import Any

import click

from setpoint.cli.options import Callback, positive_minutes, stacked
from setpoint.hosts.spec import EvictionSpec, Policy


def selection_options(*, required: bool = True, by_group: bool = True) -> Callable[[Callback], Callback]:
    """Adds `HOST...`, `--all` and, if `by_group`, `--aggregate` and `--zone`, all passed as `selection`."""
    groups = [
        click.option(
            "--aggregate", "in_aggregates", metavar="NAME", multiple=True, help="The hosts of an aggregate."
        ),
        click.option(
            "--zone", "in_zones", metavar="NAME", multiple=True, help="The hosts of an availability zone."
        ),
    ]
    everything = "Every host." if required else "Every host, which is the default."
    ways = "HOST..., --aggregate, --zone or --all" if by_group else "HOST... or --all"

    def decorate(callback: Callback) -> Callback:
        @stacked(
            click.argument("named", metavar="[HOST]...", nargs=-1),
            *(groups if by_group else ()),
            click.option("--all", "every", is_flag=True, help=everything if by_group else "Every new host."),
        )
        @functools.wraps(callback)
        def with_selection(named: tuple[str, ...], every: bool, **others: Any) -> Any:
            from setpoint.hosts.selection import Selection

            selection = Selection(named, others.pop("in_aggregates", ()), others.pop("in_zones", ()))
            given = sum(map(bool, (named, selection.aggregates, selection.zones, every)))
            if given > 1 or (required and not given and not others.get("pause")):
                raise click.UsageError(f"Choose the hosts in one way: {ways}.")
            return callback(selection=selection, **others)

        return with_selection

    return decorate


def seconds_from_minutes(context: click.Context, option: click.Parameter, minutes: float | None) -> float:
    return 60 * (positive_minutes(context, option, minutes) or math.inf)


def _reason(_context: click.Context, _option: click.Parameter, text: str) -> str:
    if len(text) > 255:
        raise click.BadParameter("Nova takes at most 255 characters")
    return text


def hook_command(_context: click.Context, _option: click.Parameter, text: str | None) -> str | None:
    if text is not None and not text.strip():
        raise click.BadParameter("it is empty, and would succeed without doing anything")
    return text


def policy_option(*allowed: Policy) -> Callable[[Callback], Callback]:
    def chain(_context: click.Context, _option: click.Parameter, text: str) -> tuple[Policy, ...]:
        words = [word.strip() for word in text.split(",")]
        if not set(words) <= set(allowed) or len(set(words)) < len(words):
            raise click.BadParameter(f"it must be one or more of {', '.join(allowed)}, with commas between")
        if Policy.STOP in words[:-1]:
            raise click.BadParameter("stop must come last")
        return tuple(map(Policy, words))

    stop = (
        " stop: stop servers where they are, until their host is enabled." if Policy.STOP in allowed else ""
    )
    return click.option(
        "--policy",
        "policies",
        metavar="POLICY,...",
        default="live",
        show_default=True,
        callback=chain,
        help="Each is tried in turn. live: live migration, and cold for stopped servers. "
        f"cold: cold migration.{stop}",
    )


reason_option = click.option(
    "--reason", default="", callback=_reason, help="Why the host is disabled, for Nova to show."
)
force_option = click.option(
    "--force",
    is_flag=True,
    help="Go on although the other hosts lack room, or a zone would have no enabled host.",
)
hook_timeout_option = click.option(
    "--hook-timeout",
    "hook_seconds",
    type=float,
    metavar="MINUTES",
    callback=seconds_from_minutes,
    help="Stop a hook after this long. The default is that of --timeout.",
)

pace_options = stacked(
    click.option(
        "--parallel",
        type=click.IntRange(1),
        metavar="N",
        default=EvictionSpec.parallel,
        show_default=True,
        help="How many servers leave a host at once. Those of one server group go one by one.",
    ),
    click.option(
        "--move-timeout",
        "move_seconds",
        type=float,
        metavar="MINUTES",
        default=EvictionSpec.move_seconds / 60,
        show_default=True,
        callback=seconds_from_minutes,
        help="Give up on one move after this long, and abort a live migration.",
    ),
    click.option(
        "--force-complete",
        "force_seconds",
        type=float,
        metavar="MINUTES",
        callback=seconds_from_minutes,
        help="Force a live migration to complete after this long. Its guest may be paused until it has.",
    ),
)
"""They are fields of `EvictionSpec`."""

exclusion_options = stacked(
    click.option(
        "--exclude-server", "servers", metavar="NAME_OR_ID", multiple=True, help="Leave this server."
    ),
    click.option(
        "--exclude-project", "projects", metavar="NAME_OR_ID", multiple=True, help="Leave its servers."
    ),
)


def eviction_of(options: dict[str, Any], policies: tuple[Policy, ...] = (Policy.LIVE,)) -> EvictionSpec:
    """An eviction with no host yet. The pace options are taken out of `options`."""
    pace = {name: options.pop(name) for name in ("parallel", "move_seconds", "force_seconds")}
    if pace["move_seconds"] <= pace["force_seconds"] < math.inf:
        raise click.UsageError(
            "--force-complete must be shorter than --move-timeout, which aborts the migration."
        )
    return EvictionSpec("", policies[0], fallbacks=policies[1:], **pace)
