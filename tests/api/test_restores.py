"""A restore brings back all that its snapshot holds, every time, or is refused."""

import json

import pytest

from setpoint.model.problems import InvalidInput
from tests.model.hand import Hand
from tests.support.losses import boot_volume, booting_from, hand_made_volume
from tests.support.rig import Rig, bundle, template
from tests.support.samples import group, ref, resource, volume
from tests.support.servers import server
from tests.support.service import until

pytestmark = pytest.mark.slow


def save(demo, stack, ends="SNAPSHOT_COMPLETE"):
    snapshot = demo("POST", f"{stack}/snapshots", {})["id"]
    demo.ends(stack, ends)
    return f"{stack}/snapshots/{snapshot}"


def restore(demo, stack, snapshot):
    demo("POST", f"{snapshot}/restore", status=202)
    demo.ends(stack, "RESTORE_COMPLETE")


def update(demo, stack, resources):
    demo("PUT", stack, {"template": template(resources)}, status=202)
    demo.ends(stack, "UPDATE_COMPLETE")


def test_each_restore_writes_the_disks_again(demo, sandbox):
    stack = demo.create({"vm": server(), "disk": volume()})
    snapshot = save(demo, stack)
    for times in (1, 2):
        restore(demo, stack, snapshot)
        assert [each.category for each in sandbox.losses()].count("disk") == 2 * times


def test_a_root_volume_is_restored_as_a_new_one(demo, sandbox):
    stack = demo.create({"boot": boot_volume(), "vm": booting_from("boot", delete=False)})
    [old] = sandbox.inventory()["volume"]
    restore(demo, stack, save(demo, stack))
    sandbox.settle()
    [new], [vm] = sandbox.inventory()["volume"], sandbox.inventory()["server"]
    assert new["id"] != old["id"]
    assert (new["status"], vm["status"]) == ("in-use", "ACTIVE")


def test_a_snapshot_that_would_lack_a_servers_own_volume_fails(demo):
    disk = {"image": "cirros", "volume_size": 1, "boot_index": 0}
    stack = demo.create({"vm": server(image=None, block_device_mapping_v2=[disk])})
    assert (
        "could not be restored" in demo.get(save(demo, stack, "SNAPSHOT_FAILED"))["snapshot"]["status_reason"]
    )


@pytest.mark.parametrize("restored_before", [False, True])
@pytest.mark.parametrize(
    ("path", "key", "url"), [("vm", "image", "/image/v2/images"), ("disk", "backup_id", "/volume/v3/backups")]
)
def test_a_restore_that_lacks_a_copy_is_refused(demo, sandbox, path, key, url, restored_before):
    stack = demo.create({"vm": server(), "disk": volume()})
    snapshot = save(demo, stack)
    if restored_before:
        restore(demo, stack, snapshot)
    copy = demo.get(snapshot)["snapshot"]["data"]["resources"][path]["resource_data"][key]
    assert Hand(sandbox, "demo").send("DELETE", f"{url}/{copy}") is not None
    seen = len(sandbox.requests)

    message = demo.refused("POST", f"{snapshot}/restore")["message"]
    assert f"for {path}, " in message
    assert f"{copy} is gone" in message
    assert not any(each.changes for each in sandbox.requests[seen:])


def test_a_snapshot_is_not_restored_once_its_deletion_is_ordered(demo, sandbox):
    stack = demo.create({"vm": server(), "disk": volume()})
    snapshot = save(demo, stack)
    demo("DELETE", snapshot, status=204)
    assert demo.send("POST", f"{snapshot}/restore").status_code in (400, 404)


def test_a_preview_shows_what_would_be_adopted_and_refuses_what_is_managed(demo):
    stack = demo.create(without("0"))
    update(demo, stack, without())
    members = {
        name: each["physical_resource_id"] for name, each in demo.resources(demo.nested(stack, "all")).items()
    }
    body = {"stack_name": "second", "adopt_stack_data": json.dumps(demo.get(f"{stack}/export"))}
    assert "already managed, as all of stack app" in demo.refused("POST", "/stacks/preview", body)["message"]

    demo("DELETE", f"{stack}/abandon")
    [shown] = demo("POST", "/stacks/preview", body)["stack"]["resources"]
    assert {each["resource_name"]: each["physical_resource_id"] for each in shown} == members
    assert {each["resource_action"] for each in shown} == {"ADOPT"}
    assert demo.names() == []


def without(*members):
    return {"all": group(2, volume(), removal_policies=[{"resource_list": list(members)}])}


def test_a_restore_that_would_miss_a_groups_member_is_refused(demo):
    stack = demo.create(without())
    snapshot = save(demo, stack)
    update(demo, stack, without("0"))
    assert "copies of all/0, which its group" in demo.refused("POST", f"{snapshot}/restore")["message"]


def test_a_group_is_adopted_with_the_gaps_that_removals_left(demo, sandbox):
    stack = demo.create(without("0"))
    update(demo, stack, without())
    before = sandbox.inventory()
    exported = json.dumps(demo("DELETE", f"{stack}/abandon"))
    update(demo, demo.create({}, adopt_stack_data=exported, ends="ADOPT_COMPLETE"), without())
    assert sandbox.inventory() == before


def test_a_restore_does_not_take_over_what_is_external_now(demo, sandbox):
    stack = demo.create({"disk": volume()})
    snapshot = save(demo, stack)
    update(demo, stack, {"disk": volume() | {"external_id": sandbox.inventory()["volume"][0]["id"]}})
    assert "disk, which is external now" in demo.refused("POST", f"{snapshot}/restore")["message"]


@pytest.mark.parametrize("edit", ["move", "adopt"])
async def test_a_restore_does_not_undo_an_edit(demo, sandbox, tmp_path, edit):
    address = resource("OS::Neutron::FloatingIP", floating_network="public")
    stack = demo.create({"old": address}, name="test")
    snapshot = save(demo, stack)
    rig = Rig(sandbox.cloud_config(), tmp_path, sandbox)
    if edit == "move":
        await rig.edit("move", "old", "new")
        await rig.up({"new": address})
    else:
        await rig.edit("adopt", "new", await hand_made_volume(rig), bundle({"old": address, "new": volume()}))
    before = sandbox.inventory()

    assert "The snapshot is from before" in demo.refused("POST", f"{snapshot}/restore")["message"]
    await (rig.edit("move", "new", "old") if edit == "move" else rig.edit("forget", "new"))
    restore(demo, stack, snapshot)
    assert sandbox.inventory() == before


def test_a_rolling_group_keeps_the_members_that_are_restored(demo, sandbox):
    sizes = {"min_size": 1, "max_size": 3, "rolling_updates": {"min_in_service": 1}}
    stack = demo.create({"pool": resource("OS::Heat::AutoScalingGroup", resource=volume(), **sizes)})
    [before] = sandbox.inventory()["volume"]
    restore(demo, stack, save(demo, stack))
    sandbox.settle()
    assert [each["id"] for each in sandbox.inventory()["volume"]] == [before["id"]]
    assert [each.category for each in sandbox.losses()] == ["disk"]


async def test_resume_does_not_finish_a_restore_without_its_data(demo, sandbox, tmp_path):
    stack = demo.create({"disk": volume()}, name="test")
    snapshot = save(demo, stack)
    sandbox.inject("error_before", "volume", "POST", "*/restore", status=400)
    demo("POST", f"{snapshot}/restore", status=202)
    demo.ends(stack, "RESTORE_FAILED")

    demo("DELETE", snapshot, status=204)
    rig = Rig(sandbox.cloud_config(), tmp_path, sandbox)
    await until(
        lambda: not rig.store.operations.busy_stacks() and not rig.store.lock(rig.root().key).is_held()
    )
    with pytest.raises(InvalidInput, match="cannot be resumed"):
        await rig.call("resume")
    assert "disk" not in [each.category for each in sandbox.losses()]


async def test_resume_finishes_an_adoption_with_the_objects_that_it_was_given(demo, sandbox, tmp_path):
    stack = demo.create({"one": volume(), "two": volume() | {"depends_on": "one"}})
    exported = json.dumps(demo("DELETE", f"{stack}/abandon"))
    before = sandbox.inventory()
    sandbox.inject("error_before", "volume", "GET", f"*/{before['volume'][0]['id']}", status=400)
    demo.create({}, name="test", adopt_stack_data=exported, ends="ADOPT_FAILED")

    assert (await Rig(sandbox.cloud_config(), tmp_path, sandbox).call("resume")).state == "ADOPT_COMPLETE"
    assert sandbox.inventory() == before


def test_a_volume_whose_restore_failed_fails_updates_until_a_restore_replaces_it(demo, sandbox):
    mount = resource("OS::Cinder::VolumeAttachment", instance_uuid=ref("vm"), volume_id=ref("disk"))
    resources = {"vm": server(), "disk": volume(), "mount": mount}
    stack = demo.create(resources)
    snapshot = save(demo, stack)
    sandbox.fail_next("backup.restore")
    demo("POST", f"{snapshot}/restore", status=202)
    demo.ends(stack, "RESTORE_FAILED")
    [old] = sandbox.inventory()["volume"]

    demo("PUT", stack, {"template": template(resources)}, status=202)
    assert "only in part" in demo.ends(stack, "UPDATE_FAILED")["stack_status_reason"]
    restore(demo, stack, snapshot)
    sandbox.settle()
    [new] = sandbox.inventory()["volume"]
    assert (new["id"] != old["id"], new["status"]) == (True, "in-use")


async def test_a_volume_with_its_predecessors_data_is_noticed_by_a_lost_state(demo, sandbox, tmp_path):
    stack = demo.create({"disk": volume()}, name="test")
    snapshot = save(demo, stack)
    update(demo, stack, {})
    update(demo, stack, {"disk": volume()})
    restore(demo, stack, snapshot)
    sandbox.settle()
    [disk] = sandbox.inventory()["volume"]
    (folder := tmp_path / "elsewhere").mkdir()
    [blocker] = (await Rig(sandbox.cloud_config(), folder, sandbox).plan({"disk": volume()})).blockers
    assert disk["id"] in blocker


def test_a_volume_that_an_earlier_restore_left_detached_is_not_detached_again(demo, sandbox):
    mount = resource("OS::Cinder::VolumeAttachment", instance_uuid=ref("vm"), volume_id=ref("disk"))
    stack = demo.create({"vm": server(), "disk": volume(), "mount": mount})
    snapshot = save(demo, stack)
    sandbox.inject("error_before", "volume", "POST", "*/restore", status=400)
    sandbox.inject("error_before", "compute", "POST", "*/os-volume_attachments", status=403)
    demo("POST", f"{snapshot}/restore", status=202)
    demo.ends(stack, "RESTORE_FAILED")
    seen = len(sandbox.requests)

    restore(demo, stack, snapshot)
    assert [
        each.path for each in sandbox.requests[seen:] if each.method == "DELETE" and each.status == 404
    ] == []
    assert sandbox.inventory()["volume"][0]["status"] == "in-use"


@pytest.mark.parametrize("description", [None, "Orders"])
def test_a_volume_that_is_made_from_a_backup_is_found_after_a_lost_answer(demo, sandbox, description):
    stack = demo.create({"disk": volume(description=description)})
    snapshot = save(demo, stack)
    update(demo, stack, {})

    async def slow_to_answer(request, phase):
        sandbox.settle()

    sandbox.intercept = slow_to_answer
    sandbox.inject("drop_after", "volume", "POST", "/volumes")
    restore(demo, stack, snapshot)
    assert [each["description"] or None for each in sandbox.inventory()["volume"]] == [description]


SECRETS = {
    "password": {"value": {"get_attr": ["password", "value"]}},
    "key": {"value": {"get_attr": ["key", "private_key"]}},
    "member": {"value": {"get_attr": ["all", "value"]}},
}


def with_secrets(salt):
    password = resource("OS::Heat::RandomString", salt=salt)
    key = resource("OS::Nova::KeyPair", name=f"key-{salt}", save_private_key=True)
    return template({"password": password, "key": key, "all": group(1, password)}, outputs=SECRETS)


def shown(demo, stack):
    return {each["output_key"]: each["output_value"] for each in demo.get(stack)["stack"]["outputs"]}


@pytest.mark.parametrize("salts", ["", "b", "ba"], ids=["untouched", "changed", "changed back"])
def test_a_restore_brings_generated_secrets_back(demo, sandbox, salts):
    def change(salt):
        demo("PUT", stack, {"template": with_secrets(salt)}, status=202)
        demo.ends(stack, "UPDATE_COMPLETE")

    def public_keys():
        return [each["public_key"] for each in sandbox.inventory()["keypair"]]

    stack = demo.create({})
    change("a")
    saved, keys, snapshot = shown(demo, stack), public_keys(), save(demo, stack)
    for salt in salts:
        change(salt)
        assert not any(value == saved[name] for name, value in shown(demo, stack).items())
    restore(demo, stack, snapshot)
    assert (shown(demo, stack), public_keys()) == (saved, keys)
    assert saved["password"] not in str([demo.get(snapshot), demo.get(f"{stack}/events")])

    ids = {name: each["physical_resource_id"] for name, each in demo.resources(stack).items()}
    restore(demo, stack, snapshot)
    change("a")
    assert {name: each["physical_resource_id"] for name, each in demo.resources(stack).items()} == ids
    assert shown(demo, stack) == saved

    demo("PATCH", f"{stack}/resources/key", {"mark_unhealthy": True})
    restore(demo, stack, snapshot)
    assert (shown(demo, stack), public_keys()) == (saved, keys)
    change("b")
    assert shown(demo, stack)["password"] != saved["password"]
