"""The options that commands share, spelled as `openstack stack` spells them."""

import functools
import math
from collections.abc import Callable
from typing import Any, TypeAlias

import click

from setpoint.cli.target import Target

Callback: TypeAlias = Callable[..., Any]


def stacked(*decorators: Callable[[Callback], Callback]) -> Callable[[Callback], Callback]:
    """One decorator that adds these options, in this order."""
    return lambda callback: functools.reduce(lambda inner, add: add(inner), reversed(decorators), callback)


state_option = click.option(
    "--state",
    metavar="FILE",
    envvar="SETPOINT_STATE",
    show_envvar=True,
    help="The SQLite file that records stacks. The default is in your data folder.",
)


def target_options(callback: Callback) -> Callback:
    """Adds `--os-cloud`, `--sandbox` and `--state`, and passes them as `target`."""

    @click.option("--os-cloud", metavar="NAME", help="A cloud of clouds.yaml. OS_CLOUD and OS_* also work.")
    @click.option("--sandbox", is_flag=True, help="Use the built-in simulated cloud.")
    @state_option
    @functools.wraps(callback)
    def with_target(os_cloud: str | None, sandbox: bool, state: str | None, **others: Any) -> Any:
        return callback(target=Target(os_cloud, sandbox, state), **others)

    return with_target


format_option = click.option(
    "-f",
    "--format",
    "as_json",
    type=click.Choice(["text", "json"]),
    default="text",
    callback=lambda _context, _option, value: value == "json",
    help="With json, data goes to standard output and all else to standard error.",
)

yes_option = click.option("-y", "--yes", is_flag=True, help="Go ahead without asking.")

template_options = stacked(
    click.option("-t", "--template", metavar="FILE", help="The template: a path or an http(s) URL."),
    click.option(
        "-e",
        "--environment",
        "environments",
        metavar="FILE",
        multiple=True,
        help="An environment file. Later ones win.",
    ),
    click.option(
        "--parameter",
        "parameters",
        metavar="NAME=VALUE",
        multiple=True,
        help="A parameter. It wins over environment files.",
    ),
    click.option(
        "--parameter-file",
        "parameter_files",
        metavar="NAME=FILE",
        multiple=True,
        help="A parameter whose value is the content of a file.",
    ),
)


def _positive(_context: click.Context, _option: click.Parameter, minutes: float | None) -> float | None:
    if minutes is not None and not (math.isfinite(minutes) and minutes > 0):
        raise click.BadParameter("it must be a number of minutes above zero")
    return minutes


timeout_option = click.option(
    "--timeout",
    type=float,
    metavar="MINUTES",
    callback=_positive,
    help="Stop, resumably, after this long. The default is 60.",
)
