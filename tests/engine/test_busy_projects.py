"""Requests and bytes grow with the stack, not with the project."""

import asyncio
import json

import pytest

from setpoint.model.capabilities import Discoverable
from setpoint.model.marks import Clues
from setpoint.model.problems import InvalidInput
from setpoint.resources import listings
from setpoint.sandbox import services
from tests.engine.test_leftovers import IMAGE, NAMED, refusal, switch_state
from tests.support.extra_services import absent_from_sandbox
from tests.support.rig import CATALOG, bundle
from tests.support.samples import network, port, ref, resource, server, volume

STACK = network() | {
    "uplink": resource("OS::Neutron::RouterInterface", router="router1", subnet=ref("subnet")),
    "group": resource("OS::Neutron::SecurityGroup", rules=[{"protocol": "icmp"}]),
    "port": port(network="private", security_groups=[ref("group"), "other-7"]),
    "address": resource("OS::Neutron::FloatingIP", floating_network="public", port_id=ref("port")),
    "one": server(networks=[{"port": ref("port")}]),
    "two": server(),
    "disk": volume(),
    "copy": volume(source_volid="other-7"),
    "attached": resource("OS::Cinder::VolumeAttachment", instance_uuid=ref("two"), volume_id=ref("disk")),
    "image": resource("OS::Glance::WebImage", **IMAGE),
    "secret": resource("OS::Barbican::Secret", name="a/b", payload="x"),
    "key": resource("OS::Barbican::Order", type="key", algorithm="aes", bit_length=128),
}


CATALOGS = {
    *(
        "/endpoints",
        "/regions",
        "/services",
        "/flavors",
        "/flavors/detail",
        "/types",
        "/qos-specs",
        "/extensions",
    ),
    *(
        "/lbaas/availabilityzones",
        "/lbaas/availabilityzoneprofiles",
        "/lbaas/flavors",
        "/lbaas/flavorprofiles",
    ),
}


def crowd(sandbox, numbers):
    """Gives the project one more object of each kind for each number."""
    headers = {"x-auth-token": sandbox.token(), "content-type": "application/json"}

    def post(path, body):
        request = services.parse("POST", path, {}, headers, json.dumps(body).encode())
        reply = services.answer(sandbox.cloud, sandbox.url, request)
        assert reply.status < 300, reply.body
        return reply.body

    def neutron(path, **fields):
        key = path.replace("-", "_")
        return post(f"/network/v2.0/{path}s", {key: fields})[key]["id"]

    ids = {name: id_ for kind in sandbox.names().values() for id_, name in kind.items()}
    for name in (f"other-{number}" for number in numbers):
        neutron("subnet", network_id=neutron("network", name=name), cidr="10.1.0.0/24", ip_version=4)
        neutron("security-group", name=name)
        port_id = neutron("port", network_id=ids["private"])
        neutron("floatingip", floating_network_id=ids["public"], port_id=port_id)
        boot = {"name": name, "imageRef": ids["cirros"], "flavorRef": ids["m1.tiny"]}
        post("/compute/v2.1/servers", {"server": boot | {"networks": [{"port": port_id}]}})
        post(f"/volume/v3/{sandbox.project_id()}/volumes", {"volume": {"name": name, "size": 1}})
        post("/image/v2/images", {"name": name})
        post("/key-manager/v1/secrets", {"name": name})
        meta = {"algorithm": "aes", "bit_length": 128}
        post("/key-manager/v1/orders", {"type": "key", "meta": meta})
    sandbox.settle()


async def cost(rig):
    """By listing, the largest answer; and how many requests were no polls, which vary with the timing."""
    rig.sandbox.requests.clear()
    rig.sandbox.faults.clear()
    lost = [
        rig.sandbox.inject("drop_after", None, "POST", path)
        for path in ("/servers", "*/volumes", "/ports", "/images", "/secrets", "/orders")
    ]
    with pytest.raises(InvalidInput):
        await rig.plan({"misspelt": server(image="ciros", networks=[{"network": "privat"}])})
    await rig.up(STACK)
    await rig.plan(STACK, converge=True)
    await rig.destroy()
    assert all(each.hits for each in lost)
    largest, others = {}, 0
    for each in rig.sandbox.requests:
        if each.method == "GET" and not services.OBJECT_ID.search(each.path[-37:]):
            largest[each.path] = max(largest.get(each.path, 0), each.answer_bytes)
        others += each.service != "identity" and not ("/servers" in each.path or "/volumes" in each.path)
    return largest, others


@pytest.mark.slow
async def test_a_stack_costs_the_same_in_a_project_of_thrice_the_size(rig):
    crowd(rig.sandbox, range(110))
    before, requests_before = await cost(rig)
    crowd(rig.sandbox, range(110, 330))
    after, requests_after = await cost(rig)
    assert {path: size for path, size in after.items() if size > 1.3 * before.get(path, 0) + 5000} == {}
    assert requests_after < 1.1 * requests_before


@pytest.fixture
def crowded(monkeypatch):
    """One object of a kind makes a project too large to read whole."""
    monkeypatch.setattr(listings, "_FEW", 1)
    monkeypatch.setattr(listings, "_FEW_IN_NEUTRON", 1)


@pytest.mark.slow
async def test_a_lost_state_is_noticed_in_full_although_not_every_object_is_marked(any_rig, crowded):
    rig, stack = any_rig, NAMED | {f"port{n}": port() for n in range(3)}
    stack["policy"] = resource("OS::Neutron::SubnetPool", prefixes=["10.30.0.0/16"])
    stack["trunk"] = resource("OS::Neutron::Trunk", port=ref("port0"))
    await rig.up(stack)
    assert (await rig.plan(None)).warnings == ()
    ids, first = rig.ids(), switch_state(rig)
    try:
        said = await refusal(rig, stack)
        assert [path for path, id_ in ids.items() if id_ not in said] == []
        for path, definition in stack.items():
            alone = {path: definition}
            if "get_resource" not in str(definition):
                assert ids[path] in await refusal(rig, alone)
                assert await refusal(rig, alone, stack="another") == ""
    finally:
        rig.store = first
    await rig.destroy()


async def test_adopting_the_marked_object_does_not_hide_the_others(rig, crowded):
    stack = {name: resource("OS::Neutron::Net") for name in "ab"}
    await rig.up(stack)
    nets = (await rig.inventory())["network"]
    [(marked, _), (other, _)] = sorted(rig.ids().items(), key=lambda each: not nets[each[1]]["tags"])
    ids = rig.ids()
    with switch_state(rig):
        await rig.edit("adopt", marked, ids[marked], bundle(stack))
        assert ids[other] in await refusal(rig, stack)


async def test_a_volume_from_a_backup_is_found_by_its_name(rig):
    await rig.up({"disk": volume()})
    backup = await rig.request("volume", "post", "/backups", {"backup": {"volume_id": rig.ids()["disk"]}})
    rig.sandbox.settle()
    rig.sandbox.inject("drop_after", "volume", "POST", "*/volumes")
    rig.sandbox.requests.clear()
    await rig.up({"disk": volume(), "back": volume(backup_id=backup["backup"]["id"])})
    assert (await rig.census())["volume"] == 2
    assert any("name" in each.query for each in rig.sandbox.requests if each.path.endswith("/detail"))


async def test_every_types_search_for_leftovers_is_bounded_or_filtered(rig):
    """The exceptions are the cloud's own catalogs, and the APIs that have no filter to use."""
    clues = Clues("setpoint-stkaaaaaaa", frozenset({"web-"}), frozenset())
    rig.config = rig.sandbox.cloud_config("admin")
    async with rig.cloud() as cloud:
        kinds = [CATALOG.get(name) for name in CATALOG.names() if not absent_from_sandbox(name)]
        await asyncio.gather(
            *(each.narrowed(cloud, clues) for each in kinds if isinstance(each, Discoverable))
        )
    unbounded = {
        each.path
        for each in rig.sandbox.requests
        if each.method == "GET"
        and not {"limit", "name__startswith", "meta"} & each.query.keys()
        and each.path.strip("/")
    }
    assert sorted(unbounded - CATALOGS) == ["/alarms", "/os-server-groups", "/segments"]
