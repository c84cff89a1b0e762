"""What every route has in common: the token, the project, the policy, the body's size and the errors."""

import contextlib
import inspect
from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeAlias

import structlog
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route
from starlette.types import Receive, Scope, Send

from setpoint.api import policy
from setpoint.api.bodies import JsonResponse, read_body
from setpoint.api.call import Call
from setpoint.api.errors import Refused, over_limit, refusal_for
from setpoint.model.problems import SetpointError
from setpoint.model.values import Json
from setpoint.service.service import Service
from setpoint.store.errors import Overtaken, StoreError

log = structlog.get_logger(__name__)

STACK = "/stacks/{stack_name}/{stack_id}"
_RESTARTS = 3

Handler: TypeAlias = Callable[[Call], Json]
"""Returns a `Response`, or the JSON of one with status 200. A plain function is run in the thread pool."""


@dataclass(frozen=True)
class Endpoint:
    method: str
    path: str
    action: str
    """The route's name in the policy."""
    handler: Handler


class Routes(list[Endpoint]):
    def __call__(self, methods: str, path: str, action: str) -> Callable[[Handler], Handler]:
        def register(handler: Handler) -> Handler:
            self.extend(Endpoint(method, path, action, handler) for method in methods.split())
            return handler

        return register


def starlette_routes(table: list[Endpoint], service: Service) -> list[Route]:
    """One route for each path, with and without a final slash, in the order of each path's first entry."""
    by_path: dict[str, dict[str, Endpoint]] = {}
    for endpoint in table:
        by_path.setdefault(endpoint.path, {})[endpoint.method] = endpoint
    return [
        Route(f"/v1/{{project_id}}{path}{end}", _Address(service, each))
        for end in ("", "/")
        for path, each in by_path.items()
    ]


def error_response(refused: Refused) -> Response:
    return JsonResponse(refused.body, refused.status.value)


class _Address:
    def __init__(self, service: Service, by_method: dict[str, Endpoint]) -> None:
        self._service, self._by_method = service, by_method

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        try:
            response = await self._answer(Request(scope, receive))
        except Refused as refused:
            response = error_response(refused)
        except SetpointError as error:
            if isinstance(error, StoreError):
                log.warning("the state is out of reach", reason=str(error))
            response = error_response(refusal_for(error))
        except Exception:
            log.exception("a request failed")
            response = error_response(Refused(500, "The service failed. Its log has the request's id."))
        await response(scope, receive, send)

    async def _answer(self, request: Request) -> Response:
        service, token = self._service, request.headers.get("X-Auth-Token")
        if (caller := await service.identify(token) if token else None) is None:
            error = {
                "code": 401,
                "title": "Unauthorized",
                "message": "This needs a valid token of a project.",
            }
            challenge = f'Keystone uri="{service.context.tenants.own.auth_url}/v3"'
            return JsonResponse({"error": error}, 401, {"WWW-Authenticate": challenge})
        structlog.contextvars.bind_contextvars(
            project_id=caller.login.project_id, user_id=caller.login.user_id
        )
        if (endpoint := self._by_method.get(request.method)) is None:
            refusal = Refused(405, f"This address takes {', '.join(self._by_method)}.")
            response = Response(status_code=204) if request.method == "OPTIONS" else error_response(refusal)
            response.headers["Allow"] = ",".join(self._by_method)
            return response
        if request.path_params["project_id"] != caller.login.project_id and not caller.is_admin:
            raise Refused(403, "The token is not of the project that the address names.")
        policy.enforce_route(caller, endpoint.action)
        most = service.settings.body_bytes
        content = await read_body(request, most, over_limit(f"The body is over the limit of {most:,} bytes."))
        answer = await _run(endpoint.handler, Call(request, service, caller, content))
        return answer if isinstance(answer, Response) else JsonResponse(answer)


async def _run(handler: Handler, call: Call) -> Json:
    """Run the handler, and again if it is `Overtaken`. That is safe: a route reads before it stores."""

    async def once() -> Json:
        if inspect.iscoroutinefunction(handler):
            return await handler(call)
        return await call.run_in_pool(lambda: handler(call))

    for _ in range(_RESTARTS):
        with contextlib.suppress(Overtaken):
            return await once()
    return await once()
