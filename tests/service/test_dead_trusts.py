"""Stacks whose user or project is gone, or that never had a trust, and an administrator's repairs."""

import asyncio

import pytest
import requests

from setpoint.model.callbacks import CallbackConfig
from tests.support.api import api_in_thread, sandbox_client, wait_for
from tests.support.command import Command
from tests.support.guests import outputs, ref, resource
from tests.support.rig import STACK, Rig, bundle, template
from tests.support.samples import server

pytestmark = pytest.mark.slow

SCALING = {
    "pool": resource("AutoScalingGroup", min_size=1, max_size=9, resource=resource("RandomString")),
    "grow": resource(
        "ScalingPolicy",
        auto_scaling_group_id=ref("pool"),
        adjustment_type="change_in_capacity",
        scaling_adjustment=1,
    ),
}
SHOWN = outputs(url="grow.alarm_url", size="pool.current_size")
OBJECTS = {
    "box": server(),
    "disk": resource("OS::Cinder::Volume", size=1),
    "key": resource("OS::Nova::KeyPair", name="key"),
}
FILES = {"files": resource("OS::Swift::Container", name="files", PurgeOnDelete=True)}


@pytest.fixture
def address(sandbox, tmp_path):
    with api_in_thread(sandbox, tmp_path) as address:
        yield address


@pytest.fixture
def admin(sandbox, tmp_path):
    return Command(tmp_path, sandbox.environ("admin"))


def keystone(sandbox, method, path, body=None):
    answer = requests.request(
        method, sandbox.auth_url + path, json=body, headers={"X-Auth-Token": sandbox.token("admin")}
    )
    assert answer.ok, answer.text
    return answer.content and answer.json()


def test_a_signal_with_no_trust_is_refused_unless_its_sender_can_act(address, sandbox, tmp_path):
    rig, demo = Rig(sandbox.cloud_config(), tmp_path, sandbox), sandbox_client(address, sandbox)
    rig.callback_config = CallbackConfig(address)
    with rig.store:
        asyncio.run(rig.up(bundle(SCALING, outputs=SHOWN)))
        stack = f"/stacks/{STACK}/{rig.root().id}"

    answer = requests.post(demo.outputs(stack)["url"])

    assert answer.status_code == 400 and "no trust" in answer.text
    assert demo.get(f"{stack}/resources/grow/events")["events"][0]["resource_status"] == "SIGNAL_FAILED"
    demo("POST", f"{stack}/resources/grow/signal")
    wait_for(lambda: demo.outputs(stack)["size"] == 2)


def test_a_new_trust_lets_alarms_scale_again(address, sandbox, admin):
    stack = sandbox_client(address, sandbox).create(SCALING, sections={"outputs": SHOWN})
    api = sandbox_client(address, sandbox, "admin")
    keystone(sandbox, "DELETE", f"/users/{sandbox.user_id('demo')}")
    url = address + "/v1/" + api.outputs(stack)["url"].partition("/v1/")[2]
    assert requests.post(url).status_code == 400
    assert [each["trust"] for each in admin.json("admin", "stacks", "list")] == ["dead"]
    assert "no member" in admin("admin", "stacks", "retrust", "app", "--yes", status=2).stderr

    [member] = keystone(sandbox, "GET", "/roles?name=member")["roles"]
    keystone(
        sandbox,
        "PUT",
        f"/projects/{sandbox.project_id('demo')}/users/{sandbox.user_id('admin')}/roles/{member['id']}",
    )
    admin("admin", "stacks", "retrust", "app", "--yes")

    assert requests.post(url).status_code == 200
    wait_for(lambda: api.outputs(stack)["size"] == 2)


@pytest.mark.parametrize("door", ["api", "command"])
def test_an_administrator_deletes_a_stack_whose_user_is_gone_and_none_of_their_own(
    address, sandbox, admin, door
):
    api = sandbox_client(address, sandbox, "admin")
    own = api.create({"key": OBJECTS["key"]}, "own")
    stack, lost = sandbox_client(address, sandbox).create(OBJECTS), len(sandbox.losses())
    keystone(sandbox, "DELETE", f"/users/{sandbox.user_id('demo')}")
    assert "no trust" in api.refused("PUT", stack, {"template": template({})})["message"]

    if door == "api":
        api("DELETE", stack, status=204)
    else:
        admin("admin", "stacks", "delete", "app", "--yes")

    api.ends(stack, "DELETE_COMPLETE")
    assert len(sandbox.losses()) > lost and not any(
        sandbox.inventory()[kind] for kind in ("server", "volume")
    )
    api("POST", f"{own}/actions", {"check": None})
    api.ends(own, "CHECK_COMPLETE")


def test_an_administrators_own_container_is_not_taken_for_the_stacks(address, sandbox):
    api = sandbox_client(address, sandbox, "admin")
    api.create(FILES, "own")
    stack = sandbox_client(address, sandbox).create(FILES)
    keystone(sandbox, "DELETE", f"/users/{sandbox.user_id('demo')}")
    lost = sandbox.losses()
    api("DELETE", stack, status=204)
    assert "403" in api.ends(stack, "DELETE_FAILED")["stack_status_reason"]
    assert {each.kind for each in sandbox.losses()[len(lost) :]} <= {"trust"}  # The administrator's own.


def test_a_forgotten_stack_leaves_its_objects(address, sandbox, admin):
    demo = sandbox_client(address, sandbox)
    demo.create({"disk": OBJECTS["disk"]})
    admin("admin", "stacks", "forget", "app", "--yes")
    assert demo.names() == [] and len(sandbox.inventory()["volume"]) == 1


def test_the_catalog_is_not_moved_away_from_stacks(address, sandbox, tmp_path):
    """A service on another state stands in for Heat."""
    sandbox_client(address, sandbox).create({"v": resource("Value", value=1)})
    for kind, url in {
        "orchestration": f"{address}/v1/%(project_id)s",
        "cloudformation": f"{address}/v1",
    }.items():
        service = keystone(sandbox, "POST", "/services", {"service": {"type": kind, "name": kind}})["service"]
        place = {"service_id": service["id"], "interface": "public", "region_id": "RegionOne", "url": url}
        keystone(sandbox, "POST", "/endpoints", {"endpoint": place})
    heat = {"OS_ORCHESTRATION_ENDPOINT_OVERRIDE": f"{address}/v1/%(project_id)s"}
    (folder := tmp_path / "new").mkdir()
    admin, words = (
        Command(folder, sandbox.environ("admin") | heat),
        ("admin", "register", "https://new.example.org", "--yes"),
    )

    assert "1 stack that this state has not: app" in admin(*words, status=1).stderr
    admin(*words, "--force")

    urls = {
        each["url"]
        for each in keystone(sandbox, "GET", "/endpoints")["endpoints"]
        if "example" in each["url"]
    }
    assert urls == {"https://new.example.org/v1/%(project_id)s", "https://new.example.org/v1"}
