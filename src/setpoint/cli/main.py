"""The `setpoint` command. It loads only the subcommand that runs, and turns errors into exit codes."""

import importlib
import io
import keyword
import re
import sys
from collections.abc import Sequence
from typing import Any

import click

from setpoint.cli import commands, startup
from setpoint.model.version import VERSION


def _start_debugging(context: click.Context, _option: click.Parameter, wanted: bool) -> None:
    if wanted and not context.resilient_parsing:
        from setpoint.cli import debug

        debug.start()
        context.meta[_DEBUGGING] = True


_DEBUGGING = "setpoint.debugging"
_DEBUG_OPTION = click.Option(
    ["--debug"],
    is_flag=True,
    is_eager=True,
    expose_value=False,
    callback=_start_debugging,
    help="Log each request, and show tracebacks. Secrets stay masked.",
)


def _with_debug_option(command: click.Command) -> click.Command:
    if _DEBUG_OPTION not in command.params:
        command.params.append(_DEBUG_OPTION)
    for each in command.commands.values() if isinstance(command, click.Group) else ():
        _with_debug_option(each)
    return command


class Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(commands.SUMMARIES)

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl(list(commands.SUMMARIES.items()))

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in self.list_commands(ctx):
            return None
        name = f"{cmd_name}_" if keyword.iskeyword(cmd_name) else cmd_name
        module = importlib.import_module(f"{commands.__name__}.{name}")
        return _with_debug_option(getattr(module, name))

    def invoke(self, ctx: click.Context) -> Any:
        """Run a command, and turn its result or error into an exit status. Click handles a broken pipe."""
        startup.prepare_process()
        from dataclasses import replace

        from setpoint.cli.output import Exit, report_problems, say, say_error
        from setpoint.model.bundle import bundle_of
        from setpoint.model.problems import InvalidInput, SetpointError

        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(errors="backslashreplace")
        typed = list(ctx.args)
        try:
            status = self._run(ctx, typed)
            ctx.exit(status if isinstance(status, Exit) else Exit.DONE)
        except click.UsageError as error:
            if (message := _without_values(error.format_message(), typed)) != error.format_message():
                raise click.UsageError(message, error.ctx) from None
            raise
        except InvalidInput as error:
            problems = [
                replace(each, message=_without_values(each.message, typed)) for each in error.problems
            ]
            report_problems(problems, bundle_of(error))
            ctx.exit(Exit.BAD_INPUT)
        except SetpointError as error:
            say_error(_without_values(str(error), typed))
            ctx.exit(Exit.FAILED)
        except KeyboardInterrupt:
            say("\nInterrupted.", err=True)
            ctx.exit(Exit.FAILED)

    def _run(self, ctx: click.Context, typed: Sequence[str]) -> Any:
        """Run the subcommand. Under --debug any error gets a traceback, which is masked, unlike Python's."""
        from setpoint.cli.output import Exit, say
        from setpoint.model.problems import SetpointError

        try:
            return super().invoke(ctx)
        except (click.ClickException, click.Abort, click.exceptions.Exit, BrokenPipeError):
            raise
        except Exception as error:
            if not ctx.meta.get(_DEBUGGING):
                raise
            from setpoint.cli.debug import masked_traceback

            say(_without_values(masked_traceback(error), typed), err=True)
            if isinstance(error, SetpointError):
                raise
            return Exit.FAILED


def _without_values(message: str, arguments: Sequence[str]) -> str:
    """Mask parameter values in an error message.

    A typing mistake can put a secret where it would be quoted.
    """
    from setpoint.model.values import MASK

    if message.startswith("Got unexpected extra arg") and any(
        re.match("--param|.*=", each) for each in arguments
    ):
        return "Got unexpected extra arguments. A parameter is one argument: --parameter 'NAME=VALUE'."
    for argument in arguments:
        name, _, value = argument.partition("=")
        if value and not name.startswith("-") and "/" not in name:
            for spelling in (argument, repr(argument)[1:-1]):
                message = message.replace(spelling, f"{name}={MASK}")
    return message


@click.group(
    cls=Commands,
    params=[_DEBUG_OPTION],
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.version_option(VERSION, prog_name="setpoint", message="%(prog)s %(version)s")
def main() -> None:
    """Bring an OpenStack cloud to the state that a Heat template declares.

    \b
    Try it on the built-in simulated cloud:
      setpoint up web -t examples/web.yaml --sandbox

    \b
    Exit status:
      0  done
      1  the operation failed or is blocked
      2  bad input, and nothing was changed
      3  drift was found
    """
