"""The options that commands share, spelled as `openstack stack` spells them."""

import functools
import math
from collections.abc import Callable
from typing import Any, TypeAlias

import click

from setpoint.cli import completion
from setpoint.client.signals import read_signals
from setpoint.client.stacks_file import DEFAULT_NAME, find_stacks_file
from setpoint.client.target import Target

Callback: TypeAlias = Callable[..., Any]

_OF_TARGET = ("lock_timeout", "supersede", "policy_command")


def stacked(*decorators: Callable[[Callback], Callback]) -> Callable[[Callback], Callback]:
    """One decorator that adds these options, in this order."""
    return lambda callback: functools.reduce(lambda inner, add: add(inner), reversed(decorators), callback)


_stacks_file_option = click.option(
    "--stacks-file",
    metavar="FILE",
    shell_complete=completion.files,
    help=f"The file that declares the stacks. The default is {DEFAULT_NAME}, if this folder has one.",
)

stack_argument = stacked(click.argument("stack", shell_complete=completion.stack_names), _stacks_file_option)

stack_or_all = stacked(
    click.argument("stack", required=False, shell_complete=completion.stack_names),
    click.option(
        "--all", "all_stacks", is_flag=True, help="Every stack of the stacks file, in place of STACK."
    ),
    click.option(
        "--parallelism",
        type=click.IntRange(1, 64),
        metavar="N",
        help="With --all, how many stacks run at once. The default is 8.",
    ),
    _stacks_file_option,
)


def check_stack_or_all(stack: str | None, all_stacks: bool, parallelism: int | None) -> None:
    if (stack is None) != all_stacks:
        raise click.UsageError("Give either STACK or --all.")
    if parallelism and not all_stacks:
        raise click.UsageError("--parallelism needs --all.")


cloud_option = click.option(
    "--os-cloud", metavar="NAME", help="A cloud of clouds.yaml. OS_CLOUD and OS_* also work."
)

state_option = click.option(
    "--state",
    metavar="PATH_OR_URL",
    shell_complete=completion.files,
    envvar="SETPOINT_STATE",
    show_envvar=True,
    help="A SQLite file or a postgresql:// URL. The default is a file in your data folder.",
)


def target_options(callback: Callback) -> Callback:
    """Adds `--os-cloud`, `--sandbox` and `--state`, and passes them as `target`.

    That also takes the stacks file, and the options for locking and the policy, if the command has them.
    """

    @cloud_option
    @click.option("--sandbox", is_flag=True, help="Use the built-in simulated cloud.")
    @state_option
    @functools.wraps(callback)
    def with_target(os_cloud: str | None, sandbox: bool, state: str | None, **others: Any) -> Any:
        if os_cloud == "":  # As from a variable that is not set. The OS_* of another cloud would be used.
            raise click.UsageError("--os-cloud is empty.")
        settings = {name: others.pop(name) for name in _OF_TARGET if name in others}
        if settings.get("lock_timeout") and settings.get("supersede"):
            raise click.UsageError("--lock-timeout cannot be combined with --supersede.")
        file = find_stacks_file(others.pop("stacks_file")) if "stacks_file" in others else None
        target = Target(os_cloud, sandbox, state, stacks_file=file, **settings)
        stack = others.get("stack")
        return callback(target=target if stack is None else target.for_named_stack(stack), **others)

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


ignore_service_option = click.option(
    "--ignore-service",
    "ignored",
    metavar="TYPE",
    multiple=True,
    help="Go on without a service that cannot be read, such as key-manager.",
)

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


def unneeded_yes(why: str) -> Callable[[Callback], Callback]:
    """For a command that asks nothing, so that a script may give --yes to all."""
    return click.option("-y", "--yes", is_flag=True, expose_value=False, help=f"Not needed: {why}.")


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


def positive_minutes(
    _context: click.Context, _option: click.Parameter, minutes: float | None
) -> float | None:
    if minutes is not None and not (math.isfinite(minutes) and minutes > 0):
        raise click.BadParameter("it must be a number of minutes above zero")
    return minutes


def limit_option(help: str) -> Callable[[Callback], Callback]:
    return click.option("--timeout", type=float, metavar="MINUTES", callback=positive_minutes, help=help)


timeout_option = limit_option("Stop, resumably, after this long. The default is 60.")


def _not_negative(_context: click.Context, _option: click.Parameter, minutes: float) -> float:
    if not (math.isfinite(minutes) and minutes >= 0):
        raise click.BadParameter("it must be a number of minutes")
    return minutes


lock_timeout_option = click.option(
    "--lock-timeout",
    type=float,
    default=0,
    metavar="MINUTES",
    callback=_not_negative,
    help="Wait this long for a running operation to end. Otherwise a busy stack is refused.",
)

locking_options = stacked(
    lock_timeout_option,
    click.option("--supersede", is_flag=True, help="Stop a running operation, and take its place."),
)

policy_option = click.option(
    "--policy-command",
    metavar="COMMAND",
    envvar="SETPOINT_POLICY_COMMAND",
    show_envvar=True,
    help="A shell command that gets the plan's JSON on standard input, and blocks it by failing.",
)

_ROLLBACK_CHOICES = ("enabled", "disabled", "keep")

change_options = stacked(
    template_options,
    click.option(
        "--existing",
        is_flag=True,
        help="Build on the stack's last template, environments, parameters, timeout and rollback setting.",
    ),
    click.option(
        "--revision",
        type=int,
        metavar="N",
        help="Go back to the template and parameters of this revision of `history`.",
    ),
    click.option(
        "--target", "targets", metavar="PATH", multiple=True, help="Only this resource, and what it needs."
    ),
    click.option(
        "--exclude",
        "excluded",
        metavar="PATH",
        multiple=True,
        help="All but this resource, and what needs it.",
    ),
    click.option(
        "--no-refresh", is_flag=True, help="Plan from the state alone, without reading every resource."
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
"""For a `ChangeCommand`. They are fields of `ChangeOptions`."""

_OF_ONE_STACK = (
    "template",
    "environments",
    "parameters",
    "parameter_files",
    "existing",
    "revision",
    "targets",
    "excluded",
    "replace",
)


def refuse_beside_all(changes: dict[str, Any], **others: Any) -> None:
    refuse_beside("--all", {name: changes[name] for name in _OF_ONE_STACK} | others)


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
