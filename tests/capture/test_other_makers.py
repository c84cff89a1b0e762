"""Projects that Heat, OpenTofu and the `openstack` client have built on the lab, captured and copied."""

import asyncio
import json
import os
import runpy
import subprocess
from collections import Counter
from contextlib import ExitStack, suppress
from functools import partial
from types import SimpleNamespace

import pytest

from benchmarks.runners import OpenTofu
from tests.support.capturing import as_copy, captured_exactly, text_of, topology, unmanaged
from tests.support.command import PROGRAM
from tests.support.lab import environ, lab_config
from tests.support.rig import Rig
from tests.support.shared import LAB_CLOUDS, SHARED, require

pytestmark = [pytest.mark.lab, pytest.mark.long, pytest.mark.timeout(1200)]

CASES = SHARED / "parity/cases.jsonl"
OPENSTACK = str(LAB_CLOUDS.parent / "bin/openstack")
BY_THE_CLIENT = """
network create inside
subnet create in --network inside --subnet-range 10.8.0.0/24 --allocation-pool start=10.8.0.20,end=10.8.0.99
router create edge --external-gateway public
router add subnet edge in
security group create ssh
security group rule create ssh --protocol tcp --dst-port 22
port create vip --network inside --fixed-ip ip-address=10.8.0.10
port create db --network inside --security-group ssh --allowed-address ip-address=10.8.0.10
floating ip create public --port db
volume create data --size 1
server create db --flavor m1.tiny --image cirros --boot-from-volume 1 --port db --network inside --wait
server add volume db data
server create web --flavor m1.tiny --image cirros --network inside --security-group ssh --wait
"""


@pytest.fixture
def parity():
    """The check of third-party templates, which knows how to give each what it presupposes."""
    return SimpleNamespace(**runpy.run_path(str(require(SHARED / "parity/parity"))))


@pytest.fixture
def projects(parity, tmp_path):
    """Two empty projects, each with a rig and with Heat's client."""
    with ExitStack() as exits:

        def delete_any_stack(heat):
            with suppress(parity.Failure):  # Heat lists a deleted stack for a while.
                heat.destroy()

        def make(folder):
            project, config = parity.Project(parity.Login("admin"), exits), lab_config("demo")
            config["auth"] |= {"username": project.name, "project_name": project.name}
            rig = Rig(config, folder)
            exits.enter_context(rig.store)
            heat = parity.Heat([OPENSTACK, "stack"], project, str(folder))
            exits.callback(delete_any_stack, heat)
            return SimpleNamespace(rig=rig, heat=heat, project=project)

        yield make(tmp_path / "first"), make(tmp_path / "second")


async def assert_captured_and_copied(first, second, folder):
    original = await topology(first.rig)
    found = await captured_exactly(first.rig)
    (folder / "captured.yaml").write_text(text_of(found))
    await second.rig.up(as_copy(found))
    assert await topology(second.rig) == original
    await second.rig.destroy()
    await second.rig.eventually(second.rig.census, Counter())
    await asyncio.to_thread(second.heat.up, ["-t", str(folder / "captured.yaml")], False)
    assert await topology(second.rig) == original
    await asyncio.gather(asyncio.to_thread(second.heat.destroy), first.rig.destroy())
    for rig in (first.rig, second.rig):
        await rig.eventually(rig.census, Counter())


def cases():
    lines = CASES.read_text().splitlines() if CASES.exists() else []
    return [pytest.param(case, id=case["id"]) for case in map(json.loads, lines)]


@pytest.mark.parametrize("case", cases())
async def test_what_heat_has_abandoned(parity, projects, case, tmp_path):
    first, second = projects
    for kind, name, *body in case["needs"]:
        for each in projects if kind in ("flavor", "image") else [first]:
            if not (kind == "flavor" and each is second):
                each.project.provide(kind, name, body[0] if body else {})
            else:
                access = {"addTenantAccess": {"tenant": second.project.id}}
                each.project.admin("compute", "POST", f"/flavors/{first.project.ids[name]}/action", access)
    root, parameters = (
        (SHARED / "corpus/repos" / case["root"]).resolve(),
        first.project.fill(case["parameters"]),
    )
    files = [root / each for each in case["environment_files"]]
    if "environment" in case:
        files.append(tmp_path / "own.yaml")
        files[-1].write_text(json.dumps(case["environment"]).replace("{root}", str(root)))
    if files:  # In Heat an environment file wins over --parameter.
        files.append(tmp_path / "parameters.yaml")
        files[-1].write_text(json.dumps({"parameters": parameters}))
    options = ["-t", str(root / case["template"]), *(word for each in files for word in ("-e", str(each)))]
    options += [f"--parameter={name}={value}" for name, value in parameters.items()]
    if case.get("older_nova"):  # The lab's Heat cannot make it, so Setpoint does, in another state.
        maker = parity.Command(PROGRAM, first.project, str(tmp_path))
        await asyncio.to_thread(maker.up, options, case.get("signals", False))
        await assert_captured_and_copied(first, second, tmp_path)
        return
    before = await unmanaged(first.rig)
    await asyncio.to_thread(first.heat.up, options, False)
    assert await unmanaged(first.rig) <= before

    async def stacks():
        return (await first.rig.request("orchestration", "get", "/stacks"))["stacks"]

    async def is_listed(stack_id):
        return any(each["id"] == stack_id for each in await stacks())

    # Heat does not abandon an `OS::Heat::Stack` with its parent.
    while left := sorted(await stacks(), key=lambda each: len(each["stack_name"])):
        path = f"/stacks/{left[0]['stack_name']}/{left[0]['id']}"
        await asyncio.to_thread(first.project.api, "orchestration", "DELETE", f"{path}/abandon")
        await first.rig.eventually(partial(is_listed, left[0]["id"]), False)
    await assert_captured_and_copied(first, second, tmp_path)


async def test_what_the_client_has_made(projects, tmp_path):
    first, second = projects
    variables = {key: value for key, value in os.environ.items() if not key.startswith("OS_")}
    for line in BY_THE_CLIENT.strip().splitlines():
        command = [OPENSTACK, *line.split()]
        await asyncio.to_thread(
            subprocess.run, command, env=variables | environ(first.rig.config), check=True
        )
    assert await first.rig.census() >= Counter(server=2, volume=2, floatingip=1)
    await assert_captured_and_copied(first, second, tmp_path)


async def test_what_opentofu_has_made(projects, tmp_path):
    first, second = projects
    (folder := tmp_path / "tofu").mkdir()
    await asyncio.to_thread(OpenTofu("app", first.rig.config, folder).run, "create", 2)
    await assert_captured_and_copied(first, second, tmp_path)
