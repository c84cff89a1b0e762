"""Start-up is most of the time that a small stack takes. These settings are for the command alone."""

import atexit
import gc
import importlib.util
import sys


def prepare_process() -> None:
    # Imports make many objects and no garbage, and at the end the system frees all of them faster.
    gc.set_threshold(300_000, 20, 20)
    atexit.register(gc.freeze)
    _defer_openstack_sdk()


def _defer_openstack_sdk() -> None:
    """Let `openstack.config` be imported without its package, which loads a client for every service."""
    if "openstack" in sys.modules or not (spec := importlib.util.find_spec("openstack")) or not spec.loader:
        return
    package, loader = importlib.util.module_from_spec(spec), spec.loader

    def load_the_rest(name: str) -> object:
        if name in ("connect", "connection", "enable_logging", "__all__"):  # A plug-in may want the SDK.
            del package.__dict__["__getattr__"]
            loader.exec_module(package)
            return getattr(package, name)
        raise AttributeError(name)

    package.__dict__["__getattr__"] = load_the_rest
    sys.modules["openstack"] = package
