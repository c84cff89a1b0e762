"""Guests that signal and poll through Swift. No callback app runs, and no signal URL is given."""

import asyncio
import json
import shlex

import aiohttp
import pytest

from setpoint.model.problems import InvalidInput
from tests.support.guests import Guest, inputs, kill, outputs, reaches, ref, resource
from tests.support.rig import actions, bundle

pytestmark = pytest.mark.slow

POLLING = {"software_config_transport": "POLL_TEMP_URL"}
HANDLE = {"handle": resource("SwiftSignalHandle")}
SHOWN = outputs(url="handle.endpoint", curl="handle.curl_cli")


@pytest.fixture
def private_network():
    return False


@pytest.fixture
async def rig_with_swift(any_rig):
    """Whatever a test does, `destroy` leaves nothing in Swift."""
    async with any_rig.cloud() as cloud:
        if not cloud.offers("object-store"):
            pytest.skip("the lab has no object-store service")
    yield any_rig
    if any_rig.store.roots():
        await any_rig.destroy()
    assert await any_rig.request("object-store", "get", "") == []


@pytest.fixture
async def guest(rig_with_swift):
    async with aiohttp.ClientSession() as session:
        yield Guest(rig_with_swift, session)


def waiting(count=1, timeout=30):
    wait = resource("SwiftSignal", handle=ref("handle"), count=count, timeout=timeout)
    return bundle(HANDLE | {"wait": wait}, outputs=SHOWN | outputs(data="wait.data"))


async def handle_url(rig):
    await rig.up(bundle(HANDLE, outputs=SHOWN))
    return (await rig.outputs())["url"]


async def put(guest, url, body=None, content=None):
    assert (await guest.send(url, body, method="PUT", content=content))[0] == 201


async def test_a_signal_that_swift_cannot_find_for_a_moment_is_no_failure(rig):
    url = await handle_url(rig)
    async with aiohttp.ClientSession() as session:
        for sender in ("a", "b"):
            await put(Guest(rig, session), url, {"id": sender})
    displaced = rig.sandbox.inject("error_before", "object-store", "GET", "*-signals/0*", status=404)

    await rig.up(waiting(count=2))

    assert displaced.hits == 1
    assert json.loads((await rig.outputs())["data"]).keys() == {"a", "b"}


async def test_curl_cli_signals_and_each_sender_counts_once_across_a_kill(guest, begin):
    rig = guest.rig
    url, curl = await handle_url(rig), (await rig.outputs())["curl"]
    up = begin(rig.up(waiting(count=3)))
    await reaches(rig, "wait", "CREATE_IN_PROGRESS")
    for data in ("first", "again"):
        said = shlex.quote(json.dumps({"id": "a", "data": data, "status": "SUCCESS"}))
        shell = await asyncio.create_subprocess_shell(
            f"{curl} --data-binary {said}", env={"no_proxy": "127.0.0.1"}, stdout=-1, stderr=-1
        )
        assert b"201 Created" in (await shell.communicate())[0]
    await put(guest, url)
    await asyncio.sleep(0.3)
    assert not up.done()
    await kill(up)
    await put(guest, url, {"data": "while nothing ran", "more": 1})

    await rig.up(waiting(count=3))
    assert json.loads((await rig.outputs())["data"]) == {"a": "again", "2": None, "3": "while nothing ran"}
    assert await rig.attempt(waiting(count=3)) is None
    assert actions(await rig.up(waiting(count=2))) == {"wait": "replace"}
    assert actions(await rig.up(waiting(count=1))) == {"wait": "replace"}


@pytest.mark.parametrize(
    ("content", "reason"),
    [
        ('{"status": "FAILURE", "reason": "no disk"}', "no disk"),
        ('{"status": "fine"}', "neither SUCCESS nor FAILURE"),
        ("ready", "not a JSON object"),
        pytest.param(f'{{"data": "{"x" * 2**20}"}}', "at most 1 MiB", id="large"),
    ],
)
@pytest.mark.filterwarnings("ignore:Sending a large body")
async def test_a_failure_ends_the_wait_and_is_not_held_against_the_next_try(guest, content, reason):
    rig, url = guest.rig, await handle_url(guest.rig)
    await put(guest, url, content=content)
    assert reason in (await rig.attempt(waiting())).failures["wait"]
    await put(guest, url, {"data": "better"})
    await rig.up(waiting())
    assert (await rig.outputs())["data"] == '{"1": "better"}'


async def test_a_wait_ends_at_its_timeout_or_when_something_else_fails(rig):
    result = await rig.attempt(waiting(timeout=1))
    assert result.failures == {"wait": "Timed out after 1 seconds: 0 of 1 signals came."}
    wait = resource("SwiftSignal", handle=ref("handle"), timeout=60)
    result = await rig.attempt(HANDLE | {"wait": wait, "bad": resource("TestResource", fail=True)})
    assert result.failures["wait"].startswith("Stopped waiting, since bad failed")


async def test_a_url_is_secret_allows_one_thing_and_ends_with_its_handle(guest):
    rig, url = guest.rig, await handle_url(guest.rig)
    await put(guest, url, {"status": "FAILURE", "reason": f"curl {url} hung"})
    result = await rig.attempt(waiting())
    signature = url.partition("temp_url_sig=")[2][:64]
    assert signature not in repr([result, rig.last_plan, rig.events(), rig.resources()])
    assert (await guest.send(url, method="GET"))[0] == 401
    assert (await guest.send(url.replace("?", "2?"), method="PUT"))[0] == 401
    await rig.up(bundle(HANDLE), replace=["handle"])
    assert (await guest.send(url, method="PUT"))[0] == 401


async def test_a_wait_condition_handle_takes_signals_through_swift(guest):
    rig, handle = guest.rig, {"handle": resource("WaitConditionHandle", signal_transport="TEMP_URL_SIGNAL")}
    await rig.up(bundle(handle, outputs=outputs(signal="handle.signal")))
    await put(guest, json.loads((await rig.outputs())["signal"])["alarm_url"], {"data": "guest"})
    await guest.as_user("handle", {"data": "user"})
    wait = {"wait": resource("WaitCondition", handle=ref("handle"), count=2, timeout=1)}
    await rig.up(bundle(handle | wait, outputs=outputs(data="wait.data")))
    assert (await rig.outputs())["data"] == '{"1": "guest", "2": "user"}'
    await rig.up(handle)
    assert "0 of 2 signals" in (await rig.attempt(handle | wait)).reason


def deployed(*names, own=1, place=None, **terms):
    server = resource("DeployedServer", **POLLING, deployment_swift_data=place) | {"metadata": {"own": own}}
    terms = {"server": ref("server"), "signal_transport": "TEMP_URL_SIGNAL"} | terms
    deployments = {name: resource("SoftwareDeployment", name=name, **terms) for name in names}
    shown = outputs(agent="server.os_collect_config", **{name: f"{name}.deploy_stdout" for name in names})
    return bundle({"server": server, **deployments}, outputs=shown)


async def poller(guest, **options):
    await guest.rig.up(deployed(**options))
    url = (await guest.rig.outputs())["agent"]["request"]["metadata_url"]

    async def poll(action=None, count=1):
        async with asyncio.timeout(30):
            while True:
                metadata = json.loads((await guest.send(url, method="GET"))[1])
                asked = [each for each in metadata["deployments"] if inputs(each)["deploy_action"] == action]
                if action is None or len(asked) == count:
                    return asked or metadata
                await asyncio.sleep(0.05)

    return poll


async def answer(guest, deployment, **results):
    assert inputs(deployment)["deploy_signal_verb"] == "PUT"
    await put(guest, inputs(deployment)["deploy_signal_id"], results)


async def test_deployments_are_polled_and_answered_while_nothing_runs(guest, begin):
    rig, poll = guest.rig, await poller(guest)
    up = begin(rig.up(deployed("a", "b", "c")))
    asked = await poll("CREATE", 3)
    await kill(up)
    for each in asked:
        await answer(guest, each, deploy_stdout=each["name"].upper(), deploy_status_code=0)
    await rig.up(deployed("a", "b", "c"))
    assert await poll("CREATE", 3) == asked
    assert [(await rig.outputs())[name] for name in "abc"] == ["A", "B", "C"]

    await rig.up(deployed("a", own=2))
    metadata = await poll()
    assert (metadata["own"], [each["name"] for each in metadata["deployments"]]) == (2, ["a"])


async def test_each_action_needs_its_own_answer(guest, begin):
    rig, poll, terms = guest.rig, await poller(guest), {"actions": ["CREATE", "UPDATE", "DELETE"]}
    up = begin(rig.up(deployed("a", **terms)))
    await answer(guest, first := (await poll("CREATE"))[0])
    await up
    up = begin(rig.attempt(deployed("a", **terms, input_values={"x": 1})))
    [second] = await poll("UPDATE")
    await answer(guest, first)
    await answer(guest, second, deploy_status_code=3, deploy_stderr="no")
    assert "status 3. Standard error: no" in (await up).failures["a"]
    up = begin(rig.up(deployed()))
    await answer(guest, (await poll("DELETE"))[0])
    await up
    assert (await poll())["deployments"] == []


async def test_a_late_answer_is_taken(guest):
    rig, poll = guest.rig, await poller(guest)
    assert not (await rig.attempt(deployed("a"), timeout_minutes=0.005 if rig.sandbox else 0.1)).succeeded
    await answer(guest, (await poll("CREATE"))[0], deploy_stdout="late")
    assert actions(await rig.up(deployed("a"))) == {"a": "recover"}
    assert (await rig.outputs())["a"] == "late"


async def test_a_named_object_passes_to_a_successor_and_its_container_is_left_to_its_owner(guest):
    rig, place = guest.rig, {"container": "mine", "object": "web/1 é.json"}
    await rig.request("object-store", "put", "/mine", headers={"X-Container-Meta-Temp-URL-Key": "kept"})
    poll = await poller(guest, place=place)
    await rig.up(deployed(own=2, place=place), replace=["server"])
    assert (await poll())["own"] == 2
    await rig.destroy()
    assert await rig.request("object-store", "get", "/mine") == []
    await rig.request("object-store", "delete", "/mine")
    await rig.up(HANDLE)


@pytest.mark.parametrize(
    "subject",
    [
        resource("SwiftSignalHandle"),
        resource("WaitConditionHandle", signal_transport="TEMP_URL_SIGNAL"),
        resource("SoftwareDeployment", server="any", signal_transport="TEMP_URL_SIGNAL"),
        resource("DeployedServer", **POLLING),
        resource(
            "OS::Nova::Server",
            image="cirros",
            flavor="m1.tiny",
            user_data_format="SOFTWARE_CONFIG",
            **POLLING,
        ),
    ],
    ids=lambda subject: subject["type"],
)
async def test_a_cloud_without_swift_is_refused_at_plan(rig, subject):
    rig.sandbox.cloud.withheld.add("object-store")
    with pytest.raises(InvalidInput, match="needs the object-store service"):
        await rig.plan({"subject": subject})
