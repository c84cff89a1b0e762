import gc
import os

import pytest
from hypothesis import settings

from setpoint.sandbox.server import Sandbox
from setpoint.store.store import Store
from tests.support.lab import fresh_project
from tests.support.postgresql import running_postgresql
from tests.support.rig import Rig

# Hundreds of commands are started, and each would compile the source again.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
gc.set_threshold(50_000, 20, 20)
settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def postgresql():
    with running_postgresql() as server:
        yield server


@pytest.fixture
async def rig(tmp_path):
    """The engine on a sandbox of its own."""
    async with Sandbox() as sandbox:
        rig = Rig(sandbox.cloud_config(), tmp_path, sandbox)
        with rig.store:
            yield rig


@pytest.fixture
def private_network():
    """Whether a project on the lab gets one, which takes longer than many a test."""
    return True


@pytest.fixture
async def lab_rig(tmp_path, private_network):
    """The engine in a project of its own on the lab."""
    async with fresh_project(private_network) as config:
        rig = Rig(config, tmp_path)
        with rig.store:
            yield rig


@pytest.fixture(params=["rig", pytest.param("lab_rig", marks=pytest.mark.lab)], ids=["sandbox", "lab"])
def any_rig(request):
    """Runs the test on the sandbox and, with `-m lab`, on the lab."""
    return request.getfixturevalue(request.param)


@pytest.fixture(autouse=True)
def checking_what_plans_hand_on(monkeypatch):
    """An operation starts from the records that its plan read. In every test, they must be those stored."""
    read_stack = Store.read_stack

    def records(stored):
        return sorted(map(repr, [*stored.nested, *stored.instances]))

    def read_and_compare(store, root, earlier=None, **options):
        found = read_stack(store, root, earlier, **options)
        if earlier and found.instances is earlier.instances:
            assert records(found) == records(read_stack(store, root))
        return found

    monkeypatch.setattr(Store, "read_stack", read_and_compare)
