"""What the scenarios do not show of Zaqar's types. The sandbox has no Zaqar."""

import json
import uuid
from dataclasses import replace

import aiohttp
import pytest

from tests.support.capturing import captured_exactly, text_of
from tests.support.extra_services import needing
from tests.support.guests import outputs, ref, resource
from tests.support.rig import bundle

pytestmark = pytest.mark.lab
QUEUE = resource("OS::Zaqar::Queue", name="jobs")
SUBSCRIPTIONS = "/queues/jobs/subscriptions"
MESSAGE = {"messages": [{"ttl": 60, "body": {"colour": "red"}}]}


@pytest.fixture
def private_network():
    return False


async def test_a_queue_that_exists_is_neither_taken_nor_deleted(lab_rig):
    async with needing(lab_rig, "message") as zaqar:
        await zaqar.post("/queues/jobs/messages", MESSAGE)
        assert "already exists" in (await lab_rig.attempt({"queue": QUEUE})).failures["queue"]
        await lab_rig.destroy()
        assert (await zaqar.get("/queues/jobs/stats"))["messages"]["total"] == 1

        await lab_rig.up({"other": resource("None")})
        await lab_rig.attempt({"queue": QUEUE})
        await lab_rig.edit("adopt", "queue", "jobs")
        assert "the queue's messages" in [each.loses for each in (await lab_rig.destroy()).changes]
        assert await zaqar.listing("/queues", "queues") == []


async def test_a_signed_url_opens_its_queue_and_is_in_no_event(lab_rig):
    signed = resource("OS::Zaqar::SignedQueueURL", queue=ref("queue"), methods=["POST"], ttl=300)
    names = ("signature", "expires", "paths", "methods", "project", "query_str")
    async with needing(lab_rig, "message") as zaqar, aiohttp.ClientSession() as session:
        await lab_rig.up(
            bundle({"queue": QUEUE, "url": signed}, outputs=outputs(**{n: f"url.{n}" for n in names}))
        )
        given = await lab_rig.outputs()
        headers = {
            "Client-ID": str(uuid.uuid4()),
            "X-Project-ID": given["project"],
            "URL-Signature": given["signature"],
            "URL-Expires": given["expires"],
            "URL-Paths": ",".join(given["paths"]),
            "URL-Methods": ",".join(given["methods"]),
        }
        async with session.post(f"{zaqar.root}/queues/jobs/messages", json=MESSAGE, headers=headers) as reply:
            assert reply.status == 201
        assert given["query_str"].endswith("&queue_name=jobs")
        assert given["signature"] not in str(lab_rig.events())

        shown = repr(await lab_rig.call("attributes"))
        assert given["signature"] not in shown
        for harmless in (f"{zaqar.root}/queues/jobs", given["expires"], given["project"], *given["paths"]):
            assert repr(harmless) in shown


async def test_a_plan_names_the_subscriptions_that_outlive_a_queue(lab_rig):
    ours = resource("OS::Zaqar::Subscription", queue_name=ref("queue"), subscriber="http://hooks.test/ours")
    async with needing(lab_rig, "message") as zaqar:
        await lab_rig.up({"queue": QUEUE, "ours": ours})
        theirs = (await zaqar.post(SUBSCRIPTIONS, {"subscriber": "http://hooks.test/x"}))["subscription_id"]
        plan = await lab_rig.destroy()
        assert [each.id for change in plan.changes for each in change.left_behind] == [theirs]
        assert [each["id"] for each in await zaqar.listing(SUBSCRIPTIONS, "subscriptions")] == [theirs]
        await zaqar.delete(f"{SUBSCRIPTIONS}/{theirs}")


async def test_a_capture_leaves_the_secrets_of_subscriptions_in_the_cloud(lab_rig):
    url = "https://hooks.test/x?code=swordfish"
    async with needing(lab_rig, "message") as zaqar:
        await zaqar.put("/queues/jobs", {})
        options = {"subject": "signature=swordfish&expires=2030", "colour": "red"}
        made = await zaqar.post(SUBSCRIPTIONS, {"subscriber": url, "ttl": 3000, "options": options})
        found = await captured_exactly(lab_rig)
        assert "swordfish" not in repr([found.bundle, found.plan])
        assert "colour: red" in text_of(found)
        [path] = [path for path, each in lab_rig.ids().items() if each == made["subscription_id"]]

        await lab_rig.up(replace(found.bundle, parameters={f"{path}_subscriber": url}))
        [live] = await zaqar.listing(SUBSCRIPTIONS, "subscriptions")
        assert (live["id"], live["subscriber"], live["options"]) == (made["subscription_id"], url, options)


async def test_a_trigger_still_runs_its_workflow_after_an_update(lab_rig):
    def source(word):
        tasks = [{"name": "idle", "action": "std.noop"}]
        return {
            "queue": QUEUE,
            "flow": resource("OS::Mistral::Workflow", type="direct", input={"word": None}, tasks=tasks),
            "trigger": resource(
                "OS::Zaqar::MistralTrigger", queue_name="jobs", workflow_id=ref("flow"), input={"word": word}
            ),
        }

    async with needing(lab_rig, "workflow") as mistral, needing(lab_rig, "message") as zaqar:
        await lab_rig.up(source("one"))
        await lab_rig.up(source("two"))
        await zaqar.post("/queues/jobs/messages", MESSAGE)

        async def runs():
            return [
                (json.loads(each["input"]), json.loads(each["params"])["env"]["notification"]["body"])
                for each in await mistral.listing("/executions", "executions")
            ]

        await lab_rig.eventually(runs, [({"word": "two"}, {"colour": "red"})])
