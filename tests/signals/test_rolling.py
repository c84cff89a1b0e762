import time
from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from setpoint.cli.plan_view import plan_lines
from setpoint.model.batches import Rolling
from tests.support.guests import kill, resource
from tests.support.rig import actions, bundle, template
from tests.support.service import until

pytestmark = pytest.mark.slow

HEALTH = st.sampled_from(["current", "outdated", "failed", "new", "leaving"])


@given(st.lists(HEALTH, max_size=12), st.integers(1, 5), st.integers(0, 13), st.booleans())
def test_batches_reach_each_member_once_and_keep_the_floor(states, size, in_service, last_first):
    def named(*wanted):
        return {str(number) for number, state in enumerate(states) if state in wanted}

    rolling, members = (
        Rolling(size, 0, in_service, last_first),
        sorted(named("current", "outdated", "failed", "new")),
    )
    sound, outdated = named("current", "outdated", "leaving"), named("outdated")
    surge_members = [f"spare{number}" for number in range(rolling.surge_members(members, sound, outdated))]
    batches = rolling.batches(members, surge_members, sound, named("failed"), outdated)
    assert sorted(name for batch in batches for name in batch) == sorted(
        [*named("outdated", "failed", "new"), *surge_members]
    )
    assert len(surge_members) <= size
    serving = set(sound)
    for batch in batches:
        assert 0 < len(batch) <= size
        assert len(serving - set(batch)) >= min(in_service, len(members), len(serving))
        serving |= set(batch)


def group(member, count=4, creation=None, **policy):
    policies = {"rolling_update": policy} | ({"batch_create": creation} if creation else {})
    return {
        "group": resource("ResourceGroup", count=count, resource_def=member) | {"update_policy": policies}
    }


def scaling(member, count=4, **policy):
    return {
        "group": resource(
            "AutoScalingGroup", min_size=count, max_size=9, resource=member, rolling_updates=policy
        )
    }


def net(name):
    return resource("OS::Neutron::Net", name=name)


def member_events(rig, since=0):
    return [event for event in rig.store.events(rig.root())[since:] if event.path.count("/") == 1]


def least_in_service(rig, since, members):
    """Replays the events."""
    serving, least = set(members), len(members)
    for event in member_events(rig, since):
        (serving.add if event.state in ("CREATE_COMPLETE", "UPDATE_COMPLETE") else serving.discard)(
            event.path
        )
        least = min(least, len(serving))
    return least


async def test_the_plan_shows_the_batches_and_apply_keeps_to_them(rig):
    await rig.up(group(net("one")))
    before, since = rig.ids(), len(rig.events())
    plan = await rig.up(group(net("two"), max_batch_size=2, min_in_service=3, pause_time=0.1))
    assert plan.rolls[0].batches == (("4", "3"), ("2", "1"), ("0",))
    assert "  batch 1: 4 (temporary), 3" in plan_lines(plan)
    assert rig.ids() == before
    assert least_in_service(rig, since, before.keys() - {"group"}) == 3
    began = [event for event in rig.store.events(rig.root()) if event.reason.startswith("Batch")]
    assert [event.reason for event in began] == [
        "Batch 1 of 3: 4, 3",
        "Batch 2 of 3: 2, 1",
        "Batch 3 of 3: 0",
    ]
    assert all(later.time - earlier.time >= 0.1 for earlier, later in pairwise(began))


@pytest.mark.parametrize("kind", [group, scaling])
async def test_a_roll_that_is_killed_at_every_request_resumes_at_its_batch(any_rig, kind):
    rig = any_rig
    await rig.up(kind(net("one")))
    members, since, seen = rig.ids().keys() - {"group"}, len(rig.events()), set()

    def is_new(request, phase):
        new = request.changes and (request, phase) not in seen
        seen.add((request, phase))
        return new

    assert await rig.killed(rig.up(kind(net("two"), max_batch_size=2, min_in_service=3)), is_new)
    while await rig.killed(rig.call("resume"), is_new):
        assert len(seen) < 200
    assert rig.status()["stack_status"] == "UPDATE_COMPLETE"
    assert least_in_service(rig, since, members) == 3
    assert sorted(each["name"] for each in (await rig.inventory())["network"].values()) == [
        "private",
        *["two"] * 4,
    ]
    done = [event.path for event in member_events(rig, since) if event.state.endswith("COMPLETE")]
    # Each is changed once. A resource group's spare is both made and deleted.
    assert (len(set(done)), len(done)) == (5, 6 if kind is group else 5)


async def test_a_kill_does_not_cut_a_pause_short(rig, begin):
    await rig.up(group(net("one"), 2))
    up = begin(rig.up(group(net("two"), 2, pause_time=0.5)))
    moment = await until(lambda: rig.instance("group").pause_until)
    await kill(up)
    assert (await rig.call("resume")).succeeded
    assert moment <= rig.instance("group/0").updated_at <= time.time()


@pytest.mark.parametrize("kind", [group, scaling])
async def test_a_failed_batch_stops_the_roll_and_a_rollback_keeps_the_old_members(rig, kind):
    good, bad = (resource("TestResource", value=value, fail=value == "bad") for value in ("good", "bad"))
    await rig.up(kind(good))
    before, since = rig.ids(), len(rig.events())
    result = await rig.attempt(kind(bad, min_in_service=4), rollback=True)
    assert result.state == "ROLLBACK_COMPLETE"
    assert rig.ids() == before
    assert len({event.path for event in member_events(rig, since)}) == 1

    for _ in range(2):
        assert not (await rig.attempt(kind(bad))).succeeded
        assert sorted(rig.states().values()).count("CREATE_COMPLETE") == 3


async def test_approval_covers_the_servers_that_serve_meanwhile_and_a_change_of_file_rolls(rig):
    def source(text):
        server = resource("OS::Nova::Server", image="cirros", flavor="m1.tiny", metadata={"version": text})
        return bundle(
            group({"type": "one.yaml"}, 1, min_in_service=1), files={"one.yaml": template({"server": server})}
        )

    await rig.up(source("1"))
    before = rig.ids()
    plan = await rig.up(source("2"))
    assert [(each.resource, each.action) for each in plan.changes if each.destructive] == [
        ("group/1", "delete")
    ]
    assert (rig.ids(), (await rig.census())["server"]) == (before, 1)


async def test_creation_is_batched_and_mere_growth_is_not(rig):
    member, creation = resource("RandomString"), {"max_batch_size": 2}
    assert (await rig.up(group(member, 3, creation))).rolls[0].batches == (("0", "1"), ("2",))
    assert [event.path for event in member_events(rig)][-2:] == ["group/2"] * 2
    plan = await rig.up(group(member, 5, creation, min_in_service=5))
    assert (plan.rolls, actions(plan)) == ((), {"group": "update", "group/3": "create", "group/4": "create"})


async def test_pauses_that_outlast_the_timeout_block_the_plan(rig):
    await rig.up(group(resource("Value", value=1)))
    [blocker] = (await rig.plan(group(resource("Value", value=2), pause_time=1200))).blockers
    assert "come to 3600 seconds" in blocker


async def test_a_chain_makes_its_members_in_order(rig):
    chain = resource(
        "ResourceChain", resources=["OS::Neutron::Net"] * 2, resource_properties={"name": "link"}
    )
    await rig.up(
        bundle({"chain": chain}, outputs={"names": {"value": {"get_attr": ["chain", "attributes", "name"]}}})
    )
    assert [event.path for event in member_events(rig)] == ["chain/0", "chain/0", "chain/1", "chain/1"]
    assert await rig.outputs() == {"names": {"0": "link", "1": "link"}}
