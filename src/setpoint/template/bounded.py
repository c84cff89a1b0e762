"""yaql and regular expressions, within limits of time and memory. `worker.py` is the other end."""

import atexit
import contextlib
import json
import subprocess
import sys
import threading
from functools import lru_cache
from pathlib import Path

from setpoint.model.values import Json
from setpoint.template import limits
from setpoint.template.values import Refusal, TooMuch, from_json

_KEPT_WORKERS = 4


class _Worker:
    """Started at the first request, and again after a request has killed it."""

    def __init__(self, seconds: float, memory: int) -> None:
        self._bounds = (str(seconds), str(memory))
        self._lock = threading.Lock()
        self._process: subprocess.Popen[bytes] | None = None

    def ask(self, request: Json) -> bytes:
        """The reply, which is empty if the worker died."""
        with self._lock:
            if self._process is None or self._process.poll() is not None:
                self._stop()
                script = Path(__file__).with_name("worker.py")
                self._process = subprocess.Popen(
                    [sys.executable, "-P", script, *self._bounds],
                    stdin=subprocess.PIPE,
                    stdout=subprocess.PIPE,
                    stderr=subprocess.DEVNULL,
                    start_new_session=True,  # Ctrl-C is for the command to handle
                )
            assert self._process.stdin and self._process.stdout
            reply = b""
            try:
                with contextlib.suppress(BrokenPipeError):
                    self._process.stdin.write(json.dumps(request).encode() + b"\n")
                    self._process.stdin.flush()
                    reply = self._process.stdout.readline()
            finally:
                if not reply:
                    self._stop()
            return reply

    def retire(self) -> bool:
        """Stop it, unless it is in use."""
        if idle := self._lock.acquire(blocking=False):
            self._stop()
            self._lock.release()
        return idle

    def _stop(self) -> None:
        process, self._process = self._process, None
        if process is not None:
            with contextlib.suppress(BrokenPipeError), process:
                process.kill()


class _Workers:
    """A worker for each tenant, so none waits for another's expressions. Only the latest few are kept."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._latest_last: dict[limits.Limits, _Worker] = {}
        atexit.register(self._trim, 0)

    def within(self, bounds: limits.Limits) -> _Worker:
        with self._lock:
            worker = self._latest_last.pop(bounds, None)
            self._trim(_KEPT_WORKERS - 1)
            self._latest_last[bounds] = worker or _Worker(bounds.expression_seconds, bounds.expression_bytes)
            return self._latest_last[bounds]

    def _trim(self, kept: int) -> None:
        for bounds in list(self._latest_last)[: max(0, len(self._latest_last) - kept)]:
            if self._latest_last[bounds].retire():
                del self._latest_last[bounds]


_workers = _Workers()


def _ask(request: Json) -> bytes:
    limits.check_time()
    bounds = limits.current()
    return _workers.within(bounds).ask({**request, "quotas": (bounds.yaql_items, bounds.yaql_bytes)})


def _result(reply: bytes, what: str, failure: str) -> Json:
    if not reply:
        seconds, memory = limits.current().expression_seconds, limits.size(limits.current().expression_bytes)
        raise TooMuch(f"the {what} went over the limit of {seconds:g} s of processor time or {memory}")
    answer = from_json(reply.decode())
    if "error" in answer:
        raise Refusal(f"the {what} {failure}", answer["error"])
    return answer["result"]


@lru_cache(maxsize=4096)
def _match(pattern: str, text: str | None, _: limits.Limits) -> bytes:
    return _ask({"pattern": pattern, "text": text})


def check_pattern(pattern: str) -> None:
    _result(_match(pattern, None, limits.current()), "regular expression", "is not valid")


def matches(pattern: str, text: str) -> bool:
    """Heat's rule: the first match at the start must reach the end."""
    return bool(_result(_match(pattern, text, limits.current()), "regular expression", "is not valid"))


def check_yaql(expression: str) -> None:
    _result(_ask({"expression": expression}), "expression", "is not valid")


def run_yaql(expression: str, data: Json) -> Json:
    reply = _ask({"expression": expression, "data": data})
    return _result(reply, "expression", "failed")
