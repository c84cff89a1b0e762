"""Garbage collector settings that shorten the command's start and exit."""

import atexit
import gc


def prepare_process() -> None:
    # Imports make many objects and no garbage, and at the end the system frees all of them faster.
    gc.set_threshold(300_000, 20, 20)
    atexit.register(gc.freeze)
