"""Draining, evacuating and enabling."""

import asyncio
from dataclasses import replace

import pytest

from setpoint.cloud.connect import connect
from setpoint.store.store import Store

pytestmark = pytest.mark.slow

SLOW = {"lab:live_migration_seconds": "600"}


def results(report):
    return {
        each["name"]: (each["result"], each["detail"]) for host in report["hosts"] for each in host["servers"]
    }


def watch_overlap(sandbox):
    """Collects which servers were in motion just after each request for a move."""
    moments = []

    async def look(request, phase):
        if phase == "after" and request.changes and request.path.endswith("/action"):
            with sandbox.edit() as cloud:
                moments.append({each["name"] for each in cloud.servers.all() if each["task_state"]})

    sandbox.intercept = look
    return moments


def test_each_kind_of_server_moves_and_keeps_its_state(hosts, fleet):
    states = fleet.populate("cmp3", "cmp1")
    report = hosts.json("drain", "cmp3", "-y", "--reason", "disk swap")
    fleet.assert_moved(states, "cmp3")
    assert results(report)["apart-1"] == ("moved", "to cmp2")
    methods = {state: fleet.migrations(id) for id, state in states.items()}
    assert methods["SHUTOFF"] == [("migration", "confirmed")]
    assert methods["PAUSED"] == methods["ACTIVE"] == [("live-migration", "completed")]
    assert hosts.changes[0].body == {"status": "disabled", "disabled_reason": "Setpoint: disk swap"}
    hosts("drain", "cmp3", "-y")
    assert hosts.changes == []


def test_a_dry_run_says_where_each_can_go_and_changes_nothing(hosts, fleet, sandbox):
    for host in ("cmp1", "cmp2"):
        fleet.change_service(host, status="disabled")
    sandbox.add("host", "small", ram=512 + 2048 + 512 + 512)
    fleet.aggregate("a", "az1", ["cmp3"])
    together, apart = fleet.group("affinity"), fleet.group("anti-affinity")
    fleet.boot("there", "small", group=apart)
    special = sandbox.add("flavor", "special", ram=512, extra_specs={"trait:CUSTOM_GPU": "required"})
    hosts.apply("hosts: {cmp3: {traits: [CUSTOM_GPU]}}")
    for name, options in {
        "fits": {"flavor": "2"},
        "large": {"flavor": "3"},
        "pinned": {"zone": "az1"},
        "apart": {"group": apart},
        "tied-0": {"group": together},
        "tied-1": {"group": together},
        "asleep": {"state": "SUSPENDED"},
        "special": {"flavor": special},
    }.items():
        fleet.boot(name, "cmp3", **options)

    outlook = hosts.json("drain", "cmp3", "--dry-run", status=1)
    assert (hosts.changes, outlook["has_room"]) == ([], False)
    assert {each["name"]: each["destination"] or each["obstacle"] for each in outlook["servers"]} == {
        "fits": "small",
        "large": "no host has room for it",
        "pinned": "no host is left in its zone az1",
        "apart": "every other host holds a member of its anti-affinity group",
        **dict.fromkeys(("tied-0", "tied-1"), "its affinity group ties it to the host"),
        "asleep": "it is SUSPENDED: resume it, or let it stay with the stop policy",
        "special": "no host has what its flavor asks for",
    }
    assert "lack room" in hosts.refuses("drain", "cmp3", "-y", status=1)
    happened = results(hosts.json("drain", "cmp3", "-y", "--force", status=1))
    assert [name for name, (result, _) in happened.items() if result == "moved"] == ["fits"]
    assert happened["large"] == ("stuck", "no host has room for it")
    assert sum(b"igrate" in request.content for request in hosts.changes) == 1


def test_servers_that_cannot_move_are_named_and_hold_up_no_other(hosts, fleet, sandbox):
    failing = fleet.boot("failing", "cmp3", metadata={"lab:fail": "live_migration"})
    slow = fleet.boot("slow", "cmp3", metadata=SLOW)
    fleet.boot("cold", "cmp3", "SHUTOFF", metadata={"lab:fail": "cold_migration"})
    sandbox.set_error(fleet.boot("broken", "cmp3"))
    sandbox.set_fields(fleet.boot("binned", "cmp3"), vm_state="soft_deleted", status="SOFT_DELETED")
    sandbox.set_fields(fleet.boot("busy", "cmp3"), task_state="image_uploading")
    good = fleet.boot("good", "cmp3")

    said = hosts("drain", "cmp3", "-y", "--parallel", 1, "--move-timeout", 0.025, status=1).stderr
    named = {line.split()[2]: line for line in said.splitlines() if line.startswith("cannot move:")}
    for name, reason in {
        "failing": "its live migration failed: its migration record says 'failed'",
        "slow": "its live migration was aborted",
        "cold": "its cold migration failed: Resize error",
        "broken": "it is ERROR",
        "binned": "it is SOFT_DELETED",
        "busy": "it was still image_uploading",
    }.items():
        assert reason in named.pop(name)
    assert named == {}
    fleet.assert_moved({good: "ACTIVE"}, "cmp3")
    assert len(fleet.migrations(failing)) == 3
    assert (fleet.where(slow), fleet.migrations(slow)) == (
        ("cmp3", "ACTIVE"),
        [("live-migration", "cancelled")],
    )


def test_a_passing_failure_or_a_lost_answer_is_tried_again(hosts, fleet, sandbox):
    states = {fleet.boot(f"s{n}", "cmp3"): "ACTIVE" for n in range(3)}
    sandbox.fail_next("server.live_migrate")
    sandbox.inject("drop_after", "compute", "POST", skip=1)
    sandbox.inject("drop_before", "compute", "POST", skip=1)
    hosts("drain", "cmp3", "-y")
    fleet.assert_moved(states, "cmp3")


def test_the_time_limit_aborts_and_names_what_is_left(hosts, fleet):
    fleet.boot("slow", "cmp3", metadata=SLOW)
    fleet.boot("next", "cmp3")
    left = results(hosts.json("drain", "cmp3", "-y", "--parallel", 1, "--timeout", 0.02, status=1))
    assert "aborted" in left["slow"][1]
    assert left["next"] == ("stuck", "the time limit was reached before its turn")


def test_moves_run_at_once_but_a_group_goes_one_by_one(hosts, fleet, sandbox):
    group = fleet.group("soft-anti-affinity")
    for number in range(3):
        fleet.boot(f"member-{number}", "cmp3", group=group)
        fleet.boot(f"loner-{number}", "cmp3")
    sandbox.delays.of["server.live_migrate"] = 0.2
    moments = watch_overlap(sandbox)
    hosts("drain", "cmp3", "-y", "--parallel", 3)
    assert max(map(len, moments)) == 3
    assert max(sum(name.startswith("member") for name in moment) for moment in moments) == 1


def test_it_waits_for_a_member_that_someone_else_is_moving(hosts, fleet, sandbox):
    sandbox.add("host", "cmp4")
    group = fleet.group("anti-affinity")
    theirs = fleet.boot("theirs", "cmp1", group=group, metadata={"lab:live_migration_seconds": "0.6"})
    ours = fleet.boot("ours", "cmp3", group=group)
    fleet.nova(
        "POST", f"/servers/{theirs}/action", {"os-migrateLive": {"host": "cmp2", "block_migration": "auto"}}
    )
    moments = watch_overlap(sandbox)
    hosts("drain", "cmp3", "-y")
    assert moments == [{"ours"}]
    assert fleet.where(ours)[0] != fleet.where(theirs)[0]


def test_a_server_that_arrives_meanwhile_is_moved_too(hosts, fleet, sandbox):
    fleet.boot("first", "cmp3")
    late = fleet.boot("late", "cmp1")

    async def land(request, phase):
        if request.path.startswith("/os-hypervisors") and any(
            each.method == "POST" and each.changes for each in sandbox.requests
        ):
            sandbox.intercept = None
            sandbox.set_fields(late, host="cmp3")

    sandbox.requests.clear()
    sandbox.intercept = land
    assert results(hosts.json("drain", "cmp3", "-y"))["late"][0] == "moved"


def test_target_cold_policy_and_exclusions(hosts, fleet, sandbox):
    moved, kept, foreign = (fleet.boot(name, "cmp3") for name in ("moved", "kept", "foreign"))
    sandbox.set_fields(foreign, project_id=sandbox.project_id("alt"))
    leaving_out = ("--exclude-server", "kept", "--exclude-project", "alt")
    said = hosts("drain", "cmp3", "-y", "--policy", "cold", "--target", "cmp2", *leaving_out).stdout
    assert "still holds servers that are left out: 2" in said
    assert (fleet.where(moved), fleet.migrations(moved)) == (("cmp2", "ACTIVE"), [("migration", "confirmed")])
    assert fleet.servers_on("cmp3") == {kept, foreign}


def test_an_owners_resize_is_not_confirmed_for_them(hosts, fleet):
    server = fleet.boot("resized", "cmp3")
    fleet.act(server, {"resize": {"flavorRef": "2"}})
    assert "confirm or revert its resize" in hosts("drain", "cmp3", "-y", status=1).stderr
    assert fleet.server(server)["status"] == "VERIFY_RESIZE"


def test_the_stop_policy_is_undone_by_enable(hosts, fleet):
    running, stopped = fleet.boot("running", "cmp3"), fleet.boot("stopped", "cmp3", "SHUTOFF")
    hosts("drain", "cmp3", "-y", "--policy", "stop")
    assert fleet.where(running) == ("cmp3", "SHUTOFF")
    hosts("enable", "cmp3", "-y")
    assert (fleet.where(running), fleet.where(stopped)) == (("cmp3", "ACTIVE"), ("cmp3", "SHUTOFF"))
    assert fleet.service("cmp3")["status"] == "enabled"


def test_enable_names_what_it_cannot_start_and_tries_again_on_the_next_run(hosts, fleet, sandbox):
    servers = [fleet.boot(name, "cmp3") for name in ("one", "two")]
    hosts("drain", "cmp3", "-y", "--policy", "stop")
    sandbox.stop_host("cmp3")
    assert "cmp3 is down" in hosts.refuses("enable", "cmp3", "-y", "--timeout", 0.002, status=1)
    sandbox.start_host("cmp3")

    sandbox.fail_next("server.power")
    said = hosts("enable", "cmp3", "-y", status=1).output
    [off] = [id for id in servers if fleet.where(id)[1] == "SHUTOFF"]
    assert ("did not start" in said, off in said, hosts.sent("os-start")) == (True, True, 2)

    hosts("enable", "cmp3", "-y")
    assert {fleet.where(id)[1] for id in servers} == {"ACTIVE"}


def test_hosts_that_are_drained_together_take_none_of_each_others(hosts, fleet, sandbox):
    sandbox.add("host", "cmp10")
    neighbour, first = fleet.boot("neighbour", "cmp10"), fleet.boot("first", "cmp1")
    fleet.boot("weight", "cmp3")
    hosts("drain", "cmp1", "cmp2", "-y")
    assert (len(fleet.migrations(first)), fleet.migrations(neighbour)) == (1, [])
    assert fleet.service("cmp10")["status"] == "enabled"


def test_bad_requests_change_nothing(hosts, fleet, sandbox):
    sandbox.add("host", "lost", cell_down=True)
    fleet.change_service("cmp2", status="disabled")
    for words, message in {
        ("cmp",): "no compute host named 'cmp'",
        ("cmp3", "CMP1"): "no compute host named 'CMP1'",
        ("cmp3", "--target", "cmp3"): "one of the hosts to be emptied",
        ("cmp3", "--target", "cmp2"): "is disabled",
        ("cmp3", "--exclude-server", "typo"): "no server 'typo'",
        ("cmp3", "--exclude-project", "typo"): "typo",
        ("cmp3", "--policy", "stop", "--target", "cmp1"): "cannot be combined",
        ("cmp3", "--move-timeout", "nan"): "above zero",
    }.items():
        assert message in hosts.refuses("drain", "-y", *words)
    assert "cell of lost does not answer" in hosts.refuses("drain", "lost", "-y", status=1)


def test_two_commands_do_not_work_on_one_host(hosts, sandbox):
    async def log_in():
        async with connect(config=sandbox.cloud_config("admin")) as cloud:
            return cloud.login

    with Store(hosts.folder / "state.db") as store:
        lock = store.hosts.of(replace(asyncio.run(log_in()), auth_url="https://another.name"), "cmp3").lock
        assert lock.acquire()
        assert "Another command is working on host cmp3" in hosts.refuses("drain", "cmp3", "-y", status=1)
        lock.release()


def test_only_a_dead_host_is_evacuated(hosts, fleet, sandbox):
    running, stopped = fleet.boot("running", "cmp3"), fleet.boot("stopped", "cmp3", "SHUTOFF", on_volume=True)
    assert "cmp3 is up" in hosts.refuses("evacuate", "cmp3", "-y", status=1)
    sandbox.stop_host("cmp3")
    assert "evacuate it instead" in hosts("drain", "cmp3", "-y", status=1).stderr
    sandbox.set_fields(running, task_state="rebooting")
    sandbox.fail_next("server.evacuate", 2)
    assert "1 server will be rebuilt from an image: running" in hosts("evacuate", "cmp3", "-y").stdout
    assert [fleet.where(id)[1] for id in (running, stopped)] == ["ACTIVE", "SHUTOFF"]
    assert fleet.servers_on("cmp3") == set()

    fleet.change_service("cmp3", forced_down=True)
    assert "after its evacuation" in hosts("enable", "cmp3", "-y", "--timeout", 0.002, status=1).stderr
    sandbox.start_host("cmp3")
    hosts("enable", "cmp3", "-y")
    assert (fleet.service("cmp3")["state"], fleet.service("cmp3")["status"]) == ("up", "enabled")


def test_a_migration_that_died_with_its_host_is_not_waited_for(hosts, fleet, sandbox):
    server = fleet.boot("caught", "cmp3", metadata=SLOW)
    fleet.nova(
        "POST", f"/servers/{server}/action", {"os-migrateLive": {"host": None, "block_migration": "auto"}}
    )
    sandbox.stop_host("cmp3")
    assert "cmp3 went down while it was migrating" in hosts("drain", "cmp3", "-y", status=1).stderr
    hosts("evacuate", "cmp3", "-y")
    assert fleet.servers_on("cmp3") == set()


def test_a_refusal_for_a_deleted_namesake_gives_the_cure(hosts, fleet, sandbox):
    fleet.boot("stopped", "cmp3", "SHUTOFF")

    async def seem_down(request, phase):
        if b"migrate" in request.content:
            (sandbox.stop_host if phase == "before" else sandbox.start_host)("cmp3")

    sandbox.intercept = seem_down
    assert "archive_deleted_rows" in hosts("drain", "cmp3", "-y", status=1).stderr
