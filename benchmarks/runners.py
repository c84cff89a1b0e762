"""Each tool that can run a workload. `run` takes a phase and the count that it should end with."""

import shutil
import subprocess
import sys
import time
from pathlib import Path

from benchmarks.measuring import SETPOINT, Cost, clean_environment, cost_of
from tests.support.lab import environ
from tests.support.lab_api import HEAT, lab_client
from tests.support.shared import LAB_CLOUDS, ROOT, WORKLOADS

TOFU = ROOT / ".tools/opentofu"
TICKS = 100


class Setpoint:
    def __init__(self, workload, member, folder, **variables):
        self._template = WORKLOADS / f"{workload}.yaml"
        self._variables = clean_environment(
            **environ(member), **variables, SETPOINT_STATE=folder / "state.db"
        )

    def run(self, phase, count, *options):
        up = ["up", "bench", "-t", self._template, "--parameter", f"count={count}", *options]
        words = ["destroy", "bench"] if phase == "delete" else up
        return cost_of([SETPOINT, *words, "--yes"], env=self._variables)


class Floor:
    def __init__(self, _workload, member, _folder):
        self._variables = clean_environment(**environ(member))

    def run(self, phase, count):
        if phase == "repeat":
            return Cost(0, 0)
        return cost_of(
            [sys.executable, "-m", "benchmarks.floor", phase, count], env=self._variables, cwd=ROOT
        )


class OpenTofu:
    def __init__(self, workload, member, folder):
        if not TOFU.exists():
            packages = ["opentofu", "terraform-provider-openstack"]
            subprocess.run(
                ["micromamba", "create", "-qy", "-p", TOFU, "-c", "conda-forge", *packages], check=True
            )
        shutil.copy(WORKLOADS / f"{workload}.tf", folder)
        variables = environ(member)
        variables["OS_AUTH_URL"] = variables["OS_AUTH_URL"].removesuffix("/v3") + "/v3"
        self._options = {"cwd": folder, "env": clean_environment(**variables, CHECKPOINT_DISABLE=1)}
        cost_of([TOFU / "bin/tofu", "init", f"-plugin-dir={TOFU}/plugins"], **self._options)

    def run(self, phase, count):
        verb = "destroy" if phase == "delete" else "apply"
        options = ["-auto-approve", "-parallelism=50", f"-var=nodes={count}"]
        return cost_of([TOFU / "bin/tofu", verb, *options], **self._options)


class Heat:
    """Timed from the request until the status is final. Its login is left out."""

    def __init__(self, workload, member, _folder):
        self._client, self._path = lab_client(HEAT, member), None
        files = {path.name: path.read_text() for path in WORKLOADS.glob("*.yaml")}
        self._body = {"template": files[f"{workload}.yaml"], "files": files}

    def run(self, phase, count):
        body, client = self._body | {"parameters": {"count": count}}, self._client
        before = self._stack()
        cpu, began = _heat_cpu(), time.perf_counter()
        if phase == "create":
            stack = client("POST", "/stacks", body | {"stack_name": "bench"}, status=201)["stack"]
            self._path = f"/stacks/bench/{stack['id']}"
        elif phase == "delete":
            client("DELETE", self._path, status=204)
        else:
            client.send("PUT", self._path, body).raise_for_status()
        while (now := self._stack()) and (now == before or now[0].endswith("IN_PROGRESS")):
            time.sleep(0.25)
        assert not now or now[0].endswith("COMPLETE"), now
        return Cost(time.perf_counter() - began, _heat_cpu() - cpu)

    def _stack(self):
        """From the listing, which costs Heat less than showing the stack does."""
        stacks = self._client.get("/stacks")["stacks"]
        return stacks and [stacks[0][key] for key in ("stack_status", "updated_time", "stack_status_reason")]


def heat_processes():
    return [(LAB_CLOUDS.parent / f"run/heat-{part}.pid").read_text().split()[0] for part in ("api", "engine")]


def with_descendants(pid):
    children = subprocess.run(["ps", "-o", "pid=", "--ppid", str(pid)], capture_output=True, text=True).stdout
    return [pid, *(each for child in children.split() for each in with_descendants(child))]


def _heat_cpu():
    pids = (pid for parent in heat_processes() for pid in with_descendants(parent))
    stats = (Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split() for pid in pids)
    return sum(int(fields[11]) + int(fields[12]) for fields in stats) / TICKS
