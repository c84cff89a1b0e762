import contextlib

import pytest

from tests.support.capturing import with_new_state
from tests.support.lab import fresh_project


@pytest.fixture
def private_network():
    return False


@pytest.fixture
async def elsewhere(tmp_path):
    """Gives a rig in an empty project of the same cloud."""
    async with contextlib.AsyncExitStack() as exits:

        async def make(rig, name="alt"):
            is_lab = not rig.sandbox
            config = (
                await exits.enter_async_context(fresh_project(False))
                if is_lab
                else rig.sandbox.cloud_config(name)
            )
            other = with_new_state(rig, tmp_path / name, config)
            exits.enter_context(other.store)
            return other

        yield make
