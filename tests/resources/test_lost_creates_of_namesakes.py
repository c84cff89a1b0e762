"""An object with no room for a token is not confused with one that a colleague has just made."""

import pytest

from tests.support.capturing import with_new_state
from tests.support.lab import colleague
from tests.support.samples import resource


@pytest.mark.parametrize("kind", ["OS::Nova::ServerGroup", "OS::Barbican::GenericContainer"])
async def test_a_colleagues_namesake_is_not_adopted(rig, tmp_path, kind):
    source = {"it": resource(kind, name="shared")}
    assert await rig.killed(rig.up(source), lambda request, phase: request.changes and phase == "after")
    async with colleague(rig, "member") as config:
        with (other := with_new_state(rig, tmp_path / "other", config)).store:
            await other.up(source)
            await rig.up(source)
            assert rig.ids()["it"] != other.ids()["it"]
