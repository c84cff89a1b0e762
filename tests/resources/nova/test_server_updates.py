"""Changes in place, and what a server keeps when one fails or is cut short."""

import pytest

from tests.support.rig import actions
from tests.support.servers import (
    PRIVATE,
    act,
    actions_sent,
    alone,
    change_of,
    failure,
    ports_of,
    ref,
    resource,
    show,
)

pytestmark = pytest.mark.slow

FIRST, SECOND = PRIVATE | {"fixed_ip": "10.0.1.5"}, PRIVATE | {"fixed_ip": "10.0.1.6"}


def at(action, phase):
    return lambda request, now: request.changes and action in request.body and now == phase


async def test_a_resize_keeps_a_stopped_server_stopped(any_rig):
    rig = any_rig
    await rig.up(alone())
    await act(rig, "os-stop", until="SHUTOFF")
    assert not change_of(await rig.up(alone(flavor="m1.small"))).data_loss
    found = await show(rig)
    assert (found["status"], found["flavor"]["id"]) == ("SHUTOFF", "2")


async def test_a_failed_resize_keeps_the_server_and_its_flavor(any_rig):
    rig, metadata = any_rig, {"lab:fail": "cold_migration"}
    await rig.up(alone(metadata=metadata))
    first = rig.ids()["vm"]
    assert "keeps its flavor" in await failure(rig, alone(metadata=metadata, flavor="m1.small"))
    found = await show(rig)
    assert (found["status"], found["flavor"]["id"]) == ("ACTIVE", "1")

    await rig.up(alone(flavor="m1.small"))
    assert (await show(rig, first))["flavor"]["id"] == "2"


@pytest.mark.parametrize(("flavor", "flavor_id"), [("m1.small", "2"), ("m1.tiny", "1")])
async def test_an_unconfirmed_resize_is_confirmed_or_reverted(any_rig, flavor, flavor_id):
    rig = any_rig
    await rig.up(alone())
    assert await rig.killed(rig.up(alone(flavor="m1.small")), at("confirmResize", "before"))

    rig.tap.requests.clear()
    await rig.up(alone(flavor=flavor, metadata={"a": "b"}))
    found = await show(rig)
    assert (found["status"], found["flavor"]["id"], found["metadata"]) == ("ACTIVE", flavor_id, {"a": "b"})
    assert actions_sent(rig, "resize") == []


@pytest.mark.parametrize(
    "new", [{"image": "fedora"}, {"user_data": "#!/bin/sh\n"}], ids=["image", "user_data"]
)
async def test_a_rebuild_is_planned_as_a_loss_and_done_once(any_rig, new):
    rig, policy = any_rig, {"user_data_update_policy": "REBUILD", "metadata": {"a": "b"}}
    await rig.up(alone(**policy))
    first, change = rig.ids()["vm"], change_of(await rig.plan(alone(**policy, **new)))
    assert (change.action, change.loses) == ("update", "the server's disk")

    for phase in ("before", "after"):
        assert await rig.killed(rig.up(alone(**policy, **new)), at("rebuild", phase))
    await rig.up(alone(**policy, **new))
    history = await rig.request("compute", "get", f"/servers/{first}/os-instance-actions")
    assert [one["action"] for one in history["instanceActions"]] == ["rebuild", "create"]
    assert await rig.call("drift") == []


async def test_ignored_user_data_changes_nothing(rig):
    await rig.up(alone())
    rig.tap.requests.clear()
    await rig.up(alone(user_data="new", user_data_update_policy="IGNORE"))
    assert rig.tap.changes == []


async def test_metadata_and_tags_of_others_are_left_alone(any_rig):
    rig = any_rig
    await rig.up(alone(name="one", metadata={"old": "1", "kept": "1"}, tags=["old", "kept"]))
    path = f"/servers/{rig.ids()['vm']}"
    await rig.request("compute", "post", f"{path}/metadata", {"metadata": {"foreign": "1"}})
    await rig.request("compute", "put", f"{path}/tags/foreign", version="2.26")
    assert await rig.call("drift") == []

    await rig.up(alone(metadata={"kept": "2"}, tags=["kept", "new"], admin_pass="s3cret"))
    found = await show(rig)
    assert found["metadata"] == {"kept": "2", "foreign": "1"}
    assert {tag for tag in found["tags"] if not tag.startswith("setpoint")} == {"kept", "new", "foreign"}
    assert found["name"].startswith("test-vm-")
    assert len(actions_sent(rig, "changePassword")) == 1


async def test_interfaces_change_one_by_one(any_rig):
    rig = any_rig
    port = {"port": resource("Neutron::Port", network="private", fixed_ips=[{"ip_address": "10.0.1.7"}])}
    await rig.up(port | alone(networks=[FIRST, SECOND]))
    network = (await ports_of(rig))["10.0.1.5"]["network_id"]
    foreign = {"interfaceAttachment": {"net_id": network, "fixed_ips": [{"ip_address": "10.0.1.99"}]}}
    await rig.request("compute", "post", f"/servers/{rig.ids()['vm']}/os-interface", foreign)
    before = await ports_of(rig)

    await rig.up(port | alone(networks=[{"port": ref("port")}, SECOND]))
    after = await ports_of(rig)
    assert after.keys() == {"10.0.1.6", "10.0.1.7", "10.0.1.99"}
    assert after["10.0.1.6"]["id"] == before["10.0.1.6"]["id"]

    await rig.up(port | alone(networks=[{"allocate_network": "none"}]))
    assert (await ports_of(rig)).keys() == {"10.0.1.99"}
    assert rig.ids()["port"] in (await rig.inventory())["port"]

    await rig.up(port | alone(networks=None))
    assert len(await ports_of(rig)) == 2


async def test_port_settings_and_the_floating_ip_change_on_the_same_port(any_rig):
    rig = any_rig
    public = {"public": resource("Neutron::FloatingIP", floating_network="public")}
    pairs = {"allowed_address_pairs": [{"ip_address": "10.0.9.1"}]}
    await rig.up(public | alone(networks=[FIRST]))
    [first] = (await ports_of(rig)).values()

    async def after(entry):
        await rig.up(public | alone(networks=[FIRST | entry]))
        assert await rig.call("drift") == []
        [port], [floating] = (await ports_of(rig)).values(), (await rig.inventory())["floatingip"].values()
        assert port["id"] == first["id"]
        return len(port["allowed_address_pairs"]), port["security_groups"], floating["port_id"]

    groups = first["security_groups"]
    assert await after({"port_extra_properties": pairs, "floating_ip": ref("public")}) == (
        1,
        groups,
        first["id"],
    )
    assert await after({"port_extra_properties": {"port_security_enabled": False}}) == (0, [], None)
    assert await after({}) == (0, groups, None)


async def test_an_address_that_is_taken_costs_the_server_nothing(any_rig):
    rig = any_rig
    taken = resource("Neutron::Port", network="private", fixed_ips=[{"ip_address": "10.0.1.6"}])
    await rig.up({"taken": taken}, stack="other")
    await rig.up(alone(networks=[FIRST]))
    assert "10.0.1.6" in await failure(rig, alone(networks=[SECOND]))
    assert (await ports_of(rig)).keys() == {"10.0.1.5"}


async def test_a_detached_interface_is_drift_and_is_put_back(any_rig):
    rig = any_rig
    await rig.up(alone(networks=[FIRST, SECOND]))
    port = (await ports_of(rig))["10.0.1.6"]
    await rig.request("compute", "delete", f"/servers/{rig.ids()['vm']}/os-interface/{port['id']}")

    async def count():
        return len(await ports_of(rig))

    await rig.eventually(count, 1)
    assert actions(await rig.up(alone(networks=[FIRST, SECOND]), converge=True)) == {"vm": "update"}
    assert (await ports_of(rig)).keys() == {"10.0.1.5", "10.0.1.6"}


async def test_a_locked_server_is_retried_then_named(any_rig):
    rig = any_rig
    await rig.up(alone())
    first = rig.ids()["vm"]
    await act(rig, "lock")
    assert f"{first} is locked" in await failure(rig, alone(flavor="m1.small"))
    assert len(actions_sent(rig, "resize")) > 1
    assert f"{first} is locked" in await failure(rig, None)

    await act(rig, "unlock")
    await rig.up(alone(flavor="m1.small"))
    assert (await show(rig, first))["flavor"]["id"] == "2"


@pytest.mark.parametrize("event", ["rename", "reupload", "retire"])
async def test_what_happens_to_an_image_or_flavor_changes_nothing_that_runs(rig, event):
    await rig.up(alone())
    first = rig.ids()["vm"]
    for kind, name in (("image", "cirros"), ("flavor", "m1.tiny")):
        getattr(rig.sandbox, event)(kind, name, *["other"] * (event == "rename"))

    assert actions(await rig.plan(alone(), converge=True)) == {}
    assert not change_of(await rig.up(alone(name="two"))).data_loss
    assert (await show(rig, first))["name"] == "two"


@pytest.mark.parametrize(
    "new",
    [
        {"flavor": "m1.small", "flavor_update_policy": "REPLACE"},
        {"image": "fedora", "image_update_policy": "REPLACE"},
    ],
    ids=["flavor", "image"],
)
async def test_a_replace_policy_makes_a_new_server(any_rig, new):
    rig = any_rig
    await rig.up(alone())
    first, change = rig.ids()["vm"], change_of(await rig.up(alone(**new)))
    assert (change.action, change.data_loss) == ("replace", True)
    assert list((await rig.inventory())["server"]) == [rig.ids()["vm"]] != [first]


async def test_a_rebuild_that_cannot_preserve_the_ephemeral_disk_says_so(any_rig):
    rig, policy = any_rig, {"image_update_policy": "REBUILD_PRESERVE_EPHEMERAL"}
    await rig.up(alone(**policy))
    assert "ephemeral" in await failure(rig, alone(image="fedora", **policy))


async def test_a_resize_beyond_the_quota_keeps_the_server(rig):
    rig.sandbox.set_quota("compute.cores", 1)
    await rig.up(alone())
    first = await show(rig)
    assert "Quota exceeded for cores" in await failure(rig, alone(flavor="m1.medium"))
    await rig.up(alone())
    assert await show(rig) == first


async def test_a_busy_server_is_waited_for_and_named_if_it_stays_busy(rig):
    await rig.up(alone())
    rig.sandbox.delays.of["server.power"] = 3600
    await act(rig, "os-stop")
    reason = await failure(rig, alone(flavor="m1.small"))
    assert f"{rig.ids()['vm']} while it is in task_state powering-off" in reason

    async def finish_after_a_refusal(request, phase):
        if request.status == 409:
            rig.sandbox.settle()

    rig.sandbox.intercept = finish_after_a_refusal
    await rig.up(alone(flavor="m1.small"))
    found = await show(rig)
    assert (found["status"], found["flavor"]["id"]) == ("SHUTOFF", "2")


async def test_an_own_port_that_lands_late_is_cleared_up(rig):
    before, source = await rig.census(), alone(networks=[{"subnet": "private-subnet"}])
    rig.sandbox.inject("land_later", "network", "POST", "/ports")
    await rig.up(source)
    assert [request.status for request in rig.sandbox.land()] == [201]

    assert [change.action for change in (await rig.up(source)).changes] == ["delete"]
    assert await rig.census() - before == {"server": 1, "port": 1}
    assert len(await ports_of(rig)) == 1
