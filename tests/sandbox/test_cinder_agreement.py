"""What the product relies on in Cinder, asked of the sandbox and of the lab alike."""

import json
import uuid

FIELDS = """
id status size availability_zone created_at updated_at name description volume_type snapshot_id source_volid
metadata links user_id bootable encrypted replication_status consistencygroup_id multiattach attachments
os-vol-tenant-attr:tenant_id
"""


def act(api, volume, name, version=None, **arguments):
    return api.volume.post(f"/volumes/{volume['id']}/action", {name: arguments}, version=version)


def attach(api, server, volume, **more):
    body = {"volumeAttachment": {"volumeId": volume["id"], **more}}
    return api.compute.post(f"/servers/{server['id']}/os-volume_attachments", body)


async def test_a_volume_and_its_metadata(api):
    volume = await api.add_volume(name=" one ", metadata={"a": "1", "b": "2"})
    other, path = await api.add_volume(metadata={"a": "2"}), f"/volumes/{volume['id']}"
    assert set(volume) == set(FIELDS.split())
    assert (volume["name"], volume["volume_type"], volume["bootable"]) == ("one", "__DEFAULT__", "false")
    found = await api.volume.listing("/volumes/detail", "volumes", {"metadata": json.dumps({"a": "2"})})
    assert [each["id"] for each in found] == [other["id"]]
    assert len(await api.volume.listing("/volumes", "volumes", {"limit": 1})) == 2

    await act(api, volume, "os-update_readonly_flag", readonly=True)
    await api.volume.put(f"{path}/metadata", {"metadata": {"b": "3", "c": "4"}})
    await api.volume.delete(f"{path}/metadata/c")
    assert (await api.volume.get(path))["volume"]["metadata"] == {"b": "3", "readonly": "True"}
    assert (await api.volume.get(f"{path}/metadata"))["metadata"] == {"b": "3"}


async def test_volumes_that_are_refused(api):
    source, absent = await api.add_volume(size=2), str(uuid.uuid4())
    cases = [
        ({}, 400),
        ({"size": 0}, 400),
        ({"size": 1, "source_volid": source["id"]}, 400),
        ({"size": 1, "availability_zone": "nonesuch"}, 400),
        ({"size": 1, "imageRef": absent}, 400),
        ({"size": 1, "volume_type": "nonesuch"}, 404),
        ({"snapshot_id": absent}, 404),
    ]
    for fields, status in cases:
        assert (await api.refusal(api.volume.post("/volumes", {"volume": fields})))[0] == status, fields
    assert (await api.refusal(act(api, source, "os-extend", new_size=2)))[0] == 400
    assert (await api.refusal(act(api, source, "os-retype", new_type="__DEFAULT__")))[0] == 400


async def test_a_snapshot_passes_on_size_and_image_and_holds_its_volume(api):
    image = await api.cloud.resolve("glance.image", "cirros")
    volume = await api.add_volume(size=2, imageRef=image)
    snapshot = (await api.volume.post("/snapshots", {"snapshot": {"volume_id": volume["id"]}}))["snapshot"]
    path = f"/snapshots/{snapshot['id']}"
    await api.until(lambda: api.volume.get(path), lambda now: now["snapshot"]["status"] == "available")

    copy = await api.add_volume(size=None, snapshot_id=snapshot["id"])
    assert (copy["size"], copy["bootable"], copy["volume_image_metadata"]["image_id"]) == (2, "true", image)
    assert (await api.refusal(api.volume.delete(f"/volumes/{volume['id']}")))[0] == 400

    await api.volume.delete(path)
    await api.until(lambda: api.volume.get_or_none(path), lambda now: now is None)
    await api.volume.delete(f"/volumes/{volume['id']}")
    await api.volume_when(volume, None)


async def test_an_attached_volume(api):
    server, volume, other = await api.boot(networks="none"), await api.add_volume(), await api.add_volume()
    link = f"/servers/{server['id']}/os-volume_attachments/{volume['id']}"
    assert (await attach(api, server, volume, device="/dev/vdc"))["volumeAttachment"]["device"] == "/dev/sdc"
    assert await api.compute.get_or_none(link)
    attached = await api.volume_when(volume, "in-use")
    assert [(one["server_id"], one["device"]) for one in attached["attachments"]] == [
        (server["id"], "/dev/sdc")
    ]
    assert attached["metadata"] == {}

    status, message = await api.refusal(attach(api, server, volume))
    assert (status, "already attached" in message) == (400, True)
    status, message = await api.refusal(attach(api, server, other, device="/dev/vdc"))
    assert (status, "device path" in message) == (409, True)
    assert (await api.refusal(api.volume.delete(f"/volumes/{volume['id']}")))[0] == 400
    assert (await api.refusal(act(api, volume, "os-update_readonly_flag", readonly=True)))[0] == 400
    assert (await api.refusal(act(api, volume, "os-extend", new_size=2)))[0] == 400
    await act(api, volume, "os-extend", "3.42", new_size=2)
    assert (await api.volume_when(volume, "in-use"))["size"] == 2

    await api.compute.delete(link)
    assert (await api.volume_when(volume, "available"))["attachments"] == []
    await api.until(lambda: api.compute.get_or_none(link), lambda now: now is None)


async def test_a_deleted_server_takes_only_the_volumes_that_are_marked(api):
    root = await api.add_volume(imageRef=await api.cloud.resolve("glance.image", "cirros"))
    kept = await api.add_volume()
    devices = [
        {"uuid": root["id"], "boot_index": 0, "delete_on_termination": True},
        {"uuid": kept["id"], "boot_index": -1},
    ]
    devices = [device | {"source_type": "volume", "destination_type": "volume"} for device in devices]
    server = await api.boot(imageRef="", block_device_mapping_v2=devices, networks="none")
    detach = api.compute.delete(f"/servers/{server['id']}/os-volume_attachments/{root['id']}")
    assert await api.refusal(detach) == (400, "Cannot detach a root device volume")

    await api.delete(server)
    await api.volume_when(root, None)
    await api.volume_when(kept, "available")
