"""`--debug`: a log of requests, and tracebacks, on standard error and with secrets masked."""

import logging
import sys
import time
import traceback
from collections.abc import Iterator
from contextlib import suppress

from setpoint.model.log_masking import log_masker
from setpoint.model.problems import SetpointError, harmless


def start() -> None:
    if not log_masker.started:
        log_masker.start()
        logging.getLogger().addHandler(_Handler())
        # The libraries stay at their level: below it they print tokens and bodies.
        for name in ("setpoint", "setpoint.requests"):
            logging.getLogger(name).setLevel(logging.DEBUG)


def masked_traceback(error: BaseException) -> str:
    """The traceback of an exception and of its causes, even of those that were raised `from None`.

    Causes are shown without their messages, which may quote a secret that nothing has recognised yet.
    """
    *lines, last = _lines(error, set())
    message = "" if isinstance(error, SetpointError) else harmless(log_masker.mask(str(error)))
    return "".join(lines) + (f"{type(error).__name__}: {message}" if message else last.rstrip())


def bare_traceback(error: BaseException) -> str:
    """The same with no message at all, for when no secrets have been collected to mask it with."""
    return "".join(_lines(error, set()))


def _lines(error: BaseException, seen: set[int]) -> Iterator[str]:
    seen.add(id(error))
    members = error.exceptions if isinstance(error, BaseExceptionGroup) else ()
    for earlier in (error.__cause__ or error.__context__, *members):
        if earlier and id(earlier) not in seen:
            yield from _lines(earlier, seen)
            yield "\nThat led to:\n\n"
    yield "Traceback (most recent call last):\n"
    yield from traceback.format_tb(error.__traceback__)
    reason = f": {error.strerror}" if isinstance(error, OSError) and error.strerror else ""
    yield f"{type(error).__name__}{harmless(log_masker.mask(reason))}\n"


class _Handler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        clock = f"{time.strftime('%H:%M:%S', time.gmtime(record.created))}.{record.msecs:03.0f}Z"
        text = record.getMessage()
        if record.name != "setpoint.requests":  # That masks its URLs itself, and spares the status and time.
            text = log_masker.mask(text)
        lines = [f"{clock}  {record.levelname.lower()}: {harmless(text)}"]
        if record.exc_info and record.exc_info[1]:
            lines.append(masked_traceback(record.exc_info[1]))
        # `sys.stderr` is looked up each time, since a live view replaces it.
        with suppress(OSError):
            sys.stderr.write("\n".join(lines) + "\n")
