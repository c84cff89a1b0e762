import asyncio
import socket
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from email.utils import format_datetime

import pytest

from setpoint.cloud.pace import RequestPace
from setpoint.model.cloud import CloudError, NoAnswer

NETWORK = {"network": {"name": "new"}}
SILENCES = ["error_before", "error_after", "drop_before", "drop_after"]


def made(sandbox):
    return sum(network["name"] == "new" for network in sandbox.inventory()["network"])


@pytest.fixture
def announced(cloud):
    calls = []

    async def before_change():
        calls.append(True)

    cloud.before_change = before_change
    return calls


@pytest.mark.parametrize("fault", ["throttle", "expire_token"])
async def test_a_refused_create_is_sent_again(sandbox, cloud, announced, fault):
    sandbox.inject(fault, "network", count=2)
    await cloud.network.post("/networks", NETWORK)
    assert (made(sandbox), len(announced)) == (1, 3)


@pytest.mark.parametrize("fault", SILENCES)
async def test_an_unanswered_create_is_not_sent_again(sandbox, cloud, fault):
    sandbox.inject(fault)
    with pytest.raises(NoAnswer):
        await cloud.network.post("/networks", NETWORK)
    assert len(sandbox.requests) == 1


@pytest.mark.parametrize("fault", SILENCES)
async def test_a_put_is_sent_again_only_if_it_may_be_and_never_unannounced(sandbox, cloud, announced, fault):
    path = "/networks/" + await cloud.resolve("neutron.network", "private")
    sandbox.requests.clear()
    sandbox.inject(fault)
    with pytest.raises(NoAnswer):
        await cloud.network.put(path, NETWORK, repeatable=False)
    assert len(sandbox.requests) == 1
    sandbox.inject(fault, count=2)
    assert (await cloud.network.put(path, NETWORK))["network"]["name"] == "new"
    assert len(sandbox.requests) == len(announced) == 4


async def test_a_delete_whose_answer_was_lost_succeeds(sandbox, cloud):
    network = (await cloud.network.post("/networks", NETWORK))["network"]
    sandbox.inject("drop_after")
    await cloud.network.delete(f"/networks/{network['id']}")
    assert made(sandbox) == 0


async def test_a_request_that_hangs_times_out(sandbox, log_in, pace):
    cloud = await log_in(api_timeout=0.5)
    sandbox.inject("hang_after")
    with pytest.raises(NoAnswer, match="timed out"):
        await cloud.network.post("/networks", NETWORK)
    assert made(sandbox) == 1


@pytest.mark.parametrize(
    ("fault", "tries", "status"), [("drop_before", 5, 0), ("error_before", 12, 503), ("throttle", 12, 429)]
)
async def test_tries_are_bounded(sandbox, log_in, pace, fault, tries, status):
    cloud = await log_in(pace=replace(pace, longest_pause=0.001))
    injected = sandbox.inject(fault, count=100, retry_after=3600)
    with pytest.raises(CloudError) as failure:
        await cloud.network.get("/networks")
    assert (injected.hits, failure.value.status) == (tries, status)


async def test_a_create_that_found_no_connection_is_retried_and_known_to_have_failed(log_in, pace):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        cloud = await log_in(network_endpoint_override=f"http://127.0.0.1:{closed.getsockname()[1]}")
        tries = []

        async def count():
            tries.append(True)

        cloud.before_change = count
        with pytest.raises(CloudError, match="Cannot reach the network service") as failure:
            await cloud.network.post("/networks", NETWORK)
    assert not isinstance(failure.value, NoAnswer)
    assert len(tries) == pace.tries


async def test_before_change_can_stop_changes_but_is_not_asked_about_reads(sandbox, cloud):
    async def stop():
        raise OSError("disk full")

    cloud.before_change = stop
    for change in (cloud.network.post, cloud.network.put, cloud.network.delete):
        with pytest.raises(OSError, match="disk full"):
            await change("/networks/x")
    assert sandbox.requests == []
    assert await cloud.network.listing("/networks", "networks")
    assert await cloud.network.post("/networks", NETWORK, changes=False)


async def test_concurrency_is_bounded(log_in, serve, pace):
    inside, most, full = 0, 0, asyncio.Event()

    async def handler(request):
        nonlocal inside, most
        inside += 1
        most = max(most, inside)
        if inside == 3:
            full.set()
        await full.wait()
        await asyncio.sleep(0)
        inside -= 1
        return {}

    cloud = await log_in(pace=replace(pace, concurrency=3), network_endpoint_override=await serve(handler))
    await asyncio.gather(*(cloud.network.get("/x") for _ in range(20)))
    assert most == 3


def test_retry_after_is_honoured_in_both_forms_up_to_a_limit():
    pace = RequestPace(backoff=0)
    assert [pace.pause(1, text) for text in ("7", "9999", "soon", None)] == [7, 60, 0, 0]
    assert pace.pause(1, format_datetime(datetime.now(UTC) + timedelta(days=1), usegmt=True)) == 60
