"""Between an import and its release, both tools have the stack."""

import contextlib
from itertools import count

import pytest

from setpoint.model.callbacks import CallbackConfig
from setpoint.model.problems import InvalidInput, SetpointError
from setpoint.store.errors import StoreError
from tests.support.command import Command
from tests.support.commits import dying_after
from tests.support.guests import outputs, ref, resource
from tests.support.importing import census, import_stack
from tests.support.rig import STACK, actions, template
from tests.support.samples import group, server, value

pytestmark = pytest.mark.slow

NETS = {"nets": group(2, resource("OS::Neutron::Net"))}
AGENT = server(user_data_format="SOFTWARE_CONFIG")


@pytest.fixture
def can_abandon():
    return True


async def release(rig, **options):
    async with rig.stacks() as stacks:
        return await stacks.release(STACK, lambda _: None, **options)


def grow(heat, stack):
    heat("PUT", stack, {"template": template(NETS | {"more": resource("OS::Neutron::Net")})}, status=202)
    heat.ends(stack, "UPDATE_COMPLETE")


def test_the_command_names_what_stops_working_asks_and_can_be_repeated(heat, setpoint, sandbox):
    grow = {"adjustment_type": "exact_capacity", "scaling_adjustment": 2}
    resources = {
        "box": AGENT,
        "pool": resource("AutoScalingGroup", min_size=1, max_size=2, resource=value(1)),
        "grow": resource("ScalingPolicy", auto_scaling_group_id=ref("pool"), **grow),
        "hook": value({"get_attr": ["grow", "alarm_url"]}),
    }
    heat.create(resources, sections={"outputs": outputs(size="pool.current_size")})
    made = census(sandbox)
    setpoint("import", "app", "--from-heat", "app", "--yes")

    unasked = setpoint("import", "app", "--release", status=2)
    assert all(f"  {name}: " in unasked.stdout for name in ("box", "grow", "hook")) and heat.names() == [
        "app"
    ]
    assert len(setpoint.json("import", "app", "--release", "--yes")["abandoned"]) == 2

    assert (heat.names(), census(sandbox)) == ([], made)
    assert setpoint.json("import", "app", "--release")["abandoned"] == []


def test_a_release_that_heat_missed_can_be_finished(heat, setpoint, sandbox):
    heat.create(NETS)
    setpoint("import", "app", "--from-heat", "app", "--yes")
    without_heat = Command(setpoint.folder, sandbox.environ())
    assert "has not let go" in without_heat("import", "app", "--release", "--force", "--yes").stdout
    assert "alone" in setpoint("import", "app", "--release", "--yes").stdout and heat.names() == []


def test_a_stack_that_was_destroyed_first_can_be_released(heat, setpoint):
    heat.create(NETS)
    setpoint("import", "app", "--from-heat", "app", "--yes")
    destroyed = setpoint("destroy", "app", "--yes")
    assert "import app --release" in " ".join((destroyed.stdout + destroyed.stderr).split())

    assert "was deleted here" in setpoint("import", "app", "--release", "--yes").stdout
    assert (heat.names(), setpoint.json("list")) == ([], [])


async def test_releasing_a_destroyed_stack_leaves_its_namesake_alone(rig, heat):
    heat.create(NETS, STACK)
    await import_stack(rig)
    await rig.destroy()
    await rig.up(NETS)
    ids = rig.ids()

    assert (await release(rig)).is_deleted and heat.names() == []
    assert not (await release(rig)).is_deleted
    assert rig.ids() == ids and await rig.attempt(NETS) is None


async def test_a_stack_that_was_forgotten_stays_heats(rig, heat):
    heat.create(NETS, STACK)
    await import_stack(rig)
    await rig.call("forget_stack")
    with pytest.raises(SetpointError):
        await release(rig)
    assert heat.names() == [STACK]


async def test_heat_is_sent_nothing_but_an_abandon(rig, heat):
    stack = heat.create(NETS, STACK)
    await import_stack(rig)
    await release(rig)
    assert [request.path for request in rig.tap.changes] == [f"{stack}/abandon"]


async def test_changes_are_refused_once_heat_has_changed_the_stack(rig, heat, sandbox):
    before, stack = census(sandbox), heat.create(NETS, STACK)
    await import_stack(rig)
    approved = await rig.propose(None)
    grow(heat, stack)

    assert "Heat has changed" in (await rig.plan(NETS | {"v": value(1)})).blockers[0]
    with pytest.raises(SetpointError, match="Heat has changed"):
        async with rig.stacks() as stacks:
            await stacks.apply(approved)
    with pytest.raises(InvalidInput, match="would belong to no stack"):
        await release(rig)
    assert rig.tap.changes == []

    await import_stack(rig)
    await release(rig)
    await rig.destroy()
    assert census(sandbox) == before


async def test_a_repeated_import_that_is_cut_short_leaves_the_earlier_one(rig, heat):
    stack = heat.create(NETS, STACK)
    await import_stack(rig)
    before = rig.ids()
    grow(heat, stack)

    for commits in count():
        with dying_after(commits, rig.state) as death, contextlib.suppress(StoreError):
            await import_stack(rig)
        if not death.has_struck:
            break
        assert rig.store.roots(living=True) and rig.ids() == before
        assert "Import it again" in (await rig.plan(NETS)).blockers[0]

    assert commits and rig.ids().keys() == {*before, "more"}


async def test_a_stack_that_both_have_changed_is_not_read_again(rig, heat):
    stack = heat.create(NETS, STACK)
    await import_stack(rig)
    await rig.up(NETS | {"ours": value(1)})
    grow(heat, stack)

    with pytest.raises(InvalidInput, match="already managed here"):
        await import_stack(rig)
    await release(rig, force=True)
    assert actions(await rig.plan(NETS | {"ours": value(1)})) == {} and heat.names() == []


async def test_heats_snapshots_are_not_given_up_unasked(rig, heat):
    stack = heat.create(NETS, STACK)
    heat("POST", f"{stack}/snapshots", {"name": "friday"})
    heat.ends(stack, "SNAPSHOT_COMPLETE")
    await import_stack(rig)
    with pytest.raises(InvalidInput, match="friday"):
        await release(rig)
    assert heat.names() == [STACK]


@pytest.mark.parametrize("can_abandon", [False])
async def test_a_heat_that_cannot_abandon_keeps_the_stack(rig, heat):
    heat.create(NETS, STACK)
    await import_stack(rig)
    with pytest.raises(InvalidInput, match="does not let you abandon"):
        await release(rig, force=True)
    assert rig.tap.changes == []


async def test_hidden_parameters_come_from_the_export(rig, heat):
    given = {"get_param": "password"}
    sections = {"parameters": {"password": {"type": "string", "hidden": True}}}
    heat.create({"kept": value(given)}, STACK, sections=sections, parameters={"password": "sesame1"})
    assert (await import_stack(rig)).warnings == ()
    assert rig.instance("kept").properties["value"] == "sesame1"


@pytest.mark.parametrize("transport", ["NO_SIGNAL", "CFN_SIGNAL"])
async def test_a_deployment_that_its_guest_would_never_see_fails(rig, heat, transport):
    def resources(script, transport):
        deployment = resource(
            "SoftwareDeployment", config=ref("config"), server=ref("box"), signal_transport=transport
        )
        return {"box": AGENT, "config": resource("SoftwareConfig", config=script), "deployment": deployment}

    heat.create(resources("first", "NO_SIGNAL"), STACK)
    await import_stack(rig)
    rig.callback_config = CallbackConfig("http://127.0.0.1:8005")

    result = await rig.attempt(resources("second", transport))

    assert "polls Heat" in result.failures["deployment"]
    await rig.up(resources("second", "NO_SIGNAL"), replace=["box"])
