import os
from contextlib import AsyncExitStack

import pytest
from aiohttp import web
from aiohttp.test_utils import RawTestServer

from setpoint.cloud.connect import connect
from setpoint.cloud.pace import RequestPace
from setpoint.sandbox.server import Sandbox


@pytest.fixture(autouse=True)
def plain_environment(monkeypatch):
    for name in list(os.environ):
        if name.startswith("OS_") or name.lower().endswith(("_proxy", "_ca_bundle")):
            monkeypatch.delenv(name)


@pytest.fixture
def pace():
    return RequestPace(backoff=0.001)


@pytest.fixture
async def sandbox():
    async with Sandbox() as sandbox:
        yield sandbox


@pytest.fixture
async def exits():
    async with AsyncExitStack() as stack:
        yield stack


@pytest.fixture
def log_in(sandbox, exits, pace):
    """Logs in to the sandbox, with these settings laid over its own."""

    async def log_in(user="demo", pace=pace, **settings):
        return await exits.enter_async_context(
            connect(config=sandbox.cloud_config(user) | settings, pace=pace)
        )

    return log_in


@pytest.fixture
async def cloud(log_in, sandbox):
    cloud = await log_in()
    sandbox.requests.clear()
    return cloud


@pytest.fixture
def serve(exits):
    """Starts a local server, and returns its URL. The handler may return a response or JSON."""

    async def serve(handler, ssl=None):
        async def respond(request):
            answer = await handler(request)
            return answer if isinstance(answer, web.StreamResponse) else web.json_response(answer)

        server = RawTestServer(respond)
        await server.start_server(ssl=ssl)
        exits.push_async_callback(server.close)
        return str(server.make_url("")).rstrip("/")

    return serve
