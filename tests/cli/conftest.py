import pytest

from setpoint.sandbox.server import Sandbox
from tests.support.command import Command


@pytest.fixture
def sandbox():
    with Sandbox().in_thread() as sandbox:
        yield sandbox


@pytest.fixture
def setpoint(sandbox, tmp_path):
    """The command, given the sandbox as it would be given any cloud."""
    return Command(tmp_path, sandbox.environ())
