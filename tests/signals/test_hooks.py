import pytest

from setpoint.engine.guests.hooks import HOOKS, awaited
from setpoint.model.callbacks import SignalRefused
from tests.support.guests import kill, resource
from tests.support.rig import bundle, template
from tests.support.service import until

FILES = {
    "inner.yaml": template(
        {"net": resource("OS::Neutron::Net", name={"get_param": "name"})},
        parameters={"name": {"type": "string"}},
    )
}


def hooked(kind, name, hooks=HOOKS):
    resources = {
        "it": resource(kind, name=name),
        "after": resource("Value", value=name) | {"depends_on": "it"},
    }
    return bundle(
        resources,
        files=FILES,
        environment={"resource_registry": {"resources": {"it": {"hooks": list(hooks)}}}},
    )


async def at(rig, hook, path="it"):
    await until(lambda: (found := rig.instance(path)) and hook in awaited(found), 20)


async def networks(rig):
    return {each["name"] for each in (await rig.inventory())["network"].values()} - {"private"}


@pytest.mark.parametrize("kind", ["OS::Neutron::Net", "inner.yaml"])
async def test_every_hook_holds_its_step_and_outlives_a_kill(rig, guest, begin, kind):
    stages = [
        (hooked(kind, "one"), {"pre-create": set(), "post-create": {"one"}}),
        (hooked(kind, "two"), {"pre-update": {"one"}, "post-update": {"two"}}),
        (None, {"pre-delete": {"two"}, "post-delete": set()}),
    ]
    for source, stops in stages:
        for hook, made in stops.items():
            command = begin(rig.up(source))
            await at(rig, hook)
            assert await networks(rig) == made
            assert (
                source is None
                or (after := rig.instance("after")) is None
                or after.properties["value"] != "two"
            )
            await kill(command)
            await guest.as_user("it", {"unset_hook": hook})
        await rig.up(source)
    cleared = [
        each["resource_status_reason"]
        for each in rig.events("it")
        if "Hook" in each["resource_status_reason"]
    ]
    assert [each for each in cleared if "paused" not in each] == [f"Hook {hook} is cleared" for hook in HOOKS]
    assert "CREATE paused until Hook pre-create is cleared" in cleared


async def test_only_a_hook_that_waits_can_be_cleared_and_a_new_update_waits_again(rig, guest, begin):
    await rig.up(hooked("OS::Neutron::Net", "one", ["pre-update"]))
    for name in ("two", "three"):
        with pytest.raises(SignalRefused, match="not waiting at the hook pre-update"):
            await guest.as_user("it", {"unset_hook": "pre-update"})
        up = begin(rig.up(hooked("OS::Neutron::Net", name, ["pre-update"])))
        await at(rig, "pre-update")
        for wrong in ("post-update", "nonsense", ["pre-update"]):
            with pytest.raises(SignalRefused):
                await guest.as_user("it", {"unset_hook": wrong})
        await guest.as_user("it", {"unset_hook": "pre-update"})
        await up


@pytest.mark.slow
async def test_a_stack_that_waits_at_a_hook_times_out_or_is_destroyed(rig, begin):
    source = hooked("inner.yaml", "one", ["pre-create"])
    result = await rig.attempt(source, timeout_minutes=0.02)
    assert "its hook pre-create was not cleared" in result.reason
    up = begin(rig.attempt(source))
    await until(lambda: rig.root().state == "CREATE_IN_PROGRESS")
    await rig.destroy()
    assert not (await up).succeeded
    assert rig.store.read_stack(rig.root()).instances == []


async def test_another_update_waits_at_a_post_update_hook_that_was_not_cleared(rig, guest, begin):
    await rig.up(hooked("OS::Neutron::Net", "one", ["post-update"]))
    first = begin(rig.up(hooked("OS::Neutron::Net", "two", ["post-update"])))
    await at(rig, "post-update")
    topic = awaited(rig.instance("it"))
    await kill(first)

    second = begin(rig.up(hooked("OS::Neutron::Net", "two", ["post-update", "pre-delete"])))
    await until(lambda: awaited(rig.instance("it")) not in ({}, topic), 5)
    assert rig.instance("after").properties["value"] == "one"
    await guest.as_user("it", {"unset_hook": "post-update"})
    await second
    assert rig.instance("after").properties["value"] == "two"
    await rig.up(hooked("OS::Neutron::Net", "two", ["post-update"]))
