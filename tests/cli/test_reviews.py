"""Plans as a reviewer sees them: in full, folded, narrow, as Markdown, and through a policy."""

import json
import sys

import pytest

from tests.support.samples import group, ref, resource, value, volume
from tests.support.shared import ROOT
from tests.support.team import output_ids

SECRET = "correct-horse-battery"
HIDDEN = {"password": {"type": "string", "hidden": True, "default": SECRET}}


def up(team, *words):
    return team("up", "web", "-t", "web.yaml", "--yes", *words)


def plan(team, *words, status=0):
    return team("plan", "web", "-t", "web.yaml", *words, status=status)


def test_a_change_has_all_its_properties_and_no_secret(team):
    def write(size, **more):
        disk = volume(size=size, metadata={"key": {"get_param": "password"}})
        outputs = output_ids("data") | {
            "size": {"value": size},
            "password": {"value": {"get_param": "password"}},
        }
        team.template("web.yaml", {"data": disk, **more}, parameters=HIDDEN, outputs=outputs)

    write(1, old=value({"get_param": "password"}))
    first = plan(team).text
    assert "size: 1" in first and "(id of data, known after apply)" in first
    up(team)
    write(2)
    report = json.loads(text := plan(team, "-f", "json").out)
    data, old = (
        next(each for each in report["changes"] if each["resource"] == name) for name in ("data", "old")
    )
    assert (data["type"], data["before"]["size"], data["after"]["size"]) == ("OS::Cinder::Volume", 1, 2)
    assert data["after"]["metadata"] == {"key": "******"} and (old["before"], old["after"]) == (
        {"value": "******"},
        None,
    )
    assert report["outputs"] == {"size": {"action": "update", "before": 1, "after": 2}}
    assert SECRET not in first + text + plan(team, "-f", "markdown").text


def test_a_parameter_that_falls_back_to_its_default_is_named(team):
    team.template(
        "web.yaml", {"a": value({"get_param": "size"})}, parameters={"size": {"type": "number", "default": 1}}
    )
    up(team, "--parameter", "size=100")
    assert "size is no longer given, so it falls back to its default: 100 becomes 1" in plan(team).out
    assert "falls back" not in plan(team, "--parameter", "size=1").out


def test_identical_members_are_one_entry(team):
    node = {"data": volume(), "note": value(ref("data"))}
    team.template("node.yaml", node)
    team.template(
        "web.yaml", {"nodes": group(12, resource("node.yaml")), "named": group(2, value("n%index%"))}
    )
    text = plan(team).out
    assert text.count("nodes/*/note") == 1 and text.count("12 members: 0-11") == 3
    assert "named/0" in text and "named/1" in text and "40 to create" in text


def test_it_reads_in_60_columns(team, monkeypatch):
    team.template(
        "web.yaml", {"a_volume_with_a_long_name": volume(description="word " * 30), "old": volume()}
    )
    up(team)
    team.template(
        "web.yaml", {"a_volume_with_a_long_name": volume(description="other " * 30), "new": volume()}
    )
    monkeypatch.setenv("COLUMNS", "60")
    text = plan(team).out
    assert max(map(len, text.splitlines())) <= 60
    assert "`moved: {old: new}`" in " ".join(text.split())


def test_only_a_likely_rename_is_hinted_at(team):
    team.template("web.yaml", {"old": volume()})
    up(team)
    team.template("web.yaml", {"new": volume(size=5)})
    assert "moved" not in plan(team).out


def test_users_text_stays_text_in_markdown(team):
    nasty = "a|b`<img src=x>[c](d)"
    team.template("web.yaml", {nasty: value("```\n# heading\n</details>")})
    outside, _, details = plan(team, "-f", "markdown").out.partition("````diff\n")
    assert "<img" not in outside and "[c]" not in outside
    assert [line.count("|") for line in outside.splitlines() if line.startswith("|")] == [5, 5, 5]
    assert "# heading" in details and details.rstrip().endswith("````\n\n</details>")


def test_the_exit_code_tells_whether_there_are_changes(team):
    team.template("web.yaml", {"a": value(1)})
    plan(team, "--exit-code", status=3)
    up(team)
    plan(team, "--exit-code")


def test_a_saved_plan_is_shown_from_the_part_that_cannot_be_edited(team):
    team.template("web.yaml", {"data": volume()})
    shown = plan(team, "--out", "web.plan").out
    team.write("web.plan", json.loads((team.folder / "web.plan").read_text()) | {"changes": []})
    assert team("plan", "--show", "web.plan").out in shown
    assert team.json("plan", "web", "--show", "web.plan")["changes"][0]["resource"] == "data"


def test_a_saved_plan_is_stale_once_it_would_overwrite_a_change_by_hand(team, sandbox):
    team.template("web.yaml", {"data": volume(name="one")})
    up(team)
    team.template("web.yaml", {"data": volume(name="two")})
    plan(team, "--out", "web.plan")
    sandbox.set_fields(team.ids("web")["data"], name="mine")
    assert "stale" in team("up", "web", "--plan", "web.plan", "--yes", status=2).err


@pytest.mark.parametrize("command", ["echo Not today; exit 1", "no-such-program"])
def test_a_policy_that_fails_blocks_every_door(team, command):
    team.template("web.yaml", {"data": volume()})
    up(team)
    team.template("web.yaml", {})
    for words in (["plan", "-t", "web.yaml"], ["up", "-t", "web.yaml", "--yes"], ["destroy", "--yes"]):
        said = team(words[0], "web", *words[1:], "--policy-command", command, status=1).text
        assert "Not today" in said or "not found" in said
    assert team.ids("web").keys() == {"data"}


def test_the_example_policy(team):
    policy = ["--policy-command", f"{sys.executable} {ROOT / 'examples/team/policy.py'}"]
    rule = {"protocol": "tcp", "port_range_min": 22, "port_range_max": 22, "remote_ip_prefix": "192.0.2.0/24"}
    team.template(
        "web.yaml", {"data": volume(), "guard": resource("OS::Neutron::SecurityGroup", rules=[rule])}
    )
    up(team, *policy)
    rule["remote_ip_prefix"] = "0.0.0.0/0"
    team.template("web.yaml", {"guard": resource("OS::Neutron::SecurityGroup", rules=[rule])})
    said = plan(team, *policy, status=1).out
    assert "data would lose" in said and "guard opens SSH" in said
