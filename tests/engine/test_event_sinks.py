"""Events in the queues that an environment names. The sandbox has no Zaqar, so a web server stands in."""

import json
import threading
import uuid
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from setpoint.model.problems import InvalidInput
from tests.support.api import wait_for
from tests.support.fleet import Fleet
from tests.support.lab import fresh_project
from tests.support.lab_api import HEAT, lab_client, served_on_the_lab
from tests.support.rig import bundle, template
from tests.support.samples import group, resource, value

SINK = {"type": "zaqar-queue", "target": "audit", "ttl": 120}
HIDDEN = {"word": {"type": "string", "hidden": True, "default": "SECRETword"}}


class Queues(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if accepted := self.path == "/v2/queues/audit/messages" and self.headers["X-Auth-Token"]:
            self.server.messages += body["messages"]
        self.send_response(201 if accepted else 403)
        self.end_headers()

    def log_message(self, *_):
        pass


@pytest.fixture
def messages(rig):
    with ThreadingHTTPServer(("127.0.0.1", 0), Queues) as server:
        server.messages = []
        rig.config["message_endpoint_override"] = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server.messages
        server.shutdown()


def outline(payload):
    return payload["resource_type"], payload["resource_action"], payload["resource_status"]


async def test_each_event_is_posted_and_a_refusal_fails_nothing(rig, messages):
    environment = {"event_sinks": [SINK, SINK, SINK | {"target": "closed"}]}
    resources = {"g": group(1, value({"get_param": "word"}))}
    result = await rig.attempt(bundle(resources, environment=environment, parameters=HIDDEN))
    assert result.succeeded
    assert [warning.partition(":")[0] for warning in result.warnings] == [
        "Some events have not reached the queue closed"
    ]
    kinds = ["OS::Heat::Stack", "OS::Heat::ResourceGroup", "OS::Heat::Stack", "OS::Heat::Value"]
    assert [outline(each["body"]["payload"]) for each in messages] == [
        *((kind, "CREATE", "IN_PROGRESS") for kind in kinds),
        *((kind, "CREATE", "COMPLETE") for kind in reversed(kinds)),
    ]
    assert {(each["ttl"], each["body"]["type"]) for each in messages} == {(120, "os.heat.event")}
    await rig.destroy()
    assert outline(messages[-1]["body"]["payload"]) == ("OS::Heat::Stack", "DELETE", "COMPLETE")
    assert "SECRET" not in json.dumps(messages)


async def test_what_cannot_be_posted_to_is_refused(rig):
    for sinks, message in (
        ([SINK], "need the messaging service"),
        ([SINK | {"type": "webhook"}], "Unknown type of event sink 'webhook'"),
        ([SINK | {"target": "../other"}], "the name of a queue"),
        ([SINK | {"ttl": "long"}], "whole number of seconds"),
        ([SINK | {"tll": 60}], "Unknown key of an event sink"),
        (SINK, "must be a list"),
        ([SINK | {"target": f"q{n}"} for n in range(17)], "limit of 16 event sinks"),
    ):
        with pytest.raises(InvalidInput, match=message):
            await rig.up(bundle({}, environment={"event_sinks": sinks}))


def posted(client, session, queue):
    """What a stack's creation, update and deletion leave in a queue."""
    sinks = [SINK | {"target": queue}]
    part = template({"t": resource("OS::Heat::TestResource", value="one")})
    fields = {"environment": {"event_sinks": sinks}, "files": {"part.yaml": json.dumps(part)}}
    stack = client.create({"part": {"type": "part.yaml"}}, **fields)
    client.send("PATCH", stack, {"template": template({})}).raise_for_status()
    client.ends(stack, "UPDATE_COMPLETE")
    assert client.get(f"{stack}/environment")["event_sinks"] == sinks
    client("DELETE", stack, status=204)
    url, bodies = f"{session.get_endpoint(service_type='messaging')}/v2/queues/{queue}", []
    headers = {"Client-ID": str(uuid.uuid4())}

    def has_all():
        for each in session.delete(f"{url}/messages?pop=20", headers=headers).json()["messages"]:
            bodies.append(each["body"])
        payloads = (each["payload"] for each in bodies)
        return ("app", "DELETE", "COMPLETE") in [
            (each["resource_name"], *outline(each)[1:]) for each in payloads
        ]

    try:
        wait_for(has_all, 30)
    finally:
        session.delete(url, headers=headers)
    return sorted((outline(each["payload"]), sorted(each), sorted(each["payload"])) for each in bodies)


@pytest.mark.lab
async def test_a_real_queue_gets_what_it_gets_from_heat(tmp_path):
    async with fresh_project(private_network=False) as member:
        if not (session := Fleet(member).session).get_endpoint(service_type="messaging"):
            pytest.skip("the lab has no messaging service; see docs/development/lab-services.md")
        with served_on_the_lab(tmp_path) as (address, _):
            ours = posted(lab_client(address, member), session, "ours")
        assert ours == posted(lab_client(HEAT, member), session, "heats")
