"""What keeps a host command from taking the cloud down, or from undoing a colleague's work."""

import threading

import pytest
import yaml

pytestmark = pytest.mark.slow
NEW = "New compute service disabled due to config option."


@pytest.mark.parametrize("command", ["drain", "offboard", "apply"])
def test_no_host_is_disabled_when_the_rest_lack_room(hosts, fleet, small, command):
    small(a=2, b=2, c=2)
    fleet.fill(a=1, b=1, c=1)
    text = "aggregates: {new: {}}\nhosts: {a: {maintenance: manual}, b: {maintenance: termination}}"
    words = (command, "-y", *(("-t", hosts.file(text)) if command == "apply" else ("a", "b")))
    assert "lack room" in hosts.refuses(*words, status=1)
    hosts(*words, "--force", status=1)
    assert (set(fleet.disabled()), fleet.counts("c"), hosts.sent("igrate")) == ({"a", "b"}, [2], 1)


@pytest.mark.parametrize("command", ["drain", "offboard", "roll", "apply"])
def test_a_host_is_enabled_again_if_another_command_took_the_last_one_meanwhile(
    hosts, fleet, small, sandbox, command
):
    small(a=1, b=1)

    async def race(request, phase):
        if b"disabled" in request.content:
            sandbox.set_fields("b", disabled=True, disabled_reason="Setpoint: manual maintenance")

    sandbox.intercept = race
    more = {"roll": ("--run", "true"), "apply": ("-t", hosts.file("hosts: {a: {maintenance: manual}}"))}
    assert "enabled again" in hosts(command, "a", "-y", *more.get(command, ()), status=1).stderr
    assert set(fleet.disabled()) == {"b"}


def test_a_drain_in_progress_keeps_its_room(hosts, fleet, small):
    small(a=1, b=1, c=1)
    fleet.fill(a=1, b=1)
    fleet.change_service("a", status="disabled", disabled_reason="Setpoint: manual maintenance")
    assert "lack room" in hosts.refuses("drain", "b", "-y", status=1)
    hosts("drain", "a", "-y", "--policy", "stop")
    assert "\\n" not in hosts("drain", "b", "-y").stdout


def test_a_zone_keeps_an_enabled_host(hosts, fleet, sandbox):
    fleet.aggregate("edge", "edge", ["cmp1", "cmp2"])
    assert "zone edge would be left" in hosts.refuses("drain", "--zone", "edge", "-y", status=1)
    sandbox.stop_host("cmp2")
    assert "zone edge would be left" in hosts.refuses("drain", "cmp1", "--policy", "stop", "-y", status=1)
    hosts("drain", "cmp2", "-y")
    hosts("drain", "cmp1", "-y", "--force")
    hosts("drain", "cmp1", "-y")


def test_only_servers_that_must_move_need_room(hosts, fleet, small):
    small(a=2, b=1)
    fleet.fill(a=2, b=1)
    assert "lack room" in hosts.refuses("drain", "a", "-y", "--policy", "live,stop", status=1)
    hosts("drain", "a", "-y", "--exclude-project", "admin")
    hosts("enable", "a", "-y")
    hosts("drain", "a", "-y", "--policy", "stop")


def test_an_evacuation_is_never_held_up(hosts, fleet, small, sandbox):
    small(a=2, b=1)
    fleet.aggregate("edge", "edge", ["a"])
    servers = fleet.fill(a=2)
    sandbox.stop_host("a")
    hosts("evacuate", "a", "-y", status=1)
    assert sorted(fleet.where(id) for id in servers) == [("a", "ACTIVE"), ("b", "ACTIVE")]


def test_the_plan_of_a_file_forecasts_with_the_hosts_that_it_enables(hosts, fleet, small):
    small(a=1, b=1, c=1)
    hosts("drain", "b", "-y")
    fleet.fill(a=1, c=1)
    refused = hosts.json("plan", "-t", hosts.file("hosts: {a: {maintenance: manual}}"), status=1)
    assert refused["forecast"]["servers"][0]["obstacle"] == "no host has room for it"
    text = "hosts: {a: {maintenance: manual}, b: {maintenance: none}}"
    assert hosts.json("plan", "-t", hosts.file(text))["forecast"]["servers"][0]["destination"] == "b"
    hosts.apply(text)
    assert fleet.counts("abc") == [0, 1, 1]


def test_a_file_drains_nothing_for_room_that_did_not_come(hosts, fleet, small, sandbox):
    small(a=1, b=1, c=1)
    hosts("drain", "b", "-y")
    fleet.fill(a=1, c=1)
    sandbox.inject("error_before", "compute", "PUT", status=403)
    hosts.apply("hosts: {a: {maintenance: manual}, b: {maintenance: none}}", status=1)
    assert set(fleet.disabled()) == {"b"}


def test_enable_waits_for_the_host_to_be_up(hosts, fleet, sandbox):
    hosts("drain", "cmp3", "-y")
    sandbox.stop_host("cmp3")
    assert "cmp3 is down" in hosts.refuses("enable", "cmp3", "-y", "--timeout", 0.002, status=1)
    threading.Timer(0.2, sandbox.start_host, ["cmp3"]).start()
    hosts("enable", "cmp3", "-y")
    assert fleet.disabled() == {}


def test_a_host_that_someone_else_disabled_keeps_its_reason(hosts, fleet):
    fleet.change_service("cmp3", status="disabled", disabled_reason="bad DIMM")
    hosts("drain", "cmp3", "-y", "--reason", "kernel")
    for words in (
        ("enable", "cmp3"),
        ("onboard", "cmp3"),
        ("roll", "cmp3", "--run", "true"),
        ("apply", "--force", "-t", hosts.file("hosts: {cmp3: {maintenance: none}}")),
    ):
        assert "bad DIMM" in hosts.refuses(*words, "-y", status=1)
    hosts("roll", "--all", "--run", hosts.hook("run"), "-y", status=1)
    assert (sorted(hosts.ran("run")), fleet.disabled()) == (["cmp1", "cmp2"], {"cmp3": "bad DIMM"})
    hosts("enable", "cmp3", "-y", "--force")
    assert fleet.disabled() == {}


def test_a_host_that_nova_disabled_for_being_new_is_onboarded(hosts, fleet):
    fleet.change_service("cmp3", status="disabled", disabled_reason=NEW)
    hosts.refuses("enable", "cmp3", "-y", status=1)
    assert [each["host"] for each in hosts.json("onboard", "--all", "-y")["hosts"]] == ["cmp3"]
    assert fleet.disabled() == {}


def test_a_host_that_holds_servers_is_not_tested(hosts, fleet):
    fleet.aggregate("tenant_filter_tests")
    fleet.aggregate("theirs", hosts=["cmp3"], filter_tenant_id="x")
    fleet.boot("tenant", "cmp3")
    assert "not tested" in hosts("onboard", "cmp3", "-y").stdout
    assert hosts.changes == []


def test_a_colleague_with_another_state_finishes(hosts, fleet, sandbox):
    running, broken, off = (
        fleet.boot("running", "cmp3"),
        fleet.boot("broken", "cmp3"),
        fleet.boot("off", "cmp3", "SHUTOFF"),
    )
    sandbox.set_error(broken)
    hosts("drain", "cmp3", "-y", "--policy", "stop", "--reason", "firmware")
    hosts.state = "colleague.db"
    hosts("enable", "cmp3", "-y")
    assert [fleet.where(id)[1] for id in (running, broken, off)] == ["ACTIVE", "ACTIVE", "SHUTOFF"]
    assert (fleet.disabled(), fleet.server(running)["tags"]) == ({}, [])


def test_a_server_that_its_owner_has_stopped_since_stays_off(hosts, fleet, sandbox):
    server = fleet.boot("tenant", "cmp3")
    sandbox.set_fields(server, project_id=sandbox.project_id("demo"))
    hosts("drain", "cmp3", "-y", "--policy", "stop")
    owner = type(fleet)(sandbox.cloud_config("demo"))
    for action in ("os-start", "os-stop"):
        owner.act(server, {action: None})
    hosts("enable", "cmp3", "-y")
    assert (fleet.where(server)[1], fleet.server(server)["tags"]) == ("SHUTOFF", [])


def test_every_command_takes_several_hosts_an_aggregate_or_a_zone(hosts, fleet):
    fleet.aggregate("rack", hosts=["cmp1", "cmp2"])
    fleet.aggregate("edge", "edge", ["cmp2"])
    fleet.aggregate("empty")
    assert [row["host"] for row in hosts.json("list", "--zone", "nova")] == ["cmp1", "cmp3"]
    exported = hosts.json("export", "cmp1")
    assert (list(exported["hosts"]), exported["aggregates"]["rack"]["hosts"]) == (["cmp1"], ["cmp1", "cmp2"])
    hosts("drain", "--aggregate", "rack", "-y", "--force")
    hosts("enable", "--zone", "edge", "-y")
    assert set(fleet.disabled()) == {"cmp1"}

    text = "aggregates: {rack: {hosts: [cmp3]}, other: {}}\nhosts: {cmp1: {maintenance: none}}"
    hosts("apply", "cmp2", "cmp3", "-t", hosts.file(text), "-y")
    assert (fleet.aggregates()["rack"]["hosts"], set(fleet.disabled())) == (["cmp1", "cmp3"], {"cmp1"})
    assert "other" not in fleet.aggregates()

    for words, message in {
        ("--aggregate", "empty"): "no compute host in empty",
        ("--aggregate", "rak"): "Did you mean 'rack'",
        ("--zone", "mars"): "no zone named 'mars'",
        ("cmp1", "--all"): "in one way",
        (): "in one way",
    }.items():
        for command in (["drain"], ["enable"], ["offboard"], ["evacuate"], ["roll", "--run", "true"]):
            assert message in hosts.refuses(*command, *words, "-y")


def test_hosts_are_exported_as_hypervisors(hosts, fleet, sandbox):
    sandbox.add("host", "Upper_Case")
    fleet.aggregate("rack", hosts=["cmp1"])
    hosts.apply("hosts: {cmp1: {traits: [CUSTOM_A]}, cmp2: {maintenance: manual, reason: disk}}")
    fleet.change_service("cmp3", status="disabled", disabled_reason="bad DIMM")
    result = hosts("export", "--hypervisors")
    specs = {each["metadata"]["name"]: each["spec"] for each in yaml.safe_load_all(result.stdout)}
    plain = {"skipTests": True, "aggregates": [], "customTraits": []}
    assert specs == {
        "cmp1": plain | {"aggregates": ["rack"], "customTraits": ["CUSTOM_A"]},
        "cmp2": plain | {"maintenance": "manual", "maintenanceReason": "disk"},
        "cmp3": plain,
    }
    assert "Upper_Case is left out" in result.stderr
