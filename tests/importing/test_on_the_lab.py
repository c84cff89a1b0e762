"""Stacks that the real Heat made, and both ways in the manual to make it let go."""

import asyncio
import os
import shutil
import subprocess

import pytest
import yaml

from tests.support.api import wait_for
from tests.support.command import Command
from tests.support.lab import environ
from tests.support.lab_api import HEAT, lab_client
from tests.support.shared import LAB_CLOUDS, ROOT, WORKLOADS, require

pytestmark = [pytest.mark.lab, pytest.mark.timeout(1200)]

KINDS = ROOT / "tests/importing/kinds"


class Heat:
    """It is driven by the `openstack` command, since that decides how Heat stores a user's files."""

    def __init__(self, config):
        self.api = lab_client(HEAT, config)
        self._variables = {k: v for k, v in os.environ.items() if not k.startswith("OS_")} | environ(config)

    def __call__(self, *words):
        command = [require(LAB_CLOUDS.parent / "venv/bin/openstack"), "stack", *map(str, words)]
        done = subprocess.run(command, env=self._variables, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    def create(self, *options):
        self("create", "app", *options)
        [stack] = self.api.get("/stacks")["stacks"]
        self.path = f"/stacks/app/{stack['id']}"

    def ends(self, state):
        def status():
            shown = self.api.get(self.path, resolve_outputs=False)["stack"]
            return shown if shown["stack_status"] in (state, state.replace("COMPLETE", "FAILED")) else None

        shown = wait_for(status, 600)
        assert shown["stack_status"] == state, shown["stack_status_reason"]

    def stacks(self):
        return self.api.get("/stacks", show_nested=True)["stacks"]

    def history(self):
        return self.api.get(f"{self.path}/events", nested_depth=5)["events"]

    def remove_all(self):
        while left := self.stacks():
            ids = {each["id"] for each in left}
            tops = {each["id"]: each["stack_name"] for each in left if each["parent"] not in ids}
            for stack_id, name in tops.items():
                self.api.send("DELETE", f"/stacks/{name}/{stack_id}").raise_for_status()
            wait_for(lambda tops=tops: not tops.keys() & {each["id"] for each in self.stacks()}, 200)


@pytest.fixture
def private_network():
    return False


@pytest.fixture
def heat(lab_rig):
    yield (heat := Heat(lab_rig.config))
    heat.remove_all()


@pytest.fixture
def setpoint(lab_rig, tmp_path):
    return Command(tmp_path, environ(lab_rig.config))


@pytest.fixture
def objects(lab_rig):
    """Gives the ids of all that the project owns."""
    return lambda: {kind: set(items) for kind, items in asyncio.run(lab_rig.inventory()).items()}


def take_over(setpoint, heat, files):
    """It must leave Heat alone, and give an empty plan and Heat's outputs. Gives the warnings."""
    history = heat.history()
    imported = setpoint.json("import", "app", "--from-heat", "app", "--yes")
    assert heat.history() == history
    assert setpoint.json("outputs", "app") == heat.api.outputs(heat.path)
    assert "up to date" in setpoint("plan", "app", "--existing").stdout
    assert setpoint.json("plan", "app", *files)["changes"] == []
    return imported["warnings"]


def grow(setpoint, count):
    """Gives the paths that are new. Nothing else may get another id."""
    before = setpoint.ids("app")
    setpoint("up", "app", "--existing", "--parameter", f"count={count}", "--yes")
    after = setpoint.ids("app")
    assert before.items() <= after.items()
    return after.keys() - before.keys()


@pytest.mark.parametrize(
    ("name", "group"), [pytest.param("nested", "members", marks=pytest.mark.smoke), ("app", "nodes")]
)
def test_a_benchmark_is_imported_abandoned_grown_and_destroyed(setpoint, heat, objects, name, group):
    files, empty = ("-t", WORKLOADS / f"{name}.yaml", "--parameter", "count=2"), objects()
    heat.create(*files)
    heat.ends("CREATE_COMPLETE")
    made = objects()

    assert take_over(setpoint, heat, files) == []
    setpoint("import", "app", "--release", "--yes")

    assert heat.stacks() == []
    assert objects() == made
    assert setpoint.json("drift", "app")["drift"] == []
    assert {path.split("/")[1] for path in grow(setpoint, 3)} == {"2"}
    [output] = setpoint.json("outputs", "app").values()
    assert len(set(output)) == 3 and f"{group}/2" in setpoint.ids("app")
    setpoint("destroy", "app", "--yes")
    assert objects() == empty


def test_many_kinds_are_imported_and_retained(setpoint, heat, objects, tmp_path):
    hidden, empty = ("--parameter", "password=open sesame"), objects()
    mine = shutil.copytree(KINDS, tmp_path / "mine")
    heat.create("-t", mine / "stack.yaml", "-e", mine / "env.yaml", *hidden)
    wait_for(lambda: heat.api.resources(heat.path)["ready"]["resource_status"] == "CREATE_IN_PROGRESS")
    heat.api("POST", f"{heat.path}/resources/handle/signal", {"data": "up"})
    heat.ends("CREATE_COMPLETE")
    # The last name is removed too, so that no gap shows it.
    heat("update", "app", "--existing", "--parameter", "count=1", "--parameter", "removed=0,2", "--wait")
    heat("update", "app", "--existing", "--parameter", "removed=", "--wait")
    heat.api("POST", f"{heat.path}/resources/grow/signal")
    pool = heat.api.nested(heat.path, "pool")
    wait_for(
        lambda: (
            heat.api.get(pool)["stack"]["stack_status"] == "UPDATE_COMPLETE"
            and len(heat.api.resources(pool)) == 2
        )
    )
    wait_for(
        lambda: (
            not heat.api.get(f"{heat.path}/resources/pool/metadata")["metadata"].get("scaling_in_progress")
        )
    )
    made = objects()

    command = ("import", "app", "--from-heat", "app", "--yes")
    assert "keeps the value" in setpoint(*command, "--parameter", "password=sesame", status=2).stderr
    assert setpoint.json("list") == []
    # The files are in another folder than those that Heat was given.
    files = ("-t", KINDS / "stack.yaml", "-e", KINDS / "env.yaml", "--parameter", "count=1", *hidden)
    warnings = take_over(setpoint, heat, files)  # Heat's export has the hidden parameter.
    assert [each.split()[0] for each in warnings] == ["deployments/only", "grow", "handle", "server"]

    heat.api("POST", f"{heat.path}/resources/grow/signal")
    wait_for(
        lambda: (
            len(heat.api.resources(pool)) == 3
            and not any("PROGRESS" in it["stack_status"] for it in heat.stacks())
        )
    )
    assert "Heat has changed" in setpoint("destroy", "app", "--yes", status=1).stdout
    assert "Import it again" in setpoint("import", "app", "--release", "--yes", status=2).stderr
    setpoint(*command)
    released = setpoint.json("import", "app", "--release", "--yes")

    assert {each["resource"] for each in released["cut_off"]} == {"grow", "handle", "server"}
    assert heat.stacks() == []
    assert objects() == made
    assert grow(setpoint, 2) == {"group/3"}
    setpoint("destroy", "app", "--yes")
    assert objects() == empty


def test_a_group_of_servers_is_retained(setpoint, heat, objects, tmp_path):
    mine, empty = shutil.copytree(WORKLOADS, tmp_path / "mine"), objects()
    heat.create("-t", mine / "app.yaml")
    heat.ends("CREATE_COMPLETE")
    made = objects()
    setpoint("import", "app", "--from-heat", "app", "--yes")

    retain_and_delete(heat, mine / "app.yaml")

    assert objects() == made
    assert len(heat.stacks()) == 2  # The group and its member stay in Heat, with no parent.
    assert setpoint.json("drift", "app")["drift"] == []
    setpoint("destroy", "app", "--yes")
    assert objects() == empty


def retain_and_delete(heat, path):
    template = yaml.safe_load(path.read_text())
    for resource in template["resources"].values():
        resource["deletion_policy"] = "Retain"
    (retained := path.with_name("retained.yaml")).write_text(yaml.safe_dump(template, sort_keys=False))
    preview = yaml.safe_load(heat("update", "app", "--existing", "-t", retained, "--dry-run", "-f", "yaml"))
    print(preview)
    heat("update", "app", "--existing", "-t", retained, "--wait")
    heat("delete", "app", "--yes", "--wait")
