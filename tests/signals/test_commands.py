import json
import os
import shlex
import socket
import subprocess

import pytest
from click.testing import CliRunner

from setpoint.cli.main import main
from setpoint.sandbox.server import Sandbox
from tests.support.api import wait_for
from tests.support.command import Command
from tests.support.guests import free_url, outputs, ref, resource
from tests.support.rig import template

WAITING = template(
    {
        "handle": resource("WaitConditionHandle"),
        "wait": resource("WaitCondition", handle=ref("handle"), timeout=120),
    },
    outputs=outputs(curl="handle.curl_cli", data="wait.data"),
)


@pytest.fixture
def setpoint(tmp_path):
    with Sandbox().in_thread() as sandbox:
        yield Command(tmp_path, sandbox.environ())


@pytest.fixture
def inline(setpoint):
    """The command in this process, which saves starting one."""

    def run(*words, status=0):
        cleared = {name: None for name in os.environ if name.startswith(("OS_", "SETPOINT_"))}
        result = CliRunner().invoke(
            main, list(map(str, words)), env=cleared | setpoint.environ, catch_exceptions=False
        )
        assert status in (None, result.exit_code), result.output
        return result

    return run


@pytest.mark.slow
def test_up_listens_for_guests_and_a_signal_outlives_a_kill(setpoint, inline):
    file, url = setpoint.write("main.yaml", WAITING), free_url()
    hooks = setpoint.write(
        "env.yaml", {"resource_registry": {"resources": {"wait": {"hooks": "pre-create"}}}}
    )
    words = ["up", "app", "-t", file, "-e", hooks, "--yes"]
    assert "Add --signal-url" in inline(*words, status=2).stderr

    with setpoint.start(*words, "--signal-url", f"{url}/behind/a/proxy") as up:
        try:
            wait_for(lambda: "paused until Hook" in inline("events", "app", status=None).stdout)
            curl = json.loads(inline("outputs", "app", "-f", "json", status=1).stdout)["curl"]
            said = subprocess.run(
                [*shlex.split(curl), "--noproxy", "*", "-d", '{"data": "early"}'], capture_output=True
            )
            assert b" 200 " in said.stdout
        finally:
            up.kill()
    assert "The hook pre-create of wait is cleared" in inline("signal", "app", "wait").stdout
    inline("resume", "app", "--signal-url", url)
    assert "early" in inline("outputs", "app").stdout


def test_signal_shows_the_plan_of_a_scaling_and_asks(setpoint, inline):
    group = resource("AutoScalingGroup", min_size=1, max_size=2, resource=resource("RandomString"))
    policy = resource(
        "ScalingPolicy",
        auto_scaling_group_id=ref("group"),
        adjustment_type="change_in_capacity",
        scaling_adjustment=1,
    )
    inline(
        "up", "app", "--yes", "-t", setpoint.write("main.yaml", template({"group": group, "more": policy}))
    )
    assert "1 to create" in inline("signal", "app", "more", status=2).stdout
    assert "The group is scaled" in inline("signal", "app", "more", "--yes").stdout
    assert "stays at 2" in inline("signal", "app", "more", "--yes").stdout
    for words, said in [
        (["mor"], "Did you mean 'more'"),
        (["group"], "takes no signals"),
        (["more", "--data", "{"], "not valid JSON"),
        (["more", "--data", '"caf\udce9"'], "not UTF-8"),
        (["more", "--data-file", setpoint.folder / "none"], "Cannot read"),
        (["more", "--data-file", setpoint.write("empty", "")], "has no body"),
    ]:
        assert said in inline("signal", "app", *words, status=2).stderr


@pytest.mark.slow
def test_an_unusable_address_is_refused_before_anything_changes(setpoint, inline):
    words = ["up", "app", "--yes", "-t", setpoint.write("main.yaml", WAITING), "--signal-url"]
    for url in ("127.0.0.1:80", "http://127.0.0.1:99999", "http://127.0.0.1/$(id)", "https://127.0.0.1"):
        inline(*words, url, status=2)
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert (
            "Cannot listen" in inline(*words, f"http://127.0.0.1:{taken.getsockname()[1]}", status=2).stderr
        )
    assert json.loads(inline("list", "-f", "json").stdout) == []
