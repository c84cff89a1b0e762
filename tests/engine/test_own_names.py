"""A name means the stack's own object, if the stack makes one of that name."""

import pytest

from tests.support.rig import actions, bundle, template
from tests.support.samples import network, port, resource

MINE = network() | {"net": resource("OS::Neutron::Net", name="private")}
USER = {"port": port(network="private")}
LAYOUTS = {
    "beside it": bundle(USER | MINE),
    "above it": bundle({"inner": resource("inner.yaml")} | MINE, files={"inner.yaml": template(USER)}),
    "below it": bundle(USER | {"inner": resource("inner.yaml")}, files={"inner.yaml": template(MINE)}),
}


async def is_on_own_network(rig):
    ids = {path.rpartition("/")[2]: id_ for path, id_ in rig.ids().items()}
    return (await rig.inventory())["port"][ids["port"]]["network_id"] == ids["net"]


@pytest.mark.parametrize("layout", LAYOUTS)
async def test_the_own_object_wins_over_one_that_exists(any_rig, layout):
    await any_rig.up(LAYOUTS[layout])
    assert await is_on_own_network(any_rig)
    assert actions(await any_rig.plan(LAYOUTS[layout])) == {}


async def test_the_name_follows_the_objects_replacement(rig):
    await rig.up(LAYOUTS["beside it"])
    assert actions(await rig.up(LAYOUTS["beside it"], replace=["net"]))["port"] == "replace"
    assert await is_on_own_network(rig)
