"""`setpoint sandbox`."""

import json
import shlex
import subprocess
import sys

import pytest
from click.testing import CliRunner

from setpoint.cli.main import main
from setpoint.cloud.connect import connect
from setpoint.sandbox.server import Sandbox
from tests.support.rig import template
from tests.support.servers import ref, resource, server

NETWORK_ID = "0a7b5b66-8c0e-4d0c-9a53-2f5d1b0c7e11"


@pytest.fixture
def run(tmp_path):
    def run(line, status=0):
        result = CliRunner().invoke(main, [*shlex.split(line), "--state", str(tmp_path / "state.db")])
        assert result.exit_code == status, result.output
        assert isinstance(result.exception, SystemExit | None)
        return result.output

    return run


def test_a_template_for_another_cloud_is_rehearsed_and_reset_drops_it(run, tmp_path):
    resources = {
        "vm": server(
            image="Ubuntu 24.04",
            flavor="c4",
            key_name="mine",
            availability_zone="az2",
            security_groups=["ssh"],
            networks=[{"subnet": "inner", "fixed_ip": "192.168.7.9", "floating_ip": ref("public")}],
        ),
        "public": resource("Neutron::FloatingIP", floating_network=NETWORK_ID),
        "disk": resource("Cinder::Volume", size=1, volume_type="ssd", availability_zone="az2"),
    }
    path = tmp_path / "t.json"
    path.write_text(json.dumps(template(resources)))
    assert "Ubuntu 24.04" in run(f"up s -t {path} --sandbox --yes", status=2)

    for words in (
        "image 'Ubuntu 24.04' cirros",
        "flavor c4 --vcpus 4",
        "key-pair mine",
        "availability-zone az2",
        "security-group ssh",
        "volume-type ssd",
        f"external-network ext --id {NETWORK_ID}",
        "network lan --cidr 192.168.7.0/24 --subnet inner",
    ):
        run(f"sandbox add {words}")
    listed = json.loads(run("sandbox list -f json"))
    assert {"kind": "external-network", "name": "ext", "id": NETWORK_ID} in listed
    assert [row["name"] for row in listed].count("cirros") == 1
    run("sandbox quota compute.cores=3")
    assert "cores" in run(f"plan s -t {path} --sandbox")
    run("sandbox quota compute.cores=-1")
    run(f"up s -t {path} --sandbox --yes")

    run("sandbox reset", status=2)
    run("sandbox reset --yes")
    assert "Ubuntu" not in run("sandbox list")
    assert json.loads(run("list --sandbox -f json")) == []


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("add image x --vcpus 2", "does not apply"),
        ("add image x --id 7", "not a valid UUID"),
        ("add image ''", "printable"),
        ("add flavor x --id 1", "is taken"),
        ("add flavor m1.tiny --vcpus 2", "already"),
        ("add network x --cidr 10.0.0.1", "CIDR"),
        ("quota compute.cores=1 compute.core=1", "compute.cores"),
        ("host stop cmp9", "no host cmp9"),
        ("quota compute.cores=many", "not a valid integer"),
    ],
)
def test_bad_input_changes_nothing(run, words, message):
    before = run("sandbox list"), run("sandbox quota")
    assert message in run(f"sandbox {words}", status=2)
    assert (run("sandbox list"), run("sandbox quota")) == before


async def test_a_host_is_added_stopped_and_started(run, tmp_path):
    run("sandbox add host big --vcpus 64")
    for switch, state in (("stop", "down"), ("start", "up")):
        run(f"sandbox host {switch} big")
        sandbox = Sandbox(tmp_path / "state.db.sandbox" / "cloud.db")
        async with sandbox, connect(config=sandbox.cloud_config("admin")) as cloud:
            [service] = await cloud.compute.listing("/os-services", "services", {"host": "big"})
        assert service["state"] == state


def test_reset_mends_a_damaged_sandbox(run, tmp_path):
    (folder := tmp_path / "state.db.sandbox").mkdir()
    for name in ("cloud.db", "state.db"):
        (folder / name).write_text("This is not a database, although it is long enough to be taken for one.")
    assert "cloud.db" in run("sandbox list", status=1)
    run("sandbox reset --yes")
    assert "cirros" in run("sandbox list")


async def test_a_served_sandbox_shows_what_is_added_meanwhile(run, tmp_path, monkeypatch):
    words = [sys.executable, "-m", "setpoint", "sandbox", "serve", "--state", tmp_path / "state.db"]
    with subprocess.Popen(words, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True) as serving:  # noqa: ASYNC220
        try:
            while (line := serving.stdout.readline()).startswith("export "):
                monkeypatch.setenv(*shlex.split(line)[1].split("=", 1))
            monkeypatch.delenv("OS_CLOUD", raising=False)
            run("sandbox add flavor c4 --id 44")
            async with connect() as cloud:
                assert await cloud.resolve("nova.flavor", "c4") == "44"
        finally:
            serving.terminate()
    assert serving.returncode == 0
