"""Heat's v1 API, as an ASGI app."""

from functools import partial

from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Router
from starlette.types import ASGIApp, Receive, Scope, Send

from setpoint.api import routes
from setpoint.api.bodies import JsonResponse
from setpoint.api.call import base_url
from setpoint.api.callbacks.app import Callbacks
from setpoint.api.dispatch import error_response, starlette_routes
from setpoint.api.errors import Refused
from setpoint.service.service import Service
from setpoint.service.trusts import authorise_signal


def heat_app(service: Service) -> ASGIApp:
    async def without_project(scope: Scope, receive: Receive, send: Send) -> None:
        await _versions_or_nothing(Request(scope), service)(scope, receive, send)

    # Each route words its own errors, so Starlette's middleware for those would only cost time.
    app = Router(starlette_routes(routes.TABLE, service), redirect_slashes=False, default=without_project)
    url = service.settings.callback_config.signal_url
    return Callbacks(
        service.store,
        service.context.catalog,
        url,
        fallback=app,
        notify=service.scheduler.notify,
        authorise=partial(authorise_signal, service.context, None),
        identify=service.identify,
    )


def _versions_or_nothing(request: Request, service: Service) -> Response:
    if request.method in ("GET", "HEAD") and request.scope["path"] in ("/", "/versions", "/versions/"):
        link = {"rel": "self", "href": f"{base_url(request, service)}/v1/"}
        return JsonResponse({"versions": [{"id": "v1.0", "status": "CURRENT", "links": [link]}]}, 300)
    return error_response(Refused(404, "There is nothing at this address."))
