"""The Python API has what the commands have for a team."""

import json

import pytest

import setpoint
from tests.support.rig import template
from tests.support.samples import value, volume
from tests.support.states import migrated_state
from tests.support.team import output_ids, strings


@pytest.fixture
def cloud(tmp_path):
    files = {
        "a.yaml": template({"data": volume(), "logs": volume()}, outputs=output_ids("data")),
        "b.yaml": template({"note": value({"get_param": "data"})}, parameters=strings("data")),
        "stacks.yaml": {
            "stacks": {
                "a": {"template": "a.yaml"},
                "b": {"template": "b.yaml", "inputs": {"data": {"output": ["a", "data"]}}},
            }
        },
    }
    for name, document in files.items():
        (tmp_path / name).write_text(json.dumps(document))
    return setpoint.Cloud(sandbox=True, state=migrated_state(tmp_path), stacks_file=tmp_path / "stacks.yaml")


@pytest.mark.slow
def test_linked_stacks_protection_history_and_a_backup(cloud, tmp_path):
    part = setpoint.plan("a", targets=["logs"], cloud=cloud)
    assert [(each.resource, each.after["size"]) for each in part.changes] == [("logs", 1)]
    setpoint.apply(part, lock_timeout_minutes=1)
    plans = setpoint.plan_all(cloud=cloud)
    assert "known after apply" in plans["b"].changes[0].after["value"]
    setpoint.apply(plans)
    assert setpoint.drift("a", cloud=cloud) == [] and not setpoint.plan("b", cloud=cloud).changes

    setpoint.protect("a", "data", cloud=cloud)
    assert [each["action"] for each in setpoint.history("a", cloud=cloud)] == ["protect", "create", "create"]
    assert setpoint.stored_template("a", revision=1, cloud=cloud) == (tmp_path / "a.yaml").read_text()
    with pytest.raises(setpoint.SetpointError, match="blocked"):
        setpoint.apply(setpoint.plan_all(destroy=True, cloud=cloud))
    setpoint.export_state(tmp_path / "backup", cloud=cloud)
    setpoint.unprotect("a", "data", cloud=cloud)
    with pytest.raises(setpoint.SetpointError, match="Stack b uses the output data"):
        setpoint.destroy("a", cloud=cloud)
    setpoint.apply(setpoint.plan_all(destroy=True, cloud=cloud))

    restored = setpoint.Cloud(sandbox=True, state=tmp_path / "restored.db")
    setpoint.import_state(tmp_path / "backup", cloud=restored)
    assert setpoint.history("a", cloud=restored)[0]["action"] == "protect"
