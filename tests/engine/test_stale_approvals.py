"""A stack changes between the approval of a plan and its operation."""

import pytest

from setpoint.engine.operations.queue import Locking
from setpoint.engine.preflight.requests import Request
from setpoint.model.problems import SetpointError
from tests.support.rig import STACK, actions, bundle
from tests.support.samples import value, volume

WITH, WITHOUT = bundle({"data": volume(), "x": value(1)}), bundle({"x": value(1)})


@pytest.fixture(autouse=True)
def not_superseding(rig):
    rig.locking = Locking()


async def asked(rig, proposal, renew=None):
    """The plans about which the user is asked again, and says no."""
    plans = []
    async with rig.stacks() as stacks:
        with pytest.raises(SetpointError, match="was not approved"):
            await stacks.apply(proposal, plans.append, renew)
        with pytest.raises(SetpointError, match="Plan again"):
            await stacks.apply_within(proposal.request, proposal)
    return plans


@pytest.mark.parametrize("source", [WITHOUT, None], ids=["up", "destroy"])
async def test_an_approved_deletion_does_not_take_another_object_at_that_path(rig, source):
    await rig.up(WITH)
    proposal = await rig.propose(source)
    await rig.edit("forget", "data")
    await rig.up(WITH)
    before = await rig.census()
    [plan] = await asked(rig, proposal)
    assert actions(plan)["data"] == "delete" and await rig.census() == before


async def test_an_approved_destroy_does_not_take_a_new_stack_of_that_name(rig):
    await rig.up(WITH)
    proposal = await rig.propose(None)
    await rig.destroy()
    await rig.up(WITH)
    assert await asked(rig, proposal) and rig.states()["data"] == "CREATE_COMPLETE"


async def test_an_approved_replacement_is_not_made_twice(rig):
    await rig.up(WITH)
    proposal = await rig.propose(WITH, replace=["data"])
    await rig.up(WITH, replace=["data"])
    ids = rig.ids()
    assert await asked(rig, proposal) and rig.ids() == ids


@pytest.mark.parametrize(
    "theirs", [volume() | {"deletion_policy": "Retain"}, volume(name="theirs")], ids=["policy", "property"]
)
async def test_an_update_that_was_made_meanwhile_is_not_undone_unasked(rig, theirs):
    await rig.up(WITH)
    proposal = await rig.propose(bundle({"data": volume(), "x": value(2)}))
    await rig.up(their_source := bundle({"data": theirs, "x": value(1)}))
    [plan] = await asked(rig, proposal)
    assert "data" in actions(plan) or any("from Retain to Delete" in each for each in plan.warnings)
    assert await rig.attempt(their_source) is None


async def test_the_request_is_made_again_for_the_second_plan(rig):
    async def renew():
        return Request(STACK, bundle({"data": volume(name="theirs"), "x": value(2)}))

    await rig.up(WITH)
    proposal = await rig.propose(bundle({"data": volume(), "x": value(2)}))
    await rig.up(bundle({"data": volume(name="theirs"), "x": value(1)}))
    [plan] = await asked(rig, proposal, renew)
    assert actions(plan) == {"x": "update"}


async def test_the_same_update_made_meanwhile_needs_no_second_question(rig):
    await rig.up(WITH)
    proposal = await rig.propose(WITHOUT)
    await rig.up(WITHOUT)
    async with rig.stacks() as stacks:
        assert (await stacks.apply(proposal, lambda _plan: False)).succeeded
