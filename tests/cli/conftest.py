import pytest

from setpoint.sandbox.server import Sandbox
from tests.support.command import Command
from tests.support.team import team_in


@pytest.fixture
def sandbox():
    with Sandbox().in_thread() as sandbox:
        yield sandbox


@pytest.fixture
def setpoint(sandbox, tmp_path):
    """The command, given the sandbox as it would be given any cloud."""
    return Command(tmp_path, sandbox.environ())


@pytest.fixture
def team(sandbox, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("COLUMNS", raising=False)
    with team_in(sandbox, tmp_path) as team:
        yield team
