import pytest

from tests.support.lab import lab_config


@pytest.fixture
def private_network():
    return False


@pytest.fixture
def admin(rig):
    rig.config = rig.sandbox.cloud_config("admin")
    return rig


@pytest.fixture
async def any_admin(any_rig):
    any_rig.config = any_rig.sandbox.cloud_config("admin") if any_rig.sandbox else lab_config("admin")
    yield any_rig
    for root in any_rig.store.roots():
        if not root.deleted_at:
            await any_rig.destroy(root.name)
