"""The stacks file, and `--all`."""

import pytest

from tests.support.losses import failing
from tests.support.samples import resource, server, value, volume
from tests.support.team import output_ids, strings

SECRET = "correct-horse-battery"
NET = {"output": ["network", "net"]}


@pytest.fixture
def linked(team):
    team.template("network.yaml", {"net": resource("OS::Neutron::Net")}, outputs=output_ids("net"))
    subnet = resource("OS::Neutron::Subnet", network={"get_param": "net"}, cidr={"get_param": "cidr"})
    team.template("app.yaml", {"subnet": subnet}, parameters=strings("net", "cidr"))
    each = {"a": {"parameters": {"cidr": "10.1.0.0/24"}}, "b": {"parameters": {"cidr": "10.2.0.0/24"}}}
    team.stacks(
        app={"template": "app.yaml", "inputs": {"net": NET}, "each": each},
        network={"template": "network.yaml"},
    )
    return team


def test_all_is_one_plan_and_goes_up_and_down_in_order(linked, sandbox):
    team, before = linked, sandbox.inventory("demo")
    assert "does not exist yet" in team("up", "app-a", "--yes", status=2).err
    plans = team.json("plan", "--all")
    assert plans["app-a"]["changes"][0]["after"]["network"] == "(id of network:net, known after apply)"
    assert "no terminal" in team("up", "--all", status=2).err
    assert {each["stack_status"] for each in team.json("up", "--all", "--yes").values()} == {
        "CREATE_COMPLETE"
    }
    assert not any(each["changed"] for each in team.json("up", "--all", "--yes").values())
    assert team.json("drift", "--all")["app-b"]["drift"] == []

    assert "Stack app-a uses the output net" in team("destroy", "network", "--yes", status=1).out
    (team.folder / "setpoint.yaml").rename(team.folder / "other.yaml")
    assert "Stack app-b uses the output net" in team("destroy", "network", "--yes", status=1).out
    team("destroy", "--all", "--stacks-file", "other.yaml", "--yes")
    assert sandbox.inventory("demo") == before


def test_a_replacement_upstream_is_in_the_plans_downstream(team):
    team.template("a.yaml", {"data": volume()}, outputs=output_ids("data"))
    team.template("b.yaml", {"copy": volume(source_volid={"get_param": "data"})}, parameters=strings("data"))
    team.stacks(
        a={"template": "a.yaml"}, b={"template": "b.yaml", "inputs": {"data": {"output": ["a", "data"]}}}
    )
    team("up", "--all", "--yes")
    team.template("a.yaml", {"data": volume(image="cirros")}, outputs=output_ids("data"))
    [change] = team.json("plan", "--all")["b"]["changes"]
    assert (change["action"], change["data_loss"]) == ("replace", True)


def test_a_failed_stack_stops_only_those_that_need_it(team):
    team.template("bad.yaml", {"box": failing()}, outputs=output_ids("box"))
    team.template("user.yaml", {"a": value({"get_param": "box"})}, parameters=strings("box"))
    team.template("fine.yaml", {"a": value(1)})
    user = {"template": "user.yaml", "inputs": {"box": {"output": ["bad", "box"]}}}
    team.stacks(bad={"template": "bad.yaml"}, user=user, fine={"template": "fine.yaml"})
    results = team.json("up", "--all", "--yes", status=1)
    assert {name: (each["succeeded"], each["changed"]) for name, each in results.items()} == {
        "bad": (False, True),
        "user": (False, False),
        "fine": (True, True),
    }


def test_secrets_stay_secret_though_no_template_hides_them(team, monkeypatch):
    echo = (
        {"a": value({"get_param": "key"})},
        {"parameters": strings("key"), "outputs": {"key": {"value": {"get_param": "key"}}}},
    )
    team.template("echo.yaml", echo[0], **echo[1])
    (team.folder / "key.txt").write_bytes(f"\ufeff{SECRET}\r\n".encode())
    sources = {"env": {"env": "THE_KEY"}, "file": {"file": "key.txt"}, "next": {"output": ["file", "key"]}}
    team.stacks(
        **{name: {"template": "echo.yaml", "inputs": {"key": source}} for name, source in sources.items()}
    )
    assert "THE_KEY is not set" in team("up", "--all", "--yes", status=2).err
    assert team.json("list") == []
    monkeypatch.setenv("THE_KEY", SECRET)
    said = (
        team("up", "--all", "--yes").text + team("up", "next", "--existing", "--replace", "a", "--yes").text
    )
    assert SECRET not in said + team("destroy", "--all", status=2).text + str(
        team.json("show", "next")["parameters"]
    )
    assert [team("outputs", name, "key").out for name in sources] == [f"{SECRET}\n"] * 3


def test_declared_protection_outlasts_the_file_and_returns_after_it_is_lifted(team):
    team.template("db.yaml", {"data": volume()})
    team.stacks(db={"template": "db.yaml", "protect": ["dta"]})
    assert "Did you mean 'data'" in team("up", "db", "--yes", status=2).err
    team.stacks(db={"template": "db.yaml"})
    team("up", "db", "--yes")
    team.stacks(db={"template": "db.yaml", "protect": ["data"]})
    team("destroy", "db", "--yes", status=1)
    team("up", "db", "--yes")
    team("unprotect", "db", "data")
    team("up", "db", "--replace", "data", "--yes")
    team.stacks(db={"template": "db.yaml"})
    team("up", "db", "--yes")
    assert "data is protected" in team("destroy", "--all", "--yes", status=1).out


@pytest.mark.slow
def test_a_stack_is_split_with_one_approval_and_no_changing_request(team, sandbox):
    team.template("a.yaml", {"data": volume(), "logs": volume()})
    team.stacks(a={"template": "a.yaml"})
    team("up", "a", "--yes")
    ids, seen = team.ids("a"), len(sandbox.requests)
    team.template("a.yaml", {"data": volume()})
    team.template("b.yaml", {"archive": volume()})
    team.stacks(
        a={"template": "a.yaml"}, b={"template": "b.yaml", "moved": {"a:logs": "old", "old": "archive"}}
    )
    assert "DATA LOSS" not in team("up", "--all", "--yes").text
    assert (team.ids("a"), team.ids("b")) == ({"data": ids["data"]}, {"archive": ids["logs"]})
    assert not any(each.changes for each in sandbox.requests[seen:])
    team("plan", "--all", "--exit-code")


@pytest.mark.parametrize(
    ("text", "said"),
    [
        (
            "a: {templat: a.yaml}",
            "setpoint.yaml:2:7: error: Unknown key 'templat'\n  Did you mean 'template'?",
        ),
        ("a: {template: a.yaml, protect: data}", "must be true or a list"),
        ("a: {template: a.yaml, protect: true, protect: false}", "is repeated"),
        ("a: {template: a.yaml, inputs: {p: hunter2}}", "does not say where its value comes from"),
        ("a: {template: a.yaml, inputs: {p: {output: [b, x]}}}", "The file has no stack 'b'"),
        ("a: {template: a.yaml, inputs: {p: {output: [a, x]}}}", "in a cycle: a -> a"),
        (
            "a: {template: a.yaml, parameters: {pp: 1}}",
            "setpoint.yaml:2:38: error: The template of stack a has no parameter 'pp'",
        ),
        (
            "a: {template: a.yaml}\n  b: {template: a.yaml, inputs: {p: {output: [a, ouy]}}}",
            "Did you mean 'out'",
        ),
        ("a: {template: a.yaml, moved: {x: z, y: z}}", "Two resources are moved to a:z"),
        ("a: {template: a.yaml, moved: {x: y, y: x}}", "go round in a circle"),
        ("a: {template: a.yaml, moved: {x: y, x/1: z}}", "is inside a:x"),
        ("a: {template: a.yaml, each: {x: {}}}\n  a-x: {template: a.yaml}", "a stack named a-x already"),
        ("a: {template: a.yaml, adopt: {v: 12}}", "must be text"),
    ],
)
def test_a_bad_file_is_refused_before_any_change(team, text, said):
    team.template(
        "a.yaml",
        {"v": value(1)},
        parameters={"p": {"type": "string", "default": ""}},
        outputs=output_ids("v") | {"out": {"value": 1}},
    )
    team.write("setpoint.yaml", f"stacks:\n  {text}\n")
    refusal = team("up", "--all", "--yes", status=2).err
    assert said in refusal and "hunter2" not in refusal
    assert team.json("list") == []


def test_a_file_as_an_editor_on_windows_saves_it(team):
    team.template("é.yaml", {"v": value(1)})
    (team.folder / "setpoint.yaml").write_bytes(
        "\ufeff\r\nstacks:\r\n\r\n  a:\r\n    template: é.yaml\r\n".encode()
    )
    assert team.json("plan", "a")["changes"][0]["resource"] == "v"


def test_a_template_of_that_name_is_not_taken_for_one(team):
    team("plan", "web", "-t", team.template("setpoint.yaml", {}))


@pytest.mark.slow
def test_variables_only_complete_a_declared_cloud(setpoint, sandbox):
    config = sandbox.cloud_config()
    auth = dict(config["auth"])
    password = auth.pop("password")
    setpoint.environ = {name: each for name, each in setpoint.environ.items() if not name.startswith("OS_")}
    clouds = setpoint.write("clouds.yaml", {"clouds": {"prod": config | {"auth": auth}}})
    setpoint.environ |= {
        "OS_CLIENT_CONFIG_FILE": str(clouds),
        "OS_PASSWORD": password,
        "OS_AUTH_URL": "http://127.0.0.1:1",
    }
    setpoint.write("a.yaml", {"heat_template_version": "wallaby"})
    plan = (
        "plan",
        "a",
        "--stacks-file",
        setpoint.write("stacks.yaml", {"stacks": {"a": {"template": "a.yaml", "cloud": "prod"}}}),
    )
    assert setpoint.json(*plan)["cloud"]["name"] == "prod"
    assert "gives stack a the cloud prod" in setpoint(*plan, "--os-cloud", "test", status=2).stderr
    for name in ("OS_PROJECT_NAME", "OS_PROJECT_ID", "OS_USERNAME", "OS_REGION_NAME"):
        setpoint.environ[name] = "another"
        assert (
            "another" in (said := setpoint(*plan, status=2).stderr)
            or f"{name} conflicts with cloud prod" in said
        )
        del setpoint.environ[name]


def test_what_is_to_move_out_is_not_destroyed_with_its_stack(team, sandbox):
    team.template("a.yaml", {"data": volume()})
    team.template("none.yaml", {})
    team.stacks(a={"template": "a.yaml"})
    team("up", "a", "--yes")
    team.stacks(a={"template": "none.yaml"}, b={"template": "a.yaml", "moved": {"a:data": "data"}})
    assert "It is to move to stack b" in team("destroy", "a", "--yes", status=1).out
    assert "It is to move" in team("up", "a", "--existing", "-t", "none.yaml", "--yes", status=1).out
    team("up", "b", "--yes")
    team("destroy", "a", "--yes")
    assert not sandbox.losses()
    team("destroy", "b", "--yes")
    assert "There is no a:data to move" in team("plan", "b").out


def test_what_is_replaced_while_another_stack_uses_it_goes_last(team, sandbox):
    def network(cidr):
        subnet = resource("OS::Neutron::Subnet", network={"get_resource": "net"}, cidr=cidr)
        team.template(
            "a.yaml", {"net": resource("OS::Neutron::Net"), "sub": subnet}, outputs=output_ids("sub")
        )

    network("10.1.0.0/24")
    team.template(
        "b.yaml", {"box": server(networks=[{"subnet": {"get_param": "sub"}}])}, parameters=strings("sub")
    )
    team.stacks(
        a={"template": "a.yaml"}, b={"template": "b.yaml", "inputs": {"sub": {"output": ["a", "sub"]}}}
    )
    team("up", "--all", "--yes")
    network("10.2.0.0/24")
    assert {each["stack_status"] for each in team.json("up", "--all", "--yes").values()} == {
        "UPDATE_COMPLETE"
    }
    assert "10.1.0.0/24" not in [row.get("cidr") for _, row in sandbox.rows()]


def test_an_output_in_use_goes_only_with_its_use(team):
    team.template("a.yaml", {"data": volume()}, outputs=output_ids("data"))
    team.template("b.yaml", {"a": value({"get_param": "data"})}, parameters=strings("data"))
    team.stacks(
        a={"template": "a.yaml"}, b={"template": "b.yaml", "inputs": {"data": {"output": ["a", "data"]}}}
    )
    team("up", "--all", "--yes")
    team.template("a.yaml", {})
    assert "Stack b uses the output data" in team("up", "a", "--yes", status=1).out
    team.stacks(a={"template": "a.yaml"}, b={"template": "b.yaml", "parameters": {"data": "none"}})
    team("up", "--all", "--yes")


def test_a_new_protection_is_a_change(team):
    team.template("db.yaml", {"data": volume()})
    team.stacks(db={"template": "db.yaml"})
    team("up", "db", "--yes")
    team.stacks(db={"template": "db.yaml", "protect": True})
    assert "Protected from now on: the whole stack" in team("plan", "db", "--exit-code", status=3).out
    team("up", "db", "--yes")
    assert team.json("plan", "db", "--exit-code")["protects"] == []
