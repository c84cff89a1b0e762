"""Settings of the whole process: those for a short start and exit, and how it crashes."""

import atexit
import gc
import sys
from importlib import import_module
from importlib.util import find_spec, module_from_spec
from types import TracebackType


def prepare_process() -> None:
    # Imports make many objects and no garbage, and at the end the system frees all of them faster.
    gc.set_threshold(300_000, 20, 20)
    atexit.register(gc.freeze)
    sys.excepthook = _report_crash
    _import_lazily("openstack")


def _import_lazily(name: str) -> None:
    """Put off a package's `__init__` until one of its own names is used. Its modules import without it.

    That of the SDK loads a client for every service, though a login needs only `openstack.config`.
    """
    if name in sys.modules or (spec := find_spec(name)) is None or (loader := spec.loader) is None:
        return
    package = sys.modules[name] = module_from_spec(spec)

    def load(attribute: str) -> object:
        if find_spec(module := f"{name}.{attribute}"):
            return import_module(module)
        del vars(package)["__getattr__"]
        loader.exec_module(package)
        return getattr(package, attribute)

    vars(package)["__getattr__"] = load


def _report_crash(_kind: type[BaseException], error: BaseException, _trace: TracebackType | None) -> None:
    """Print a traceback without its messages, unlike Python, since they may quote a secret."""
    from setpoint.cli.debug import bare_traceback

    print(
        f"{bare_traceback(error)}This is a bug in Setpoint. --debug adds its message, masked.",
        file=sys.stderr,
    )
