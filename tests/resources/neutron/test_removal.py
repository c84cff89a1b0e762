"""What goes with Neutron's objects, what keeps them from going, and what their users notice."""

from types import SimpleNamespace

import pytest

from setpoint.model.capabilities import Forecast
from setpoint.model.cloud import NotFound
from setpoint.model.plans import Action
from setpoint.model.removals import Cascaded
from setpoint.resources.neutron import usages
from tests.support.neutron import (
    as_admin,
    asked,
    changes_for,
    failure,
    foreign,
    live,
    network,
    neutron,
    port,
    ref,
    routed,
)
from tests.support.rig import CATALOG

pytestmark = pytest.mark.slow


@pytest.fixture
def private_network():
    return False


async def test_a_network_takes_its_subnets_whoever_made_them(any_rig):
    await any_rig.up(network())
    ids = any_rig.ids()
    theirs = await foreign(any_rig, "subnet", network_id=ids["net"], cidr="10.2.0.0/24", ip_version=4)
    assert set(await asked(any_rig, "net", "cascade")) == {
        Cascaded("subnet", each, own=False) for each in (ids["subnet"], theirs["id"])
    }


async def test_an_external_network_takes_its_segments_and_idle_floating_ips(any_rig):
    rig = any_rig
    with as_admin(rig):
        segment = neutron("Segment", network=ref("net"), network_type="vxlan")
        await rig.up(
            network() | {"net": neutron("Net", value_specs={"router:external": True})} | {"more": segment}
        )
        ids = rig.ids()
        try:
            idle = await foreign(rig, "floatingip", floating_network_id=ids["net"])
            taken = await asked(rig, "net", "cascade")
        finally:
            await rig.request("network", "delete", f"/networks/{ids['net']}")
        assert {each for each in taken if not each.own} == {
            Cascaded("subnet", ids["subnet"], own=False),
            Cascaded("segment", ids["more"], own=False),
            Cascaded("floating IP", idle["id"], own=False, holds_data=True),
        }
        with pytest.raises(NotFound):
            await rig.request("network", "get", f"/floatingips/{idle['id']}")


async def test_an_interface_takes_the_port_that_it_was_made_from(any_rig):
    interface = neutron("RouterInterface", router=ref("router"), port=ref("port"))
    await any_rig.up(routed() | {"port": port("10.1.0.9"), "interface": interface})
    ids = any_rig.ids()
    assert await asked(any_rig, "interface", "cascade") == [Cascaded("port", ids["port"], own=False)]
    [usage] = await asked(any_rig, "port", "usages")
    assert usage.ids[0] == ids["interface"]


async def test_what_holds_a_subnet_is_read_from_the_cloud(any_rig):
    rig = any_rig
    address = neutron("FloatingIP", floating_network="public")
    association = neutron("FloatingIPAssociation", floatingip_id=ref("address"), port_id=ref("port"))
    route = neutron("ExtraRoute", router_id=ref("router"), destination="10.9.0.0/24", nexthop="10.1.0.9")
    more = {"port": port("10.1.0.9"), "address": address, "association": association, "route": route}
    await rig.up(routed() | more)
    ids = rig.ids()
    theirs = await foreign(rig, "port", network_id=ids["net"], device_id="a-server", device_owner="compute:a")
    await foreign(rig, "port", network_id=ids["net"], device_owner="network:dhcp")

    *ports, router = await asked(rig, "subnet", "usages")
    assert {usage.ids for usage in ports} == {(ids["port"],), (theirs["id"], "a-server")}
    assert ids["interface"] in router.ids
    assert await asked(rig, "port", "usages") == []
    through = await asked(rig, "interface", "usages")
    assert [usage.ids[0] for usage in through] == [ids["association"], ids["route"]]
    assert (await asked(rig, "net", "usages"))[-1].ids == (ids["subnet"],)


async def test_a_slaac_address_does_not_hold_its_subnet(any_rig):
    modes = {"ipv6_ra_mode": "slaac", "ipv6_address_mode": "slaac"}
    await any_rig.up(network(cidr="fd00:1::/64", ip_version=6, **modes) | {"port": port()})
    assert (await live(any_rig, "port", "port"))["fixed_ips"]
    assert await asked(any_rig, "subnet", "usages") == []
    await any_rig.request("network", "delete", f"/subnets/{any_rig.ids()['subnet']}")


async def test_a_trunk_holds_its_parent_and_its_sub_ports(any_rig):
    entry = {"port": ref("child"), "segmentation_type": "vlan", "segmentation_id": 7}
    trunk = neutron("Trunk", port=ref("parent"), sub_ports=[entry])
    await any_rig.up(network() | {"parent": port(), "child": port(), "trunk": trunk})
    for name in ("parent", "child"):
        assert [usage.ids for usage in await asked(any_rig, name, "usages")] == [(any_rig.ids()["trunk"],)]


def test_the_ports_of_a_load_balancer_stand_for_it():
    vip = {
        "id": "v",
        "device_owner": "Octavia",
        "device_id": "lb-b",
        "fixed_ips": [{"ip_address": "10.0.0.5"}],
    }
    amphora = {"id": "a", "name": "octavia-lb-vrrp-1", "allowed_address_pairs": [{"ip_address": "10.0.0.5"}]}
    assert [usage.ids for usage in usages.of_ports([amphora, vip])] == [("a", "b"), ("v", "b")]


HELD = [{"subnet": None, "ip_address": "10.1.0.9"}]
OTHER = [{"subnet": None, "ip_address": "10.1.0.10"}]


@pytest.mark.parametrize(
    ("kind", "action", "changed", "cut"),
    [
        *(
            (kind, Action.DELETE, {}, True)
            for kind in ("Net", "Subnet", "Port", "Segment", "RouterInterface")
        ),
        ("Subnet", Action.REPLACE, {"cidr": "10.1.0.0/23"}, True),
        ("SubnetPool", Action.DELETE, {}, False),
        ("Net", Action.UPDATE, {"name": "other"}, False),
        ("Net", Action.UPDATE, {"admin_state_up": False}, True),
        ("Net", Action.UPDATE, {"admin_state_up": True}, False),
        ("Subnet", Action.UPDATE, {"gateway_ip": "10.1.0.254"}, True),
        ("Subnet", Action.UPDATE, {"gateway_ip": "auto"}, False),
        ("Subnet", Action.UPDATE, {"enable_dhcp": False}, True),
        ("Subnet", Action.UPDATE, {"dns_nameservers": ["10.0.0.2"]}, False),
        ("Port", Action.UPDATE, {"fixed_ips": OTHER}, True),
        ("Port", Action.UPDATE, {"fixed_ips": HELD + OTHER}, False),
        ("Port", Action.UPDATE, {"no_fixed_ips": True}, True),
        ("Port", Action.UPDATE, {"value_specs": {"admin_state_up": False}}, True),
    ],
)
def test_a_change_that_cuts_traffic_says_so(kind, action, changed, cut):
    observed = {"cidr": "10.1.0.0/24", "gateway_ip": "10.1.0.1"}
    old = SimpleNamespace(properties={"fixed_ips": HELD}, observed=observed)
    assert Forecast.of(CATALOG.get(f"OS::Neutron::{kind}")).disruption(action, old, changed) == (
        "network" if cut else None
    )


@pytest.mark.parametrize("end", ["subnet", "port"])
async def test_a_renamed_interface_stays_in_place(any_rig, end):
    rig = any_rig
    others = network() | {"router": neutron("Router"), "port": port("10.1.0.9")}
    interface = neutron("RouterInterface", router=ref("router"), **{end: ref(end)})
    before = await rig.census()
    await rig.up(others | {"old": interface})
    ports = (await rig.inventory())["port"].keys()
    assert await changes_for(rig, others | {"new": interface}) == []
    assert (await rig.inventory())["port"].keys() == ports
    await rig.destroy()
    assert await rig.census() == before


async def test_an_interface_that_was_there_before_is_refused_and_left(any_rig):
    rig = any_rig
    stack = routed()
    await rig.up(others := {name: stack[name] for name in ("net", "subnet", "router")})
    ids = rig.ids()
    path = f"/routers/{ids['router']}/add_router_interface"
    theirs = await rig.request("network", "put", path, {"subnet_id": ids["subnet"]})
    assert f"adopt {ids['router']}:subnet_id={ids['subnet']}" in await failure(rig, stack, "interface")
    await rig.up(others)
    assert theirs["port_id"] in (await rig.inventory())["port"]


async def test_a_load_balancer_holds_the_subnet_of_its_address(any_rig):
    async with any_rig.cloud() as cloud:
        if not cloud.offers("load-balancer"):
            pytest.skip("the lab has no Octavia")
    balancer = {"type": "OS::Octavia::LoadBalancer", "properties": {"vip_subnet": ref("subnet")}}
    await any_rig.up(network() | {"balancer": balancer})
    balancer_id, found = any_rig.ids()["balancer"], await asked(any_rig, "subnet", "usages")
    await any_rig.destroy()
    assert [usage.ids[1:] for usage in found] == [(balancer_id,)]


async def test_a_subnet_is_widened_under_a_floating_ip_which_keeps_its_address(any_rig):
    def stack(cidr):
        return (
            routed()
            | network(cidr=cidr)
            | {
                "port": neutron("Port", network=ref("net"), fixed_ips=[{"subnet": ref("subnet")}]),
                "address": neutron("FloatingIP", floating_network="public"),
                "association": neutron(
                    "FloatingIPAssociation", floatingip_id=ref("address"), port_id=ref("port")
                ),
            }
        )

    await any_rig.up(stack("10.1.0.0/24"))
    address = any_rig.ids()["address"]
    await any_rig.up(stack("10.1.0.0/23"))
    item = await live(any_rig, "floatingip", "address")
    assert (item["id"], item["port_id"]) == (address, any_rig.ids()["port"])


async def test_an_interface_follows_a_new_port_but_does_not_take_one_that_stays(any_rig):
    def stack(end, router="router"):
        routers = {name: neutron("Router") for name in ("router", "other")}
        interface = neutron("RouterInterface", router=ref(router), port=ref(end))
        return network() | routers | {end: port(), "interface": interface}

    await any_rig.up(stack("first"))
    await any_rig.up(stack("second"))
    assert (await live(any_rig, "port", "second"))["device_id"] == any_rig.ids()["router"]
    [blocker] = (await any_rig.plan(stack("second", router="other"))).blockers
    assert any_rig.ids()["second"] in blocker
