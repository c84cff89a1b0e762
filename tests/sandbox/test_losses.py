"""The sandbox's record of what ceases to exist, its false 404s, and the input that its errors quote."""

import json

import aiohttp
import pytest

from setpoint.model.cloud import CloudError
from setpoint.sandbox.server import Sandbox
from tests.support.samples import ref, resource, server, volume


def lost(rig):
    return {(each.category, each.kind, each.ends or each.id) for each in rig.sandbox.losses()}


async def test_what_goes_with_a_server_is_recorded_although_no_request_names_it(rig):
    disks = [{"volume_id": ref("disk"), "boot_index": -1, "delete_on_termination": True}]
    await rig.up({"disk": volume(), "box": server(block_device_mapping_v2=disks)})
    box, disk = rig.ids()["box"], rig.ids()["disk"]
    assert lost(rig) == set()

    await rig.request("compute", "delete", f"/servers/{box}")
    rig.sandbox.settle()

    assert lost(rig) >= {
        ("object", "server", box),
        ("disk", "server", (box,)),
        ("link", "volume_attachment", (box, disk)),
        ("object", "volume", disk),
        ("disk", "volume", (disk,)),
    }


async def test_a_rebuild_from_the_same_image_loses_the_disk_and_nothing_else(rig):
    await rig.up({"box": server()})
    [box] = rig.sandbox.inventory()["server"]

    await rig.request(
        "compute", "post", f"/servers/{box['id']}/action", {"rebuild": {"imageRef": box["image_id"]}}
    )
    rig.sandbox.settle()

    assert lost(rig) == {("disk", "server", (box["id"],))}


async def test_a_link_is_lost_by_an_update_and_an_address_with_its_floating_ip(rig):
    port = resource("OS::Neutron::Port", network="private")
    await rig.up(
        {
            "port": port,
            "ip": resource("OS::Neutron::FloatingIP", floating_network="public", port_id=ref("port")),
        }
    )
    ip = rig.ids()["ip"]

    await rig.request("network", "put", f"/floatingips/{ip}", {"floatingip": {"port_id": None}})
    assert lost(rig) == {("link", "floating_ip", (ip, rig.ids()["port"]))}
    await rig.request("network", "delete", f"/floatingips/{ip}")
    assert ("address", "floatingip", (ip,)) in lost(rig)


def test_what_a_refused_request_had_removed_is_not_lost():
    sandbox = Sandbox()
    with sandbox.edit() as cloud, pytest.raises(LookupError), cloud.store.attempt():
        cloud.images.remove(cloud.images.all()[0])
        assert cloud.store.losses()
        raise LookupError
    assert sandbox.losses() == []


async def test_false_404s_come_from_a_gateway_or_in_the_words_of_the_service(rig):
    sandbox = rig.sandbox
    [network] = sandbox.inventory()["network"]
    path, headers = f"/network/v2.0/networks/{network['id']}", {"x-auth-token": sandbox.token()}
    sandbox.inject("gateway_404")
    sandbox.inject("false_404")
    answers = []
    async with aiohttp.ClientSession(sandbox.url, headers=headers) as session:
        for _ in range(3):
            async with session.get(path) as response:
                answers.append((response.status, response.content_type, await response.text()))

    assert [each[:2] for each in answers] == [
        (404, "text/html"),
        (404, "application/json"),
        (200, "application/json"),
    ]
    error = json.loads(answers[1][2])["NeutronError"]
    assert (error["type"], network["id"] in error["message"]) == ("NetworkNotFound", True)


async def test_cinder_quotes_the_value_that_it_refuses(any_rig):
    text = "a'b\n" * 70
    with pytest.raises(CloudError) as refusal:
        await any_rig.request("volume", "post", "/volumes", {"volume": {"size": 1, "metadata": {"k": text}}})
    assert "Invalid input for field/attribute k. Value: a'b" in str(refusal.value)
