"""The commands as a script sees them: exit status, JSON, and plain lines."""

import re

import pytest

from tests.support.command import Command
from tests.support.rig import template
from tests.support.samples import group, network, port, resource, value, volume


def changes(plan):
    return {change["resource"]: (change["action"], change["data_loss"]) for change in plan["changes"]}


@pytest.mark.slow
def test_a_stack_from_plan_to_destroy(setpoint, sandbox):
    file = setpoint.write(
        "stack.yaml",
        template(
            network() | {"ports": group({"get_param": "count"}, port()), "disk": volume()},
            parameters={"count": {"type": "number"}, "password": {"type": "string", "hidden": True}},
            outputs={"ports": {"value": {"get_attr": ["ports", "refs"]}}},
        ),
    )
    environment = setpoint.write("env.yaml", {"parameters": {"count": 5, "password": "hunter2"}})
    wish = ("web", "-t", file, "-e", environment, "--parameter", "count=1")
    before = sandbox.inventory()

    assert "--yes" in setpoint("up", *wish, status=2).stderr
    assert sandbox.inventory() == before
    lines = setpoint("up", *wish, "--yes").stdout
    assert re.search(r"^\S+Z  CREATE_COMPLETE +ports/0  Created$", lines, re.M) and "\x1b" not in lines

    ids = setpoint.ids("web")
    assert set(ids) == {"net", "subnet", "ports", "ports/0", "disk"}
    assert setpoint.json("outputs", "web") == {"ports": [ids["ports/0"]]}
    shown = setpoint.json("show", "web")
    assert (shown["stack_status"], shown["parameters"]) == (
        "CREATE_COMPLETE",
        {"count": 1, "password": "******"},
    )

    saved = setpoint.folder / "web.plan"
    grow = setpoint.json("plan", "web", "--existing", "--parameter", "count=2", "--out", saved)
    assert changes(grow) == {"ports": ("update", False), "ports/1": ("create", False)}
    assert "hunter2" not in saved.read_text()
    assert setpoint.json("up", "web", "--plan", saved, "--yes")["stack_status"] == "UPDATE_COMPLETE"
    assert "stale" in setpoint("up", "web", "--plan", saved, "--yes", status=2).stderr

    assert "DATA LOSS in 1 resource" in setpoint("destroy", "web", "--yes").stdout
    assert setpoint.json("list") == []
    assert setpoint.json("events", "web")[-1]["resource_status"] == "DELETE_COMPLETE"
    assert sandbox.inventory() == before


@pytest.mark.slow
def test_drift_exits_with_3_until_it_is_undone(setpoint, sandbox):
    file = setpoint.write("stack.yaml", template({"net": resource("OS::Neutron::Net", name="ours")}))
    setpoint("up", "web", "-t", file, "--yes")
    sandbox.set_fields(setpoint.ids("web")["net"], name="theirs\x1b[2J")

    report = setpoint("drift", "web", status=3).stdout
    assert "theirs" in report and "\x1b" not in report
    assert "\n\nDrift in 1 resource" in report
    setpoint("up", "web", "--existing", "--converge", "--yes")
    setpoint("drift", "web")


@pytest.mark.slow
def test_a_failure_names_the_resource_and_the_request(setpoint):
    outputs = {"known": {"value": "yes"}, "lost": {"value": {"get_attr": ["port", "mac_address"]}}}
    stack = template(network() | {"port": port(fixed_ips=[{"ip_address": "192.0.2.1"}])}, outputs=outputs)

    failed = setpoint("up", "web", "-t", setpoint.write("stack.yaml", stack), "--yes", status=1)

    assert re.search(r"port: .*192\.0\.2\.1.*request id req-", failed.stderr)
    assert setpoint.json("outputs", "web", status=1) == {"known": "yes", "lost": None}


@pytest.mark.slow
def test_bad_input_is_placed_and_nothing_is_made(setpoint, sandbox):
    text = "heat_template_version: wallaby\nresources:\n"
    text += "  ok: {type: OS::Neutron::Net}\n  net:\n    type: OS::Neutron::Nett\n"
    refusal = setpoint("up", "web", "-t", setpoint.write("stack.yaml", text), "--yes", status=2).stderr

    assert "stack.yaml:5" in refusal and "Did you mean 'OS::Neutron::Net'?" in refusal
    assert "absent.yaml" in setpoint("up", "web", "-t", "absent.yaml", "--yes", status=2).stderr
    assert "no stack" in setpoint("destroy", "web", "--yes", status=2).stderr
    assert not any(request.changes for request in sandbox.requests)


def test_wrong_credentials_give_one_line(sandbox, tmp_path):
    setpoint = Command(tmp_path, sandbox.environ() | {"OS_PASSWORD": "not-this-one"})
    refusal = setpoint(
        "up", "web", "-t", setpoint.write("s.yaml", template({"v": value(1)})), status=2
    ).stderr
    assert "refused the credentials" in refusal.strip().splitlines()[0] and "not-this-one" not in refusal


@pytest.mark.slow
def test_forget_adopt_and_move(setpoint, sandbox):
    setpoint("up", "web", "-t", setpoint.write("old.yaml", template({"disk": volume()})), "--yes")
    disk, renamed = setpoint.ids("web")["disk"], setpoint.write("new.yaml", template({"data": volume()}))
    sandbox.requests.clear()

    setpoint("forget", "web", "disk", "--yes")
    setpoint("adopt", "web", "disk", disk, "--yes")
    setpoint("move", "web", "disk", "data", "--yes")

    assert changes(setpoint.json("plan", "web", "-t", renamed)) == {}
    assert not any(request.changes for request in sandbox.requests)


@pytest.mark.slow
def test_a_newcomer_is_pointed_to_the_option_that_is_missing(tmp_path):
    setpoint = Command(tmp_path)
    assert "--sandbox" not in setpoint("list").stderr
    setpoint.write("part.yaml", template({}))
    setpoint(
        "up",
        "web",
        "-t",
        setpoint.write("web.yaml", template({"a": resource("part.yaml")})),
        "--sandbox",
        "-y",
    )

    assert "--sandbox" in setpoint("list").stderr
    assert "--sandbox" in setpoint("resources", "web", status=2).stderr
    assert "--existing" in setpoint("up", "web", "--sandbox", status=2).stderr
    shown = setpoint("resources", "web", "--sandbox").stdout
    assert "part.yaml" in shown and "file:" not in shown


@pytest.mark.slow
@pytest.mark.parametrize("path", ["db/data", "pool/0"])
def test_a_move_into_a_new_parent_takes_the_template(setpoint, path):
    old = setpoint.write("a.yaml", template({"data": volume()}))
    parent = {"db": {"type": "a.yaml"}} if path == "db/data" else {"pool": group(1, volume())}
    new = setpoint.write("b.yaml", template(parent))
    setpoint("up", "app", "-t", old, "--yes")
    disk = setpoint.ids("app")["data"]

    assert "with -t" in setpoint("move", "app", "data", path, "--yes", status=2).stderr
    setpoint("move", "app", "data", f"{path}x", "-t", new, "--yes", status=2)
    setpoint("move", "app", "data", path, "-t", new, "--yes")
    setpoint("up", "app", "-t", new, "--yes")
    assert setpoint.ids("app")[path] == disk


@pytest.mark.parametrize("command", ["resources", "outputs"])
def test_a_missing_stack_is_reported_with_the_state_that_was_searched(team, command):
    said = team(command, "web", status=2).err
    assert re.search(rf"no stack 'web' in .*the state {re.escape(str(team.folder))}/\S+\.db\.", said)


@pytest.mark.slow
@pytest.mark.parametrize("command", ["resources", "outputs"])
def test_the_state_that_was_searched_is_named_without_its_password(setpoint, postgresql, command):
    url = postgresql.new_database().replace("setpoint@", "setpoint:hunter2@") + "&password=hunter2"
    setpoint.environ["SETPOINT_KEY_FILE"] = str(setpoint.folder / "key")
    said = setpoint(command, "web", "--state", url, status=2).stderr
    assert "in the state postgresql://setpoint:***@/test_" in said and "hunter2" not in said
