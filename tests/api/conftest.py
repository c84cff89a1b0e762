from functools import partial

import pytest

from setpoint.sandbox.server import Sandbox
from tests.support.api import api_in_thread, sandbox_client


@pytest.fixture
def sandbox():
    with Sandbox().in_thread() as sandbox:
        yield sandbox


@pytest.fixture
def settings():
    return {}


@pytest.fixture
def address(sandbox, tmp_path, settings):
    with api_in_thread(sandbox, tmp_path, **settings) as address:
        yield address


@pytest.fixture
def client(address, sandbox):
    """Gives the client of a user."""
    return partial(sandbox_client, address, sandbox)


@pytest.fixture
def demo(client):
    return client("demo")
