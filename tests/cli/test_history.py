"""Who did what, the way back to it, and what a busy stack says."""

import json
import threading

import pytest

from setpoint.store.store import Store
from tests.support.rig import template
from tests.support.samples import resource, value, volume
from tests.support.team import strings


def entries(team, *keys):
    return [tuple(each[key] for key in keys) for each in team.json("history", "web")]


def test_history_and_the_way_back(team):
    def up(name, note):
        team.template(
            "web.yaml",
            {name: value({"get_param": "note"})},
            parameters=strings("note"),
            outputs={"note": {"value": {"get_param": "note"}}},
        )
        team("up", "web", "-t", "web.yaml", "--parameter", f"note={note}", "--yes")
        return (team.folder / "web.yaml").read_text()

    first = up("a", "one")
    up("b", "two")
    team("protect", "web", "b")
    assert entries(team, "revision", "user", "action", "status") == [
        (3, "demo", "protect", "UPDATE_COMPLETE"),
        (2, "demo", "update", "UPDATE_COMPLETE"),
        (1, "demo", "create", "CREATE_COMPLETE"),
    ]
    assert entries(team, "changes")[1] == (
        [{"resource": "b", "action": "create"}, {"resource": "a", "action": "delete"}],
    )
    assert team("template", "web", "--revision", "1").out.strip() == first
    assert "b is protected" in team("up", "web", "--revision", "1", "--yes", status=1).out
    team("unprotect", "web", "b")
    team("up", "web", "--revision", "1", "--yes")
    assert (team("outputs", "web", "note").out, team.ids("web").keys()) == ("one\n", {"a"})
    assert "no revision 9" in team("template", "web", "--revision", "9", status=2).err
    assert "Did you mean 'note'" in team("outputs", "web", "not", status=2).err

    team("destroy", "web", "--yes")
    assert entries(team, "action", "status")[0] == ("delete", "DELETE_COMPLETE")
    with Store(team.terminal.state) as store:
        assert not any(
            store.history.template(each.revision_id or "")
            for each in store.history.entries(store.roots()[0].id)
        )


def test_a_killed_operation_shows_as_failed_and_its_resume_as_another_entry(team):
    team.template("web.yaml", {"data": volume()})
    team.terminal.kill_after = 0
    team("up", "web", "-t", "web.yaml", "--yes", status=None)
    team("resume", "web")
    assert entries(team, "action", "status") == [("resume", "CREATE_COMPLETE"), ("create", "CREATE_FAILED")]


def test_attributes_are_listed_with_secrets_masked(team):
    team.template("web.yaml", {"data": volume(), "key": resource("OS::Heat::RandomString")})
    team("up", "web", "-t", "web.yaml", "--yes")
    found = {row["resource_name"]: row["attributes"] for row in team.json("resources", "web", "--attributes")}
    assert (found["data"]["size"], found["key"]["value"]) == ("1", "******")


@pytest.mark.slow
def test_a_busy_stack_is_refused_waited_for_or_superseded(setpoint, sandbox):
    sandbox.delays.of["volume.create"] = 3600
    path = setpoint.write("web.yaml", template({"data": volume()}))
    up = ("up", "web", "-t", path, "--yes")

    def started():
        process = setpoint.start(*up)
        next(line for line in process.stdout if "CREATE_IN_PROGRESS" in line and " data " in line)
        return process

    with started() as first:
        for words in (up, ("destroy", "web", "--yes")):
            said = setpoint(*words, status=1).stderr
            assert "create by demo from " in said and "since 20" in said and "--lock-timeout" in said
        assert setpoint.json("history", "web")[0]["status"] == "CREATE_IN_PROGRESS"
        with (
            setpoint.start(*up, "--supersede") as second,
            setpoint.start("events", "web", "--follow", "-f", "json") as watching,
        ):
            assert first.wait(30) == 1
            next(line for line in second.stdout if "IN_PROGRESS" in line and " data " in line)
            with setpoint.start(*up, "--lock-timeout", "1") as third:
                assert "Waiting: another operation" in third.stderr.readline()
                threading.Timer(0.1, sandbox.settle).start()
                assert (second.wait(30), third.wait(30)) == (0, 0)
                assert "up to date" in third.stdout.read()
            assert json.loads(watching.stdout.readlines()[-1])["resource_name"] == "web"
