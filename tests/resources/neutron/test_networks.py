import json

import pytest

from tests.support.neutron import (
    changes_for,
    failure,
    foreign,
    live,
    network,
    neutron,
    port,
    ref,
    routed,
    tamper,
)
from tests.support.rig import actions, bundle, template

pytestmark = pytest.mark.slow


async def test_an_update_sends_only_what_changed_and_unsetting_restores_the_default(any_rig):
    rig, fixed = any_rig, {"value_specs": {"mtu": 1400}}
    await rig.up({"net": neutron("Net", name="one", port_security_enabled=False, **fixed)})
    [request] = await changes_for(
        rig, {"net": neutron("Net", name="two", port_security_enabled=False, **fixed)}
    )
    assert request.body == repr(({"network": {"name": "two"}},))
    await rig.up({"net": neutron("Net", **fixed)})
    net = await live(rig, "network", "net")
    assert net["name"].startswith("test-net-")
    assert (net["port_security_enabled"], net["mtu"]) == (True, 1400)


async def test_a_plain_network_takes_one_request(rig):
    """Besides the listing that looks for what a lost state left, with its page, and one stack's mark."""
    await rig.up({name: neutron("Net") for name in "abc"})
    methods = [request.method for request in rig.tap.requests if "/networks" in request.path]
    assert sorted(methods) == ["get", "listing", "post", "post", "post", "put"]


async def test_tags_of_others_survive_an_update(any_rig):
    rig = any_rig
    await rig.up({"net": neutron("Net", tags=["a", "b"])})
    await rig.request("network", "put", f"/networks/{rig.ids()['net']}/tags/theirs")
    await rig.up({"net": neutron("Net", tags=["b", "c"])})
    tags = (await live(rig, "network", "net"))["tags"]
    assert sorted(tag[:12] for tag in tags) == ["b", "c", "setpoint-stk", "theirs"]


async def test_no_attribute_shows_a_token(any_rig):
    asked = [["net", "show"], ["port", "show"], ["port", "network"], ["port", "subnets"]]
    outputs = {"all": {"value": [{"get_attr": path} for path in asked]}}
    await any_rig.up(bundle(network() | {"port": port()}, outputs=outputs))
    net, shown, its_network, [its_subnet] = values = (await any_rig.outputs())["all"]
    assert "setpoint-" not in json.dumps(values)
    assert "related objects" not in shown
    assert (its_network["id"], its_subnet["cidr"]) == (net["id"], "10.1.0.0/24")


async def test_a_description_of_full_length_survives_a_lost_answer(rig):
    rig.sandbox.inject("drop_after", "network", "POST")
    await rig.up({"net": neutron("Net", value_specs={"description": "é" * 255})})
    assert (await live(rig, "network", "net"))["description"] == "é" * 255
    assert (await rig.census())["network"] == 2


@pytest.mark.parametrize("cidr", ["10.1.0.0/24", "2001:db8::/64"])
async def test_a_subnet_whose_gateway_or_pools_are_removed_has_none(any_rig, cidr):
    async def addressing(**properties):
        await any_rig.up(network(cidr=cidr, ip_version=6 if ":" in cidr else 4, **properties))
        subnet = await live(any_rig, "subnet", "subnet")
        return subnet["gateway_ip"], sorted(subnet["allocation_pools"], key=str)

    fresh, middle = await addressing(), cidr.partition("/")[0].removesuffix("0") + "99"
    gateway, pools = await addressing(gateway_ip=middle)
    assert (gateway, len(pools)) == (middle, 2)
    assert (await addressing(gateway_ip=None))[0] is None
    assert await any_rig.call("drift") == []
    assert await addressing(gateway_ip="auto") == fresh
    await addressing(gateway_ip=middle)
    assert await addressing() == (None, pools)
    assert await addressing(allocation_pools=pools[:1]) == (None, pools[:1])
    assert await addressing() == (None, [])


async def test_routes_of_others_survive_an_update(any_rig):
    old, new, theirs = ({"destination": f"10.{n}.0.0/16", "nexthop": "10.1.0.9"} for n in (7, 8, 9))
    await any_rig.up(network(host_routes=[old]))
    await tamper(any_rig, "subnet", "subnet", host_routes=[old, theirs])
    await any_rig.up(network(host_routes=[new]))
    assert sorted((await live(any_rig, "subnet", "subnet"))["host_routes"], key=str) == [new, theirs]


async def test_a_foreign_port_is_named_and_left_alone(any_rig):
    rig = any_rig
    await rig.up(network())
    planned = await rig.propose(None)
    theirs = await foreign(rig, "port", network_id=rig.ids()["net"], name="theirs")
    async with rig.stacks() as stacks:
        assert f"In use by port {theirs['id']} ('theirs')" in (await stacks.apply(planned, None)).reason
    assert theirs["id"] in (await rig.inventory())["port"]
    await rig.request("network", "delete", f"/ports/{theirs['id']}")
    await rig.destroy()


async def test_a_routed_network_moves_to_a_new_network_with_the_same_range(any_rig):
    rig = any_rig
    await rig.up(routed())
    before = await rig.census()
    plan = await rig.up(routed(), replace=frozenset({"net"}))
    assert actions(plan) == dict.fromkeys(("net", "subnet", "interface"), "replace")
    assert await rig.census() == before
    assert await rig.call("drift") == []


async def test_an_interface_moves_from_a_subnet_to_a_port_on_it(any_rig):
    rig = any_rig
    await rig.up(routed())
    by_port = {
        "leg": port(),
        "interface": neutron("RouterInterface", router_id=ref("router"), port_id=ref("leg")),
    }
    await rig.up(routed() | by_port)
    ids = rig.ids()
    assert ids["interface"] == f"{ids['router']}:port_id={ids['leg']}"
    assert (await live(rig, "port", "leg"))["device_id"] == ids["router"]
    assert await rig.call("drift") == []
    await rig.destroy()


async def test_an_interface_that_was_there_before_is_not_taken_for_ours(rig):
    rig.sandbox.inject("drop_before", "network", "PUT")
    theirs = {"interface": neutron("RouterInterface", router="router1", subnet="private-subnet")}
    before = await rig.census()
    assert "already has a port" in await failure(rig, theirs, "interface")
    await rig.destroy()
    assert await rig.census() == before


async def test_a_routers_gateway_is_removed_and_set_in_place(any_rig):
    rig, gateway = any_rig, {"external_gateway_info": {"network": "public"}}
    await rig.up({"router": neutron("Router", **gateway)})
    await rig.up({"router": neutron("Router")})
    assert (await live(rig, "router", "router"))["external_gateway_info"] is None
    assert actions(await rig.up({"router": neutron("Router", **gateway)})) == {"router": "update"}
    assert (await live(rig, "router", "router"))["external_gateway_info"]["external_fixed_ips"]


async def test_nested_stacks_wait_for_each_others_subnet_and_interface(any_rig):
    def nested(resources):
        return template(resources, parameters={"net": {"type": "string"}})

    net = {"get_param": "net"}
    slow = routed() | {
        "subnet": {**neutron("Subnet", network=net, cidr="10.1.0.0/24"), "depends_on": "router"}
    }
    del slow["net"]
    eager = {
        "port": neutron("Port", network=net),
        "address": neutron("FloatingIP", floating_network="public", port_id=ref("port")),
    }
    files = {"slow.yaml": nested(slow), "eager.yaml": nested(eager)}
    stacks = {name.removesuffix(".yaml"): {"type": name, "properties": {"net": ref("net")}} for name in files}
    before = await any_rig.census()
    await any_rig.up(bundle({"net": neutron("Net"), **stacks}, files=files))
    assert (await live(any_rig, "floatingip", "eager/address"))["fixed_ip_address"].startswith("10.1.0.")
    await any_rig.destroy()
    assert await any_rig.census() == before


async def test_a_port_on_a_network_that_gets_no_subnet_has_no_address(rig):
    await rig.up({"net": neutron("Net"), "port": port()})
    assert (await live(rig, "port", "port"))["fixed_ips"] == []


@pytest.mark.parametrize(("name", "table"), [("net", "networks"), ("port", "ports")])
async def test_an_error_in_service_is_reported_and_stops_nothing(rig, name, table):
    def stack(label):
        return network() | {"net": neutron("Net", name=label), "port": port(name=label)}

    await rig.up(stack("one"))
    ids, rows = rig.ids(), getattr(rig.sandbox.cloud, table)
    with rig.sandbox.cloud.store.transaction():
        rows.save(rows[ids[name]], status="ERROR")
    assert "its status is ERROR" in repr(await rig.call("drift"))
    assert actions(await rig.up(stack("two"), converge=True)) == {"net": "update", "port": "update"}
    assert rig.ids() == ids
    await rig.destroy()
