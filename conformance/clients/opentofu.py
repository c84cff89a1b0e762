"""The resource `openstack_orchestration_stack_v1` of OpenTofu's OpenStack provider."""

import contextlib
import json
import os
import shutil
from collections.abc import Iterator
from pathlib import Path

from conformance.clients.target import STACKS, Client, Results, Target, expect, in_turn
from conformance.tenancy import FOLDER
from lab import processes
from lab.install import is_installed

PACKAGES = ("opentofu=1.11.5", "terraform-provider-openstack=1.31.0")
PREFIX = FOLDER / "opentofu"
_STACK = "openstack_orchestration_stack_v1.app"


@contextlib.contextmanager
def installed(_folder: Path) -> Iterator[Client]:
    if not is_installed(PREFIX, wanted := " ".join(PACKAGES)):
        if not shutil.which("micromamba"):
            raise processes.LabError("OpenTofu comes from conda-forge, and micromamba is not on PATH")
        processes.say(f"installing {PACKAGES[0]}")
        processes.remove(PREFIX)
        channel = ["--override-channels", "-c", "conda-forge"]
        processes.run(["micromamba", "create", "-y", "-p", PREFIX, *channel, *PACKAGES], env=os.environ)
        (PREFIX / "installed.txt").write_text(wanted)
    yield run


def run(target: Target) -> Results:
    def tofu(*words: str, word: str = "two") -> str:
        variables = {"CHECKPOINT_DISABLE": "1", "TF_CLI_ARGS": "-no-color", "TF_VAR_word": word}
        return target.run([PREFIX / "bin/tofu", *words], variables)

    def stack() -> dict[str, object]:
        return dict(json.loads(tofu("output", "-json", "stack")))

    def apply(word: str, status: str) -> None:
        tofu("apply", "-auto-approve", word=word)
        tofu("apply", "-auto-approve", "-refresh-only", word=word)
        shown = stack()
        expect("the stack", [shown["status"], shown["said"], shown["tags"]], [status, word, ["a", "b"]])

    def take_over() -> None:
        stack_id = str(stack()["id"])
        tofu("state", "rm", _STACK)
        tofu("import", _STACK, stack_id)
        [resource] = json.loads(tofu("show", "-json"))["values"]["root_module"]["resources"]
        expect("the status", resource["values"]["status"], "UPDATE_COMPLETE")

    for name in ("main.tf", "word.yaml"):
        shutil.copy(STACKS / name, target.folder)
    tofu("init", f"-plugin-dir={PREFIX}/plugins")
    return in_turn(
        {
            "create": lambda: apply("one", "CREATE_COMPLETE"),
            "an empty plan": lambda: tofu("plan", "-detailed-exitcode", word="one"),
            "update": lambda: apply("two", "UPDATE_COMPLETE"),
            "import": take_over,
            "destroy": lambda: tofu("destroy", "-auto-approve"),
        }
    )
