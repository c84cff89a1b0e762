"""The runner of Heat's suites leaves the lab as it found it."""

import subprocess
import sys

import pytest

from conformance import baseline
from conformance.tenancy import tenancy
from lab.client import Login
from tests.support.api import Client, wait_for
from tests.support.lab import fresh_project
from tests.support.lab_api import HEAT, lab_client, served_on_the_lab
from tests.support.shared import ROOT
from tests.support.templates import value


@pytest.fixture(params=["setpoint", "heat"])
def address(request, tmp_path):
    if request.param == "heat":
        yield HEAT
    else:
        with served_on_the_lab(tmp_path) as (address, _):
            yield address


def client_of(address, user):
    login = Login(user)
    return Client(address, login.token, login.project)


def conformance(*words):
    return subprocess.run(
        [sys.executable, "-m", "conformance", *words], cwd=ROOT, capture_output=True, text=True
    )


@pytest.mark.lab
@pytest.mark.smoke
async def test_a_run_deletes_its_own_stacks_and_no_others(address):
    endpoint, admin = f"{address}/v1/%(project_id)s", client_of(address, "admin")
    async with fresh_project(private_network=False) as member:
        bystander = lab_client(address, member)
        stack = bystander.create({"v": value(1)}, "made-before")
        try:
            with tenancy(endpoint) as name:
                users = {name, f"{name}-admin"}
                for user in users:
                    client_of(address, user).create({"v": value(1)}, user)
                assert {"made-before", *users} <= set(client_of(address, f"{name}-admin").names())
            assert not users & set(admin.names())

            done = conformance("--endpoint", endpoint, "test_admin_simple_stack_actions")
            assert done.stdout.splitlines()[-1:] == ["1 passed, 0 failed"], done.stdout + done.stderr
            assert bystander.get(stack)["stack"]["stack_status"] == "CREATE_COMPLETE"
        finally:
            bystander.send("DELETE", stack)
            wait_for(lambda: not bystander.names())


def test_the_baseline_is_written_as_it_was_read(tmp_path, monkeypatch):
    rows, original = baseline.read(), baseline.FILE
    monkeypatch.setattr(baseline, "FILE", tmp_path / "baseline.tsv")
    baseline.write(rows.values())
    assert baseline.read() == rows
    assert len(rows) == len(original.read_text().splitlines()) - 1


@pytest.mark.parametrize("words", [["("], ["--endpoint", "127.0.0.1"], ["--heat", "--endpoint", "x"]])
def test_bad_arguments_are_refused(words):
    done = conformance(*words)
    assert (done.returncode, "Traceback" in done.stderr) == (2, False)
