import contextlib

import pytest

from setpoint.sandbox.server import Sandbox
from tests.support.command import Command
from tests.support.heat_database import HeatDatabase
from tests.support.rig import Rig


@pytest.fixture
def sandbox():
    with Sandbox().in_thread() as sandbox:
        yield sandbox


@pytest.fixture
def heat(sandbox, tmp_path):
    heat = HeatDatabase(tmp_path, sandbox)
    with contextlib.closing(heat.connection):
        yield heat


@pytest.fixture
def rig(sandbox, tmp_path):
    rig = Rig(sandbox.cloud_config(), tmp_path, sandbox)
    with rig.store:
        yield rig


@pytest.fixture
def admin(sandbox, tmp_path):
    return Command(tmp_path, sandbox.environ("admin"))
