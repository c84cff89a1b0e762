import pytest
from hypothesis import settings

from tests.support.shared import SHARED, require

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def shared():
    return require(SHARED)
