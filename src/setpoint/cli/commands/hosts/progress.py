"""Following a host command on standard error: a line for each change, and on a terminal a bar below them."""

from collections import Counter
from collections.abc import Sequence
from datetime import UTC, datetime
from typing import TYPE_CHECKING

from setpoint.cli.output import on_terminal
from setpoint.cli.progress import Progress
from setpoint.hosts.runner import Outcome
from setpoint.hosts.status import Move, Phase
from setpoint.model.problems import harmless

if TYPE_CHECKING:
    from rich.progress import TaskID


class Lines:
    def __init__(self) -> None:
        self._last: dict[tuple[str, str], str] = {}

    def waiting(self, host: str, reason: str) -> None:
        self._tell(host, "", reason)

    def moving(self, host: str, moves: Sequence[Move]) -> None:
        for move in moves:
            if move.detail and move.phase != Phase.STARTING:
                self._tell(host, move.id, f"{move.phase.lower():<8} {move.label}: {move.detail}")

    def ended(self, outcome: Outcome) -> None:
        self._tell(outcome.host, "", outcome.message)

    def rolling(self, finished: int, failed: int, total: int) -> None:
        self._tell("", "progress", f"{finished} of {total} hosts are finished, and {failed} have failed")

    def close(self) -> None:
        """Stop the live display, and restore the terminal."""

    def _tell(self, host: str, subject: str, text: str) -> None:
        if self._last.get((host, subject)) != text:
            self._last[host, subject] = text
            self._write("  ".join(filter(None, (f"{datetime.now(UTC):%H:%M:%S}Z", host, text))))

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

    def _bar(self, host: str) -> "TaskID":
        if host not in self._tasks:
            self._tasks[host] = self._bars.add_task("")
            self._bars.start()
        return self._tasks[host]

    def waiting(self, host: str, reason: str) -> None:
        super().waiting(host, reason)
        if host and "" in self._tasks:  # In a roll, each host in progress keeps a line.
            if host in self._tasks:
                self._bars.remove_task(self._tasks[host])
            self._tasks[host] = self._bars.add_task(harmless(f"{host}: {reason}"), total=None)

    def ended(self, outcome: Outcome) -> None:
        super().ended(outcome)
        if outcome.host in self._tasks:
            self._bars.remove_task(self._tasks.pop(outcome.host))

    def rolling(self, finished: int, failed: int, total: int) -> None:
        text = f"hosts finished, {failed} failed"
        self._bars.update(self._bar(""), description=text, total=total, completed=finished)

    def moving(self, host: str, moves: Sequence[Move]) -> None:
        super().moving(host, moves)
        if not moves:
            return
        phases = Counter(move.phase for move in moves)
        flying = phases[Phase.STARTING] + phases[Phase.MOVING]
        text = (
            f"{harmless(host)}: {flying} moving, {phases[Phase.QUEUED]} queued, {phases[Phase.STUCK]} stuck"
        )
        done = len(moves) - flying - phases[Phase.QUEUED]
        self._bars.update(self._bar(host), description=text, total=len(moves), completed=done)

    def close(self) -> None:
        self._bars.stop()

    def _write(self, line: str) -> None:
        self._bars.console.print(harmless(line), markup=False, highlight=False, emoji=False)


def progress() -> Lines:
    return Bars() if on_terminal(err=True) else Lines()
