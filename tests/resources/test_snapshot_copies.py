"""The images and backups that stand for a stack's snapshot."""

import uuid

import pytest

from setpoint.model.steps import Busy
from tests.support.rig import CATALOG
from tests.support.servers import show
from tests.support.volumes import VM, volume


@pytest.fixture
def private_network():
    return False


async def test_discarding_spares_the_users_images_of_a_restored_server(any_rig):
    rig, token = any_rig, f"setpoint-{uuid.uuid4().hex[:20]}"

    async def image_ids():
        listed = await rig.request("image", "get", "/images", {"setpoint_token": token})
        return {each["id"] for each in listed["images"]}

    async def act(action, body):
        async def task():
            return (await show(rig))["OS-EXT-STS:task_state"]

        path = f"/servers/{rig.ids()['vm']}/action"
        answer = await rig.request("compute", "post", path, {action: body}, version="2.46")
        await rig.eventually(task, None)
        return answer

    await rig.up({"vm": VM})
    name = (await show(rig))["name"]
    marked = {"name": f"{name}-{token}", "metadata": {"setpoint_token": token}}
    ours = (await act("createImage", marked))["image_id"]
    await act("rebuild", {"imageRef": ours})
    theirs = (await act("createImage", {"name": name}))["image_id"]
    assert await image_ids() == {ours, theirs}

    async with rig.cloud() as cloud:
        await CATALOG.get("OS::Nova::Server").discard(cloud, token)
    assert await image_ids() == {theirs}
    await rig.request("image", "delete", f"/images/{theirs}")


async def test_a_backup_that_is_still_being_made_is_discarded_later(rig):
    await rig.up({"disk": volume()})
    await rig.request("volume", "post", "/backups", {"backup": {"volume_id": rig.ids()["disk"], "name": "t"}})
    async with rig.cloud() as cloud:
        with pytest.raises(Busy, match="creating"):
            await CATALOG.get("OS::Cinder::Volume").discard(cloud, "t")
        rig.sandbox.settle()
        await CATALOG.get("OS::Cinder::Volume").discard(cloud, "t")
    assert rig.sandbox.inventory()["backup"] == []
