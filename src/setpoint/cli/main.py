"""The `setpoint` command. It loads only the subcommand that runs, and turns errors into exit codes."""

import importlib
import io
import keyword
import sys
from typing import Any, cast

import click

from setpoint import __version__
from setpoint.cli import commands, startup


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
        return cast(click.Command, getattr(module, name))

    def invoke(self, ctx: click.Context) -> Any:
        """A command may return an `Exit`. A broken pipe is left to click, which ends quietly."""
        startup.prepare_process()
        from setpoint.cli.output import Exit, report_problems, say, styled
        from setpoint.cli.problems import bundle_of
        from setpoint.model.problems import InvalidInput, SetpointError

        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(errors="backslashreplace")
        try:
            status = super().invoke(ctx)
            ctx.exit(status if isinstance(status, Exit) else Exit.DONE)
        except InvalidInput as error:
            report_problems(error.problems, bundle_of(error))
            ctx.exit(Exit.BAD_INPUT)
        except SetpointError as error:
            say(f"{styled('error:', 'red', bold=True)} {styled(str(error))}", err=True)
            ctx.exit(Exit.FAILED)
        except KeyboardInterrupt:
            say("\nInterrupted.", err=True)
            ctx.exit(Exit.FAILED)


@click.group(cls=Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100})
@click.version_option(__version__, prog_name="setpoint", message="%(prog)s %(version)s")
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
