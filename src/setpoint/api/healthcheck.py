"""`/healthcheck` as Heat has it from oslo.middleware, so that a balancer's checks need no change."""

from collections.abc import Sequence
from html import escape

from starlette.datastructures import Headers
from starlette.responses import HTMLResponse, JSONResponse, PlainTextResponse, Response
from starlette.types import Scope

_OFFERED = ("text/plain", "text/html", "application/json")


def is_healthcheck(path: str) -> bool:
    return f"{path}/".startswith("/healthcheck/")


def healthcheck(scope: Scope, faults: Sequence[str]) -> Response:
    """The answer to any method: 200, or 204 to HEAD, and 503 if there are faults."""
    if scope["method"] == "HEAD":
        return Response(status_code=503 if faults else 204)
    status, accepted = 503 if faults else 200, _qualities(Headers(scope=scope).get("Accept", ""))

    def quality(kind: str) -> float:
        ranges = (kind, f"{kind.partition('/')[0]}/*", "*/*")
        return next((accepted[each] for each in ranges if each in accepted), 0)

    match max(_OFFERED, key=quality):
        case "application/json":
            return JSONResponse({"detailed": False, "reasons": faults}, status)
        case "text/html":
            body = "".join(f"<p>{escape(each)}</p>" for each in faults)
            page = f"<html><head><title>Healthcheck Status</title></head><body>{body}</body></html>"
            return HTMLResponse(page, status)
    return PlainTextResponse("\n".join(faults), status)


def _qualities(accept: str) -> dict[str, float]:
    """The quality of each media range in an Accept header. A malformed header accepts nothing."""
    found = {}
    for item in accept.lower().replace(" ", "").split(","):
        kind, *parameters = item.split(";")
        try:
            found[kind] = next((float(each[2:]) for each in parameters if each.startswith("q=")), 1.0)
        except ValueError:
            return {}
    return found
