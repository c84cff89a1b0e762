"""Runs batches of tests, each in a process of its own. This runs in the suites' environment."""

import multiprocessing
import re
import signal
import sys
import time
import unittest
from collections.abc import Iterator
from multiprocessing.connection import Connection, wait
from pathlib import Path
from typing import Any

from conformance.baseline import Row

GRACE = 60
"""Seconds in which a test that has timed out may clean up."""


class Reporter(unittest.TestResult):
    """Send a row for each test, and print its tracebacks."""

    def __init__(self, pipe: Connection) -> None:
        super().__init__()
        self.pipe, self.began = pipe, time.monotonic()

    def stopTest(self, test: unittest.TestCase) -> None:
        result, reason = ("skip", self.skipped[0][1]) if self.skipped else ("pass", "")
        for _, text in self.errors + self.failures:
            print(f"==== {test.id()}\n{text}", flush=True)
            result, reason = "fail", re.split(r"(?m)^Traceback .*\n(?: .*\n)+", text)[-1]
        seconds, self.began = time.monotonic() - self.began, time.monotonic()
        self.pipe.send(Row(test.id(), result, round(seconds, 1), " ".join(reason.split())[:240]))
        self.errors, self.failures, self.skipped = [], [], []


def work(batch: unittest.TestSuite, pipe: Connection, timeout: int) -> None:
    def expire(*_: object) -> None:
        signal.signal(signal.SIGALRM, signal.SIG_DFL)  # The next alarm ends the process.
        signal.alarm(GRACE)
        raise AssertionError(f"timed out after {timeout} s")

    signal.signal(signal.SIGALRM, expire)
    signal.alarm(timeout)
    sys.stdout = sys.stderr = Path("failures.log").open("a")  # noqa: SIM115
    batch.run(Reporter(pipe))


def run(queue: list[unittest.TestSuite], jobs: int, timeout: int) -> Iterator[Row]:
    """Fork for each batch: the suites take seconds to import, and tests change shared data."""
    running: dict[Any, multiprocessing.Process] = {}
    try:
        while queue or running:
            while queue and len(running) < jobs:
                reader, writer = multiprocessing.Pipe(duplex=False)
                arguments = (queue.pop(0), writer, timeout)
                running[reader] = multiprocessing.Process(target=work, args=arguments)
                running[reader].start()
                writer.close()
            ready: Any = wait(list(running))[0]
            try:
                yield ready.recv()
            except EOFError:
                running.pop(ready).join()
    finally:
        for process in running.values():
            process.kill()
