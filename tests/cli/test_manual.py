"""The commands that the README and the guides show, and the manual's links."""

import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.command import Command
from tests.support.shared import ROOT

PAGES = ("*.md", "docs/**/*.md", "lab/*.md", "conformance/*.md", "tests/corpus/*.md")


def commands(page):
    blocks = re.findall(r"```sh\n(.*?)```", (ROOT / page).read_text(), re.S)
    lines = (
        shlex.split(line.removeprefix("scripts/run "), comments=True) for line in "".join(blocks).splitlines()
    )
    return [words[1:] for words in lines if words[0] == "setpoint"]


@pytest.mark.slow
def test_the_command_of_the_readme(tmp_path):
    [words] = commands("README.md")
    assert "CREATE_COMPLETE" in Command(tmp_path)(*words).stdout


@pytest.mark.slow
def test_the_first_capture(tmp_path):
    setpoint, page = Command(tmp_path), "docs/guides/newcomer/capture.md"
    *_, plan, _ = [setpoint(*elsewhere(words, tmp_path)).stdout for words in commands(page)]
    assert "up to date" in plan
    [excerpt] = re.findall(r"```yaml\n(.*?)```", (ROOT / page).read_text(), re.S)
    assert excerpt in (tmp_path / "shop/shop.yaml").read_text()


def elsewhere(words, folder):
    """So that a capture writes nothing into the repository."""
    return [
        folder / word if word.startswith("shop") and index > 1 else word for index, word in enumerate(words)
    ]


@pytest.mark.slow
def test_the_first_stack(tmp_path):
    setpoint, page = Command(tmp_path), "docs/guides/newcomer/first-stack.md"
    *_, plan, _, _, last = [setpoint(*words).stdout for words in commands(page)]
    assert "DATA LOSS" in plan and plan in (ROOT / page).read_text()
    assert "DELETE_COMPLETE" in last


@pytest.mark.slow
def test_a_team_on_shared_postgresql(setpoint, tmp_path, postgresql):
    folder = shutil.copytree(ROOT / "examples/team", tmp_path / "team")
    variables = {
        "SETPOINT_STATE": postgresql.new_database(),
        "XDG_DATA_HOME": str(tmp_path),
        "DB_PASSWORD": "correct-horse",
    }
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    script = "".join(
        re.findall(r"```sh\n(.*?)```", (ROOT / "docs/guides/team/production.md").read_text(), re.S)
    )
    done = subprocess.run(
        ["sh", "-e"],
        input=script,
        cwd=folder,
        env=setpoint.environ | variables | {"PATH": path},
        capture_output=True,
        text=True,
        check=False,
    )
    assert done.returncode == 0, done.stdout + done.stderr
    assert "size: 1 -> 2" in done.stdout and "No drift: stack app" in done.stdout
    assert "### Plan for stack `app`" in (folder / "plan.md").read_text()
    assert "correct-horse" not in done.stdout + done.stderr + (folder / "app.plan").read_text()


def test_every_link_leads_somewhere():
    for page in (page for pattern in PAGES for page in ROOT.glob(pattern)):
        for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
            target = page.parent / file if file else page
            text = "" if target.is_dir() else target.read_text()
            headings = [
                re.sub(r"[^\w -]", "", each).lower().replace(" ", "-")
                for each in re.findall(r"(?m)^#+ (.*)", text)
            ]
            assert anchor in ("", *headings), (page.name, file, anchor)


def test_the_readme_lists_every_page():
    readme = (ROOT / "README.md").read_text()
    pages = [page.relative_to(ROOT) for page in ROOT.glob("docs/**/*.md") if page.parent.name != "types"]
    assert [page for page in pages if f"({page})" not in readme] == []
