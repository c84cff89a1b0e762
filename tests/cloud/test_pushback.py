"""Rate limits, redirects and the pages of gateways."""

import asyncio
import json
import time
from dataclasses import replace

import pytest
from aiohttp import web

from setpoint.cloud.errors import error_from
from setpoint.model.cloud import CloudError, NotFound, Unavailable
from tests.support.waiting import until

PAGE = "<html><head><title>{0}</title><style>p {{}}</style></head><body><h1>{0}</h1><hr>nginx</body></html>"


@pytest.mark.parametrize(
    ("message", "retry_after", "passes"),
    [
        ("Over limit.", "", True),
        ("This request was rate-limited.", "0", True),
        ("Rate limit exceeded", "", True),
        ("Only 10 POST request(s) can be made to * every minute.", "", True),
        ("The quota of 100 requests per minute is used up", "", True),
        ("Request Entity Too Large", "5", True),
        ("Request Entity Too Large", "", False),
        ("Maximum number of volumes allowed (10) exceeded for quota 'volumes_rate-limited'.", "0", False),
        ("Maximum number of backups allowed (10) exceeded", "0", False),
        ("Requested volume size 9G is larger than maximum allowed limit 5G.", "0", False),
        ("Metadata property key k value greater than 255 characters.", "", False),
        ("This generally means that rate limiting or a quota threshold was breached.", "", False),
        ("Image storage media is full", "", False),
        ("", "", False),
    ],
)
def test_a_413_is_a_rate_limit_unless_it_is_about_a_quota_or_a_size(message, retry_after, passes):
    body = json.dumps({"overLimit": {"message": message}}).encode()
    assert (
        isinstance(error_from("block-storage", 413, {"Retry-After": retry_after}, body), Unavailable)
        == passes
    )


@pytest.mark.parametrize("status", [200, 301, 302, 400, 403, 404, 413, 502, 504])
async def test_a_gateways_answer_names_the_service_and_its_address(log_in, serve, status):
    async def gateway(request):
        headers = {"Location": "https://sso.example/in?ticket=secret", "Content-Type": "text/html"}
        return web.Response(status=status, text=PAGE.format("Too Large"), headers=headers)

    cloud = await log_in(compute_endpoint_override=(address := await serve(gateway)))
    with pytest.raises(CloudError, match=f"compute service at {address}/v2.1") as failure:
        await cloud.compute.get_or_none("/servers/x")
    assert not isinstance(failure.value, NotFound)
    assert ("https://sso.example/in." in str(failure.value)) == (status in (301, 302))
    assert not {*"<{?"} & {*str(failure.value)}


async def test_an_empty_page_does_not_prove_absence(log_in, serve):
    async def gateway(request):
        return web.Response()

    cloud = await log_in(compute_endpoint_override=await serve(gateway))
    with pytest.raises(CloudError, match="not JSON"):
        await cloud.compute.get_or_none("/servers/x")


@pytest.mark.slow
@pytest.mark.parametrize("status", [429, 503])
async def test_requests_slow_down_together_under_a_rate_limit(log_in, serve, pace, status):
    next_at, refused = 0, 0

    async def limited(request):
        nonlocal next_at, refused
        if (now := time.monotonic()) < next_at - 0.02:
            refused += 1
            return web.Response(status=status)
        next_at = max(next_at, now) + 0.01
        return {}

    cloud = await log_in(pace=replace(pace, backoff=0.01), network_endpoint_override=await serve(limited))
    await asyncio.gather(*(cloud.network.get(f"/{n}") for n in range(150)))
    assert refused < 200  # About 40. Each by itself would be refused many times.


async def test_retry_after_holds_back_every_request_to_that_service_and_no_other(sandbox, cloud):
    throttled = sandbox.inject("throttle", "network", retry_after=10)
    waiting = [asyncio.ensure_future(cloud.network.get("/networks"))]
    await until(lambda: throttled.hits)
    await cloud.compute.get("/flavors")
    waiting.append(asyncio.ensure_future(cloud.network.get("/ports")))
    await cloud.compute.get("/flavors")
    assert [each.service for each in sandbox.requests] == ["network", "compute", "compute"]
    for each in waiting:
        each.cancel()


async def test_a_pause_that_is_longer_than_the_patience_is_not_begun(sandbox, cloud, log_in):
    sandbox.inject("throttle", "network", retry_after=3600)
    sandbox.inject("throttle", "identity", "POST", retry_after=3600)
    async with asyncio.timeout(10):
        for ask in (lambda: cloud.network.get("/networks"), lambda: cloud.network.get("/ports"), log_in):
            with pytest.raises(Unavailable, match="429"):
                await ask()


async def test_a_read_and_a_login_give_up_on_silence(sandbox, log_in, pace):
    pace = replace(pace, read_timeout=0.3, patience=0.2)
    cloud = await log_in(pace=pace)
    silences = [sandbox.inject("hang_before", service, count=100) for service in ("network", "identity")]
    with pytest.raises(CloudError, match="timed out"):
        await cloud.network.get("/networks")
    with pytest.raises(CloudError, match="timed out"):
        await log_in(pace=pace)
    assert [each.hits for each in silences] == [1, 1]


async def test_a_service_that_has_answered_may_take_longer(log_in, serve, pace):
    async def handler(request):
        await asyncio.sleep(0.8 * request.path.endswith("/slow"))
        return {}

    pace = replace(pace, read_timeout=0.6, tries=1)
    cloud = await log_in(pace=pace, network_endpoint_override=await serve(handler))
    assert [await cloud.network.get(path) for path in ("/quick", "/slow")] == [{}, {}]
