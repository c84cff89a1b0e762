import pytest

from setpoint.sandbox.server import Sandbox
from tests.support.api import api_in_thread, sandbox_client
from tests.support.command import Command
from tests.support.rig import Rig


@pytest.fixture
def sandbox():
    with Sandbox().in_thread() as sandbox:
        yield sandbox


@pytest.fixture
def can_abandon():
    """Heat's default. With abandon comes the export, which reveals hidden parameters."""
    return False


@pytest.fixture
def address(sandbox, tmp_path, can_abandon):
    """Setpoint's own service, on a state of its own, stands in for Heat."""
    (folder := tmp_path / "heat").mkdir()
    state = str(folder / "state.db")  # Not a copy of the empty state, which would have the rig's id.
    with api_in_thread(sandbox, folder, state=state, enable_stack_abandon=can_abandon) as address:
        yield address


@pytest.fixture
def heat(address, sandbox):
    return sandbox_client(address, sandbox)


@pytest.fixture
def rig(heat, sandbox, tmp_path):
    rig = Rig(sandbox.cloud_config() | {"orchestration_endpoint_override": heat.url}, tmp_path, sandbox)
    with rig.store:
        yield rig


@pytest.fixture
def setpoint(heat, sandbox, tmp_path):
    return Command(tmp_path, sandbox.environ() | {"OS_ORCHESTRATION_ENDPOINT_OVERRIDE": heat.url})
