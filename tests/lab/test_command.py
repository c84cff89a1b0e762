"""What the lab's command does without starting OpenStack."""

import ast
import os
import subprocess
import sys

import pytest

from lab.cli import DAEMONS, parse
from lab.extras import EXTRAS
from tests.support.shared import ROOT


@pytest.fixture
def lab(tmp_path):
    """With no site packages, as on a bare machine, and with an empty home."""

    def run(*words):
        command = [sys.executable, "-S", ROOT / "lab/lab", *words]
        variables = {"PATH": os.environ["PATH"], "LAB_HOME": str(tmp_path)}
        return subprocess.run(command, env=variables, cwd=tmp_path, capture_output=True, text=True)

    return run


def test_a_lab_that_was_never_up_is_stopped_and_goes_down(lab):
    status = lab("status")
    assert status.returncode == 1
    assert {line.split()[1] for line in status.stdout.splitlines()} == {"stopped"}
    assert lab("down").returncode == lab("down", "octavia").returncode == 0


@pytest.mark.parametrize(
    ("line", "said"),
    [
        ("up --with sahara", "there is no extra 'sahara'"),
        ("up --release train --with octavia", "there are: heat, metering, fleet"),
        ("up --release kilo", "invalid choice: 'kilo'"),
        ("env demo", "run `lab up`"),
        ("start cmp1", "run `lab up`"),
        ("smoke", "not running: mariadb"),
        ("logs keystone", "there is no"),
    ],
)
def test_what_cannot_be_done_is_explained(lab, line, said):
    done = lab(*line.split())
    assert done.returncode
    assert said in done.stderr
    assert "Traceback" not in done.stderr


def test_a_folder_keeps_its_release(lab, tmp_path):
    (tmp_path / "venv").mkdir()
    assert "has the release latest; train needs another LAB_HOME" in lab("up", "--release", "train").stderr
    (tmp_path / "release").write_text("train\n")
    assert "has the release train" in lab("up", "--release", "latest").stderr
    assert "there is no extra 'swift'" in lab("up", "--with", "swift").stderr


def test_the_cores_plugins_suit_the_oldest_python():
    for name in ("compute", "epmd", "loopback", "network", "volume", "wsgi"):
        path = ROOT / f"lab/plugins/lab_{name}.py"
        assert ast.parse(path.read_text(), path, feature_version=(3, 7)).body


def test_extras_add_up():
    assert parse(["up"]).extras == []
    assert parse(["up", "--heat", "--with", "octavia,swift"]).extras == ["heat", "octavia", "swift"]
    assert parse(["up", "--with", "all"]).extras == [name for name in EXTRAS if EXTRAS[name].in_all]


def test_each_daemon_has_its_own_port_and_the_manual_names_it():
    ports = [daemon.port for daemon in DAEMONS.values() if daemon.port]
    assert len(ports) == len(set(ports))
    manual = (ROOT / "lab/README.md").read_text() + (ROOT / "docs/development/lab-services.md").read_text()
    assert [port for port in ports if str(port) not in manual] == []
