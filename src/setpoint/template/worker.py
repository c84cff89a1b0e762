"""Runs users' yaql and regular expressions, one JSON request a line, in a process of its own.

Both can spend minutes inside a single C call, which nothing in the same process could interrupt. Here a CPU
timer ends the process. It is started as a script, and imports nothing of the product.
"""

import collections.abc
import contextlib
import json
import re
import resource
import signal
import sys
import warnings
from datetime import datetime
from functools import cache, lru_cache
from typing import Any


@cache
def _yaql(items: int, memory: int) -> tuple[Any, Any]:
    import yaql

    engine = yaql.YaqlFactory().create({"yaql.limitIterators": items, "yaql.memoryQuota": memory})
    return lru_cache(maxsize=1024)(engine), yaql.create_context()


def _as_json(value: object) -> object:
    if isinstance(value, collections.abc.Set):
        return list(value)
    if isinstance(value, datetime):
        return value.strftime("%Y-%m-%dT%H:%M:%S.%f")
    raise TypeError(f"a template has no values of the type {type(value).__name__}")


def _answer(request: dict[str, Any], seconds: float) -> object:
    if "pattern" in request:
        signal.setitimer(signal.ITIMER_PROF, seconds)
        pattern = re.compile(request["pattern"])
        match = None if request["text"] is None else pattern.match(request["text"])
        return match is not None and match.end() == len(request["text"])
    parse, context = _yaql(*request["quotas"])
    signal.setitimer(signal.ITIMER_PROF, seconds)
    statement = parse(request["expression"])
    if "data" not in request:
        return None
    return statement.evaluate({"data": request["data"]}, context.create_child_context())


def main(seconds: float, memory: int) -> None:
    warnings.simplefilter("ignore")
    signal.signal(signal.SIGPROF, signal.SIG_DFL)
    with contextlib.suppress(ValueError, OSError):  # macOS has no such limit
        resource.setrlimit(resource.RLIMIT_AS, (memory, memory))
    for line in sys.stdin:
        try:
            reply = json.dumps({"result": _answer(json.loads(line), seconds)}, default=_as_json)
        except MemoryError:
            return
        except Exception as error:
            reply = json.dumps({"error": f"{type(error).__name__}: {error}"[:300]})
        signal.setitimer(signal.ITIMER_PROF, 0)
        print(reply, flush=True)


if __name__ == "__main__":
    main(float(sys.argv[1]), int(sys.argv[2]))
