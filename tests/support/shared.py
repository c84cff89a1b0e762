"""The reference material that lives beside the checkout: corpus, parity cases, workloads and the lab."""

import os
import shutil
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
SHARED = Path(os.environ.get("SETPOINT_SHARED") or ROOT.parent / "shared")
LAB_CLOUDS = Path(os.environ.get("LAB_HOME") or "~/.cache/openstack-lab").expanduser() / "clouds.yaml"


def require(path):
    """The path, if it exists. Otherwise the test or module is skipped, which CI does not allow."""
    if not path.exists():
        if os.environ.get("CI"):
            pytest.fail(f"{path} is required in CI", pytrace=False)
        pytest.skip(f"{path} is absent", allow_module_level=True)
    return path


def require_program(name):
    """Likewise for a program in one of the project's `.tools`, or on PATH."""
    folders = [*map(str, ROOT.glob(".tools/*/bin")), str(ROOT / ".tools/bin"), os.environ["PATH"]]
    return require(Path(shutil.which(name, path=os.pathsep.join(folders)) or f"/usr/bin/{name}"))
