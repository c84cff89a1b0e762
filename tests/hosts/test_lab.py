"""The command, as a process of its own, on a real Nova and Placement."""

import pytest

from tests.support.command import Command
from tests.support.fleet import TASK, until
from tests.support.lab import environ, lab_config
from tests.support.lab_hosts import HOST, SHUNNED, bring_up, lent_host, take_down

pytestmark = [pytest.mark.lab, pytest.mark.timeout(900)]


@pytest.fixture
def fleet():
    with lent_host() as fleet:
        yield fleet


@pytest.fixture
def setpoint(tmp_path):
    return Command(tmp_path, environ(lab_config("admin")))


def test_a_host_is_drained_offboarded_restored_and_onboarded(setpoint, fleet):
    states, provider = fleet.populate(HOST, "cmp1"), fleet.provider(HOST)
    outlook = setpoint.json("hosts", "drain", HOST, "--dry-run")
    assert {each["name"]: each["candidates"] for each in outlook["servers"]}["apart-1"] == ["cmp2"]

    stopped = next(id for id, state in states.items() if state == "SHUTOFF")
    with setpoint.start("hosts", "drain", HOST, "--yes") as process:
        until(lambda: fleet.server(stopped)[TASK], 120)
        process.kill()
    setpoint("hosts", "drain", HOST, "--yes")
    fleet.assert_moved(states, HOST)
    assert all(len(fleet.migrations(id)) == 1 for id in states)

    assert "nova-compute is still running" in setpoint("hosts", "offboard", HOST, "--yes", status=1).stderr
    take_down(fleet)
    setpoint("hosts", "offboard", HOST, "--yes")
    fleet.assert_gone(HOST)
    fleet.assert_moved(states, HOST)

    bring_up(fleet)
    setpoint("hosts", "onboard", HOST, "--yes", "--aggregate", SHUNNED, "--trait", "CUSTOM_SETPOINT_TEST")
    assert (fleet.provider(HOST) != provider, fleet.membership(HOST)) == (True, {SHUNNED})
    assert "CUSTOM_SETPOINT_TEST" in fleet.traits(HOST)
    assert fleet.nova("GET", "/servers", name="^smoke-")["servers"] == []


def test_stuck_servers_are_named_then_evacuated_and_offboarded(setpoint, fleet):
    fleet.boot("slow", HOST, metadata={"lab:live_migration_seconds": "600"})
    fleet.boot("failing", HOST, metadata={"lab:fail": "live_migration"})
    fleet.boot("cold", HOST, "SHUTOFF", metadata={"lab:fail": "cold_migration"})
    states = dict(zip(fleet.booted, ("ACTIVE", "ACTIVE", "SHUTOFF"), strict=True))
    states[fleet.boot("good", HOST)] = "ACTIVE"
    [report] = setpoint.json("hosts", "drain", HOST, "--yes", "--move-timeout", 0.5, status=1)["hosts"]
    details = {each["name"]: each["detail"] for each in report["servers"]}
    print(details)
    assert "aborted" in details["slow"] and details["good"].startswith("to cmp")
    assert "live migration failed" in details["failing"] and "cold migration failed" in details["cold"]

    assert "is up" in setpoint("hosts", "evacuate", HOST, "--yes", status=1).stderr
    until(lambda: not any(fleet.server(id)[TASK] for id in states))
    take_down(fleet, "kill")
    setpoint("hosts", "evacuate", HOST, "--yes")
    setpoint("hosts", "offboard", HOST, "--yes")
    fleet.assert_gone(HOST)
    fleet.assert_moved(states, HOST)


def test_a_file_converges_and_then_changes_nothing(setpoint, fleet):
    def apply(metadata, members):
        aggregates = {"setpoint-test-fast": {"metadata": metadata, "hosts": members}}
        path = setpoint.write("hosts.json", {"aggregates": aggregates, "hosts": {HOST: {"traits": traits}}})
        assert setpoint.json("hosts", "apply", "-t", path, "--yes")["changes"]
        assert setpoint.json("hosts", "plan", "-t", path)["changes"] == []

    traits = ["CUSTOM_SETPOINT_TEST"]
    apply({"SSD": True, "rack": 2}, ["cmp1", HOST, "cmp30"])
    traits = []
    apply({"ssd": True}, ["cmp2"])
    found = fleet.aggregates()["setpoint-test-fast"]
    assert (found["metadata"], found["hosts"]) == ({"ssd": "true"}, ["cmp2"])
    exported = setpoint.write("exported.yaml", setpoint("hosts", "export").stdout)
    assert setpoint.json("hosts", "plan", "-t", exported)["changes"] == []
    assert {row["host"]: row["aggregates"] for row in setpoint.json("hosts", "list")}[HOST] == [SHUNNED]
