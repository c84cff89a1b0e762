"""A partial update that needs what a resource outside it still has is blocked, and names that resource."""

import pytest

from tests.engine.test_conflicts import (
    DISK,
    ROUTED,
    UNLINKED,
    association,
    attachment,
    floating,
    key,
    own_address,
    pinned,
    with_disk,
)
from tests.support.rig import bundle, template
from tests.support.samples import network, ref, resource, server, volume


def leg(router, subnet="subnet"):
    return resource("OS::Neutron::RouterInterface", router=ref(router), subnet=ref(subnet))


def subnet(cidr):
    return resource("OS::Neutron::Subnet", network=ref("net"), cidr=cidr)


SERVERS = {**DISK, "one": server(), "two": server()}
ROUTERS = {name: resource("OS::Neutron::Router") for name in ("one", "two")}
# What stays, then the resource `old`, and then the resource `new` that takes its place.
TAKEN = {
    "a name": ({}, key("x"), key("x")),
    "a range": ({}, subnet("10.20.0.0/24"), subnet("10.20.0.0/23")),
    "a port's address": ({}, pinned(20), pinned(20)),
    "a server's address": ({}, own_address(20), own_address(20)),
    "a floating IP's port": (ROUTED, floating("p"), floating("p")),
    "an association's port": (UNLINKED, association("f", "p"), association("g", "p")),
    "a block device": (DISK, with_disk(), with_disk()),
    "an attached volume": (SERVERS, attachment("one"), attachment("two")),
    "a gateway address": (ROUTERS, leg("one"), leg("two")),
}
OTHER_DISK = resource("OS::Cinder::VolumeAttachment", instance_uuid=ref("one"), volume_id=ref("spare"))
FREE = {
    "another name": ({}, key("x"), key("y")),
    "another volume": (SERVERS | {"spare": volume()}, attachment("one"), OTHER_DISK),
    "the same attachment": (SERVERS, attachment("one"), attachment("one")),
    "another subnet": (ROUTERS | {"more": subnet("10.20.0.0/24")}, leg("one"), leg("one", "more")),
}


@pytest.mark.parametrize("case", TAKEN)
async def test_the_holder_has_to_be_included(rig, case):
    rest, old, new = TAKEN[case]
    await rig.up(network() | rest | {"old": old})
    after = network() | rest | {"new": new}

    for options in ({"targets": ["new"]}, {"excluded": ["old"]}):
        blockers = (await rig.plan(after, **options)).blockers
        assert blockers and all(each.endswith("old is left out. Include that too.") for each in blockers)

    await rig.up(after, targets=["new", "old"])


@pytest.mark.parametrize("case", FREE)
async def test_what_takes_nothing_from_it_goes_ahead(rig, case):
    rest, old, new = FREE[case]
    await rig.up(network() | rest | {"old": old})
    await rig.up(network() | rest | {"new": new}, targets=["new"])
    assert {"old", "new"} <= rig.ids().keys()


async def test_an_attachment_keeps_its_volume_from_a_new_server(rig):
    await rig.up(SERVERS | {"old": attachment("one")})
    [blocker] = (await rig.plan(SERVERS | {"new": with_disk()}, targets=["new"])).blockers
    assert blocker.endswith("which old has, and old is left out. Include that too.")


async def test_a_holder_that_is_still_declared_has_to_be_included(rig):
    await rig.up({"a": key("x")})
    [blocker] = (await rig.plan({"a": key("y"), "b": key("x")}, targets=["b"])).blockers
    assert blocker.endswith("which a has, and a is left out. Include that too.")


async def test_a_holder_in_a_nested_stack_is_included_with_that(rig):
    await rig.up(bundle({"keys": resource("inner.yaml")}, files={"inner.yaml": template({"a": key("x")})}))
    [blocker] = (await rig.plan({"b": key("x")}, targets=["b"])).blockers
    assert blocker.endswith("which keys/a has, and keys is left out. Include that too.")
    await rig.up({"b": key("x")}, targets=["b", "keys"])


async def test_a_broken_server_is_not_in_the_way_of_any_other(rig):
    stack = {**DISK, "one": server(), "a": attachment("one")}
    await rig.up(stack)
    rig.sandbox.set_error(rig.ids()["one"])
    await rig.up(stack | {"two": server()}, targets=["two"], refresh=True)
