"""Asking before anything is changed."""

import sys

import click

from setpoint.cli.interrupts import ending_at_once
from setpoint.cli.login_view import place_of, warn_of_overrides
from setpoint.cli.output import Exit, say, styled
from setpoint.model.cloud import Login
from setpoint.model.problems import InvalidInput, Problem


def require_yes(question: str, yes: bool, login: Login | None = None) -> None:
    """Ask for approval, and return only if it is given. The caller has shown the plan.

    `login` is named again in the question, since the top of a long plan has left the screen.
    """
    if yes:
        return
    if sys.stdin is None or not sys.stdin.isatty():
        message = "Nothing was changed, because there is no terminal to ask for approval."
        raise InvalidInput(Problem(message, suggestion="Add --yes to go ahead without being asked."))
    if login:
        warn_of_overrides(login)
    place = f"{place_of(login)}. " if login else ""
    with ending_at_once():
        say(f"{place}{styled(question, bold=True)} [y/N] ", err=True, end_line=False)
        answer = sys.stdin.readline()
    if answer.strip().lower() not in ("y", "yes"):
        say("Nothing was changed." if answer else "\nNothing was changed.", err=True)
        raise click.exceptions.Exit(Exit.FAILED)
