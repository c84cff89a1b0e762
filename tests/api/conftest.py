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


@pytest.fixture(params=["SQLite", pytest.param("PostgreSQL", marks=pytest.mark.slow)])
def state(request, tmp_path):
    """The settings for a state in each database."""
    is_file = request.param == "SQLite"
    location = tmp_path / "state.db" if is_file else request.getfixturevalue("postgresql").new_database()
    return {"state": str(location), "key_file": str(tmp_path / "state.db.key")}
