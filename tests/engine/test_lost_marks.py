"""A busy project's leftovers are noticed by name where none of them has the stack's mark."""

import pytest

from setpoint.engine.state.names import physical_name
from setpoint.resources import listings
from tests.capture.by_hand import Hands
from tests.engine.test_leftovers import refusal
from tests.support.rig import STACK
from tests.support.samples import resource, server, volume

OLD_TOKEN = "setpoint-" + "a" * 20


@pytest.mark.parametrize("kind", ["server", "network", "volume"])
async def test_one_name_has_the_whole_project_read(rig, monkeypatch, kind):
    monkeypatch.setattr(listings, "_FEW", 1)
    monkeypatch.setattr(listings, "_FEW_IN_NEUTRON", 1)
    hands = Hands(rig)
    stack = {"box": server(), "net": resource("OS::Neutron::Net", name="front")}
    stack |= {"data": volume(name="data"), "logs": volume()}
    left = [await hands.volume(physical_name(STACK, "logs", 255))]
    if kind == "server":
        left.append(await hands.server(physical_name(STACK, "box", 53), "none"))
    elif kind == "network":
        left.append(await hands.neutron("network", name="front", description=OLD_TOKEN))
    else:
        left.append(await hands.volume("data", metadata={"setpoint_token": OLD_TOKEN}))
    said = await refusal(rig, stack)
    assert [each for each in left if each not in said] == []
    assert await refusal(rig, {"box": server()}, stack="another") == ""
