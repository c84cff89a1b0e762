"""Each of Rally's scenarios for Heat, once."""

import contextlib
import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from conformance.clients.target import STACKS, Client, Results, Target
from conformance.tenancy import FOLDER
from lab.configuration import write_ini
from lab.install import install_beside
from lab.processes import LabError
from lab.settings import AUTH_URL, PASSWORD

PACKAGES = ("rally-openstack==4.1.0", "rally==5.1.1")
VENV = FOLDER / "rally"
_ACTIONS = ("create", "update", "delete", "check", "suspend", "resume", "snapshot", "restore", "scale")


@contextlib.contextmanager
def installed(_folder: Path) -> Iterator[Client]:
    install_beside(VENV, PACKAGES)
    yield run


def scenarios(network: str) -> dict[str, dict[str, Any]]:
    """The arguments of each."""
    plain = {"template_path": str(STACKS / "word.yaml")}
    served = {"template_path": str(STACKS / "pool.yaml"), "parameters": {"network": network}}
    return {
        "Authenticate.validate_heat": {"repetitions": 1},
        "HeatStacks.create_and_list_stack": plain,
        "HeatStacks.create_and_delete_stack": plain,
        "HeatStacks.create_check_delete_stack": served,
        "HeatStacks.create_update_delete_stack": plain
        | {"updated_template_path": served["template_path"], "updated_parameters": served["parameters"]},
        "HeatStacks.create_stack_and_scale": served | {"output_key": "grow_url", "delta": 1},
        "HeatStacks.create_suspend_resume_delete_stack": served,
        "HeatStacks.create_snapshot_restore_delete_stack": plain,
        "HeatStacks.create_stack_and_show_output": plain | {"output_key": "said"},
        "HeatStacks.create_stack_and_show_output_via_API": plain | {"output_key": "said"},
        "HeatStacks.create_stack_and_list_output": plain,
        "HeatStacks.create_stack_and_list_output_via_API": plain,
        "HeatStacks.list_stacks_and_resources": {},
        "HeatStacks.list_stacks_and_events": {},
    }


def run(target: Target) -> Results:
    folder, chosen = target.folder, scenarios(target.name)
    timeouts = {f"heat_stack_{action}_timeout": 180 for action in _ACTIONS}
    database = {"connection": f"sqlite:///{folder}/rally.db"}
    write_ini(folder / "rally.conf", {"database": {**database}, "openstack": {**timeouts}})
    user = dict.fromkeys(("username", "project_name"), target.name) | {"password": PASSWORD}
    user |= dict.fromkeys(("user_domain_name", "project_domain_name"), "Default")
    cloud = {"auth_url": AUTH_URL, "region_name": target.name, "endpoint_type": "public", "users": [user]}
    (folder / "cloud.json").write_text(json.dumps({"existing@openstack": cloud}))
    subtasks = [
        {
            "title": name,
            "scenario": {name: arguments},
            "runner": {"serial": {"times": 1}},
            "contexts": {} if arguments else {"stacks": {"stacks_per_tenant": 1, "resources_per_stack": 2}},
        }
        for name, arguments in chosen.items()
    ]
    (folder / "task.json").write_text(json.dumps({"version": 2, "title": "Heat", "subtasks": subtasks}))
    rally = [VENV / "bin/rally", "--config-file", "rally.conf"]
    target.run([*rally, "db", "create"])
    target.run([*rally, "env", "create", "--name", "lab", "--spec", "cloud.json"])
    stopped = ""
    try:
        target.run([*rally, "task", "start", "task.json"])
    except LabError as error:  # Also if only one scenario has failed.
        stopped = str(error)
    target.run([*rally, "task", "report", "--json", "--out", "report.json"])
    [task] = json.loads((folder / "report.json").read_text())["tasks"]
    ran = {each["title"]: _failure(each["workloads"][0]) for each in task["subtasks"] if each["workloads"]}
    return {name: ran.get(name, stopped or "it was not run") for name in chosen}


def _failure(workload: dict[str, Any]) -> str:
    errors = [each["error"][1] for each in workload["data"] if each["error"]]
    errors += [
        str(step["error"])
        for context in workload["contexts_results"]
        for step in (context["setup"], context["cleanup"])
        if step["error"]
    ]
    return " ".join(errors) or ("" if workload["data"] else "it had no iteration")
