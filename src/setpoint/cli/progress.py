"""Following an operation: a line for each event in a pipe, a live view on a terminal."""

import os
import sys
import time
from collections.abc import Iterable

from setpoint.cli.output import on_terminal, styled
from setpoint.model.log_masking import log_masker
from setpoint.model.records import Event


class Progress:
    """The engine's `Listener`, for a pipe."""

    def __init__(self, stack: str, *, err: bool, among_others: bool = False) -> None:
        """`among_others` puts the stack's name before each path."""
        self.stack, self.err, self._prefix = stack, err, f"{stack}:" * among_others
        self._slowed: dict[str, str] = {}
        """The last error of each service for which requests are slowed down."""

    def event(self, event: Event) -> None:
        name = self._prefix + event.path if event.path else self.stack
        clock = time.strftime("%H:%M:%SZ", time.gmtime(event.time))
        self._write(f"{clock}  {event.state:<20}  {name}  {event.reason}", self.err)

    def waiting(self, path: str, reason: str) -> None:
        if not path:
            self.note(f"Waiting: {reason}.")

    def slowed(self, service: str, error: str | None) -> None:
        if error is None:
            self._slowed.pop(service, None)
            return
        if service not in self._slowed:
            self.note(f"Slowing down, and trying again until the timeout. {error}")
        self._slowed[service] = error

    def note(self, text: str) -> None:
        self._write(text, err=True)

    def close(self) -> None:
        """Stop the live display, if any, and restore the terminal."""

    def _write(self, line: str, err: bool) -> None:
        try:
            print(styled(line), file=sys.stderr if err else sys.stdout, flush=True)
        except OSError:
            # A reader that has left is no reason to stop halfway through changing a cloud.
            os.dup2(os.open(os.devnull, os.O_WRONLY), (sys.stderr if err else sys.stdout).fileno())


def progress_for(stack: str, planned: Iterable[str], *, err: bool) -> Progress:
    if log_masker.started or not on_terminal(err=err):  # A debug log reads better between plain lines.
        return Progress(stack, err=err)
    from setpoint.cli.live_view import LiveView

    return LiveView(stack, planned, err=err)
