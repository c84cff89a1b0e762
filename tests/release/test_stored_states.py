"""State that a release stored opens, whole, in this version. The folders in `states/` never change.

Their keys and secrets were generated for them, and open nothing else.
"""

import json
import shutil
from pathlib import Path

import pytest

import setpoint
from setpoint.sandbox.server import Sandbox
from tests.release.make_state import digests
from tests.support.command import Command

STATES = sorted(Path(__file__).with_name("states").iterdir())


def test_this_version_has_stored_one():
    assert setpoint.__version__ in [state.name for state in STATES]


@pytest.mark.parametrize("state", STATES, ids=lambda state: state.name)
@pytest.mark.slow
def test_an_interrupted_update_is_finished(state, tmp_path):
    shutil.copytree(state, tmp_path, dirs_exist_ok=True)
    command, before = Command(tmp_path), json.loads((state / "outputs.json").read_text())

    def run(*words):
        return command.json(*words, "--sandbox")

    def census():
        made = Sandbox(tmp_path / "state.db.sandbox/cloud.db").inventory()
        return [len(made[kind]) for kind in ("server", "volume", "keypair")]

    assert [(each["stack_status"], each["interrupted"]) for each in run("list")] == [("UPDATE_FAILED", True)]
    ids = {row["resource_name"]: row["physical_resource_id"] for row in run("resources", "shop")}
    assert (ids["members/1/box"], census()[0]) == ("", 2)

    assert run("resume", "shop")["stack_status"] == "UPDATE_COMPLETE"
    after = run("outputs", "shop")
    assert (len(after["secrets"]), census()) == (2, [2, 2, 1])
    assert digests(after | {"secrets": after["secrets"][:1]}) == before
    kept = {row["resource_name"]: row["physical_resource_id"] for row in run("resources", "shop")}
    assert all(kept[path] == physical_id for path, physical_id in ids.items() if physical_id)
    assert run("plan", "shop", "--existing", "--converge")["changes"] == []
    assert run("events", "shop")[0]["resource_status"] == "CREATE_IN_PROGRESS"

    run("destroy", "shop", "--yes")
    assert census() == [0, 0, 0]
