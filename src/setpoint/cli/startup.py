"""Settings of the whole process: the garbage collector's, for a short start and exit, and how it crashes."""

import atexit
import gc
import sys
from types import TracebackType


def prepare_process() -> None:
    # Imports make many objects and no garbage, and at the end the system frees all of them faster.
    gc.set_threshold(300_000, 20, 20)
    atexit.register(gc.freeze)
    sys.excepthook = _report_crash


def _report_crash(_kind: type[BaseException], error: BaseException, _trace: TracebackType | None) -> None:
    """Print a traceback without its messages, unlike Python, since they may quote a secret."""
    from setpoint.cli.debug import bare_traceback

    print(
        f"{bare_traceback(error)}This is a bug in Setpoint. --debug adds its message, masked.",
        file=sys.stderr,
    )
