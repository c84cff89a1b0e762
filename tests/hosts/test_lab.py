"""The command, as a process of its own, on a real Nova and Placement."""

import uuid

import pytest

from tests.support.command import Command
from tests.support.fleet import TASK, Fleet, until
from tests.support.lab import environ, lab_config
from tests.support.lab_hosts import HOST, SHUNNED, bring_up, lab, lent_host, take_down
from tests.support.shared import ROOT

pytestmark = [pytest.mark.lab, pytest.mark.timeout(900)]


@pytest.fixture
def fleet():
    with lent_host() as fleet:
        yield fleet


@pytest.fixture
def setpoint(tmp_path):
    return Command(tmp_path, environ(lab_config("admin")))


def draining(fleet):
    """The command, leaving out the servers of the lab's other users."""
    strangers = fleet.servers_on(HOST) - {*fleet.booted}
    return ("hosts", "drain", HOST, "--yes", *(word for id in strangers for word in ("--exclude-server", id)))


def test_the_cold_policy_with_a_target(setpoint, fleet):
    moved = fleet.boot("moved", HOST)
    setpoint(*draining(fleet), "--policy", "cold", "--target", "cmp2")
    assert (fleet.where(moved), fleet.migrations(moved)) == (("cmp2", "ACTIVE"), [("migration", "confirmed")])


def test_a_target_an_exclusion_and_the_stop_policy(setpoint, fleet):
    moved, kept = fleet.boot("moved", HOST), fleet.boot("kept", HOST)
    setpoint(*draining(fleet), "--target", "cmp2", "--exclude-server", "kept")
    assert fleet.where(moved) == ("cmp2", "ACTIVE")
    setpoint(*draining(fleet), "--policy", "stop")
    assert fleet.where(kept) == (HOST, "SHUTOFF")
    setpoint("hosts", "enable", HOST, "--yes")
    assert (fleet.where(kept), fleet.service(HOST)["status"]) == ((HOST, "ACTIVE"), "enabled")


def test_a_host_is_drained_offboarded_restored_and_onboarded(setpoint, fleet):
    states, provider = fleet.populate(HOST, "cmp1"), fleet.provider(HOST)
    outlook = setpoint.json("hosts", "drain", HOST, "--dry-run")
    assert {each["name"]: each["candidates"] for each in outlook["servers"]}["apart-1"].count("cmp1") == 0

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
    def apply(metadata, members, status=0):
        aggregates = {"setpoint-test-fast": {"metadata": metadata, "hosts": members}}
        path = setpoint.write("hosts.json", {"aggregates": aggregates, "hosts": {HOST: {"traits": traits}}})
        assert setpoint.json("hosts", "apply", "-t", path, "--yes", status=status)["changes"]
        assert setpoint.json("hosts", "plan", "-t", path)["changes"] == []

    traits = ["CUSTOM_SETPOINT_TEST"]
    apply({"SSD": True, "rack": 2}, ["cmp1", HOST, "cmp30"], status=1)
    traits = []
    apply({"ssd": True}, ["cmp2"])
    found = fleet.aggregates()["setpoint-test-fast"]
    assert (found["metadata"], found["hosts"]) == ({"ssd": "true"}, ["cmp2"])
    exported = setpoint.write("exported.yaml", setpoint("hosts", "export").stdout)
    assert setpoint.json("hosts", "plan", "-t", exported)["changes"] == []
    assert {row["host"]: row["aggregates"] for row in setpoint.json("hosts", "list")}[HOST] == [SHUNNED]


def test_a_leftover_tree_goes_and_what_is_held_elsewhere_stays(setpoint):
    fleet, consumer, name = Fleet(lab_config("admin")), uuid.uuid4(), f"setpoint-test-{uuid.uuid4().hex[:8]}"

    def provider(suffix, **parent):
        made = fleet.placement("POST", "/resource_providers", {"name": name + suffix} | parent)["uuid"]
        stock = {"inventories": {"VGPU": {"total": 1}}, "resource_provider_generation": 0}
        fleet.placement("PUT", f"/resource_providers/{made}/inventories", stock)
        return made

    child, elsewhere = provider("-gpu", parent_provider_uuid=provider("")), provider("0")
    held = {"allocations": {each: {"resources": {"VGPU": 1}} for each in (child, elsewhere)}}
    owner = {"project_id": "p", "user_id": "u", "consumer_generation": None}
    fleet.placement("PUT", f"/allocations/{consumer}", held | owner)
    try:
        setpoint("hosts", "offboard", name, "--yes")
        assert (fleet.provider(name), fleet.provider(f"{name}-gpu")) == (None, None)
        assert fleet.providers_of(consumer) == {elsewhere}
    finally:
        fleet.placement("DELETE", f"/allocations/{consumer}")
        fleet.placement("DELETE", f"/resource_providers/{elsewhere}")


def test_a_roll_deals_with_awkward_servers_as_the_sandbox_does(setpoint, fleet, tmp_path):
    slow = fleet.boot("slow", HOST, metadata={"lab:live_migration_seconds": "600"})
    tied = fleet.boot("tied", HOST, group=fleet.group("affinity"))
    asleep = fleet.boot("asleep", HOST, "SUSPENDED")
    fleet.act(tied, {"os-migrateLive": {"host": None, "block_migration": "auto"}})
    assert fleet.migrations(tied) == [("live-migration", "error")]

    hook = ("--run", f'echo "$SETPOINT_HOST" >> {tmp_path}/ran')
    assert "affinity" in setpoint("hosts", "roll", HOST, *hook, "--yes", status=2).stdout
    patient = ("--policy", "live,cold,stop", "--force-complete", 0.05, "--yes")
    setpoint("hosts", "roll", HOST, *hook, *patient, "--check", "false", status=1)
    assert (fleet.where(tied), fleet.migrations(slow)) == (
        (HOST, "SHUTOFF"),
        [("live-migration", "completed")],
    )
    setpoint("hosts", "enable", HOST, "--yes", "--state", tmp_path / "colleague.db")
    assert [fleet.where(id) for id in (tied, asleep)] == [(HOST, "ACTIVE"), (HOST, "SUSPENDED")]
    setpoint("hosts", "roll", HOST, *hook, *patient)
    assert (tmp_path / "ran").read_text().split() == [HOST]
    setpoint("hosts", "check", HOST)


def test_a_fence_is_believed_only_once_the_host_is_silent(setpoint, fleet):
    server = fleet.boot("tenant", HOST)
    assert "still reports" in setpoint("hosts", "evacuate", HOST, "--fence", "true", "--yes", status=1).stderr
    setpoint("hosts", "evacuate", HOST, "--fence", f'{ROOT}/lab/lab kill "$SETPOINT_HOST"', "--yes")
    assert (fleet.where(server)[0] != HOST, fleet.migrations(server)) == (True, [("evacuation", "done")])
    assert "evacuation" in setpoint("hosts", "enable", HOST, "--yes", "--timeout", 0.05, status=1).stderr
    lab("start")
    setpoint("hosts", "enable", HOST, "--yes")
