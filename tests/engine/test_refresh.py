"""A plan that reads the cloud: what is missing, other drift, and changes by hand that it would overwrite."""

import pytest

from setpoint.model.declarations import Declarations
from tests.support.losses import change, ids_of
from tests.support.rig import actions, bundle, template
from tests.support.samples import group, network, port, ref, resource, server, volume


def drift_of(plan):
    return {each.resource: (each.status, *(one.property for one in each.differences)) for each in plan.drift}


async def edit_port(rig, port_id, **fields):
    await rig.request("network", "put", f"/ports/{port_id}", {"port": fields})


async def the_port(rig, **query):
    [found] = [each for each in (await rig.inventory())["port"].values() if query.items() <= each.items()]
    return found


async def test_what_is_missing_is_planned_and_other_drift_is_listed(any_rig):
    rig, source = any_rig, network() | {"a": port(name="a"), "b": port(name="b")}
    await rig.up(source)
    await rig.request("network", "delete", f"/ports/{rig.ids()['a']}")
    await edit_port(rig, rig.ids()["b"], name="mine")
    assert not (await rig.plan(source)).changes
    plan = await rig.up(source, refresh=True)
    assert (actions(plan), drift_of(plan)) == ({"a": "create"}, {"a": ("deleted",), "b": ("changed", "name")})
    assert (await the_port(rig, id=rig.ids()["b"]))["name"] == "mine"
    assert rig.ids()["a"] in await ids_of(rig, "port")


async def test_a_plan_says_which_change_by_hand_it_overwrites(rig):
    await rig.up(network() | {"a": port(name="a")})
    await edit_port(rig, rig.ids()["a"], name="mine")
    other = change(await rig.plan(network() | {"a": port(name="a", tags=["x"])}, refresh=True), "a")
    same = change(await rig.plan(network() | {"a": port(name="b")}, refresh=True), "a")
    assert (other.overwrites, same.overwrites) == ((), ("name",))
    assert "overwrites the change made by hand to name" in same.reason


async def test_ignored_drift_is_neither_listed_nor_undone(rig):
    source = {
        "nics": group(2, resource("OS::Neutron::Port", network="private", name="a", admin_state_up=True))
    }
    await rig.up(source)
    await edit_port(rig, rig.ids()["nics/1"], name="mine", admin_state_up=False)
    declared = Declarations(ignored_drift={"nics/*": ["name"], "nic/*": ["name"]})
    plan = await rig.up(source, refresh=True, converge=True, declared=declared)
    assert drift_of(plan) == {"nics/1": ("changed", "admin_state_up")}
    assert any("nic/*, which matches no resource" in each for each in plan.warnings)
    assert (await the_port(rig, name="mine"))["admin_state_up"]


@pytest.mark.parametrize("count", [2, pytest.param(12, marks=pytest.mark.slow)])
async def test_requests_grow_with_the_kinds_and_not_with_the_resources(any_rig, count):
    node = {
        "port": resource("OS::Neutron::Port", network="private"),
        "server": server(networks=[{"port": ref("port")}]),
        "volume": volume(),
        "mount": resource(
            "OS::Cinder::VolumeAttachment", instance_uuid=ref("server"), volume_id=ref("volume")
        ),
        "address": resource("OS::Neutron::FloatingIP", floating_network="public", port_id=ref("port")),
    }
    rig, source = (
        any_rig,
        bundle({"nodes": group(count, resource("node.yaml"))}, files={"node.yaml": template(node)}),
    )
    await rig.up(source)
    rig.tap.requests.clear()
    proposal = await rig.propose(source, refresh=True)
    assert (proposal.needed, proposal.plan.drift) == (False, ())
    assert len(sent := [each.path for each in rig.tap.requests if each.method == "get"]) == 5, sent

    ids = rig.ids()
    await rig.request(
        "compute", "delete", f"/servers/{ids['nodes/1/server']}/os-volume_attachments/{ids['nodes/1/volume']}"
    )

    async def found():
        return drift_of(await rig.plan(source, refresh=True))

    await rig.eventually(found, {"nodes/1/mount": ("deleted",)})


async def test_security_drift_is_found_and_undone(any_rig):
    rig, guard = any_rig, [ref("guard")]
    source = {
        "guard": resource("OS::Neutron::SecurityGroup"),
        "ssh": resource(
            "OS::Neutron::SecurityGroupRule",
            security_group=ref("guard"),
            port_range_min=22,
            port_range_max=22,
        ),
        "swapped": server(security_groups=guard),
        "opened": server(security_groups=guard),
        "spare": resource("OS::Neutron::Port", network="private", security_groups=guard),
    }
    await rig.up(source)
    assert not (await rig.plan(source, refresh=True)).drift
    ids, off = rig.ids(), {"security_groups": [], "port_security_enabled": False}
    swapped, opened = [(await the_port(rig, device_id=ids[name]))["id"] for name in ("swapped", "opened")]
    await edit_port(rig, swapped, security_groups=[])
    await edit_port(rig, opened, **off)
    await edit_port(rig, ids["spare"], **off)
    rule = {"security_group_id": ids["guard"], "direction": "ingress", "protocol": "tcp"}
    await rig.request("network", "post", "/security-group-rules", {"security_group_rule": rule})

    assert drift_of(await rig.up(source, refresh=True, converge=True)) == {
        "guard": ("changed", "rules"),
        "swapped": ("changed", "networks"),
        "opened": ("changed", "networks"),
        "spare": ("changed", "port_security_enabled", "security_groups"),
    }
    inventory = await rig.inventory()
    assert [inventory["port"][each]["security_groups"] for each in (swapped, opened, ids["spare"])] == [
        [ids["guard"]]
    ] * 3
    rules = inventory["security_group"][ids["guard"]]["security_group_rules"]
    assert [each["id"] for each in rules if each["direction"] == "ingress"] == [ids["ssh"]]
    assert (rig.ids(), (await rig.plan(source, refresh=True)).drift) == (ids, ())


async def test_advice_warns_of_a_loss_and_offers_nothing_that_protection_refuses(rig):
    await rig.up({"data": volume()})
    await rig.request(
        "volume", "post", f"/volumes/{rig.ids()['data']}/action", {"os-extend": {"new_size": 2}}
    )
    rig.sandbox.settle()
    [drift] = await rig.call("drift")
    assert (drift.repair, bool(drift.loses)) == ("replace", True) and "size that value" in drift.advice
    await rig.edit("protect", "data")
    [drift] = await rig.call("drift")
    assert drift.repair is None and "protected" in drift.advice


async def test_what_cannot_be_read_is_listed_and_not_made_again(rig):
    source = network() | {"a": port(), "b": port()}
    await rig.up(source)
    rig.sandbox.inject("gateway_404", "network", "GET", "/ports*", count=1000)
    plan = await rig.plan(source, refresh=True)
    assert (plan.changes, drift_of(plan)) == ((), {"a": ("unreadable",), "b": ("unreadable",)})


async def test_a_property_that_is_set_for_the_first_time_shows_what_it_replaces(any_rig):
    rig = any_rig
    await rig.up(network() | {"a": port()})
    await rig.request(
        "network", "put", f"/subnets/{rig.ids()['subnet']}", {"subnet": {"dns_nameservers": ["10.9.0.9"]}}
    )
    source = network() | {"a": port(name="a")}
    source["subnet"]["properties"]["dns_nameservers"] = ["10.9.0.53"]
    plan = await rig.plan(source, refresh=True)
    subnet = change(plan, "subnet")
    assert (subnet.overwrites, subnet.differences[0].old) == (("dns_nameservers",), ["10.9.0.9"])
    assert not change(plan, "a").overwrites


async def test_a_plan_to_destroy_lists_servers_and_does_not_read_each(rig):
    await rig.up({"servers": group(3, server())})
    rig.sandbox.requests.clear()
    plan = await rig.plan(None)
    assert sum(each.data_loss for each in plan.changes) == 3
    assert {each.path for each in rig.sandbox.requests if each.path.startswith("/servers")} == {
        "/servers/detail"
    }
