"""Heat's v1 API, as an ASGI app."""

from functools import partial

from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route
from starlette.types import ASGIApp

from setpoint.api import routes
from setpoint.api.bodies import JsonResponse
from setpoint.api.call import base_url
from setpoint.api.callbacks.app import Callbacks
from setpoint.api.dispatch import error_response, starlette_routes
from setpoint.api.errors import Refused
from setpoint.service.service import Service
from setpoint.service.trusts import authorise_signal


def heat_app(service: Service) -> ASGIApp:
    async def versions(request: Request) -> Response:
        link = {"rel": "self", "href": f"{base_url(request, service)}/v1/"}
        return JsonResponse({"versions": [{"id": "v1.0", "status": "CURRENT", "links": [link]}]}, 300)

    async def no_route(_request: Request, _error: Exception) -> Response:
        return error_response(Refused(404, "There is nothing at this address."))

    discovery = [Route(path, versions) for path in ("/", "/versions", "/versions/")]
    app = Starlette(
        routes=[*starlette_routes(routes.TABLE, service), *discovery],
        exception_handlers={HTTPException: no_route},
    )
    app.router.redirect_slashes = False
    app.state.service = service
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
