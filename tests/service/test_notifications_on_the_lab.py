"""What a consumer on the lab's RabbitMQ gets from Heat, and from `setpoint serve`."""

import contextlib
import json
import re
import subprocess

import kombu
import pytest

from lab.settings import OVERRIDES, TRANSPORT
from tests.support.api import wait_for
from tests.support.lab import fresh_project
from tests.support.lab_api import HEAT, lab_client, served_on_the_lab
from tests.support.notifications import consuming, new_topic
from tests.support.rig import template
from tests.support.samples import ref, resource
from tests.support.shared import ROOT

pytestmark = pytest.mark.lab

PARAMETERS = {"word": {"type": "string", "default": "one"}, "fail": {"type": "boolean", "default": False}}
PASSED = {name: {"get_param": name} for name in PARAMETERS}
TESTED = resource("OS::Heat::TestResource", value=PASSED["word"], fail=PASSED["fail"])
PART = template({"tested": TESTED}, description="A part.", parameters=PARAMETERS)
SCALED = {
    "group": resource(
        "OS::Heat::AutoScalingGroup", min_size=1, max_size=3, resource={"type": "OS::Heat::None"}
    ),
    "up": resource(
        "OS::Heat::ScalingPolicy",
        auto_scaling_group_id=ref("group"),
        adjustment_type="change_in_capacity",
        scaling_adjustment=1,
    ),
}


@contextlib.contextmanager
def heat_notifying(topic):
    """Restart Heat's engine with notifications, and then without."""

    def restart():
        for verb in ("stop", "start"):
            subprocess.run([ROOT / "lab/lab", verb, "heat-engine"], check=True, capture_output=True)

    OVERRIDES.mkdir(exist_ok=True)
    before = file.read_text() if (file := OVERRIDES / "heat.conf").exists() else ""
    file.write_text(f"{before}\n[oslo_messaging_notifications]\ndriver = messagingv2\ntopics = {topic}\n")
    try:
        restart()
        yield
    finally:
        file.write_text(before)
        if not before:
            file.unlink()
        restart()


@pytest.fixture
def topic():
    yield (topic := new_topic())
    with kombu.Connection(TRANSPORT.replace("rabbit:", "amqp:")) as connection:
        for priority in ("info", "error"):
            connection.default_channel.queue_delete(f"{topic}.{priority}")


def history(client, consumer):
    """The notifications of each step in the lives of two stacks."""
    heard = {}

    def step(title, stack, event_type):
        heard[title] = consumer.until(event_type, stack.split("/")[2])
        wait_for(lambda: not client.names(stack_status="IN_PROGRESS", show_nested=True))

    stack = client.begin(
        {"part": resource("part.yaml", **PASSED)},
        sections={"description": "An app.", "parameters": PARAMETERS},
        files={"part.yaml": json.dumps(PART)},
        tags="billed,web",
    )
    step("create", stack, "stack.create.end")
    client.send("PATCH", stack, {"parameters": {"word": "two"}}).raise_for_status()
    step("update", stack, "stack.update.end")
    for action in ("suspend", "resume", "check"):
        client("POST", f"{stack}/actions", {action: None})
        step(action, stack, f"stack.{action}.end")
    client.send("PATCH", stack, {"parameters": {"word": "three", "fail": True}}).raise_for_status()
    step("failure", stack, "stack.update.error")
    client("DELETE", stack, status=204)
    step("delete", stack, "stack.delete.end")

    stack = client.begin(SCALED, "scaled")
    step("create a group", stack, "stack.create.end")
    client("POST", f"{stack}/resources/up/signal")
    step("scale", stack, "autoscaling.end")
    client("DELETE", stack, status=204)
    step("delete a group", stack, "stack.delete.end")
    return heard


def comparable(notifications):
    """Without what must differ: times, and the ids and random names of stacks."""
    text = json.dumps(
        [{key: each[key] for key in ("event_type", "priority", "payload")} for each in notifications]
    )
    text = re.sub(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\dZ", "TIME", text)
    text = re.sub(r"\b(app-part|scaled-group)-[a-z0-9]{12}\b", r"\1-RANDOM", text)
    ids = dict.fromkeys(re.findall(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}", text))
    for number, each in enumerate(ids):
        text = text.replace(each, f"ID{number}")
    return json.loads(text)


async def test_a_consumer_gets_the_same_from_both(topic, tmp_path):
    async with fresh_project(private_network=False) as member:
        with consuming(TRANSPORT, topic) as consumer:
            with served_on_the_lab(tmp_path, notification_url=TRANSPORT, notification_topics=topic) as served:
                ours = history(lab_client(served[0], member), consumer)
            with heat_notifying(topic):
                heats = history(lab_client(HEAT, member), consumer)
    for title, notifications in heats.items():
        assert comparable(ours[title]) == comparable(notifications), title
    for key in ("user", "project", "project_id", "project_name"):
        assert ours["create"][0]["context"][key] == heats["create"][0]["context"][key]
