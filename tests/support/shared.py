"""Where the tests' material is, and what becomes of a test that lacks some."""

import json
import os
import shutil
from pathlib import Path

import pytest

from lab.settings import HOME as LAB_HOME

ROOT = Path(__file__).resolve().parents[2]
CORPUS = ROOT / "tests/corpus"
WORKLOADS = ROOT / "benchmarks/workloads"
LAB_CLOUDS = LAB_HOME / "clouds.yaml"
SHARED = Path(os.environ.get("SETPOINT_SHARED") or ROOT.parent / "shared")
THIRD_PARTY = SHARED / "corpus"
"""Other projects' templates, with Heat's verdicts. They are not in this repository."""

needs_third_party = pytest.mark.skipif(
    # Whoever names the folder expects its tests to run, so they fail if it is absent.
    not (THIRD_PARTY.exists() or os.environ.get("SETPOINT_SHARED")),
    reason=f"the third-party templates are not in {THIRD_PARTY}, and SETPOINT_SHARED is not set",
)


def third_party_cases():
    path = THIRD_PARTY / "cases.jsonl"
    return [json.loads(line) for line in path.read_text().splitlines()] if path.exists() else []


def heat_types():
    return json.loads((CORPUS / "heat-types.json").read_text())["types"]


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
    folders.append("/usr/sbin")
    return require(Path(shutil.which(name, path=os.pathsep.join(folders)) or f"/usr/bin/{name}"))
