"""Data is deleted last. Only what is proven to be in the way goes sooner, with what depends on it."""

import pytest

from setpoint.model.problems import SetpointError
from tests.support.losses import change, failing, ids_of
from tests.support.rig import actions, bundle, template
from tests.support.samples import group, network, port, ref, resource, server, volume


def nested(image, **more):
    inner = template({"disk": volume(image={"get_param": "image"})}, parameters={"image": {"type": "string"}})
    return bundle({"inner": resource("inner.yaml", image=image), **more}, files={"inner.yaml": inner})


async def test_a_nested_stack_keeps_its_old_volume_until_the_root_has_succeeded(any_rig):
    rig = any_rig
    await rig.up(nested("cirros"))
    old = rig.ids()["inner/disk"]
    assert (
        await rig.attempt(nested("fedora", bad=failing("inner")), rollback=True)
    ).state == "ROLLBACK_COMPLETE"
    assert (rig.ids()["inner/disk"], await ids_of(rig, "volume")) == (old, {old})

    await rig.up(nested("fedora"))
    assert old not in await ids_of(rig, "volume")
    assert set(rig.states().values()) <= {"CREATE_COMPLETE", "UPDATE_COMPLETE"}


async def test_a_group_that_shrinks_keeps_its_members_until_the_root_has_succeeded(rig):
    await rig.up({"all": group(2, volume())})
    both = await ids_of(rig, "volume")
    assert not (await rig.attempt({"all": group(1, volume()), "bad": failing("all")})).succeeded
    assert await ids_of(rig, "volume") == both


async def test_a_deletion_that_fails_in_a_nested_stack_fails_it_and_is_not_rolled_back(rig):
    await rig.up(nested("cirros"))
    rig.sandbox.fail_next("volume.delete")
    result = await rig.attempt(nested("fedora"), rollback=True)
    assert (result.state, rig.states()["inner"]) == ("UPDATE_FAILED", "UPDATE_FAILED")
    assert rig.ids()["inner/disk"] in await ids_of(rig, "volume")


@pytest.mark.parametrize("leaving", [volume(), resource("OS::Neutron::SecurityGroup")])
@pytest.mark.slow
async def test_a_blocked_create_deletes_nothing_that_is_not_in_its_way(rig, leaving):
    key = {"key": resource("OS::Nova::KeyPair", name="taken")}
    await rig.up(key, stack="other")
    await rig.up({"old": leaving})
    before = await rig.census()
    assert not (await rig.attempt(key)).succeeded
    assert await rig.census() == before


async def test_at_quota_what_holds_no_data_makes_room_and_a_volume_does_not(rig):
    await rig.up({"old": resource("OS::Neutron::Net"), "disk": volume()})
    disk = rig.ids()["disk"]
    rig.sandbox.set_quota("network.network", len(await ids_of(rig, "network")))
    rig.sandbox.set_quota("volume.volumes", 1)
    result = await rig.attempt({"new": resource("OS::Neutron::Net"), "another": volume()})
    assert list(result.failures) == ["another"]
    assert await ids_of(rig, "volume") == {disk}


def wired(user_data="a", **properties):
    return network() | {
        "port": port(),
        "vm": server(networks=[{"port": ref("port")}], user_data=user_data, **properties),
    }


async def test_a_replacement_over_quota_takes_nothing_from_the_old_server(rig):
    await rig.up(wired())
    rig.sandbox.set_quota("compute.instances", 1)
    assert "quota compute.instances" in (await rig.plan(wired("b"))).blockers[0]

    rig.sandbox.set_quota("compute.instances", 2)
    proposal = await rig.propose(wired("b"))
    rig.sandbox.set_quota("compute.instances", 1)
    rig.tap.requests.clear()
    async with rig.stacks() as stacks:
        assert "quota compute.instances" in (await stacks.apply(proposal)).failures["vm"]
    assert rig.tap.changes == []


async def test_a_successor_that_nova_refuses_gives_back_the_address(any_rig):
    rig, fixed = any_rig, [{"subnet": ref("subnet"), "fixed_ip": "10.9.0.9"}]
    await rig.up(network() | {"vm": server(networks=fixed)})
    old = rig.ids()["vm"]
    assert not (
        await rig.attempt(network() | {"vm": server(networks=fixed, availability_zone="nowhere")})
    ).succeeded
    ports = (await rig.inventory())["port"].values()
    assert [each["device_id"] for each in ports if each["fixed_ips"][0]["ip_address"] == "10.9.0.9"] == [old]


def on_subnet(cidr, name="subnet", **more):
    return {
        "net": resource("OS::Neutron::Net"),
        name: resource("OS::Neutron::Subnet", network=ref("net"), cidr=cidr),
        "router": resource("OS::Neutron::Router", external_gateway_info={"network": "public"}),
        "link": resource("OS::Neutron::RouterInterface", router=ref("router"), subnet=ref(name)),
        "port": port(fixed_ips=[{"subnet": ref(name)}]),
        "unsaid": port(),
        "address": resource("OS::Neutron::FloatingIP", floating_network="public", port_id=ref("port")),
        "vm": server(networks=[{"port": ref("port")}]),
        **more,
    }


@pytest.mark.parametrize(
    "wider", [on_subnet("10.9.0.0/23"), on_subnet("10.9.0.0/24", "renamed")], ids=["wider", "renamed"]
)
async def test_a_subnet_that_is_deleted_first_takes_its_dependants_with_it(any_rig, wider):
    rig = any_rig
    await rig.up(on_subnet("10.9.0.0/24"))
    before = rig.ids()
    plan = await rig.up(wider)

    assert {each.resource for each in plan.changes if each.delete_first} == {
        "subnet",
        "link",
        "port",
        "unsaid",
    }
    assert not any(each.data_loss for each in plan.changes)
    after, cloud = rig.ids(), await rig.inventory()
    assert (after["vm"], after["address"]) == (before["vm"], before["address"])
    assert cloud["port"][after["port"]]["device_id"] == after["vm"]
    assert cloud["floatingip"][after["address"]]["port_id"] == after["port"]
    assert actions(await rig.plan(wider, converge=True)) == {}


async def test_it_is_blocked_if_a_dependant_would_lose_data_or_is_somebody_elses(rig):
    direct = {"direct": server(networks=[{"subnet": ref("subnet")}])}
    await rig.up(on_subnet("10.9.0.0/24", **direct))
    theirs = (await rig.request("network", "post", "/ports", {"port": {"network_id": rig.ids()["net"]}}))[
        "port"
    ]["id"]
    rig.tap.requests.clear()
    with pytest.raises(SetpointError) as refusal:
        await rig.up(on_subnet("10.9.0.0/23", **direct))
    assert "direct, which would have to be replaced" in str(refusal.value)
    assert theirs in str(refusal.value)
    assert rig.tap.changes == []


async def test_a_subnet_on_a_new_network_is_not_said_to_go_first(rig):
    await rig.up(network())
    assert not change(await rig.up(network(), replace=["net"]), "subnet").delete_first


async def test_servers_that_are_renamed_together_each_take_their_own_port(rig):
    def named(suffix):
        ports = {name: port() for name in "ab"}
        return (
            network() | ports | {f"{name}{suffix}": server(networks=[{"port": ref(name)}]) for name in ports}
        )

    await rig.up(named(1))
    await rig.up(named(2))
    ids, ports = rig.ids(), (await rig.inventory())["port"]
    assert [ports[ids[name]]["device_id"] for name in "ab"] == [ids["a2"], ids["b2"]]


async def test_what_a_lost_create_made_gives_way_to_its_renamed_resource(rig):
    def named(name):
        address = resource("OS::Neutron::FloatingIP", floating_network="public", port_id=ref("nic"))
        return {"nic": resource("OS::Neutron::Port", network="private"), name: address}

    def is_allocated(seen, phase):
        return seen.changes and "floatingips" in seen.path and phase == "after"

    assert await rig.killed(rig.up(named("old")), is_allocated)
    await rig.up(named("new"))
    assert await ids_of(rig, "floatingip") == {rig.ids()["new"]}


@pytest.mark.parametrize(
    "unique",
    [
        resource("OS::Neutron::Port", network="private", fixed_ips=[{"ip_address": "10.0.0.203"}]),
        resource("OS::Neutron::Port", network="private", mac_address="fa:16:3e:00:00:07"),
        resource("OS::Neutron::Subnet", network=ref("net"), cidr="10.9.0.0/24"),
    ],
    ids=["address", "mac", "range"],
)
async def test_what_an_unfinished_create_made_gives_way_to_its_renamed_resource(rig, unique):
    net = {"net": resource("OS::Neutron::Net")}

    def is_marked(seen, phase):
        return seen.changes and "/tags/" in seen.path

    await rig.up(net)
    assert await rig.killed(rig.up(net | {"old": unique}), is_marked)
    old = rig.ids()["old"]
    await rig.up(net | {"new": unique})
    assert old and old not in {*await ids_of(rig, "port"), *await ids_of(rig, "subnet")}
