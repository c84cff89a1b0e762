"""What the commands refuse, or keep to themselves, unless they are told otherwise."""

import pytest

from tests.support.guests import free_url
from tests.support.samples import ref, resource, value, volume

pytestmark = pytest.mark.slow

REFUSE = ["--policy-command", "echo Not today; false"]
SCALING = {
    "pool": resource(
        "OS::Heat::AutoScalingGroup", min_size=0, max_size=1, desired_capacity=1, resource=volume()
    ),
    "down": resource(
        "OS::Heat::ScalingPolicy",
        auto_scaling_group_id=ref("pool"),
        adjustment_type="change_in_capacity",
        scaling_adjustment=-1,
    ),
}


def up(team, resources, *words, status=0, **sections):
    return team(
        "up", "web", "-t", team.template("web.yaml", resources, **sections), "--yes", *words, status=status
    )


@pytest.fixture
def checkout(team):
    for name in ("repo/.git", "repo/stacks"):
        (team.folder / name).mkdir(parents=True)
    for name in ("outside", "repo/.git/config"):
        team.write(name, "PRIVATE")
    team.write("repo/script", "shared")
    (team.folder / "repo/link").symlink_to(team.folder / "outside")


@pytest.mark.parametrize("name", ["../../outside", "../link", "../.git/config"])
def test_a_template_reads_only_the_files_of_its_checkout(team, checkout, monkeypatch, name):
    def plan(name, status=0):
        file = team.template("repo/stacks/web.yaml", {"v": value({"get_file": name})})
        return team("plan", "web", "-t", file, status=status).text

    assert "shared" in plan("../script")
    said = plan(name, status=2)
    assert "SETPOINT_READ_ALLOWED" in said and "web.yaml:" in said and "PRIVATE" not in said
    monkeypatch.setenv("SETPOINT_READ_ALLOWED", str(team.folder))
    assert "PRIVATE" in plan(name)


@pytest.mark.parametrize("name", ["../outside", "link"])
def test_a_stacks_file_names_only_the_files_of_its_checkout(team, checkout, name):
    file = team.write("repo/setpoint.yaml", {"stacks": {"web": {"template": name}}})
    said = team("plan", "--all", "--stacks-file", file, status=2).text
    assert "SETPOINT_READ_ALLOWED" in said and "PRIVATE" not in said


def test_show_masks_a_secret_output(team):
    outputs = {"word": {"value": {"get_attr": ["word", "value"]}}, "plain": {"value": "readable"}}
    up(team, {"word": resource("OS::Heat::RandomString")}, outputs=outputs)
    word, shown = team.json("outputs", "web")["word"], team("show", "web").text
    assert word not in shown and "readable" in shown
    assert word in [each["output_value"] for each in team.json("show", "web")["outputs"]]


def test_the_policy_judges_a_scaling(team, sandbox):
    up(team, SCALING)
    assert "Not today" in team("signal", "web", "down", "--yes", *REFUSE, status=1).text
    assert len(sandbox.inventory("demo")["volume"]) == 1
    team("signal", "web", "down", "--yes", "--policy-command", "true")
    assert not sandbox.inventory("demo").get("volume")


def test_the_policy_judges_a_rollback(team, sandbox):
    up(team, {"v": value(1)})
    bad = resource("OS::Heat::TestResource", fail=True) | {"depends_on": "data"}
    up(team, {"data": volume(), "bad": bad}, status=1)
    assert "Not today" in team("cancel", "web", "--rollback", "--yes", *REFUSE, status=1).text
    assert len(sandbox.inventory("demo")["volume"]) == 1
    team("cancel", "web", "--rollback", "--yes", "--policy-command", "true")
    assert not sandbox.inventory("demo").get("volume")


@pytest.mark.parametrize("has_policy", [False, True])
def test_an_alarm_needs_a_service(team, has_policy):
    url = ["--signal-url", free_url()]
    if has_policy:
        up(team, SCALING, *url)
    alarm = resource("OS::Aodh::EventAlarm", alarm_actions=[{"get_attr": ["down", "alarm_url"]}])
    said = " ".join(up(team, SCALING | {"alarm": alarm}, *url, status=1).text.split())
    assert "alarm: It would signal down when this command no longer listens" in said
    up(team, SCALING | {"alarm": alarm}, *url, "--signal-listen", "off")


@pytest.mark.parametrize(
    ("first", "then"),
    [
        (
            resource("OS::Heat::WaitConditionHandle"),
            resource("OS::Heat::WaitCondition", handle=ref("it"), timeout=1),
        ),
        (resource("OS::Heat::DeployedServer"), resource("OS::Heat::SoftwareDeployment", server=ref("it"))),
    ],
)
def test_nothing_waits_for_a_guest_that_has_another_url(team, first, then):
    old = free_url()
    up(team, {"it": first}, "--signal-url", old)
    up(team, {"it": first, "v": value(1)}, "--signal-url", new := f"{old}/new")
    plan = ["plan", "web", "-t", team.template("web.yaml", {"it": first, "wait": then}), "--signal-url"]
    assert f"Give --signal-url {old}." in " ".join(team(*plan, new, status=1).text.split())
    team(*plan, old)
