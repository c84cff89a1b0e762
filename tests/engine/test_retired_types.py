"""A plan that would create a resource of a retired type is blocked, and says how to get past that."""

import pytest

from setpoint.model.problems import SetpointError
from setpoint.model.retirement import registry_entries
from setpoint.resources.heat_names import RETIRED, SUCCESSORS, WORKING
from tests.support.retired import LBAAS, TO_OCTAVIA, balanced, member
from tests.support.rig import actions, bundle, template
from tests.support.samples import group, resource, value

RESTARTER = resource("OS::Heat::HARestarter")


def mapped(resources, entries, **options):
    return bundle(resources, environment={"resource_registry": entries}, **options)


def test_each_successor_is_a_type_of_heats():
    assert SUCCESSORS.keys() <= RETIRED
    assert {each.name for each in SUCCESSORS.values()} <= WORKING


@pytest.mark.parametrize(
    ("kind", "advice"),
    [
        ("OS::Heat::HARestarter", "It has no successor."),
        ("OS::Designate::Record", "Rewrite it for its successor OS::Designate::RecordSet"),
        ("OS::Quantum::Pool", "Rewrite it for its successor OS::Octavia::Pool"),
    ],
)
async def test_the_entry_for_a_placeholder_gets_past_the_block(rig, kind, advice):
    resources = {"old": resource(kind, anything=1), "new": value(1)}
    with pytest.raises(SetpointError, match=f"old: .* is retired, and would make nothing. {advice}"):
        await rig.up(resources)
    assert rig.store.roots() == []

    choices = registry_entries(rig.last_plan.blocker_codes)
    assert choices == {"placeholders": {kind: "OS::Heat::None"}}
    assert actions(await rig.up(mapped(resources, choices["placeholders"])))["old"] == "create"


async def test_members_that_are_known_only_after_apply_do_not_hide_one(rig):
    resources = {"size": resource("OS::Heat::TestResource", value="2")}
    resources["all"] = group({"get_attr": ["size", "output"]}, RESTARTER)
    [blocker] = (await rig.plan(resources)).blockers
    assert blocker.startswith("all: OS::Heat::HARestarter is retired")


async def test_one_that_is_not_made_blocks_nothing(rig):
    resources = {"none": group(0, RESTARTER), "off": RESTARTER | {"condition": False}, "new": value(1)}
    assert (await rig.plan(resources)).blockers == ()
    assert (await rig.plan(resources | {"old": RESTARTER}, excluded=["old"])).blockers == ()


async def test_the_entries_cover_the_parts_that_are_made_only_later(rig):
    inner = {"inner.yaml": template({"it": resource(f"{LBAAS}::PoolMember")})}
    resources = {"pool": resource(f"{LBAAS}::Pool"), "all": group(0, resource("file:///inner.yaml"))}
    plan = await rig.plan(bundle(resources, files=inner))
    assert len(plan.blockers) == 1
    assert registry_entries(plan.blocker_codes)["successors"] == TO_OCTAVIA


@pytest.mark.slow
async def test_lbaas_v2_runs_on_octavia_and_a_forgotten_mapping_deletes_nothing(rig):
    shown = {"member": {"value": [{"get_attr": ["member", name]} for name in ("address", "pool_id")]}}
    options = {"files": {"member.yaml": member()}, "outputs": shown}
    entries = registry_entries((await rig.plan(bundle(balanced(), **options))).blocker_codes)["successors"]
    assert entries == TO_OCTAVIA

    await rig.up(mapped(balanced(), entries, **options))
    assert await rig.outputs() == {"member": ["10.9.0.20", rig.ids()["pool"]]}

    rig.tap.requests.clear()
    with pytest.raises(SetpointError, match=f"lb: {LBAAS}::LoadBalancer is retired"):
        await rig.up(bundle(balanced(), **options))
    assert rig.tap.changes == []

    # Another stack names the pool, which the parameter's constraint has to find in Octavia.
    other = {"it": resource("file:///member.yaml", pool=rig.ids()["pool"])}
    assert (await rig.plan(mapped(other, entries, files=options["files"]), stack="other")).blockers == ()
