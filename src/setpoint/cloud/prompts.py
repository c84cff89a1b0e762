"""What a login needs from a person: a password, a passcode, or a visit to a web page."""

import getpass
import logging
import signal
import sys
import threading
from contextlib import ExitStack, suppress

from setpoint.model.problems import harmless

_PLUGINS_THAT_INSTRUCT = ("keystoneauth.identity.v3.oidc", "keystoneauth.identity.v3.websso")


def ask_secret(heading: str, prompt: str) -> str:
    """Ask at the terminal, without echo. The answer is empty if there is no terminal."""
    if sys.stdin is None or not sys.stdin.isatty():
        return ""
    with ExitStack() as restore, suppress(EOFError):
        if threading.current_thread() is threading.main_thread():
            # Ctrl-C must unwind through getpass, which would otherwise leave the echo off.
            before = signal.signal(signal.SIGINT, signal.default_int_handler)
            restore.callback(signal.signal, signal.SIGINT, before)
        return getpass.getpass(f"{harmless(heading)}. {prompt}")
    return ""


class _Instructions(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        if record.levelno == logging.WARNING:
            print(harmless(record.getMessage()), file=sys.stderr, flush=True)


_INSTRUCTIONS = _Instructions()


def show_instructions() -> None:
    """Print the address at which to sign in. keystoneauth has no other way to tell it than as a warning."""
    for logger in map(logging.getLogger, _PLUGINS_THAT_INSTRUCT):
        logger.addHandler(_INSTRUCTIONS)
        logger.setLevel(logging.WARNING)
        logger.propagate = False
