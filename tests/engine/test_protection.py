"""What is protected is neither deleted, replaced, rebuilt nor let go, until that is lifted."""

import pytest

from setpoint.engine.operations import abandon, delete
from setpoint.model.operations import NotNow
from setpoint.model.problems import InvalidInput, SetpointError
from tests.support.losses import RETAIN, boot_volume, booting_from, failing, ids_of
from tests.support.rig import bundle, template
from tests.support.samples import group, ref, resource, server, value, volume


async def blockers(rig, source, **options):
    return " ".join((await rig.plan(source, **options)).blockers)


async def test_it_outlasts_the_template_until_it_is_lifted(any_rig):
    rig = any_rig
    await rig.up({"data": volume(), "other": volume()})
    await rig.edit("protect", "data")
    for source, options in (({}, {}), (None, {}), ({"data": volume()}, {"replace": ["data"]})):
        assert "data is protected" in await blockers(rig, source, **options)
    await rig.up({"data": volume(size=2)})
    assert await ids_of(rig, "volume") == {rig.ids()["data"]}
    await rig.edit("unprotect", "data")
    await rig.destroy()
    assert not await ids_of(rig, "volume")


async def test_a_rebuild_is_refused_and_a_resize_is_not(rig):
    await rig.up({"box": server()})
    await rig.edit("protect", "")
    assert "would be rebuilt" in await blockers(rig, {"box": server(image="fedora")})
    assert "would be destroyed" in await blockers(rig, None)
    await rig.up({"box": server(flavor="m1.small")})


async def test_a_protected_volume_is_spared_by_its_server(any_rig):
    rig = any_rig
    await rig.up({"boot": boot_volume(), "box": booting_from("boot")})
    await rig.edit("protect", "boot")
    await rig.up({"boot": boot_volume()})
    assert await ids_of(rig, "volume") == {rig.ids()["boot"]}


async def test_a_group_does_not_shrink_past_a_protected_member(rig):
    await rig.up({"disks": group(3, volume())})
    await rig.edit("protect", "disks/1")
    await rig.up({"disks": group(2, volume())})
    assert "disks/1 is protected" in await blockers(rig, {"disks": group(1, volume())})
    assert "disks/1 is protected" in await blockers(rig, {})


async def test_the_gate_holds_where_the_plan_could_not_tell(rig):
    def sized(count):
        return {"count": value(count), "disks": group({"get_attr": ["count", "value"]}, volume())}

    await rig.up({"pad": value(0), **sized(2)})
    await rig.edit("protect", "disks/1")
    before = await ids_of(rig, "volume")
    late = sized(1) | {"pad": resource("OS::Neutron::Net")}
    late["count"] = value({"yaql": {"expression": "len($.data) * 0 + 1", "data": ref("pad")}})
    result = await rig.attempt(late)
    assert "disks/1 is protected" in result.reason
    assert await ids_of(rig, "volume") == before


async def test_a_rollback_keeps_it(rig):
    await rig.up({})
    await rig.edit("protect", "")
    result = await rig.attempt({"data": volume(), "bad": failing("data")}, rollback=True)
    assert result.state == "ROLLBACK_COMPLETE"
    assert (await ids_of(rig, "volume"), await ids_of(rig, "server")) == ({rig.ids()["data"]}, set())


async def test_a_deletion_that_was_approved_earlier_is_not_resumed(rig):
    await rig.up({"data": volume()})
    assert await rig.killed(rig.destroy(), lambda seen, phase: seen.changes and phase == "before")
    await rig.edit("protect", "data")
    assert "data is protected" in (await rig.call("resume")).reason
    assert len(await ids_of(rig, "volume")) == 1


async def test_it_cannot_be_let_go(rig):
    inner = {"inner.yaml": template({"data": volume()})}
    await rig.up(bundle({"db": resource("inner.yaml") | RETAIN}, files=inner))
    await rig.edit("protect", "db/data")
    assert "taken out of the stack" in await blockers(rig, {})
    with pytest.raises(SetpointError, match="would be forgotten"):
        await rig.edit("forget", "db")
    async with rig.stacks() as stacks:
        with pytest.raises(NotNow, match="would be abandoned"):
            abandon.admit(stacks.context_for(rig.root()))
        with pytest.raises(NotNow, match="db/data is protected"):
            await delete.admit(stacks.context_for(rig.root()))


async def test_it_follows_a_move_even_out_of_what_is_protected(rig):
    inner = {"inner.yaml": template({"data": volume()})}
    await rig.up(bundle({"db": resource("inner.yaml"), "logs": volume()}, files=inner))
    for path in ("db", "logs"):
        await rig.edit("protect", path)
    await rig.edit("move", "db/data", "data")
    await rig.edit("move", "logs", "archive")
    async with rig.stacks() as stacks:
        assert stacks.protected("test") == ["archive", "data", "db"]


async def test_only_what_was_given_can_be_lifted(rig):
    await rig.up({"data": volume()})
    with pytest.raises(InvalidInput, match="no resource 'dta'"):
        await rig.edit("protect", "dta")
    await rig.edit("protect", "")
    with pytest.raises(InvalidInput, match="no protection of its own"):
        await rig.edit("unprotect", "data")
    await rig.edit("protect", "data")
    await rig.edit("unprotect", "")
    assert "data is protected" in await blockers(rig, None)


async def test_a_failed_create_is_tried_again_and_a_vanished_object_is_made_again(rig):
    await rig.up({"net": resource("OS::Neutron::Net")})
    await rig.edit("protect", "")
    assert not (await rig.attempt({"net": resource("OS::Neutron::Net"), "box": failing()})).succeeded
    await rig.request("network", "delete", f"/networks/{rig.ids()['net']}")
    await rig.up({"net": resource("OS::Neutron::Net"), "box": server()}, refresh=True)
    assert rig.ids()["net"] in await ids_of(rig, "network")


async def test_what_depends_on_a_replacement_that_goes_first_blocks_it(rig):
    def on(cidr):
        subnet = resource("OS::Neutron::Subnet", network=ref("net"), cidr=cidr)
        port = resource("OS::Neutron::Port", network=ref("net"), fixed_ips=[{"subnet": ref("subnet")}])
        return {"net": resource("OS::Neutron::Net"), "subnet": subnet, "port": port}

    await rig.up(on("10.9.0.0/24"))
    await rig.edit("protect", "port")
    assert "port is protected" in await blockers(rig, on("10.9.0.0/23"))


async def test_a_scaling_that_would_delete_a_protected_member_changes_nothing(rig):
    members = resource(
        "OS::Heat::AutoScalingGroup", min_size=0, max_size=3, desired_capacity=1, resource=volume()
    )
    policy = {
        "auto_scaling_group_id": ref("disks"),
        "adjustment_type": "change_in_capacity",
        "scaling_adjustment": -1,
    }
    source = {"disks": members, "shrink": resource("OS::Heat::ScalingPolicy", **policy)}
    await rig.up(source)
    await rig.edit("protect", "disks")
    async with rig.stacks() as stacks:
        target = stacks.signal_target("test", "shrink")
        prepared = target.consider(None)
        assert "disks is protected" in (await stacks.plan_scaling(prepared.operation)).blockers[0]
        await stacks.scale("test", lambda: target.accept(prepared))
    assert "No scaling" in rig.events("disks")[-1]["resource_status_reason"]
    assert len(await ids_of(rig, "volume")) == 1 and not (await rig.plan(source)).changes


async def test_it_does_not_leave_by_becoming_external(rig):
    await rig.up({"data": volume()})
    await rig.edit("protect", "data")
    external = {"data": volume() | {"external_id": rig.ids()["data"]}}
    assert "data is protected" in await blockers(rig, external)
