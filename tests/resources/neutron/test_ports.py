import pytest

from setpoint.model.problems import InvalidInput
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
from tests.support.rig import actions

pytestmark = pytest.mark.slow

NEW_MAC = {"mac_address": "fa:16:3e:00:00:02"}


async def addresses(rig, name="port"):
    return sorted(entry["ip_address"] for entry in (await live(rig, "port", name))["fixed_ips"])


def floating(**properties):
    return neutron("FloatingIP", floating_network="public", **properties)


def association(address, port_name):
    return neutron("FloatingIPAssociation", floatingip_id=ref(address), port_id=ref(port_name))


async def leads_to(rig, address):
    port_id = (await live(rig, "floatingip", address))["port_id"]
    return port_id and next(name for name, physical_id in rig.ids().items() if physical_id == port_id)


async def test_a_successor_takes_over_the_fixed_and_the_floating_address(any_rig):
    rig, others = any_rig, routed() | {"address": floating(port_id=ref("port"))}
    await rig.up(others | {"port": port("10.1.0.10")})
    plan = await rig.up(others | {"port": port("10.1.0.10", **NEW_MAC)})
    assert actions(plan) == {"port": "replace", "address": "update"}
    assert await addresses(rig) == ["10.1.0.10"]
    assert await leads_to(rig, "address") == "port"


async def test_going_back_after_a_failed_replacement_restores_the_old_ports_addresses(any_rig):
    rig, good = (
        any_rig,
        routed() | {"port": port("10.1.0.10", "10.1.0.11")},
    )
    await rig.up(good)
    before = rig.ids()
    assert "192.0.2.1" in await failure(
        rig, good | {"port": port("10.1.0.10", "192.0.2.1", **NEW_MAC)}, "port"
    )
    await rig.up(good)
    assert rig.ids() == before
    assert await addresses(rig) == ["10.1.0.10", "10.1.0.11"]


async def test_a_rolled_back_port_gets_its_floating_ip_back(any_rig):
    rig, good = any_rig, routed() | {"address": floating(port_id=ref("port")), "port": port("10.1.0.10")}
    await rig.up(good)
    before = rig.ids()
    await failure(rig, good | {"port": port("10.1.0.10", "192.0.2.1", **NEW_MAC)}, "port", rollback=True)
    assert rig.ids() == before
    assert await leads_to(rig, "address") == "port"


async def test_a_port_gives_up_nothing_that_its_successor_does_not_name(rig):
    await rig.up(network() | {"port": port()})
    requests = await changes_for(rig, network() | {"port": port(**NEW_MAC)})
    assert [request.method for request in requests if "/tags/" not in request.path] == ["post", "delete"]


async def test_a_port_with_a_fixed_mac_is_deleted_before_it_is_replaced(any_rig):
    source = network() | {"port": port(**NEW_MAC)}
    await any_rig.up(source)
    [change] = (await any_rig.up(source, replace=frozenset({"port"}))).changes
    assert change.delete_first
    assert (await live(any_rig, "port", "port"))["mac_address"] == NEW_MAC["mac_address"]


async def test_a_renamed_port_gets_the_address_once_the_old_one_has_gone(any_rig):
    await any_rig.up(network() | {"old": port("10.1.0.10")})
    await any_rig.up(network() | {"port": port("10.1.0.10")})
    assert await addresses(any_rig) == ["10.1.0.10"]


async def test_what_is_unset_on_a_port_becomes_what_a_new_one_has(any_rig):
    async def settings(**properties):
        await any_rig.up(network() | {"port": port(**properties)})
        found = await live(any_rig, "port", "port")
        return found["port_security_enabled"], found["security_groups"], len(found["fixed_ips"])

    fresh = await settings()
    assert await settings(port_security_enabled=False, no_fixed_ips=True) == (False, [], 0)
    assert await settings() == fresh
    assert await settings(security_groups=[]) == (True, [], 1)
    assert await settings(fixed_ips=[]) == fresh


async def test_what_others_add_to_a_port_is_neither_drift_nor_removed(any_rig):
    rig = any_rig
    await rig.up(network() | {"port": port()})
    pair = {"ip_address": "10.1.0.200"}
    await tamper(
        rig, "port", "port", device_id="theirs", device_owner="appliance", allowed_address_pairs=[pair]
    )
    assert await rig.call("drift") == []
    await rig.up(network() | {"port": port(allowed_address_pairs=[{"ip_address": "10.1.0.201"}])})
    found = await live(rig, "port", "port")
    assert found["device_id"] == "theirs"
    assert sorted(pair["ip_address"] for pair in found["allowed_address_pairs"]) == [
        "10.1.0.200",
        "10.1.0.201",
    ]


async def test_an_address_that_slaac_adds_is_not_drift(any_rig):
    modes = {"ipv6_ra_mode": "slaac", "ipv6_address_mode": "slaac"}
    six = neutron("Subnet", network=ref("net"), cidr="2001:DB8:0::/64", ip_version=6, **modes)
    await any_rig.up(network() | {"port": port("10.1.0.10")})
    await any_rig.up(network() | {"port": port("10.1.0.10"), "six": six})
    assert await any_rig.call("drift") == []


async def test_a_refused_move_leaves_the_floating_ip_where_it_was(any_rig):
    rig, base = any_rig, routed() | {"port": port(), "one": floating(), "two": floating()}
    base |= {"island": neutron("Net"), "far": neutron("Port", network=ref("island"), no_fixed_ips=True)}
    await rig.up(base | {"link": association("one", "port")})
    for refused in (association("one", "far"), association("two", "far")):
        await failure(rig, base | {"link": refused}, "link")
        assert [await leads_to(rig, name) for name in ("one", "two")] == ["port", None]


async def test_the_old_floating_ip_returns_if_the_new_one_is_refused_after_all(rig):
    base = routed() | {"port": port(), "one": floating(), "two": floating()}
    await rig.up(base | {"link": association("one", "port")})
    rig.sandbox.inject("error_before", "network", "PUT", f"*/{rig.ids()['two']}", skip=1, status=403)
    await failure(rig, base | {"link": association("two", "port")}, "link")
    assert [await leads_to(rig, name) for name in ("one", "two")] == ["port", None]


async def test_two_associations_swap_their_floating_ips(any_rig):
    base = routed() | {"left": port(), "right": port(), "one": floating(), "two": floating()}
    await any_rig.up(base | {"a": association("one", "left"), "b": association("two", "right")})
    await any_rig.up(base | {"a": association("two", "left"), "b": association("one", "right")})
    assert [await leads_to(any_rig, name) for name in ("one", "two")] == ["right", "left"]


async def test_an_association_unlinks_only_what_still_leads_to_its_port(any_rig):
    base = routed() | {"port": port(), "other": port(), "one": floating()}
    await any_rig.up(base | {"link": association("one", "port")})
    await tamper(any_rig, "floatingip", "one", port_id=any_rig.ids()["other"])
    await any_rig.up(base)
    assert await leads_to(any_rig, "one") == "other"


async def test_a_foreign_floating_ip_that_needs_the_interface_is_named(any_rig):
    rig = any_rig
    await rig.up(routed() | {"port": port()})
    public = (await live(rig, "router", "router"))["external_gateway_info"]["network_id"]
    theirs = await foreign(rig, "floatingip", floating_network_id=public, port_id=rig.ids()["port"])
    reason = await failure(rig, network() | {"port": port()}, "interface")
    assert f"In use by floating IP {theirs['floating_ip_address']}" in reason


async def test_a_floating_ips_dns_name_cannot_be_changed(rig):
    await rig.up({"address": floating()})
    with pytest.raises(InvalidInput, match="Neutron cannot change the dns_name"):
        await rig.plan({"address": floating(dns_name="web")})


@pytest.mark.parametrize("prefix", ["10.1.0", "10.2.0"], ids=["same subnet", "replaced subnet"])
async def test_a_floating_ip_follows_its_port_to_a_new_address(any_rig, prefix):
    def stack(prefix, host):
        addresses = [{"subnet": ref("subnet"), "ip_address": f"{prefix}.{host}"}]
        ours = {"port": port(fixed_ips=addresses), "address": floating(port_id=ref("port"))}
        return routed() | network(cidr=f"{prefix}.0/24") | ours

    await any_rig.up(stack("10.1.0", 5))
    before = await live(any_rig, "floatingip", "address")
    await any_rig.up(stack(prefix, 6))
    after = await live(any_rig, "floatingip", "address")
    assert (after["id"], after["fixed_ip_address"]) == (before["id"], f"{prefix}.6")


def readdressed(address):
    return routed() | {"port": port(address), "one": floating(), "link": association("one", "port")}


async def test_a_refused_address_leaves_the_floating_ip_where_it_was(rig):
    await rig.up(readdressed("10.1.0.5"))
    assert "192.0.2.1" in await failure(rig, readdressed("192.0.2.1"), "port")
    assert (await live(rig, "floatingip", "one"))["fixed_ip_address"] == "10.1.0.5"


@pytest.mark.parametrize("then", ["10.1.0.6", "10.1.0.5"], ids=["carried on", "taken back"])
@pytest.mark.parametrize("done", [1, 2, 3])
async def test_a_floating_ip_outlives_a_kill_during_a_change_of_address(rig, done, then):
    await rig.up(readdressed("10.1.0.5"))
    rig.tap.requests.clear()
    assert await rig.killed(
        rig.up(readdressed("10.1.0.6")), lambda _, phase: phase == "after" and len(rig.tap.changes) == done
    )
    await rig.up(readdressed(then))
    assert (await live(rig, "floatingip", "one"))["fixed_ip_address"] == then
    assert await rig.call("drift") == []
