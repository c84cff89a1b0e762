"""One shared network and thirty small stacks from one file, on the lab."""

import signal

import pytest

from tests.support.command import Command
from tests.support.lab import environ
from tests.support.rig import template
from tests.support.samples import network, resource, volume
from tests.support.team import output_ids, strings

pytestmark = pytest.mark.lab

COUNT = 30


@pytest.fixture
def private_network():
    return False


async def test_they_survive_a_kill_split_with_no_change_and_leave_nothing(lab_rig, tmp_path):
    setpoint, before = Command(tmp_path / "team", environ(lab_rig.config)), await lab_rig.census()
    setpoint.folder.mkdir()
    small = {"port": resource("OS::Neutron::Port", network={"get_param": "net"}), "data": volume()}
    setpoint.write("network.yaml", template(network() | {"logs": volume()}, outputs=output_ids("net")))
    setpoint.write("small.yaml", template(small, parameters=strings("net")))
    each = {f"n{number}": None for number in range(COUNT)}
    stacks = {
        "network": {"template": "network.yaml"},
        "app": {"template": "small.yaml", "inputs": {"net": {"output": ["network", "net"]}}, "each": each},
    }
    every = ("--all", "--stacks-file", setpoint.write("stacks.yaml", {"stacks": stacks}))
    with setpoint.start("up", *every, "--yes") as first:
        begun = (line for line in first.stdout if "CREATE_IN_PROGRESS" in line and ":port" in line)
        for _ in range(COUNT // 2):
            next(begun)
        first.send_signal(signal.SIGKILL)
    setpoint("up", *every, "--yes")
    made = await lab_rig.census() - before
    assert made == {"network": 1, "subnet": 1, "port": COUNT, "volume": COUNT + 1}
    setpoint("plan", *every, "--exit-code")

    setpoint.write("network.yaml", template(network(), outputs=output_ids("net")))
    setpoint.write("logs.yaml", template({"logs": volume()}))
    setpoint.write(
        "stacks.yaml",
        {"stacks": stacks | {"logs": {"template": "logs.yaml", "moved": {"network:logs": "logs"}}}},
    )
    sent = [
        line
        for line in setpoint("up", *every, "--yes", "--debug").stderr.splitlines()
        if " debug: " in line and "http" in line
    ]
    assert sent and all(" GET " in line or "/auth/tokens" in line for line in sent)
    assert setpoint.ids("logs").keys() == {"logs"}

    setpoint("destroy", *every, "--yes")
    await lab_rig.eventually(lab_rig.census, before)
