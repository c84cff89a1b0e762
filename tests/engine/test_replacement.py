"""Replacing a resource: order, status, approval, going back."""

from dataclasses import replace

import pytest

from setpoint.model.plans import Approval
from setpoint.model.problems import InvalidInput, SetpointError
from setpoint.model.steps import NeedsReplacement
from tests.support import rig as rig_module
from tests.support.rig import CATALOG, actions, bundle
from tests.support.samples import network, port, ref, server, value


def web(zone_hint="a", **extra):
    """`config_drive` cannot change in place, so it stands for any change that replaces the server."""
    box = server(networks=[{"port": ref("port")}], config_drive=zone_hint != "a", **extra)
    return network() | {"port": port(fixed_ips=[{"ip_address": "10.9.0.10"}]), "server": box}


async def test_a_replaced_resource_ends_update_complete_and_says_why(any_rig):
    rig = any_rig
    await rig.up(web())
    old = rig.ids()["server"]

    plan = await rig.up(web("b"))

    [change] = plan.changes
    assert (change.resource, change.action, change.data_loss) == ("server", "replace", True)
    assert [(d.property, d.old, d.new) for d in change.differences] == [("config_drive", False, True)]
    history = [
        (e["resource_status"], e["resource_status_reason"])
        for e in rig.events()
        if e["physical_resource_id"] == old
    ]
    assert history[1] == ("UPDATE_COMPLETE", "Needs replacement: config_drive changes")
    assert history[-1][0] == "DELETE_COMPLETE"
    assert (await rig.inventory())["port"][rig.ids()["port"]]["device_id"] == rig.ids()["server"] != old


async def test_going_back_after_a_failed_replacement_reuses_the_old_server_and_its_port(any_rig):
    rig = any_rig
    await rig.up(web())
    before = rig.ids()

    result = await rig.attempt(web("b", metadata={"lab:fail": "spawn"}))

    assert not result.succeeded
    row = rig.resources()["server"]
    assert row["resource_status"] == "CREATE_FAILED"
    assert [old["resource_status"] for old in row["replaces"]] == ["UPDATE_COMPLETE"]
    assert (await rig.inventory())["port"][before["port"]]["device_id"] == before["server"]
    plan = await rig.up(web())
    assert actions(plan) == {"server": "recover"}
    assert not any(change.data_loss for change in plan.changes)
    assert rig.ids() == before
    inventory = await rig.inventory()
    assert list(inventory["server"]) == [before["server"]]
    assert inventory["port"][before["port"]]["device_id"] == before["server"]


async def test_rollback_restores_the_stack_and_still_reports_failure(any_rig):
    rig = any_rig
    await rig.up(web() | {"spare": port()})
    before, census = rig.ids(), await rig.census()

    result = await rig.attempt(web("b", metadata={"lab:fail": "spawn"}) | {"new": port()}, rollback=True)

    assert (result.succeeded, result.state) == (False, "ROLLBACK_COMPLETE")
    assert rig.ids() == before
    assert await rig.census() == census
    assert await rig.attempt(web() | {"spare": port()}) is None


async def test_a_create_that_is_rolled_back_leaves_nothing(rig):
    before = await rig.census()
    result = await rig.attempt(web(metadata={"lab:fail": "spawn"}), rollback=True)
    assert (result.state, rig.ids()) == ("ROLLBACK_COMPLETE", {})
    assert await rig.census() == before
    await rig.up(web())


class Fussy(type(CATALOG.get("OS::Neutron::Net"))):
    """A type, as a third party might write it, that only learns in `update` that it must be replaced."""

    name = "Test::Fussy"

    async def update(self, context, update):
        raise NeedsReplacement("this cloud cannot rename it")


@pytest.fixture
def fussy(monkeypatch):
    class WithFussy(type(CATALOG)):
        def get(self, name):
            return kind if name == Fussy.name else super().get(name)

    kind = Fussy()
    monkeypatch.setattr(rig_module, "CATALOG", WithFussy())
    return lambda name: {"net": {"type": Fussy.name, "properties": {"name": name}}}


async def test_an_update_that_asks_for_replacement_waits_for_approval(any_rig, fussy):
    rig = any_rig
    await rig.up(fussy("one"))
    old = rig.ids()["net"]

    result = await rig.attempt(fussy("two"))

    assert not result.succeeded and "approved plan" in result.reason
    row = rig.resources()["net"]
    assert (row["physical_resource_id"], row["resource_status"]) == (old, "UPDATE_COMPLETE")
    assert row["resource_status_reason"] == "Needs replacement: this cloud cannot rename it"
    [change] = (await rig.up(fussy("two"))).changes
    assert (change.action, change.reason) == ("replace", "this cloud cannot rename it")
    assert old not in (await rig.inventory())["network"]


async def test_an_exception_in_a_type_leaves_nothing_in_progress(rig, fussy, monkeypatch):
    await rig.up(fussy("one"))
    monkeypatch.setattr(Fussy, "update", lambda *_: 1 / 0)
    result = await rig.attempt(fussy("two"))
    assert "ZeroDivisionError" in result.reason
    assert (result.state, rig.states()) == ("UPDATE_FAILED", {"net": "UPDATE_FAILED"})


@pytest.mark.parametrize(
    "wanted", [web("b"), network(), web(image="fedora")], ids=["replace", "delete", "rebuild"]
)
async def test_nothing_is_destroyed_without_approval_even_after_a_resume(rig, wanted):
    await rig.up(web())
    before = await rig.inventory()
    async with rig.stacks() as stacks:
        proposal = await rig.propose(wanted)
        result = await stacks.apply(
            replace(proposal, operation=replace(proposal.operation, approval=Approval()))
        )

    assert "approved plan" in result.reason
    assert not (await rig.call("resume")).succeeded
    assert await rig.inventory() == before


async def test_replace_forces_one_replacement_even_if_it_is_killed(rig):
    await rig.up(web())
    old = rig.ids()["server"]

    def at_the_delete(request, phase):
        return (request.method, phase) == ("delete", "after") and request.path == f"/servers/{old}"

    assert await rig.killed(rig.up(web(), replace=["server"]), at_the_delete)
    new = rig.ids()["server"]
    await rig.up(web(), replace=["server"])
    assert list((await rig.inventory())["server"]) == [new] != [old]
    with pytest.raises(InvalidInput) as refused:
        await rig.plan(web(), replace=["sever"])
    assert refused.value.problems[0].suggestion == "Did you mean 'server'?"


async def test_the_plan_shows_what_a_change_drags_along(rig):
    def stack(text):
        config = {"type": "OS::Heat::SoftwareConfig", "properties": {"config": text}}
        return {"config": config, "server": server(user_data=ref("config")), "label": value(ref("server"))}

    await rig.up(stack("one"))
    plan = await rig.plan(stack("two"))
    assert actions(plan) == {"config": "replace", "server": "replace", "label": "update"}
    assert plan.dragged_along == {"config": ["server"], "server": ["label"]}


async def test_an_update_in_place_does_not_threaten_what_uses_other_attributes(rig):
    def stack(name):
        address = {"get_attr": ["port", "fixed_ips", 0, "ip_address"]}
        return network() | {"port": port(name=name), "server": server(user_data=address)}

    await rig.up(stack("one"))
    assert actions(await rig.up(stack("two"))) == {"port": "update"}


@pytest.mark.parametrize(("action", "wanted"), [("replace", web("b")), ("update", web(name="renamed"))])
async def test_restricted_actions_block_the_plan(rig, action, wanted):
    await rig.up(web())
    rig.tap.requests.clear()
    environment = {"resource_registry": {"resources": {"server": {"restricted_actions": action}}}}
    with pytest.raises(SetpointError, match=f"restricted_actions forbid {action}"):
        await rig.attempt(bundle(wanted, environment=environment))
    assert rig.tap.changes == []


async def test_a_renamed_resource_takes_over_the_address_of_the_old_one(any_rig):
    fixed = port(fixed_ips=[{"ip_address": "10.9.0.10"}])
    await any_rig.up(network() | {"old": fixed})
    assert actions(await any_rig.up(network() | {"new": fixed})) == {"old": "delete", "new": "create"}


async def test_a_renamed_server_takes_over_the_port_of_one_that_is_still_needed(any_rig):
    def stack(name):
        return network() | {
            "port": port(),
            name: server(networks=[{"port": ref("port")}]),
            "id": value(ref(name)),
        }

    await any_rig.up(stack("old"))
    await any_rig.up(stack("new"))
    ids, inventory = any_rig.ids(), await any_rig.inventory()
    assert list(inventory["server"]) == [inventory["port"][ids["port"]]["device_id"]] == [ids["new"]]


async def test_a_nested_stack_replaces_what_its_parent_still_uses(any_rig):
    def stack(prefix):
        inner = {"net": {"type": "OS::Neutron::Net", "properties": {"value_specs": {"description": prefix}}}}
        inner["subnet"] = network()["subnet"] | {
            "properties": {"network": ref("net"), "cidr": f"{prefix}.0/24"}
        }
        outputs = {"subnet": {"value": ref("subnet")}, "net": {"value": ref("net")}}
        user = port(
            network={"get_attr": ["lan", "net"]}, fixed_ips=[{"subnet": {"get_attr": ["lan", "subnet"]}}]
        )
        files = {"lan.yaml": rig_module.template(inner, outputs=outputs)}
        return bundle({"lan": {"type": "lan.yaml"}, "port": user}, files=files)

    await any_rig.up(stack("10.1.0"))
    census = await any_rig.census()
    await any_rig.up(stack("10.2.0"))
    assert await any_rig.census() == census
    assert (await any_rig.inventory())["port"][any_rig.ids()["port"]]["fixed_ips"][0][
        "ip_address"
    ].startswith("10.2.")
