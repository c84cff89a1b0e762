"""Following a host command on standard error: a line for each change, and on a terminal a bar below them."""

from collections import Counter
from collections.abc import Sequence
from datetime import UTC, datetime

from setpoint.cli.output import on_terminal
from setpoint.cli.progress import Progress
from setpoint.hosts.status import Move, Phase
from setpoint.model.problems import harmless


class Lines:
    def __init__(self) -> None:
        self._last: dict[tuple[str, str], str] = {}

    def waiting(self, host: str, reason: str) -> None:
        self._tell(host, "", reason)

    def moving(self, host: str, moves: Sequence[Move]) -> None:
        for move in moves:
            if move.detail and move.phase != Phase.STARTING:
                self._tell(host, move.id, f"{move.phase.lower():<8} {move.label}: {move.detail}")

    def close(self) -> None:
        """Stop the live display, and restore the terminal."""

    def _tell(self, host: str, subject: str, text: str) -> None:
        if self._last.get((host, subject)) != text:
            self._last[host, subject] = text
            self._write(f"{datetime.now(UTC):%H:%M:%S}Z  {host}  {text}")

    def _write(self, line: str) -> None:
        Progress("", err=True).note(line)


class Bars(Lines):
    def __init__(self) -> None:
        from rich import progress
        from rich.console import Console

        super().__init__()
        self._tasks: dict[str, progress.TaskID] = {}
        self._bars = progress.Progress(
            progress.BarColumn(20),
            progress.MofNCompleteColumn(),
            progress.TimeElapsedColumn(),
            progress.TextColumn("{task.description}", markup=False),
            console=Console(stderr=True),
            redirect_stdout=False,
            transient=True,
        )

    def moving(self, host: str, moves: Sequence[Move]) -> None:
        super().moving(host, moves)
        if not moves:
            return
        if host not in self._tasks:
            self._tasks[host] = self._bars.add_task("")
            self._bars.start()
        phases = Counter(move.phase for move in moves)
        flying = phases[Phase.STARTING] + phases[Phase.MOVING]
        text = (
            f"{harmless(host)}: {flying} moving, {phases[Phase.QUEUED]} queued, {phases[Phase.STUCK]} stuck"
        )
        done = len(moves) - flying - phases[Phase.QUEUED]
        self._bars.update(self._tasks[host], description=text, total=len(moves), completed=done)

    def close(self) -> None:
        self._bars.stop()

    def _write(self, line: str) -> None:
        self._bars.console.print(harmless(line), markup=False, highlight=False, emoji=False)


def progress() -> Lines:
    return Bars() if on_terminal(err=True) else Lines()
