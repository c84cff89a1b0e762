"""A declared move whose old path is misspelt does not swap a resource for an empty one."""

import pytest

from setpoint.model.problems import InvalidInput
from tests.engine.test_declared_edits import moving
from tests.support.rig import actions
from tests.support.samples import volume


async def test_a_misspelt_old_path_is_refused(rig):
    await rig.up({"data": volume(), "logs": volume()})
    with pytest.raises(InvalidInput) as refusal:
        await rig.plan({"disk": volume(), "logs": volume()}, declared=moving("dta", "disk"))
    assert "Did you mean data, which would be removed?" in refusal.value.problems[0].suggestion
    more = {"data": volume(), "disk": volume(), "logs": volume()}
    assert actions(await rig.plan(more, declared=moving("former", "disk"))) == {"disk": "create"}


async def test_a_misspelt_path_in_another_stack_is_refused(rig):
    await rig.up({"archive": volume()}, stack="old")
    with pytest.raises(InvalidInput, match="There is no old:archve to move"):
        await rig.plan({"disk": volume()}, declared=moving("archve", "disk", source="old"))
