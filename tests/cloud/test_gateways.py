"""A gateway in front of the cloud: it may quote requests, answer in a service's place, or redirect."""

import pytest
from aiohttp import web

from setpoint.cloud.connect import connect
from setpoint.model.cloud import CloudError, NoAnswer
from setpoint.model.problems import SetpointError
from tests.support.lab import environ

MARK = {"X-OpenStack-Request-Id": "req-1"}


async def test_a_quoted_token_is_masked(log_in, serve):
    seen = []

    async def quoting(request):
        seen.append(request.headers["X-Auth-Token"])
        return web.json_response({"message": f"bad header {seen[0]}"}, status=400)

    cloud = await log_in(network_endpoint_override=await serve(quoting))
    with pytest.raises(CloudError, match=r"bad header \*+$"):
        await cloud.network.get("/networks")
    assert seen


async def test_a_quoted_password_is_masked(sandbox, log_in, serve):
    async def quoting(request):
        return web.json_response({"message": await request.text()}, status=400)

    auth = sandbox.cloud_config()["auth"] | {"auth_url": f"{await serve(quoting)}/v3"}
    with pytest.raises(SetpointError, match="password") as refusal:
        await log_in(auth=auth, auth_type="v3password")
    assert auth["password"] not in str(refusal.value)


async def test_a_password_does_not_follow_a_redirect_to_another_address(sandbox, log_in, serve):
    received = []

    async def elsewhere(request):
        received.append(await request.text())
        return {}

    target = await serve(elsewhere)

    async def redirecting(request):
        return web.Response(status=307, headers={"Location": f"{target}/v3/auth/tokens"})

    auth = sandbox.cloud_config()["auth"] | {"auth_url": f"{await serve(redirecting)}/v3"}
    with pytest.raises(SetpointError, match=f"a redirect to {target}"):
        await log_in(auth=auth, auth_type="v3password")
    assert received == []


@pytest.mark.parametrize(
    ("answer", "has_marked"),
    [
        ({"content_type": "text/html"}, False),
        ({"text": '{"message": "Down"}', "content_type": "application/json"}, True),
    ],
)
async def test_a_success_that_is_not_the_services_own_is_no_success(log_in, serve, answer, has_marked):
    async def gateway(request):
        return web.json_response({}, headers=MARK) if request.path.endswith("/up") else web.Response(**answer)

    cloud = await log_in(network_endpoint_override=await serve(gateway))
    if has_marked:
        await cloud.network.get("/up")
    for request in (cloud.network.delete("/ports/1"), cloud.network.exchange("HEAD", "/ports/1")):
        with pytest.raises(NoAnswer, match=r"network service at .* is not its own"):
            await request


async def test_an_openrc_with_crlf_logs_in(sandbox, monkeypatch):
    for name, value in environ(sandbox.cloud_config() | {"region_name": "RegionOne"}).items():
        monkeypatch.setenv(name, f"{value}\r")
    async with connect() as cloud:
        assert (cloud.login.project_name, cloud.login.region) == ("demo", "RegionOne")


async def test_a_token_may_end_with_a_line_break(sandbox, log_in):
    own = sandbox.cloud_config()["auth"]
    auth = {key: own[key] for key in own if key.startswith(("auth_url", "project"))}
    cloud = await log_in(auth_type="v3token", auth=auth | {"token": f"{sandbox.token('demo')}\n"})
    assert cloud.login.project_name == "demo"


async def test_a_remote_stacks_refused_password_is_sent_once(sandbox, cloud):
    login = {"auth_type": "v3password", "auth": sandbox.cloud_config()["auth"] | {"password": "wrong"}}
    for _ in range(3):
        with pytest.raises(SetpointError, match="refused the credentials"):
            async with cloud.for_region(None, login):
                pass
    assert [each.status for each in sandbox.requests if each.method == "POST"] == [401]
