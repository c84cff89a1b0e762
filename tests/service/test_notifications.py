"""Notifications, through oslo.messaging's transport within one process. The lab compares them with Heat's."""

import asyncio
import json
import socket

import pytest

from setpoint.engine.operations import abandon
from setpoint.model.problems import InvalidInput
from setpoint.sandbox.server import Sandbox
from setpoint.service.broker import Broker
from tests.support.api import api_in_thread, sandbox_client
from tests.support.notifications import consuming, new_topic
from tests.support.rig import STACK, bundle, template
from tests.support.samples import group, resource, value
from tests.support.service import running_service, tenant

URL = "fake:///"
PART = template({"v": value(1)}, description="A part.")
NESTED = bundle({"many": group(1, resource("part.yaml"))}, files={"part.yaml": PART}, description="An app.")


@pytest.fixture
async def sandbox():
    async with Sandbox() as sandbox:
        yield sandbox


@pytest.fixture
def settings():
    return {"notification_url": URL, "notification_topics": (new_topic(),)}


@pytest.fixture
def heard(settings):
    with consuming(URL, *settings["notification_topics"]) as consumer:
        yield lambda event_type: asyncio.to_thread(consumer.until, event_type, STACK)


def outline(notifications):
    return [(each["event_type"].split(".", 2)[2], each["payload"]["description"]) for each in notifications]


def around(verb):
    descriptions = ["An app.", "No description", "A part."]
    starts = [(f"{verb}.start", each) for each in descriptions]
    return starts + [(f"{verb}.end", each) for each in reversed(descriptions)]


@pytest.mark.slow
async def test_they_wait_for_a_broker_that_is_down_and_outlast_their_stack(
    sandbox, tmp_path, settings, heard
):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        down = settings | {"notification_url": f"rabbit://user:word@127.0.0.1:{closed.getsockname()[1]}/"}
        async with running_service(sandbox, tmp_path, **down) as service:
            demo = await tenant(service, sandbox)
            await demo.ends(demo.create(NESTED), "CREATE_COMPLETE")
            await demo.ends(demo.submit(abandon.admit), "DELETE_COMPLETE")
            deleted_at = demo.root.deleted_at
            assert service.store.upkeep.purge_stacks(deleted_at + 1) == 1
            ids = [each.id for each in service.store.outbox.oldest(100)]
    async with running_service(sandbox, tmp_path, **settings) as service:
        notifications = await heard("stack.delete.end")
    assert outline(notifications) == around("create") + around("delete")
    assert [each["message_id"] for each in notifications] == ids
    async with running_service(sandbox, tmp_path, **settings) as service:
        assert service.store.outbox.count() == 0


@pytest.mark.slow
async def test_a_command_on_the_same_state_is_told_of_too_and_no_secret_is(rig, tmp_path, settings, heard):
    hidden = {"word": {"type": "string", "hidden": True, "default": "SECRETword"}}
    parsed = value({"str_split": [",", {"get_attr": ["v", "value"]}, {"get_attr": ["v", "value"]}]})
    async with running_service(rig.sandbox, tmp_path, **settings):
        await rig.attempt(bundle({"v": value({"get_param": "word"}), "bad": parsed}, parameters=hidden))
        _, failure = await heard("stack.create.error")
    assert (failure["priority"], failure["payload"]["username"]) == ("error", "demo")
    assert failure["payload"]["user_identity"] == failure["context"]["user_id"] is not None
    assert "resources.bad" in failure["payload"]["state_reason"]
    assert "SECRET" not in json.dumps(failure)

    async with running_service(rig.sandbox, tmp_path, notification_url="off"):
        await rig.destroy()
    assert rig.store.outbox.count() == 0


@pytest.mark.slow
def test_a_nested_stack_that_is_updated_by_itself(tmp_path, settings):
    with (
        Sandbox().in_thread() as sandbox,
        api_in_thread(sandbox, tmp_path, **settings) as address,
        consuming(URL, *settings["notification_topics"]) as consumer,
    ):
        demo = sandbox_client(address, sandbox)
        stack = demo.create({"part": resource("part.yaml")}, files={"part.yaml": PART})
        consumer.until("stack.create.end", "app")
        body = {"template": template({"v": value(2)}, description="Its own."), "tags": "own"}
        demo("PUT", nested := demo.nested(stack, "part"), body, status=202)
        notifications = consumer.until("stack.update.end", nested.split("/")[2])
    assert outline(notifications) == [("update.start", "Its own."), ("update.end", "Its own.")]
    assert notifications[-1]["payload"]["tags"] == ["own"]


@pytest.mark.parametrize(
    "url", ["rabit://user:SECRET@host/", "user:SECRET@host", "rabbit://user:SECRET@host:port/"]
)
def test_a_bad_url_is_refused_without_its_password(url):
    with pytest.raises(InvalidInput, match="notification_url") as raised:
        Broker(url, ["notifications"])
    assert "SECRET" not in str(raised.value)


async def test_only_the_setting_off_ends_a_states_notifications(sandbox, tmp_path, settings):
    place = {"state": str(tmp_path / "state.db")}
    async with running_service(sandbox, tmp_path, **settings) as service:
        assert service.store.outbox.is_open()
    with pytest.raises(InvalidInput, match="this process has no notification_url"):
        async with running_service(sandbox, tmp_path, **place):
            pass
    for url in ("off", ""):
        async with running_service(sandbox, tmp_path, **place, notification_url=url) as service:
            assert not service.store.outbox.is_open()
