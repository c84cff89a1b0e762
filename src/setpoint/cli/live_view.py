"""What is running, waiting and done, redrawn in place. A frame costs the same however large the stack is."""

import threading
import time
from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import islice

from rich.console import Console, Group
from rich.live import Live
from rich.text import Text

from setpoint.cli.output import duration
from setpoint.cli.progress import Progress
from setpoint.model.problems import harmless
from setpoint.model.reasons import INTERRUPTIONS
from setpoint.model.records import Event, Status, Verb

_DOING = {Verb.CREATE: "creating", Verb.UPDATE: "updating", Verb.DELETE: "deleting"}
_MOST_ROWS = 20
_WIDEST_PATH = 40
_BAR = 20


@dataclass(slots=True)
class Row:
    path: str
    word: str
    colour: str
    started: float
    ended: float | None = None
    detail: str = ""


class LiveView(Progress):
    def __init__(self, stack: str, planned: Iterable[str], *, err: bool) -> None:
        super().__init__(stack, err=err)
        self._known = set(planned)
        self._width = min(_WIDEST_PATH, max(map(len, self._known), default=0))
        self._began: dict[str, float] = {}
        self._running: dict[str, Row] = {}
        self._waiting: dict[str, Row] = {}
        self._failed: dict[str, Row] = {}
        self._done: set[str] = set()
        self._recent: deque[Row] = deque(maxlen=_MOST_ROWS)
        self._state, self._started, self._over = "", time.time(), False
        self._lock = threading.Lock()  # Frames are drawn by another thread.
        self._console = Console(stderr=err, highlight=False)
        self._live = Live(
            console=self._console,
            get_renderable=self._frame,
            refresh_per_second=6,
            redirect_stdout=False,
            redirect_stderr=False,
        )

    def event(self, event: Event) -> None:
        with self._lock:
            if event.path:
                self._record(event)
            else:
                self._state = event.state
        # Not before now: the engine may have had another question to ask.
        if not self._live.is_started:
            self._live.start(refresh=True)

    def waiting(self, path: str, reason: str) -> None:
        if not path:
            return super().waiting(path, reason)
        with self._lock:
            self._running.pop(path, None)
            self._waiting[path] = Row(path, "waiting", "yellow", self._begin(path), detail=reason)
        return None

    def slowed(self, service: str, error: str | None) -> None:
        with self._lock:
            if error is None:
                self._slowed.pop(service, None)
            else:
                self._slowed[service] = error

    def note(self, text: str) -> None:
        self._console.print(Text(harmless(text)))

    def close(self) -> None:
        self._over = True
        self._live.stop()

    def _begin(self, path: str) -> float:
        self._known.add(path)
        self._done.discard(path)
        self._width = min(_WIDEST_PATH, max(self._width, len(path)))
        # A nested stack is busy only with its members, so they are listed instead.
        self._running.pop(path.rpartition("/")[0], None)
        return self._began.setdefault(path, time.time())

    def _record(self, event: Event) -> None:
        path, (verb, _, status) = event.path, event.state.partition("_")
        for rows in (self._running, self._waiting, self._failed):
            rows.pop(path, None)
        started = self._begin(path)
        if status == Status.IN_PROGRESS:
            self._running[path] = Row(path, _DOING.get(Verb(verb), "running"), "cyan", started)
            return
        del self._began[path]
        if status == Status.FAILED:
            word = "stopped" if event.reason_code in INTERRUPTIONS else "failed"
            self._failed[path] = Row(path, word, "red", started, event.time, event.reason)
        else:
            self._done.add(path)
            self._recent.append(Row(path, "done", "green", started, event.time, event.reason))

    def _frame(self) -> Group:
        with self._lock:
            errors = [] if self._over else list(self._slowed.values())
            slowed = [_one_line(("  slowed   ", "bold yellow"), (harmless(each), "")) for each in errors]
            room = max(3, min(_MOST_ROWS, self._console.height - 3 - len(slowed)))
            # The failures are listed in full once the operation is over.
            groups = [] if self._over else [self._failed, self._running, self._waiting]
            rows: list[Row] = []
            for index, group in enumerate(groups):
                sharing = 1 + sum(map(bool, groups[index + 1 :]))
                rows += islice(group.values(), max(1, (room * 3 // 4 - len(rows)) // sharing))
            recent = list(self._recent)[len(rows) - room :] if len(rows) < room else []
            return Group(*map(self._line, (*recent, *rows)), *slowed, _one_line(*self._tally()))

    def _line(self, row: Row) -> Text:
        took = duration((row.ended or time.time()) - row.started)
        return _one_line(
            (f"  {row.word:<9}", row.colour),
            (f"{harmless(row.path):<{self._width}}", ""),
            (f"  {took:>7}  ", "dim"),
            (harmless(row.detail), "dim" if row.word == "done" else ""),
        )

    def _tally(self) -> Iterator[tuple[str, str]]:
        done, total = len(self._done), len(self._known)
        if self._over:
            yield f"  {done:,} done", "bold"
        else:
            filled = _BAR * done // max(total, 1)
            yield f"  [{'#' * filled:.<{_BAR}}] ", "green"
            yield f"{done:,}/{total:,} done", "bold"
            for rows, word, colour in (
                (self._running, "running", "cyan"),
                (self._waiting, "waiting", "yellow"),
            ):
                if rows:
                    yield f", {len(rows):,} {word}", colour
        if self._failed:
            yield f", {len(self._failed):,} unfinished", "red"
        yield f"  {duration(time.time() - self._started)}", "dim"
        if self._state.startswith(Verb.ROLLBACK) and not self._over:
            yield "  rolling back", "bold red"


def _one_line(*parts: tuple[str, str]) -> Text:
    return Text.assemble(*parts, no_wrap=True, overflow="ellipsis")
