"""What Ctrl-C and SIGTERM do."""

import asyncio
import os
import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from typing import NoReturn

from setpoint.cli.output import Exit, on_terminal

_SHOW_CURSOR = b"\x1b[?25h"


def ending_at_once() -> AbstractContextManager[None]:
    """Exit at once on a signal. Use it while nothing is being changed: unwinding could wait for a login."""
    return _handling(lambda: _end("Interrupted."))


def stopping_in_order(stop: Callable[[], bool], how_to_resume: str) -> AbstractContextManager[None]:
    """Stop gracefully on the first signal, and exit at once on the second.

    `stop` is called in the running loop, and returns whether there was work to stop.
    """
    loop, asked = asyncio.get_running_loop(), False

    def stop_or_end() -> None:
        if not stop():
            _end("Interrupted.")

    def on_signal() -> None:
        nonlocal asked
        if asked:
            _end(f"Ended at once. To carry on: {how_to_resume}")
        asked = True
        loop.call_soon_threadsafe(stop_or_end)

    return _handling(on_signal)


@contextmanager
def _handling(on_signal: Callable[[], None]) -> Iterator[None]:
    """Handle SIGINT and SIGTERM.

    The event loop's handlers would wait while it is busy or a prompt is open.
    """
    in_main_thread = threading.current_thread() is threading.main_thread()
    numbers = (signal.SIGINT, signal.SIGTERM) if in_main_thread else ()
    before = {number: signal.signal(number, lambda *_: on_signal()) for number in numbers}
    try:
        yield
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)


def _end(message: str) -> NoReturn:
    """Exit now, which is as safe as being killed. It avoids Python's buffers, which may be in use."""
    with suppress(OSError):
        for descriptor, err in ((1, False), (2, True)):
            if on_terminal(err=err):
                os.write(descriptor, _SHOW_CURSOR)
        os.write(2, f"\n{message}\n".encode(errors="replace"))
    os._exit(Exit.FAILED)
