"""Asking before anything is changed."""

import sys

import click

from setpoint.cli.interrupts import ending_at_once
from setpoint.cli.output import Exit, say, styled
from setpoint.model.problems import InvalidInput, Problem


def require_yes(question: str, yes: bool) -> None:
    """Ask for approval, and return only if it is given. The caller has shown the plan."""
    if yes:
        return
    if sys.stdin is None or not sys.stdin.isatty():
        message = "Nothing was changed, because there is no terminal to ask for approval."
        raise InvalidInput(Problem(message, suggestion="Add --yes to go ahead without being asked."))
    with ending_at_once():
        say(f"{styled(question, bold=True)} [y/N] ", err=True, end_line=False)
        answer = sys.stdin.readline()
    if answer.strip().lower() not in ("y", "yes"):
        say("Nothing was changed." if answer else "\nNothing was changed.", err=True)
        raise click.exceptions.Exit(Exit.FAILED)
