"""The package in `examples/plugin`, installed by pip and used through the command."""

import ast
import ensurepip
import importlib
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from setpoint.model.capabilities import Capability
from setpoint.sandbox.server import Sandbox
from tests.support.command import Command
from tests.support.shared import ROOT, require

PLUGIN = ROOT / "examples/plugin"
TEMPLATE = PLUGIN / "snapshot.yaml"
SOURCE = PLUGIN / "src/setpoint_snapshots/__init__.py"
PAGE = ROOT / "docs/development/writing-a-type.md"


def public_modules():
    """The names that the page gives for each module."""
    rows = re.findall(r"(?m)^\| (`setpoint\..*?) \| (.*) \|$", PAGE.read_text())
    return {
        module: re.findall(r"`([A-Z]\w+)`", names)
        for modules, cells in rows
        for module, names in zip(re.findall(r"`(.*?)`", modules), cells.split("; "), strict=False)
    }


def install(folder):
    """With the pip that comes with Python, and no network."""
    [pip] = require(Path(ensurepip.__file__).with_name("_bundled")).glob("pip-*.whl")
    source = shutil.copytree(PLUGIN, folder / "source")
    options = ["--no-index", "--no-deps", "--no-build-isolation", "--no-cache-dir", "--isolated", "--quiet"]
    subprocess.run(
        [sys.executable, pip / "pip", "install", *options, "--target", folder / "site", source], check=True
    )
    return folder / "site"


@pytest.mark.slow
def test_an_installed_package_adds_a_type(tmp_path):
    with Sandbox().in_thread() as sandbox:
        without = Command(tmp_path, sandbox.environ())
        assert "Example::Cinder::Snapshot" in without("plan", "s", "-t", TEMPLATE, status=2).stderr

        setpoint = Command(tmp_path, sandbox.environ() | {"PYTHONPATH": str(install(tmp_path))})
        lost = sandbox.inject("drop_after", "volume", "POST", "/snapshots")
        setpoint("up", "s", "-t", TEMPLATE, "--yes")
        [made] = sandbox.inventory()["snapshot"]
        assert (lost.hits, made["name"], made["status"]) == (1, "before-upgrade", "available")
        assert setpoint.json("outputs", "s") == {"size": 2}

        setpoint("up", "s", "-t", TEMPLATE, "--parameter", "label=renamed", "--yes")
        assert [(each["id"], each["name"]) for each in sandbox.inventory()["snapshot"]] == [
            (made["id"], "renamed")
        ]

        setpoint("destroy", "s", "--yes")
        assert sandbox.inventory()["snapshot"] == sandbox.inventory()["volume"] == []


def test_it_imports_only_what_is_public():
    public = set(public_modules())
    nodes = list(ast.walk(ast.parse(SOURCE.read_text())))
    imported = {node.module for node in nodes if isinstance(node, ast.ImportFrom)}
    imported |= {alias.name for node in nodes if isinstance(node, ast.Import) for alias in node.names}
    assert {name for name in imported if name.partition(".")[0] not in sys.stdlib_module_names} <= public
    assert all(__import__(name) for name in public)


def test_the_page_shows_the_type_as_it_is():
    code = SOURCE.read_text()
    assert code[code.index("class Snapshot") :] in PAGE.read_text()


def test_each_public_module_has_the_names_that_the_page_gives():
    for module, names in public_modules().items():
        assert set(names) <= set(vars(importlib.import_module(module))), module


def test_the_page_lists_each_capability_with_its_members():
    rows = dict(re.findall(r"(?m)^\| `([A-Z]\w+)` \| (.*?) \|", PAGE.read_text()))
    for each in Capability.__subclasses__():
        row = rows[each.__name__]
        assert set(re.findall(r"`(\w+)`", row)) == {name for name in vars(each) if not name.startswith("_")}
        assert set(re.findall(r"\*\*`(\w+)`", row)) == getattr(each, "__abstractmethods__", set())
