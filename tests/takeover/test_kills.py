"""Wherever a takeover or a repair is cut short, the stack is as before or as after, and never in between."""

import contextlib
from itertools import count

import pytest

from setpoint.store.errors import StoreError
from tests.support.commits import dying_after
from tests.support.rig import STACK
from tests.takeover.test_records import results, take_over

pytestmark = pytest.mark.slow


def records(rig):
    root = rig.store.read_stack(rig.root()).root
    template = rig.store.revision(root.revision_id)
    return root.deleted_at, root.protected, rig.ids(), template, list(rig.store.site.takeovers())


async def test_a_first_takeover_stores_all_or_nothing(heat, rig):
    heat.network_stack(STACK)
    for commits in count():
        with dying_after(commits, rig.state) as death, contextlib.suppress(StoreError):
            reports = await take_over(heat)
        if rig.store.roots(living=True):
            break
        assert death.has_struck and not rig.store.site.takeovers()

    assert rig.ids().keys() == {"net", "salt"} and rig.store.site.takeovers()
    assert death.has_struck or results(reports) == {STACK: "taken over"}
    assert rig.store.usage.of_project(rig.root().project_id) == rig.store.usage.of_stack(rig.root()) > 0


async def test_a_repeat_never_loses_the_stack_or_its_protection(heat, rig):
    stack = heat.network_stack(STACK)
    await take_over(heat)
    await rig.edit("protect", "net")
    before = records(rig)

    for commits in count():
        heat.check(stack)
        with dying_after(commits, rig.state) as death, contextlib.suppress(StoreError):
            await take_over(heat)
        assert records(rig) == before
        if not death.has_struck:
            break
        assert results(await take_over(heat)) == {STACK: "taken over"}
        assert records(rig) == before

    assert commits and rig.status()["stack_status"] == "CHECK_COMPLETE"


async def test_a_forgotten_stack_is_never_taken_to_be_here_already(heat, rig):
    heat.network_stack(STACK)
    for commits in count():
        await take_over(heat)
        with dying_after(commits, rig.state) as death, contextlib.suppress(StoreError):
            await rig.call("forget_stack")
        assert [root.id for root in rig.store.roots(living=True)] == list(rig.store.site.takeovers())
        if not death.has_struck:
            break

    assert results(await take_over(heat)) == {STACK: "taken over"}
