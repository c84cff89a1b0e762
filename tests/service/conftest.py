import pytest

from setpoint.sandbox.server import Sandbox
from tests.support.service import running_service, tenant


@pytest.fixture
def sandbox():
    with Sandbox().in_thread() as sandbox:
        yield sandbox


@pytest.fixture
async def service(sandbox, tmp_path):
    async with running_service(sandbox, tmp_path) as service:
        yield service


@pytest.fixture
async def demo(service, sandbox):
    return await tenant(service, sandbox)
