"""What only one object can have moves to another resource, or the plan is blocked."""

import pytest

from tests.support.rig import bundle, template
from tests.support.samples import network, port, ref, resource, server, volume


def pinned(last):
    return port(fixed_ips=[{"subnet": ref("subnet"), "ip_address": f"10.9.0.{last}"}])


def interface(last):
    return resource("AWS::EC2::NetworkInterface", SubnetId=ref("subnet"), PrivateIpAddress=f"10.9.0.{last}")


def own_address(last):
    return server(networks=[{"subnet": ref("subnet"), "fixed_ip": f"10.9.0.{last}"}])


def floating(target=None):
    return resource("OS::Neutron::FloatingIP", floating_network="public", port_id=target and ref(target))


def association(address, target):
    return resource("OS::Neutron::FloatingIPAssociation", floatingip_id=ref(address), port_id=ref(target))


def with_disk():
    device = {"volume_id": ref("disk"), "boot_index": -1, "device_name": "vdb"}
    return server(block_device_mapping_v2=[device])


def attachment(host):
    return resource("OS::Cinder::VolumeAttachment", instance_uuid=ref(host), volume_id=ref("disk"))


def key(name):
    return resource("OS::Nova::KeyPair", name=name)


ROUTED = {
    "router": resource("OS::Neutron::Router", external_gateway_info={"network": "public"}),
    "leg": resource("OS::Neutron::RouterInterface", router=ref("router"), subnet=ref("subnet")),
    "p": pinned(20),
    "q": pinned(21),
}
UNLINKED = {**ROUTED, "f": floating(), "g": floating()}
DISK = {"disk": volume()}

BLOCKED = {
    "ports swap": ({"a": pinned(20), "b": pinned(21)}, {"a": pinned(21), "b": pinned(20)}, {"b": pinned(20)}),
    "servers swap": (
        {"a": own_address(20), "b": own_address(21)},
        {"a": own_address(21), "b": own_address(20)},
        {"a": own_address(22), "b": own_address(20)},
    ),
    "an interface keeps it": ({"a": interface(20)}, {"a": interface(20), "b": interface(20)}, None),
    "the holder keeps it": ({"a": pinned(20)}, {"a": pinned(20), "b": pinned(20)}, None),
    "floating IPs swap": (
        {**ROUTED, "f": floating("p"), "g": floating("q")},
        {**ROUTED, "f": floating("q"), "g": floating("p")},
        UNLINKED,
    ),
    "associations swap": (
        {**UNLINKED, "a": association("f", "p"), "b": association("g", "q")},
        {**UNLINKED, "a": association("f", "q"), "b": association("g", "p")},
        UNLINKED,
    ),
    "a server's address goes to its new port": (
        {"vm": own_address(20)},
        {"p": pinned(20), "vm": server(networks=[{"port": ref("p")}])},
        {"vm": own_address(21)},
    ),
    "a block device becomes an attachment": (
        {**DISK, "vm": with_disk()},
        {**DISK, "vm": server(), "a": attachment("vm")},
        {**DISK, "vm": server()},
    ),
    "names swap": ({"a": key("x"), "b": key("y")}, {"a": key("y"), "b": key("x")}, {}),
}
CARRIED_OUT = {
    "a port follows another": ({"a": pinned(20), "b": pinned(21)}, {"a": pinned(21), "b": pinned(22)}),
    "a port is renamed": ({"a": pinned(20)}, {"b": pinned(20)}),
    "a server is renamed": ({"a": own_address(20)}, {"b": own_address(20)}),
    "a port's address goes to its server": (
        {"p": pinned(20), "vm": server(networks=[{"port": ref("p")}])},
        {"vm": own_address(20)},
    ),
    "a server's address goes to a port": ({"vm": own_address(20)}, {"vm": own_address(21), "p": pinned(20)}),
    "a floating IP is renamed": ({**ROUTED, "f": floating("p")}, {**ROUTED, "g": floating("p")}),
    "associations swap their floating IPs": (
        {**UNLINKED, "a": association("f", "p"), "b": association("g", "q")},
        {**UNLINKED, "a": association("g", "p"), "b": association("f", "q")},
    ),
    "an attachment moves": (
        {**DISK, "one": server(), "two": server(), "a": attachment("one")},
        {**DISK, "one": server(), "two": server(), "a": attachment("two")},
    ),
    "an attachment becomes another server's block device": (
        {**DISK, "one": server(), "a": attachment("one")},
        {**DISK, "one": server(), "two": with_disk()},
    ),
    "an attachment becomes a block device": (
        {**DISK, "vm": server(), "a": attachment("vm")},
        {**DISK, "vm": with_disk()},
    ),
}


@pytest.mark.parametrize("case", BLOCKED)
async def test_a_move_that_cannot_be_ordered_is_blocked_and_takes_two_updates(any_rig, case):
    before, after, between = BLOCKED[case]
    await any_rig.up(network() | before)
    blockers = (await any_rig.plan(network() | after)).blockers
    assert blockers
    assert all("Free that in one update" in each for each in blockers)
    if between is not None:
        await any_rig.up(network() | between)
        await any_rig.up(network() | after)


@pytest.mark.parametrize("case", CARRIED_OUT)
async def test_a_move_that_can_be_ordered_is_carried_out(any_rig, case):
    for resources in CARRIED_OUT[case]:
        await any_rig.up(network() | resources)


async def test_a_holder_in_a_nested_stack_that_depends_on_the_needer_blocks(rig):
    def stack(last, **more):
        fixed = [{"subnet": {"get_param": "subnet"}, "ip_address": f"10.9.0.{last}"}]
        inner = template(
            {"p": port(network={"get_param": "net"}, fixed_ips=fixed)},
            parameters={name: {"type": "string"} for name in ("net", "subnet")},
        )
        nested = resource("inner.yaml", net=ref("net"), subnet=ref("subnet")) | {"depends_on": list(more)}
        return bundle(network() | {"inner": nested, **more}, files={"inner.yaml": inner})

    await rig.up(stack(20))
    [blocker] = (await rig.plan(stack(21, outer=pinned(20)))).blockers
    assert blocker.startswith("outer: It needs the address 10.9.0.20, which inner/p has")


async def test_a_renamed_server_in_error_cannot_give_up_its_volume(rig):
    await rig.up({**DISK, "old": server(), "a": attachment("old")})
    rig.sandbox.set_error(rig.ids()["old"])
    [blocker] = (await rig.plan({**DISK, "new": server(), "a": attachment("new")})).blockers
    assert "which old has until it is deleted" in blocker


async def test_the_plan_says_when_a_rollback_would_undo_an_earlier_update(rig):
    await rig.up(DISK)
    assert not (await rig.plan({"disk": volume(name="a")}, rollback=True)).warnings
    await rig.attempt({"disk": volume(name="a"), "bad": resource("OS::Heat::TestResource", fail=True)})
    [warning] = (await rig.plan({"disk": volume(name="b")}, rollback=True)).warnings
    assert "also undoes that update's changes" in warning


async def test_an_interface_that_an_unchanged_route_needs_is_not_replaced(any_rig):
    def stack(net, **more):
        return {
            net: resource("OS::Neutron::Net"),
            "subnet": resource("OS::Neutron::Subnet", network=ref(net), cidr="10.7.0.0/24"),
            "router": resource("OS::Neutron::Router"),
            "leg": resource("OS::Neutron::RouterInterface", router=ref("router"), subnet=ref("subnet")),
            **more,
        }

    hop = {"router_id": ref("router"), "destination": "10.99.0.0/24", "nexthop": "10.7.0.9"}
    route = resource("OS::Neutron::ExtraRoute", **hop) | {"depends_on": "leg"}
    await any_rig.up(stack("old", route=route))
    [blocker] = (await any_rig.plan(stack("new", route=route))).blockers
    assert blocker.startswith("leg: It cannot be deleted while it is used by route")
    await any_rig.up(stack("new"))
