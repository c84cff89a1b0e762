"""The API shows no plan, so it refuses a request whose plan would be blocked by a loss."""

import json

from tests.support.losses import RETAIN, boot_volume, booting_from, change, failing
from tests.support.rig import Rig, template
from tests.support.samples import network, port, volume


def test_a_delete_that_would_take_a_retained_subnet_is_refused(demo):
    resources = network()
    stack = demo.create(resources | {"subnet": resources["subnet"] | RETAIN})
    assert "would also delete subnet" in demo.refused("DELETE", stack)["message"]
    assert "would also delete subnet" in demo.refused("PUT", stack, {"template": template({})})["message"]
    demo.ends(stack, "CREATE_COMPLETE")


def test_a_retained_volume_outlives_its_server(demo, sandbox):
    stack = demo.create({"boot": boot_volume() | RETAIN, "vm": booting_from("boot")})
    demo("DELETE", stack, status=204)
    demo.ends(stack, "DELETE_COMPLETE")
    sandbox.settle()
    assert [each["status"] for each in sandbox.inventory()["volume"]] == ["available"]


def test_a_rollback_keeps_what_an_earlier_request_made(demo, sandbox):
    stack = demo.create({})
    body = {"template": template({"disk": volume(), "bad": failing("disk")})}
    demo("PUT", stack, body, status=202)
    demo.ends(stack, "UPDATE_FAILED")
    demo("PUT", stack, body | {"disable_rollback": False}, status=202)
    demo.ends(stack, "ROLLBACK_COMPLETE")
    assert [len(sandbox.inventory()[kind]) for kind in ("volume", "server")] == [1, 0]


def test_what_another_stack_manages_is_not_adopted(demo):
    exported = demo.get(f"{demo.create({'disk': volume()})}/export")
    body = {"stack_name": "second", "adopt_stack_data": json.dumps(exported)}
    assert "already managed, as disk of stack app" in demo.refused("POST", "/stacks", body)["message"]


async def test_a_destroy_names_the_snapshots_that_go_with_the_stack(demo, sandbox, tmp_path):
    stack = demo.create({"disk": volume()})
    demo("POST", f"{stack}/snapshots", {"name": "friday"})
    demo.ends(stack, "SNAPSHOT_COMPLETE")
    rig = Rig(sandbox.cloud_config(), tmp_path, sandbox)

    plan = await rig.destroy("app")
    assert change(plan, "(snapshot friday)").loses == "its copies of disk"
    assert not sandbox.inventory()["backup"]


def test_deleting_a_network_that_another_stack_uses_fails_before_any_data_goes(demo, sandbox):
    stack = demo.create(network() | {"disk": volume()})
    net = demo.resources(stack)["net"]["physical_resource_id"]
    user = demo.create({"leg": port(network=net)}, name="two")
    before = sandbox.inventory()
    demo("DELETE", stack, status=204)
    assert "used by leg of stack two" in demo.ends(stack, "DELETE_FAILED")["stack_status_reason"]
    assert sandbox.inventory() == before
    for each in (user, stack):
        demo("DELETE", each, status=204)
        demo.ends(each, "DELETE_COMPLETE")
