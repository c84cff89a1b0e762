"""Onboarding and offboarding by the command."""

import asyncio
import uuid

import pytest

from setpoint.cloud.connect import connect
from setpoint.hosts.conditions import Kind
from setpoint.hosts.spec import HostSpec, Maintenance, SmokeTest
from setpoint.hosts.status import HostStatus
from setpoint.hosts.steps.offboard import offboard
from setpoint.hosts.steps.onboard import onboard


def run_step(sandbox, step, spec, status, done=lambda wait: wait is None or wait.blocked):
    async def run():
        async with connect(config=sandbox.cloud_config("admin")) as cloud:
            sandbox.requests.clear()
            while not done(wait := await step(spec, status, cloud)):  # noqa: ASYNC110
                await asyncio.sleep(0.005)
            return wait

    return asyncio.run(run())


def test_a_host_is_tested_in_isolation_and_gets_traits_before_aggregates(hosts, fleet, sandbox):
    fleet.aggregate("az1", "az1")
    for name in ("tenant_filter_tests", "fast"):
        fleet.aggregate(name)
    fleet.aggregate("stale", hosts=["cmp3"])
    fleet.change_service("cmp3", status="disabled", forced_down=True)
    bystander = fleet.boot("smoke-00000000", "cmp1")
    hosts("onboard", "cmp3", "-y", "--zone", "az1", "--aggregate", "fast", "--trait", "CUSTOM_NVME")

    names = {str(each["id"]): name for name, each in fleet.aggregates().items()}
    story = [
        f"{next(iter(each.body))} {names.get(each.path.split('/')[-2], '')}".strip()
        for each in hosts.changes
        if each.body
    ]
    assert story == [
        *("add_host az1", "add_host tenant_filter_tests", "remove_host stale", "forced_down", "status"),
        *("server", "status", "forceDelete", "traits", "add_host fast", "remove_host tenant_filter_tests"),
        "status",
    ]
    assert next(each.body for each in hosts.changes if each.path == "/servers")["server"]["host"] == "cmp3"
    assert (fleet.servers_on("cmp3"), fleet.where(bystander)) == (set(), ("cmp1", "ACTIVE"))


def test_a_host_that_fails_its_test_is_disabled_until_it_passes(hosts, fleet, sandbox):
    fleet.aggregate("kept", hosts=["cmp3"])
    sandbox.fail_next("server.create")
    assert "could not start the guest" in hosts("onboard", "cmp3", "-y", status=1).stderr
    assert (fleet.service("cmp3")["status"], sandbox.inventory("admin")["server"]) == ("disabled", [])
    sandbox.inject("error_before", "compute", "POST", "/servers", status=403)
    assert "cannot start" in hosts("onboard", "cmp3", "-y", status=1).stderr
    assert fleet.service("cmp3")["status"] == "disabled"
    hosts("onboard", "cmp3", "-y", "--flavor", "m1.small", "--network", "public")
    assert (fleet.service("cmp3")["status"], fleet.membership("cmp3")) == ("enabled", {"kept"})


def test_a_host_takes_no_servers_from_the_boot_of_its_test_until_it_is_set_up(hosts, fleet, sandbox):
    fleet.aggregate("fast")
    disabled = {}

    async def watch(request, phase):
        for word in (b"Console", b"forceDelete", b"add_host"):
            if word in request.content:
                disabled[word] = sandbox.cloud.hosts["cmp3"]["disabled_reason"]

    sandbox.intercept = watch
    hosts("onboard", "cmp3", "-y", "--aggregate", "fast")
    assert (list(disabled.values()), fleet.disabled()) == (["Setpoint: under test"] * 3, {})


def test_a_server_that_came_during_a_failed_test_is_named_and_spares_no_test(hosts, fleet, sandbox):
    fleet.boot("early", "cmp3")
    fleet.change_service("cmp3", status="disabled", disabled_reason="Setpoint: under test")
    sandbox.fail_next("server.create")
    assert "cmp3 is disabled, but holds early" in hosts("onboard", "--all", "-y", status=1).stderr
    assert "smoke test passed" in hosts("onboard", "--all", "-y").stdout
    assert fleet.disabled() == {}


def test_a_console_without_the_name_fails_the_test(sandbox):
    async def garble(request, phase):
        if b"Console" in request.content:
            sandbox.set_fields(request.path.split("/")[2], hostname="panic")

    sandbox.intercept = garble
    wait = run_step(sandbox, onboard, HostSpec("cmp3", test=SmokeTest(seconds=0.2)), HostStatus())
    assert "waited 0.2 s for the test server's name to show on its console" in wait.reason
    assert sandbox.inventory("admin")["server"] == []


@pytest.mark.parametrize("ending", [{"lifecycle": False}, {"maintenance": Maintenance.TERMINATION}])
def test_an_aborted_onboarding_removes_its_server(sandbox, ending):
    status = HostStatus()
    run_step(sandbox, onboard, HostSpec("cmp3", test=SmokeTest()), status, lambda wait: "boot" in wait.reason)
    sandbox.inject("error_before", "compute", "POST", status=403)
    for holds in ("True", "False"):
        run_step(sandbox, onboard, HostSpec("cmp3", **ending), status)
        condition = status.conditions[Kind.ONBOARDING]
        assert (condition.status, condition.reason) == (holds, "Aborted")
    assert sandbox.inventory("admin")["server"] == []


def test_onboarding_checks_its_input_first(hosts, sandbox):
    for option, message in {
        "--aggregate": "no aggregate named x",
        "--image": "cannot start",
        "--trait": "CUSTOM_",
    }.items():
        assert message in hosts.refuses("onboard", "cmp3", "-y", option, "x")
    sandbox.add("host", "fresh", mapped=False)
    assert "discover_hosts" in hosts.refuses("onboard", "fresh", "-y", status=1)


@pytest.mark.slow
def test_a_host_is_offboarded_once_its_service_stops_and_can_return(hosts, fleet, sandbox):
    fleet.aggregate("az1", "az1", ["cmp1", "cmp2", "cmp3"])
    states = fleet.populate("cmp3", "cmp1")
    assert "nova-compute is still running on cmp3" in hosts("offboard", "cmp3", "-y", status=1).stderr
    assert not any(request.method == "DELETE" for request in hosts.changes)
    sandbox.stop_host("cmp3")
    hosts("offboard", "cmp3", "-y")
    fleet.assert_gone("cmp3")
    fleet.assert_moved(states, "cmp3")
    hosts("offboard", "cmp3", "-y")
    assert hosts.changes == []
    assert "no compute host" in hosts.refuses("offboard", "cmp4", "-y")

    sandbox.start_host("cmp3")
    hosts("onboard", "cmp3", "-y", "--zone", "az1")
    assert fleet.membership("cmp3") == {"az1"}


def test_nothing_is_deleted_while_a_server_or_a_migration_remains(hosts, fleet, sandbox):
    asleep, resized = fleet.boot("asleep", "cmp3", "SUSPENDED"), fleet.boot("resized", "cmp3")
    fleet.act(resized, {"resize": {"flavorRef": "2"}})
    sandbox.stop_host("cmp3")
    spec, status = HostSpec("cmp3", maintenance=Maintenance.TERMINATION), HostStatus(evicted=True)
    assert "still has 1 running VMs: asleep" in run_step(sandbox, offboard, spec, status).reason
    fleet.nova("DELETE", f"/servers/{asleep}")
    sandbox.settle()
    assert "unfinished migrations" in run_step(sandbox, offboard, spec, status).reason
    hosts("offboard", "cmp3", "-y", status=1)
    assert fleet.service("cmp3") and fleet.provider("cmp3")


def test_what_nova_leaves_behind_is_removed_but_not_what_is_held_elsewhere(hosts, fleet, sandbox):
    survivor, orphan = fleet.boot("survivor", "cmp3"), str(uuid.uuid4())
    parent = fleet.provider("cmp3")
    for name in ("numa0", "gpu0"):
        parent = fleet.placement(
            "POST", "/resource_providers", {"name": name, "parent_provider_uuid": parent}
        )["uuid"]
    stock = {"inventories": {"VGPU": {"total": 1}}, "resource_provider_generation": 0}
    fleet.placement("PUT", f"/resource_providers/{parent}/inventories", stock)
    held = {"allocations": {parent: {"resources": {"VGPU": 1}}}, "consumer_generation": None}
    fleet.placement("PUT", f"/allocations/{orphan}", held | {"project_id": "p", "user_id": "u"})
    sandbox.stop_host("cmp3")
    hosts("evacuate", "cmp3", "-y")
    assert len(fleet.providers_of(survivor)) == 2

    sandbox.fail_next("provider.cleanup")
    hosts("offboard", "cmp3", "-y")
    fleet.assert_gone("cmp3")
    fleet.assert_moved({survivor: "ACTIVE"}, "cmp3")
    assert (fleet.provider("numa0"), fleet.provider("gpu0"), fleet.providers_of(orphan)) == (
        None,
        None,
        set(),
    )


def test_a_provider_whose_service_was_deleted_by_hand_is_cleaned_up(hosts, fleet, sandbox):
    sandbox.fail_next("provider.cleanup")
    fleet.nova("DELETE", f"/os-services/{fleet.service('cmp3')['id']}")
    hosts("offboard", "cmp3", "-y")
    fleet.assert_gone("cmp3")


def test_a_provider_of_another_host_is_spared_though_it_has_the_name(hosts, fleet, sandbox):
    sandbox.add("host", "old", node_name="old.example.org")
    sandbox.add("host", "new", node_name="old")
    sandbox.stop_host("old")
    hosts("offboard", "old", "-y")
    assert (fleet.provider("old.example.org"), bool(fleet.provider("old"))) == (None, True)


def test_forcing_a_service_down_does_not_hide_that_it_runs(hosts, fleet):
    fleet.change_service("cmp3", forced_down=True)
    assert "nova-compute is still running" in hosts("offboard", "cmp3", "-y", status=1).stderr


@pytest.mark.parametrize(
    "spec",
    [
        HostSpec("cmp3", lifecycle=False, maintenance=Maintenance.TERMINATION),
        HostSpec("cmp3", maintenance=Maintenance.MANUAL, reason="disk swap"),
    ],
)
def test_the_offboarding_step_alone_leaves_other_hosts_be(sandbox, spec):
    status = HostStatus(evicted=True)
    assert run_step(sandbox, offboard, spec, status) is None
    assert (status.conditions, sandbox.requests) == ({}, [])


def test_a_page_that_an_undiscovered_host_cuts_short_is_not_taken_for_the_last(hosts, sandbox):
    sandbox.add("host", "fresh", mapped=False)
    sandbox.add("host", "later")
    sandbox.cloud.page_size = 2
    servers = {row["host"]: row["servers"] for row in hosts.json("list")}
    assert (servers["fresh"], servers["later"]) == (None, 0)
