"""Heat's v1 API, as an ASGI app."""

from starlette.applications import Starlette
from starlette.types import ASGIApp

from setpoint.service.service import Service


def heat_app(service: Service) -> ASGIApp:
    app = Starlette(routes=[])
    app.state.service = service
    return app
