"""Making volumes, changing them in place, and what they keep when that fails."""

import json

import pytest

from setpoint.model.problems import InvalidInput
from tests.support.rig import CATALOG, actions, bundle
from tests.support.servers import change_of, failure, ref
from tests.support.volumes import attached, live, volume, volume_type, whereabouts


async def test_attributes_are_as_heat_gives_them(any_rig):
    rig, names = any_rig, [*CATALOG.get("OS::Cinder::Volume").attributes, "show"]
    disk = volume(name="one", description="d", metadata={"n": 1}, image="cirros", read_only=True)
    outputs = {name: {"value": {"get_attr": ["disk", name]}} for name in names}
    await rig.up(bundle({"disk": disk, "copy": volume(source_volid=ref("disk"))}, outputs=outputs))

    values, found = await rig.outputs(), await live(rig)
    assert json.loads(values.pop("metadata")) == values.pop("metadata_values") == found["metadata"]
    assert found["metadata"] == {"n": "1", "readonly": "True"}
    assert values.pop("show")["id"] == found["id"]
    assert values == {
        "availability_zone": "nova",
        "size": "1",
        "snapshot_id": "None",
        "source_volid": "None",
        "display_name": "one",
        "display_description": "d",
        "volume_type": "__DEFAULT__",
        "status": "available",
        "created_at": found["created_at"],
        "bootable": "true",
        "encrypted": "False",
        "multiattach": "False",
        "attachments": "[]",
        "attachments_list": [],
    }
    assert (await live(rig, "copy"))["source_volid"] == found["id"]


async def test_an_attached_volume_grows_and_changes_type_without_a_detach(any_rig):
    rig = any_rig
    async with volume_type(rig) as fast:
        await rig.up(attached())
        first = rig.ids()["disk"]
        rig.tap.requests.clear()
        assert actions(await rig.up(attached(size=2, volume_type=fast))) == {"disk": "update"}

        found = await live(rig)
        assert (found["id"], found["size"], found["volume_type"]) == (first, 2, fast)
        assert (found["status"], {request.service for request in rig.tap.changes}) == ("in-use", {"volume"})
        assert await rig.call("drift") == []


async def test_a_volume_that_is_detached_for_a_change_goes_back_even_after_a_kill(any_rig):
    rig = any_rig
    await rig.up(attached())

    def flag_is_set(request, phase):
        return "readonly" in request.body and phase == "after"

    assert await rig.killed(rig.up(attached(read_only=True)), flag_is_set)
    await rig.up(attached(read_only=True))
    assert await whereabouts(rig) == ("in-use", {"vm": "c"})
    assert (await live(rig))["metadata"]["readonly"] == "True"


async def test_a_volume_cannot_shrink(rig):
    await rig.up({"disk": volume(size=2)})
    with pytest.raises(InvalidInput, match="cannot shrink"):
        await rig.plan({"disk": volume()})


async def test_an_extend_beyond_the_quota_keeps_the_volume_as_it_was(rig):
    rig.sandbox.set_quota("volume.gigabytes", 2)
    await rig.up(attached())
    first = await live(rig)
    assert "quota" in await failure(rig, attached(size=3), "disk")
    assert await live(rig) == first

    await rig.up(attached(size=2))
    assert ((await live(rig))["size"], rig.ids()["disk"]) == (2, first["id"])


async def test_a_failed_extend_is_no_reason_to_replace_the_volume(rig):
    await rig.up(attached())
    rig.sandbox.fail_next("volume.extend")
    assert "stays at 1 GB" in await failure(rig, attached(size=2), "disk")
    assert "error_extending" in await failure(rig, attached(size=2), "disk")
    assert not any(change.data_loss for change in rig.last_plan.changes)
    assert await whereabouts(rig) == ("error_extending", {"vm": "c"})

    rig.sandbox.set_fields(rig.ids()["disk"], status="in-use")
    await rig.up(attached(size=2))
    assert (await live(rig))["size"] == 2


async def test_a_failed_retype_keeps_the_type_and_gives_cinders_reason(rig):
    rig.sandbox.add("volume_type", "fast")
    await rig.up({"disk": volume()})
    rig.sandbox.fail_next("volume.retype")
    reason = await failure(rig, {"disk": volume(volume_type="fast")}, "disk")
    assert "keeps the type __DEFAULT__" in reason
    assert "Cinder last said" in reason


async def test_repeated_failed_creates_pile_nothing_up(rig):
    rig.sandbox.fail_next("volume.create", 3)
    for _ in range(3):
        assert "weighted backend" in await failure(rig, {"disk": volume()}, "disk")
        assert (await rig.census())["volume"] == 1
    assert not change_of(await rig.up({"disk": volume()}), "disk").data_loss


async def test_metadata_of_others_is_left_alone(any_rig):
    rig = any_rig
    await rig.up({"disk": volume(metadata={"old": "1", "kept": "1"})})
    await rig.request(
        "volume", "post", f"/volumes/{rig.ids()['disk']}/metadata", {"metadata": {"other": "1"}}
    )
    assert await rig.call("drift") == []
    await rig.up({"disk": volume(metadata={"kept": "2"})})
    assert (await live(rig))["metadata"] == {"kept": "2", "other": "1"}


async def test_a_foreign_snapshot_is_named_and_left_alone(any_rig):
    rig = any_rig
    await rig.up({"disk": volume()})
    earlier = await rig.propose(None)
    body = {"snapshot": {"volume_id": rig.ids()["disk"], "name": "theirs"}}
    snapshot = (await rig.request("volume", "post", "/snapshots", body))["snapshot"]["id"]
    path = f"/snapshots/{snapshot}"

    async def status():
        found = await rig.request("volume", "get_or_none", path)
        return found and found["snapshot"]["status"]

    await rig.eventually(status, "available")
    for wanted in (None, {"other": volume()}, {"disk": volume(image="cirros")}):
        [blocker] = (await rig.plan(wanted)).blockers
        assert blocker.startswith(f"disk: It cannot be deleted while it has snapshot {snapshot},")
    async with rig.stacks() as stacks:
        assert "has snapshots: theirs" in (await stacks.apply(earlier)).failures["disk"]
    assert await status() == "available"

    await rig.request("volume", "delete", path)
    await rig.eventually(status, None)
    await rig.destroy()


@pytest.mark.slow
async def test_the_obstacles_of_many_volumes_take_one_listing_of_each_kind(rig):
    image = (await rig.request("image", "get", "/images"))["images"][0]
    body = {"server": {"name": "theirs", "flavorRef": "1", "imageRef": image["id"]}}
    server = (await rig.request("compute", "post", "/servers", body))["server"]["id"]
    disks = {f"disk{number}": volume() for number in range(6)}
    await rig.up(disks)
    rig.sandbox.settle()
    ids = rig.ids()
    body = {"snapshot": {"volume_id": ids["disk1"]}}
    snapshot = (await rig.request("volume", "post", "/snapshots", body))["snapshot"]["id"]
    body = {"volumeAttachment": {"volumeId": ids["disk2"]}}
    await rig.request("compute", "post", f"/servers/{server}/os-volume_attachments", body)
    rig.sandbox.settle()

    first, second = (await rig.plan(None)).blockers
    assert first.startswith(f"disk1: It cannot be deleted while it has snapshot {snapshot},")
    assert second.startswith(f"disk2: It cannot be deleted while it has an attachment to server {server},")

    await rig.request("volume", "delete", f"/snapshots/{snapshot}")
    await rig.request("compute", "delete", f"/servers/{server}")
    rig.sandbox.settle()
    before = len(rig.sandbox.requests)
    proposal = await rig.propose(None)
    assert not [each for each in rig.sandbox.requests[before:] if each.path.endswith(tuple(ids.values()))]
    async with rig.stacks() as stacks:
        assert (await stacks.apply(proposal)).succeeded
    assert [each.path.endswith("/snapshots") for each in rig.sandbox.requests[before:]].count(True) == 1


async def backup_of(rig, disk):
    """The lab has no backup service, so these tests run on the sandbox only."""
    await rig.up({"disk": disk | {"deletion_policy": "Snapshot"}}, stack="old")
    await rig.destroy(stack="old")
    [backup] = rig.sandbox.inventory()["backup"]
    return backup["id"]


async def test_a_volume_is_made_from_a_backup_under_both_names(rig):
    backup = await backup_of(rig, volume(size=2, metadata={"from": "backup"}))
    await rig.up({"disk": volume(backup_id=backup, name="new"), "aws": volume("AWS", SnapshotId=backup)})
    for name in ("disk", "aws"):
        found = await live(rig, name)
        assert (found["size"], found["metadata"]) == (2, {"from": "backup"})
    assert await rig.call("drift") == []


async def test_restoring_a_backup_is_planned_as_a_loss_and_keeps_name_and_attachment(rig):
    backup = await backup_of(rig, volume(name="old"))
    await rig.up(attached(name="new"))
    change = change_of(await rig.up(attached(name="new", backup_id=backup)), "disk")
    assert (change.action, change.data_loss) == ("update", True)
    assert ((await live(rig))["name"], await whereabouts(rig)) == ("new", ("in-use", {"vm": "c"}))


async def test_a_volume_whose_backup_fails_is_kept(rig):
    await rig.up({"disk": volume() | {"deletion_policy": "Snapshot"}})
    rig.sandbox.fail_next("backup.create")
    assert "The volume is kept" in await failure(rig, None, "disk")
    assert ((await live(rig))["status"], rig.sandbox.inventory()["backup"]) == ("available", [])


async def test_an_aws_volume_shows_drift_but_cannot_be_changed(rig):
    await rig.up({"disk": volume("AWS", Tags=[{"Key": "use", "Value": "logs"}])})
    assert (await live(rig))["metadata"] == {"use": "logs"}
    await rig.request("volume", "put", f"/volumes/{rig.ids()['disk']}/metadata", {"metadata": {"use": "x"}})
    assert [drift.status for drift in await rig.call("drift")] == ["changed"]
    with pytest.raises(InvalidInput, match="cannot be changed"):
        await rig.plan({"disk": volume("AWS", Size=2)})


async def test_a_deletion_that_cinder_drops_for_busy_storage_is_asked_for_again(rig):
    await rig.up({"disk": volume()})
    disk = rig.ids()["disk"]

    async def drop_it(request, phase):
        if (request.method, phase) == ("delete", "after"):
            rig.sandbox.set_fields(disk, status="available")
            rig.tap.watcher = None

    rig.tap.watcher = drop_it
    await rig.destroy()
    assert [each.path for each in rig.tap.changes].count(f"/volumes/{disk}") == 2
    assert rig.sandbox.inventory()["volume"] == []


async def test_a_volume_that_is_being_copied_to_an_image_is_deleted_afterwards(rig):
    await rig.up({"disk": volume()})
    disk = rig.ids()["disk"]
    rig.sandbox.set_fields(disk, status="uploading")

    async def end_upload(request, phase):
        refused = any((each.method, each.status) == ("DELETE", 400) for each in rig.sandbox.requests)
        if refused and (request.method, phase) == ("get_or_none", "after"):
            rig.sandbox.set_fields(disk, status="available")
            rig.tap.watcher = None

    rig.tap.watcher = end_upload
    await rig.destroy()
    assert rig.sandbox.inventory()["volume"] == []


@pytest.mark.parametrize(("path", "status"), [("/snapshots", 403), ("/volumes/detail", 400)])
async def test_a_forbidden_listing_does_not_block_a_deletion(rig, path, status):
    await rig.up({"one": volume(), "two": volume()})
    rig.sandbox.inject("error_before", "volume", "GET", path, status=status, count=100)
    assert (await rig.plan(None)).blockers == ()
