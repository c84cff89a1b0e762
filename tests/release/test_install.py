"""The package as others get it: outside the checkout, with the newest libraries that it allows."""

import os
import shutil
import subprocess

import pytest

from tests.support.shared import ROOT, require_program

pytestmark = [pytest.mark.install, pytest.mark.timeout(900)]

EXTRAS = "[server,operator,postgresql]"
EVERYTHING = """
import importlib, pathlib, pkgutil, setpoint
for module in pkgutil.walk_packages(setpoint.__path__, "setpoint."):
    if not module.name.endswith("__main__"):
        importlib.import_module(module.name)
"""
MIGRATE = """
import pathlib, setpoint
from setpoint.store import SCHEMA_VERSION
from setpoint.store.keys import Keyring
from setpoint.store.sqlite import SqliteDatabase
assert pathlib.Path(setpoint.__file__).with_name("py.typed").exists()
database = SqliteDatabase(pathlib.Path("migrated.db").resolve(), 1)
(keyring := Keyring(pathlib.Path("migrated.key").resolve(), "id", bytes)).create_if_absent(bare=True)
database.migrate(keyring)
assert database.schema_version() == SCHEMA_VERSION
"""


def uv():
    return require_program("uv")


@pytest.fixture(scope="module")
def sources(tmp_path_factory):
    folder = tmp_path_factory.mktemp("dist")
    subprocess.run([uv(), "build", "--quiet", "--out-dir", folder, ROOT], check=True)
    [wheel] = folder.glob("*.whl")
    return {"wheel": wheel.as_uri(), "git": f"git+{ROOT.as_uri()}"}


@pytest.mark.parametrize(
    ("python", "installer", "source", "extras"),
    [
        ("python3.11", "pip", "wheel", ""),
        ("python3.11", "uv", "git", ""),
        ("python3.12", "pip", "git", EXTRAS),
        ("python3.13", "uv", "wheel", EXTRAS),
    ],
)
def test_it_installs_and_runs_a_stack(sources, tmp_path, python, installer, source, extras):
    python, requirement = require_program(python), f"setpoint{extras} @ {sources[source]}"
    variables = {k: v for k, v in os.environ.items() if not k.startswith(("OS_", "SETPOINT_", "PYTHONPATH"))}
    variables |= {"UV_TOOL_DIR": str(tmp_path), "UV_TOOL_BIN_DIR": str(tmp_path / "bin")}
    variables |= {"SETPOINT_STATE": str(tmp_path / "state.db")}
    programs = tmp_path / "setpoint/bin"
    work = shutil.copytree(ROOT / "examples", tmp_path / "work")

    def run(*command, status=0):
        done = subprocess.run(command, cwd=work, env=variables, capture_output=True, text=True)
        assert done.returncode == status, done.stdout + done.stderr
        assert "Traceback" not in done.stderr
        return done.stdout + done.stderr

    if installer == "pip":
        run(python, "-m", "venv", programs.parent)
        run(programs / "pip", "install", "--quiet", "--no-compile", requirement)
    else:
        run(uv(), "tool", "install", "--quiet", "--python", python, requirement)

    setpoint = programs / "setpoint"
    assert "CREATE_COMPLETE" in run(setpoint, "up", "web", "-t", "web.yaml", "--sandbox", "--yes")
    assert "No changes" in run(setpoint, "plan", "web", "--existing", "--sandbox")
    assert "DELETE_COMPLETE" in run(setpoint, "destroy", "web", "--sandbox", "--yes")
    assert "OS::Nova::Server" in run(setpoint, "types")
    run(programs / "python", "-c", MIGRATE)
    if extras:
        run(programs / "python", "-c", EVERYTHING)
    else:
        assert "`server`" in run(setpoint, "serve", status=2)
        assert "`operator`" in run(setpoint, "operator", status=2)
