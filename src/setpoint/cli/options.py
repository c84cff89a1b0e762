"""The options that commands share, spelled as `openstack stack` spells them."""

import functools
import math
from collections.abc import Callable
from typing import Any, TypeAlias

import click

from setpoint.cli import completion
from setpoint.client.signals import read_signals
from setpoint.client.target import Target

Callback: TypeAlias = Callable[..., Any]


def stacked(*decorators: Callable[[Callback], Callback]) -> Callable[[Callback], Callback]:
    """One decorator that adds these options, in this order."""
    return lambda callback: functools.reduce(lambda inner, add: add(inner), reversed(decorators), callback)


stack_argument = click.argument("stack", shell_complete=completion.stack_names)

state_option = click.option(
    "--state",
    metavar="PATH_OR_URL",
    shell_complete=completion.files,
    envvar="SETPOINT_STATE",
    show_envvar=True,
    help="A SQLite file or a postgresql:// URL. The default is a file in your data folder.",
)


def target_options(callback: Callback) -> Callback:
    """Adds `--os-cloud`, `--sandbox` and `--state`, and passes them as `target`."""

    @click.option("--os-cloud", metavar="NAME", help="A cloud of clouds.yaml. OS_CLOUD and OS_* also work.")
    @click.option("--sandbox", is_flag=True, help="Use the built-in simulated cloud.")
    @state_option
    @functools.wraps(callback)
    def with_target(os_cloud: str | None, sandbox: bool, state: str | None, **others: Any) -> Any:
        return callback(target=Target(os_cloud, sandbox, state, others.get("stack")), **others)

    return with_target


def signal_options(callback: Callback) -> Callback:
    """Adds `--signal-url` and `--signal-listen`, and passes them as `signals`."""

    @click.option(
        "--signal-url",
        metavar="URL",
        envvar="SETPOINT_SIGNAL_URL",
        show_envvar=True,
        help="Where guests reach this machine, for templates that wait for them.",
    )
    @click.option(
        "--signal-listen",
        metavar="HOST:PORT",
        help="Where to listen for guests, if not at that URL. Give off if a service on this state listens.",
    )
    @functools.wraps(callback)
    def with_signals(signal_url: str | None, signal_listen: str | None, **others: Any) -> Any:
        return callback(signals=read_signals(signal_url, signal_listen), **others)

    return with_signals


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

parameter_options = stacked(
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

template_options = stacked(
    click.option(
        "-t",
        "--template",
        metavar="FILE",
        shell_complete=completion.files,
        help="The template: a path or an http(s) URL.",
    ),
    click.option(
        "-e",
        "--environment",
        "environments",
        shell_complete=completion.files,
        metavar="FILE",
        multiple=True,
        help="An environment file. Later ones win.",
    ),
    parameter_options,
)


def _positive(_context: click.Context, _option: click.Parameter, minutes: float | None) -> float | None:
    if minutes is not None and not (math.isfinite(minutes) and minutes > 0):
        raise click.BadParameter("it must be a number of minutes above zero")
    return minutes


def limit_option(help: str) -> Callable[[Callback], Callback]:
    return click.option("--timeout", type=float, metavar="MINUTES", callback=_positive, help=help)


timeout_option = limit_option("Stop, resumably, after this long. The default is 60.")

_ROLLBACK_CHOICES = ("enabled", "disabled", "keep")

change_options = stacked(
    template_options,
    click.option(
        "--existing",
        is_flag=True,
        help="Build on the stack's last template, environments, parameters, timeout and rollback setting.",
    ),
    click.option("--replace", metavar="PATH", multiple=True, help="Replace this resource, changed or not."),
    click.option("--converge", is_flag=True, help="Read every resource, and undo any drift."),
    click.option(
        "--rollback",
        type=click.Choice(_ROLLBACK_CHOICES),
        help="Go back to the last good template on failure. Alone, it means enabled.",
    ),
    timeout_option,
    click.option(
        "--ignore-existing",
        is_flag=True,
        help="Go on although the project has objects that look like the stack's own.",
    ),
)
"""For a `ChangeCommand`. They are the fields of `requests.Wish`."""


class ChangeCommand(click.Command):
    """Lets `--rollback` stand alone. Click's own optional values would take the stack's name for one."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        spelled_out = [
            "--rollback=enabled" if word == "--rollback" and after not in _ROLLBACK_CHOICES else word
            for word, after in zip(args, [*args[1:], ""], strict=False)
        ]
        return super().parse_args(ctx, spelled_out)


def refuse_beside(flag: str, others: dict[str, Any]) -> None:
    """Refuse options that cannot be combined with `flag`. `others` has their values, by name."""
    options = click.get_current_context().command.params
    if given := [option.opts[-1] for option in options if others.get(option.name or "")]:
        raise click.UsageError(f"{flag} cannot be combined with {', '.join(given)}.")
