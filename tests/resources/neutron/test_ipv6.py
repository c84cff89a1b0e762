"""What Neutron adds by itself is neither drift nor an obstacle. Passing on both clouds, they also agree."""

import pytest

from tests.support.neutron import as_admin, live, network, neutron, ref, tamper

pytestmark = pytest.mark.slow


@pytest.fixture
def private_network():
    return False


def subnet(cidr, mode):
    modes = {"ipv6_ra_mode": mode, "ipv6_address_mode": mode}
    return neutron("Subnet", network=ref("net"), ip_version=6, cidr=cidr, **modes)


TWO = {
    "net": neutron("Net"),
    "pinned": subnet("fd00:a::/64", "dhcpv6-stateful"),
    "automatic": subnet("fd00:b::/64", "slaac"),
}


async def prefixes(rig, name="port"):
    return sorted(entry["ip_address"][:6] for entry in (await live(rig, "port", name))["fixed_ips"])


async def test_a_slaac_address_is_no_drift_but_one_added_by_hand_is(any_rig):
    rig, wish = any_rig, {"ip_address": "fd00:a::20"}
    stack = TWO | {
        "port": neutron("Port", network=ref("net"), fixed_ips=[wish]),
        "both": neutron(
            "Port", network=ref("net"), fixed_ips=[{"subnet": ref(each)} for each in list(TWO)[1:]]
        ),
    }
    await rig.up(stack)
    assert await prefixes(rig) == await prefixes(rig, "both") == ["fd00:a", "fd00:b"]
    assert not (await rig.plan(stack, converge=True)).changes

    await tamper(rig, "port", "port", fixed_ips=[wish, {"ip_address": "fd00:a::21"}])
    assert [change.resource for change in (await rig.up(stack, converge=True)).changes] == ["port"]
    assert await prefixes(rig) == ["fd00:a", "fd00:b"]
    assert not (await rig.plan(stack, converge=True)).changes


async def test_a_port_that_asks_for_no_address_has_the_automatic_one(any_rig):
    def stack(**properties):
        return TWO | {"port": neutron("Port", network=ref("net"), **properties)}

    await any_rig.up(stack() | {"bare": neutron("Port", network=ref("net"), no_fixed_ips=True)})
    assert await prefixes(any_rig, "bare") == ["fd00:b"]
    await any_rig.up(stack(no_fixed_ips=True))
    assert await prefixes(any_rig) == ["fd00:b"]
    assert not (await any_rig.plan(stack(no_fixed_ips=True), converge=True)).changes


async def test_two_subnets_share_a_routers_port_and_leave_it_one_by_one(any_rig):
    rig = any_rig

    def stack(*joined):
        interfaces = {
            f"to_{each}": neutron("RouterInterface", router=ref("router"), subnet=ref(each))
            for each in joined
        }
        return TWO | {"router": neutron("Router")} | interfaces

    async def addresses():
        answer = await rig.request("network", "get", "/ports")
        return [
            sorted(entry["ip_address"] for entry in port["fixed_ips"])
            for port in answer["ports"]
            if port["device_id"] == rig.ids()["router"]
        ]

    both, before = stack("pinned", "automatic"), await rig.census()
    await rig.up(both)
    assert await addresses() == [["fd00:a::", "fd00:b::"]]
    assert not (await rig.plan(both, converge=True)).changes
    await rig.up(stack("automatic"))
    assert await addresses() == [["fd00:b::"]]
    await rig.up(both)
    await rig.destroy()
    assert await rig.census() == before


async def test_the_addresses_that_a_gateway_gains_are_no_drift(any_rig):
    rig = any_rig
    gateway = {
        "network": ref("net"),
        "external_fixed_ips": [{"subnet": ref("subnet"), "ip_address": "10.1.0.9"}],
    }
    stack = network() | {
        "net": neutron("Net", value_specs={"router:external": True}),
        "router": neutron("Router", external_gateway_info=gateway),
    }
    with as_admin(rig):
        try:
            await rig.up(stack)
            stack |= {name: TWO[name] for name in ("pinned", "automatic")}
            await rig.up(stack)
            held = (await live(rig, "router", "router"))["external_gateway_info"]["external_fixed_ips"]
            assert sorted(entry["ip_address"][:6] for entry in held) == ["10.1.0", "fd00:a", "fd00:b"]
            assert not (await rig.plan(stack, converge=True)).changes
        finally:
            await rig.destroy()
