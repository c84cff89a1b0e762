"""The commands at a terminal, and when they are disturbed."""

import os
import pty
import signal
import time

import pytest

from tests.support.rig import template
from tests.support.samples import server


def at_a_terminal(setpoint, *words, answer):
    ours, theirs = pty.openpty()
    setpoint.environ["TERM"] = "xterm"
    with setpoint.start(*words, stdin=theirs, stdout=theirs, stderr=theirs) as process:
        os.close(theirs)
        os.write(ours, answer)
        shown = b""
        try:
            while chunk := os.read(ours, 65536):
                shown += chunk
        except OSError:  # How Linux says that the other end has closed.
            pass
    os.close(ours)
    return process.returncode, shown.decode()


def building(setpoint, sandbox):
    """An `up` whose server stays in BUILD."""
    sandbox.delays.of["server.create"] = 3600
    process = setpoint.start(
        "up", "web", "-t", setpoint.write("s.yaml", template({"box": server()})), "--yes"
    )
    while not sandbox.inventory()["server"]:
        assert process.poll() is None, process.communicate()
        time.sleep(0.02)
    return process


@pytest.mark.slow
def test_it_asks_then_shows_a_live_view(setpoint, sandbox):
    up = ("up", "web", "-t", setpoint.write("s.yaml", template({"box": server()})))

    status, shown = at_a_terminal(setpoint, *up, answer=b"\n")
    assert (status, sandbox.inventory()["server"]) == (1, [])
    assert "\x1b[32m" in shown and "Apply this plan?" in shown

    status, shown = at_a_terminal(setpoint, *up, answer=b"y\n")
    assert status == 0 and "0/1 done" in shown and "CREATE_COMPLETE" in shown


@pytest.mark.slow
def test_the_live_view_shows_that_the_cloud_pushes_back(setpoint, sandbox):
    sandbox.inject("outage", "compute", "POST", status=429, seconds=0.5)
    up = ("up", "web", "-t", setpoint.write("s.yaml", template({"box": server()})), "--yes")
    status, shown = at_a_terminal(setpoint, *up, answer=b"")
    assert status == 0 and "slowed" in shown and "The compute service at" in shown


@pytest.mark.slow
def test_ctrl_c_ends_the_wait_for_an_outage(setpoint, sandbox):
    sandbox.inject("throttle", "compute", "POST", count=1000, retry_after=60)
    file = setpoint.write("s.yaml", template({"box": server()}))
    with setpoint.start("up", "web", "-t", file, "--yes") as process:
        assert "429" in next(line for line in process.stderr if "Slowing down" in line)
        process.send_signal(signal.SIGINT)
        assert process.wait(20) == 1
    sandbox.faults.clear()
    assert setpoint.json("resume", "web")["stack_status"] == "CREATE_COMPLETE"


@pytest.mark.slow
def test_ctrl_c_leaves_it_resumable(setpoint, sandbox):
    with building(setpoint, sandbox) as first:
        first.send_signal(signal.SIGINT)
        assert "setpoint resume web" in first.communicate()[1]
    assert first.returncode == 1
    sandbox.settle()
    assert setpoint.json("resume", "web")["stack_status"] == "CREATE_COMPLETE"
    assert len(sandbox.inventory()["server"]) == 1


@pytest.mark.slow
def test_a_killed_operation_shows_as_interrupted(setpoint, sandbox):
    with building(setpoint, sandbox) as first:
        assert setpoint.json("list")[0]["stack_status"] == "CREATE_IN_PROGRESS"
        first.kill()
    [stack] = setpoint.json("list")
    assert (stack["stack_status"], stack["interrupted"]) == ("CREATE_FAILED", True)


@pytest.mark.slow
def test_cancel_stops_another_process(setpoint, sandbox):
    with building(setpoint, sandbox) as first:
        assert setpoint.json("cancel", "web")["stack_status"] == "CREATE_FAILED"
        assert "cancelled" in first.communicate()[1]
