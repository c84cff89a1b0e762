"""Chains of policies, forced completion, and fencing."""

import os
import threading

import pytest

from tests.hosts.conftest import KILLED
from tests.support.fleet import until

pytestmark = pytest.mark.slow
SLOW = {"lab:live_migration_seconds": "600"}


def test_each_server_gets_the_first_policy_that_works(hosts, fleet, sandbox):
    servers = {
        "plain": fleet.boot("plain", "cmp3"),
        "failing": fleet.boot("failing", "cmp3", metadata={"lab:fail": "live_migration"}),
        "slow": fleet.boot("slow", "cmp3", metadata=SLOW),
        "tied": fleet.boot("tied", "cmp3", group=fleet.group("affinity")),
        "asleep": fleet.boot("asleep", "cmp3", "SUSPENDED"),
        "off": fleet.boot("off", "cmp3", "SHUTOFF", metadata={"lab:fail": "cold_migration"}),
    }
    hosts("drain", "cmp3", "-y", "--policy", "live,cold,stop", "--move-timeout", 0.025, "--parallel", 6)
    failed, cold = ("live-migration", "failed"), ("migration", "confirmed")
    assert {name: (fleet.where(id)[1], fleet.migrations(id)) for name, id in servers.items()} == {
        "plain": ("ACTIVE", [("live-migration", "completed")]),
        "failing": ("ACTIVE", [failed, failed, failed, cold]),
        "slow": ("ACTIVE", [("live-migration", "cancelled"), cold]),
        "tied": ("SHUTOFF", []),
        "asleep": ("SUSPENDED", []),
        "off": ("SHUTOFF", [("migration", "error")] * 3),
    }
    hosts("enable", "cmp3", "-y")
    assert [fleet.where(servers[name])[1] for name in ("tied", "asleep", "off")] == [
        "ACTIVE",
        "SUSPENDED",
        "SHUTOFF",
    ]


def test_a_server_that_no_other_host_suits_is_stopped(hosts, fleet, sandbox):
    hosts.apply("hosts: {cmp3: {traits: [CUSTOM_GPU]}}")
    flavor = sandbox.add("flavor", "gpu", ram=512, extra_specs={"trait:CUSTOM_GPU": "required"})
    server = fleet.boot("gpu", "cmp3", flavor=flavor)
    hosts.refuses("drain", "cmp3", "-y", status=1)
    hosts("drain", "cmp3", "-y", "--policy", "live,stop")
    assert (fleet.where(server), fleet.migrations(server)) == (("cmp3", "SHUTOFF"), [])


def test_a_groups_member_outwaits_the_schedulers_stale_view(hosts, fleet, sandbox):
    server = fleet.boot("member", "cmp3", group=fleet.group("anti-affinity"))

    async def refuse(request, phase):
        if b"igrate" in request.content and sum(b"igrate" in each.content for each in sandbox.requests) <= 3:
            for host in ("cmp1", "cmp2"):
                sandbox.set_fields(host, disabled=phase == "before")

    sandbox.intercept = refuse
    hosts("drain", "cmp3", "-y")
    assert [status for _, status in fleet.migrations(server)] == ["error"] * 3 + ["completed"]


def test_a_slow_live_migration_is_forced_to_complete(hosts, fleet):
    server = fleet.boot("slow", "cmp3", metadata=SLOW)
    hosts("drain", "cmp3", "-y", "--force-complete", 0.002)
    assert (fleet.migrations(server), hosts.sent("force_complete")) == ([("live-migration", "completed")], 1)


@pytest.mark.parametrize(
    "words",
    [("--policy", "stop,live"), ("--policy", "live,live"), ("--policy", ""), ("--force-complete", 30)],
)
def test_bad_policies_are_refused(hosts, words):
    assert words[0] in hosts.refuses("drain", "cmp3", "-y", *words)


@pytest.mark.parametrize(
    ("then", "message"), [("echo no BMC; exit 3", "exited with 3 (no BMC)"), ("sleep 60", "time limit")]
)
def test_nothing_is_evacuated_unless_the_fence_succeeds(hosts, fleet, sandbox, then, message):
    fleet.boot("tenant", "cmp3")
    sandbox.stop_host("cmp3")
    assert message in hosts.refuses(
        "evacuate", "cmp3", "-y", "--fence", then, "--hook-timeout", 0.005, status=1
    )


@pytest.mark.parametrize("forced_down", [False, True])
def test_a_fence_is_not_believed_while_the_host_reports(hosts, fleet, forced_down):
    fleet.boot("tenant", "cmp3")
    fleet.change_service("cmp3", forced_down=forced_down)
    assert "still reports" in hosts.refuses("evacuate", "cmp3", "-y", "--fence", "true", status=1)
    assert ("still reports" if forced_down else "is up") in hosts.refuses("evacuate", "cmp3", "-y", status=1)


@pytest.mark.slow
def test_a_host_whose_agents_outlive_its_nova_compute_is_not_evacuated(hosts, fleet, sandbox):
    server = fleet.boot("tenant", "cmp3")
    sandbox.set_fields("cmp3", agents={"l2-agent": True}, stays_on=True)
    sandbox.stop_host("cmp3")
    assert "l2-agent on cmp3 still reports" in hosts.refuses("evacuate", "cmp3", "-y", status=1)
    sandbox.set_fields("cmp3", stays_on=False)
    hosts("evacuate", "cmp3", "-y")
    assert fleet.where(server)[0] != "cmp3"


@pytest.mark.slow
def test_an_evacuation_that_only_an_assumed_filter_forbids_is_left_to_nova(hosts, fleet, small, sandbox):
    small(a=2, b=2)
    server = fleet.boot("tenant", "a")
    fleet.aggregate("theirs", hosts=["b"], filter_tenant_id="another")
    sandbox.stop_host("a")
    hosts("evacuate", "a", "-y")
    assert (fleet.where(server), hosts.sent("evacuate")) == (("b", "ACTIVE"), 1)


def test_a_hooks_logs_do_not_grow_for_ever(hosts):
    words = ("roll", "cmp1", "--run", "true", "--skip-if", "head -c 1100000 /dev/zero", "--dry-run")
    hosts(*words)
    [log] = hosts.folder.glob("*.hooks/*/*.log")
    (stale := log.with_name("gone.run.log")).touch()
    os.utime(stale, (0, 0))
    hosts(*words)
    hosts(*words)
    sizes = {each.name: each.stat().st_size // 100_000 for each in log.parent.glob("*.log*")}
    assert sizes == {log.name: 11, f"{log.name}.1": 11}


def test_a_host_that_is_up_is_evacuated_once_it_is_fenced(hosts, fleet, sandbox):
    servers, off = fleet.fill(cmp3=1), hosts.folder / "off"
    threading.Thread(
        target=lambda: (until(lambda: hosts.ran("fence")), sandbox.stop_host("cmp3"), off.touch())
    ).start()
    hosts.refuses("evacuate", "--all", "-y", "--fence", hosts.hook("fence"))
    hosts(
        "evacuate", "cmp3", "-y", "--fence", hosts.hook("fence", f"until [ -e {off} ]; do sleep 0.01; done")
    )
    assert (hosts.ran("fence"), fleet.service("cmp3")["forced_down"]) == (["cmp3"], True)
    assert all(fleet.where(id)[0] != "cmp3" for id in servers)


@pytest.mark.parametrize("trouble", ["drop_after", "drop_before", "failure", "kill"])
def test_an_evacuation_is_sent_once(hosts, fleet, sandbox, trouble):
    server = fleet.boot("tenant", "cmp3")
    sandbox.stop_host("cmp3")
    sandbox.delays.of["server.evacuate"] = 0.3
    words, sent = ("evacuate", "cmp3", "-y", "--fence", "true"), 0
    if trouble == "failure":
        sandbox.fail_next("server.evacuate")
    elif trouble == "kill":
        hosts.kill_at(lambda request: b"evacuate" in request.content)
        hosts(*words, status=KILLED)
        hosts.state, sent = "colleague.db", 1
    else:
        sandbox.inject(trouble, "compute", "POST")
    lands = trouble in ("drop_after", "kill")
    hosts(*words, status=0 if lands else 1)
    assert (sent + hosts.sent("evacuate"), fleet.where(server)[0] != "cmp3") == (1, lands)
