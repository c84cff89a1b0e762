"""Stands in for a Gnocchi that has no metrics. Aodh asks it two things before it accepts an alarm."""

import json
from collections.abc import Callable
from typing import Any

METHODS = ("mean", "sum", "last", "max", "min", "std", "median", "first", "count")


def application(environ: dict[str, Any], start_response: Callable[..., object]) -> list[bytes]:
    status, body = "404 Not Found", json.dumps({"description": "There are no metrics."})
    if environ["PATH_INFO"].rstrip("/") == "/v1/capabilities":
        methods = [prefix + method for prefix in ("", "rate:") for method in METHODS]
        status, body = "200 OK", json.dumps({"aggregation_methods": methods})
    start_response(status, [("Content-Type", "application/json")])
    return [body.encode()]
