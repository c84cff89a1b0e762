"""`hosts roll`."""

import os
import re
import threading
import time
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest

from setpoint.hosts.roll.window import Window
from setpoint.hosts.steps.health import seconds_up
from tests.hosts.conftest import KILLED
from tests.support.command import Command
from tests.support.fleet import until

slow = pytest.mark.slow


def roll(hosts, *words, then="true", status=0):
    return hosts("roll", "--all", "-y", "--run", hosts.hook("run", then), *words, status=status)


def fails_on(host):
    return f'[ "$SETPOINT_HOST" != {host} ]'


def after_hook(hosts, sandbox, host, act):
    async def watch(request, phase):
        if host in hosts.ran("run"):
            sandbox.intercept = None
            act()

    sandbox.intercept = watch


@slow
def test_it_follows_its_plan_and_moves_few_servers_twice(hosts, fleet, small):
    names = small(**dict.fromkeys("abcdef", 4))
    servers, group = fleet.fill(**dict.fromkeys(names, 1)), fleet.group("anti-affinity")
    servers |= {fleet.boot(f"apart-{name}", name, group=group): "ACTIVE" for name in "abcd"}
    plan = hosts.json("roll", "--all", "--run", hosts.hook("run"), "--dry-run")
    assert (hosts.changes, hosts.ran("run")) == ([], [])
    roll(hosts, "--check", hosts.hook("check"))
    assert hosts.ran("run") == hosts.ran("check") == [name for [name] in plan["batches"]]
    assert {each["server"]: each["to"] for each in plan["moves"]} == {
        id: fleet.where(id)[0] for id in servers
    }
    assert (hosts.sent("igrate"), len(plan["moves"]), fleet.disabled()) == (11, 11, {})
    roll(hosts)
    assert len(hosts.ran("run")) == 12


@slow
def test_batches_follow_capacity_zones_and_groups(hosts, fleet, small):
    def sizes(*words):
        found = hosts.json("roll", *words, "--run", "true", "--max-unavailable", 9, "--dry-run")
        return [len(batch) for batch in found["batches"]]

    names = small(**dict.fromkeys("abcdef", 2))
    assert sizes("--all") == [5, 1]
    fleet.aggregate("edge", "edge", ["a", "b"])
    assert (sizes("--all"), sizes("--zone", "edge")) == ([4, 2], [1, 1])
    group = fleet.group("anti-affinity")
    for name in names[:5]:
        fleet.boot(name, name, group=group)
    assert sizes("--all") == [1] * 6


@slow
def test_a_roll_that_can_never_fit_is_refused(hosts, fleet):
    fleet.boot("asleep", "cmp3", "SUSPENDED")
    tied = fleet.boot("tied", "cmp2", group=fleet.group("affinity"))
    said = roll(hosts, status=2).output
    assert ("SUSPENDED" in said, "affinity" in said, hosts.changes) == (True, True, [])
    roll(hosts, "--force", status=1)
    assert (hosts.ran("run"), fleet.disabled()) == (["cmp1"], {})
    roll(hosts, "--policy", "live,stop")
    assert (hosts.ran("run"), fleet.where(tied)) == (["cmp1", "cmp2", "cmp3"], ("cmp2", "ACTIVE"))


@slow
def test_a_failed_host_stays_disabled_and_uses_the_budgets(hosts, fleet, small):
    small(**dict.fromkeys("abcde", 2))
    broken = hosts.folder / "broken"
    broken.touch()
    then = f"echo working; {fails_on('b')} || [ ! -e {broken} ]"
    said = roll(hosts, then=then, status=1).stderr
    assert (hosts.ran("run"), set(fleet.disabled())) == (["a", "b"], {"b"})
    assert (
        "working" in Path(said.partition("Its output is in ")[2].partition("\n")[0].rstrip(".")).read_text()
    )
    assert "use up" in roll(hosts, "--max-failures", 1, "--max-unavailable", 1, then=then, status=1).stderr
    roll(hosts, "--max-failures", 1, then=then, status=1)
    broken.unlink()
    roll(hosts, then=then)
    assert ("".join(hosts.ran("run")), fleet.disabled()) == ("abbbcdeb", {})


@slow
def test_a_failed_check_is_repeated_and_its_hook_is_not(hosts, fleet, sandbox):
    roll(hosts, "--check", fails_on("cmp1"), status=1)
    assert re.fullmatch(r"Setpoint: rolling maintenance \w{8} failed", fleet.disabled()["cmp1"])
    assert "for a roll" in hosts.refuses(
        "apply", "-y", "-t", hosts.file("hosts: {cmp1: {maintenance: none}}"), status=1
    )
    sandbox.stop_host("cmp1")
    hosts.refuses("evacuate", "--all", "-y")
    sandbox.start_host("cmp1")
    fleet.change_service("cmp1", status="enabled")
    roll(hosts, "--check", "false", status=1)
    assert set(fleet.disabled()) == {"cmp1"}
    roll(hosts, "--check", "true")
    assert hosts.ran("run") == ["cmp1", "cmp2", "cmp3"]


@slow
@pytest.mark.parametrize("daemon", ["nova-compute", "l2-agent"])
def test_it_waits_for_the_daemons_that_were_alive(hosts, fleet, sandbox, daemon):
    def set_alive(alive):
        if daemon == "l2-agent":
            sandbox.set_fields("cmp1", agents={"l2-agent": alive, "old-agent": False})
        else:
            (sandbox.start_host if alive else sandbox.stop_host)("cmp1")

    sandbox.set_fields("cmp1", agents={"l2-agent": True, "old-agent": False})
    after_hook(hosts, sandbox, "cmp1", lambda: set_alive(False))
    said = roll(hosts, "--timeout", 0.02, "--check", hosts.hook("check"), status=1).stderr
    assert (daemon in said, hosts.ran("check"), set(fleet.disabled())) == (True, [], {"cmp1"})
    set_alive(True)
    roll(hosts)
    assert hosts.ran("run") == ["cmp1", "cmp2", "cmp3"]


@slow
def test_a_finished_host_that_goes_down_stops_the_roll(hosts, sandbox):
    after_hook(hosts, sandbox, "cmp2", lambda: sandbox.stop_host("cmp1"))
    assert "cmp1 has gone down" in roll(hosts, status=1).stderr
    assert hosts.ran("run") == ["cmp1", "cmp2"]


@slow
def test_a_host_that_is_out_of_service_fails_the_roll_until_it_is_rolled(hosts, fleet):
    fleet.change_service("cmp2", status="disabled", disabled_reason="bad DIMM")
    said = roll(hosts, status=1).stderr
    assert "cmp2 was not rolled. It is disabled (bad DIMM)" in said
    assert hosts.ran("run") == ["cmp1", "cmp3"]
    fleet.change_service("cmp2", status="enabled")
    roll(hosts)
    assert hosts.ran("run") == ["cmp1", "cmp3", "cmp2"]


@slow
def test_a_host_that_is_down_fails_the_roll_unless_it_is_skipped(hosts, sandbox):
    sandbox.stop_host("cmp2")
    assert "cmp2 was not rolled. It is down" in roll(hosts, status=1).stderr
    roll(hosts, "--skip-if", "exit 127", status=1)
    roll(hosts, "--skip-if", '[ "$SETPOINT_HOST" = cmp2 ]')
    assert hosts.ran("run") == ["cmp1", "cmp3"]


@slow
def test_a_hook_is_stopped_at_its_time_limit_with_its_children(hosts):
    said = roll(
        hosts, "--hook-timeout", 0.005, then=f"sleep 60 & echo $! > {hosts.folder}/pid; wait", status=1
    )
    assert "passed its time limit" in said.stderr
    with pytest.raises(ProcessLookupError):
        until(lambda: os.kill(int(hosts.ran("pid")[0]), 0), 10)


@slow
def test_a_host_name_is_only_text(hosts, small):
    [name, _] = small(**{"a;touch${IFS}x/../y": 1, "b": 1})
    roll(hosts)
    assert hosts.ran("run") == [name, "b"]


@slow
def test_skipped_hosts_are_left_alone_and_filled_first(hosts, fleet):
    server = fleet.boot("tenant", "cmp1")
    assert "exited with 127" in roll(hosts, "--skip-if", "no-such-command", status=2).stderr
    hosts("roll", "cmp1", "cmp3", "-y", "--run", hosts.hook("run"), "--skip-if", fails_on("cmp1"))
    assert (hosts.ran("run"), fleet.where(server)[0]) == (["cmp1"], "cmp3")


@slow
def test_a_hook_that_outlives_a_kill_is_awaited_and_not_repeated(hosts, fleet):
    threading.Thread(target=lambda: (until(lambda: hosts.ran("run")), hosts.kill())).start()
    then = f"until [ -e {hosts.folder}/go ]; do sleep 0.02; done; {hosts.hook('ended')}"
    roll(hosts, then=then, status=KILLED)
    assert "still running" in hosts.refuses("enable", "cmp1", "-y", "--force", status=1)
    id = fleet.disabled()["cmp1"].split()[-1]
    assert "still running" in roll(hosts, "--take-over", id, then="true", status=1).stderr
    threading.Timer(0.5, (hosts.folder / "go").touch).start()
    roll(hosts, then=then)
    assert hosts.ran("run") == hosts.ran("ended") == ["cmp1", "cmp2", "cmp3"]


@slow
def test_a_colleague_finishes_a_host_that_a_roll_disabled(hosts, fleet):
    roll(hosts, then="false", status=1)
    hosts.state = "colleague.db"
    roll(hosts, "--skip-if", "true")
    assert (hosts.ran("run"), fleet.disabled()) == (["cmp1"], {})


@slow
def test_a_host_that_another_roll_may_be_at_work_on_is_taken_only_by_its_id(hosts, fleet):
    hosts.kill_at(lambda request: request.path.endswith("/uptime"))
    roll(hosts, status=KILLED)
    id, hosts.state = fleet.disabled()["cmp1"].split()[-1], "colleague.db"
    for words in ((), ("--force",), ("--skip-if", "true"), ("--take-over", "00000000"), ("--dry-run",)):
        assert f"--take-over {id}" in roll(hosts, *words, status=1).stderr
        assert (hosts.changes, hosts.ran("run")) == ([], [])
    for command in ("enable", "onboard"):
        assert "may be at work" in hosts.refuses(command, "cmp1", "-y", status=1)
    roll(hosts, "--take-over", id)
    assert (hosts.ran("run"), fleet.disabled()) == (["cmp1", "cmp2", "cmp3"], {})


@slow
@pytest.mark.parametrize("hooked", [[], ["cmp1"]], ids=["during the drain", "during the hook"])
def test_a_roll_lets_go_of_a_host_that_another_has_taken(hosts, fleet, sandbox, hooked):
    theirs = "Setpoint: rolling maintenance 0123abcd"

    async def take(request, phase):
        if sandbox.cloud.hosts["cmp1"]["disabled"] and hosts.ran("run") == hooked:
            sandbox.intercept = None
            sandbox.set_fields("cmp1", disabled_reason=theirs)

    sandbox.intercept = take
    roll(hosts, status=1)
    assert "--take-over 0123abcd" in roll(hosts, status=1).stderr
    assert (hosts.ran("run"), fleet.disabled()) == (hooked, {"cmp1": theirs})


@slow
def test_a_host_that_reports_is_not_enabled_before_its_reboot(hosts, fleet, sandbox):
    for name in ("cmp1", "cmp2", "cmp3"):
        sandbox.set_fields(name, booted_at=time.time() - 90_000)
    words = ("--timeout", 0.03, "--check", hosts.hook("check"))
    assert "cmp1 to reboot" in roll(hosts, *words, status=1).stderr
    sandbox.stop_host("cmp1")
    assert "cmp1 to return" in roll(hosts, *words, status=1).stderr
    assert (hosts.ran("check"), set(fleet.disabled())) == ([], {"cmp1"})
    sandbox.start_host("cmp1")
    sandbox.set_fields("cmp1", booted_at=time.time())
    assert "cmp2 to reboot" in roll(hosts, *words, status=1).stderr
    assert set(fleet.disabled()) == {"cmp2"}
    roll(hosts, "--no-reboot")
    assert (hosts.ran("run"), fleet.disabled()) == (["cmp1", "cmp2", "cmp3"], {})


@pytest.mark.parametrize(
    ("text", "minutes"),
    [("0 min", 0), ("59 min", 59), (" 1:02", 62), ("1 day, 3 min", 1443), ("93 days, 18:25", 135_025)],
)
def test_uptimes(text, minutes):
    assert seconds_up(f" 08:32:11 up {text},  2 users,  load average: 0.20, 0.12, 0.14\n") == 60 * minutes


@slow
def test_it_is_paused_from_another_terminal_and_resumed(hosts, fleet, sandbox):
    other = Command(
        hosts.folder, sandbox.environ("admin") | {"SETPOINT_STATE": str(hosts.folder / "state.db")}
    )
    then, said = f"until [ -e {hosts.folder}/go ]; do sleep 0.02; done", []

    def interfere():
        try:
            until(lambda: hosts.ran("run"))
            said.append(other("hosts", "roll", "cmp3", "--run", "true", "-y", status=1).stderr)
            other("hosts", "roll", "--pause")
        finally:
            (hosts.folder / "go").touch()

    threading.Thread(target=interfere).start()
    assert "It was paused" in roll(hosts, then=then, status=1).stderr
    assert (hosts.ran("run"), fleet.disabled(), "Another roll" in said[0]) == (["cmp1"], {}, True)
    roll(hosts, then=then)
    assert hosts.ran("run") == ["cmp1", "cmp2", "cmp3"]
    assert "No roll is running" in hosts.refuses("roll", "--pause", status=1)


@slow
def test_nothing_begins_outside_the_window(hosts):
    later = datetime.now(UTC) + timedelta(hours=3)
    closed = f"{later:%H}:00-{later:%H}:30 UTC"
    assert "outside the window" in roll(hosts, "--window", closed, "--timeout", 0.005, status=1).stderr
    assert hosts.changes == []
    roll(hosts, "--window", closed, "--window", "Mon-Sun")


@pytest.mark.parametrize(
    ("text", "open_at", "closed_at"),
    [
        ("Mon-Fri 22:00-06:00 UTC", ["Mon 22:00", "Sat 05:59"], ["Mon 05:00", "Sat 22:00", "Tue 06:00"]),
        ("sat, Sunday UTC", ["Sat 00:00", "Sun 23:59"], ["Mon 00:00"]),
        ("Fri-Mon 9-24 UTC", ["Sun 23:59", "Mon 09:00"], ["Tue 09:00", "Fri 08:59"]),
        ("01:00-02:00 Asia/Tokyo", ["Wed 16:30"], ["Wed 01:30"]),
    ],
)
def test_windows(text, open_at, closed_at):
    def moment(words):
        found = time.strptime(words, "%a %H:%M")
        return datetime(2024, 1, 1 + found.tm_wday, found.tm_hour, found.tm_min, tzinfo=UTC).timestamp()

    assert [each for each in open_at + closed_at if Window.parse(text).is_open(moment(each))] == open_at


@pytest.mark.parametrize(
    "text",
    ["", "soon", "Mon 25:00-26:00", "10:00-10:00", "1:61-2:00", "Mon Mars/Base", "1-2 ../x", "Mon Tue"],
)
def test_a_bad_window_is_refused(hosts, text):
    assert "is not a window" in hosts.refuses("roll", "--all", "--run", "true", "-y", "--window", text)
