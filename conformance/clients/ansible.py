"""The modules `stack` and `stack_info` of Ansible's OpenStack collection. Each task of the play is a case."""

import contextlib
import json
import os
from collections.abc import Iterator
from pathlib import Path

from conformance.clients.target import STACKS, Client, Results, Target
from conformance.tenancy import FOLDER
from lab import processes
from lab.install import install_beside, site_packages
from lab.settings import BIN

PACKAGES = ("ansible==12.3.0",)
SDK_VERSION = "4.8.0"
"""The collection does not load the lab's newer openstacksdk."""
VENV = FOLDER / "ansible"


@contextlib.contextmanager
def installed(_folder: Path) -> Iterator[Client]:
    install_beside(VENV, PACKAGES)
    if not (site_packages(VENV) / f"openstacksdk-{SDK_VERSION}.dist-info").exists():
        pip = [BIN / "pip", "--python", VENV / "bin/python", "install", "--no-compile"]
        processes.run([*pip, f"openstacksdk=={SDK_VERSION}"], env=os.environ)
    yield run


def run(target: Target) -> Results:
    variables = {"ansible_python_interpreter": str(VENV / "bin/python"), "network": target.name}
    command = [
        VENV / "bin/ansible-playbook",
        "-i",
        "localhost,",
        "-e",
        json.dumps(variables),
        STACKS / "play.yml",
    ]
    [play] = json.loads(target.run(command, {"ANSIBLE_STDOUT_CALLBACK": "ansible.posix.json"}))["plays"]
    outcomes = {task["task"]["name"]: task["hosts"]["localhost"] for task in play["tasks"]}
    return {name: json.dumps(outcome) if outcome.get("failed") else "" for name, outcome in outcomes.items()}
