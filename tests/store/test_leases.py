import time

import pytest

from setpoint.store.errors import ClaimLost
from setpoint.store.store import Store
from tests.store.test_store import new_root


@pytest.fixture
def open_store(postgresql, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    url = postgresql.new_database()
    return lambda seconds: Store(url, tmp_path / "key", lease_seconds=seconds)


def test_a_lease_has_one_holder_until_it_is_released(open_store):
    with open_store(30) as one, open_store(30) as other:
        lease = one.lock("key")
        assert lease.acquire()
        assert (one.lock("key").acquire(), other.lock("key").acquire(), other.lock("key").is_held()) == (
            False,
            False,
            True,
        )
        lease.release()
        assert other.lock("key").acquire()


@pytest.mark.slow
def test_a_holder_whose_lease_has_lapsed_cannot_shut_out_its_successor(open_store):
    with open_store(1) as stalled:
        stale = stalled.lock("key")
        assert stale.acquire()
    with open_store(30) as successor:  # Closing the first has stopped its renewals.
        while not (lease := successor.lock("key")).acquire():
            time.sleep(0.05)
        claim, _ = successor.claim(new_root(), lease)
        with pytest.raises(ClaimLost):
            stalled.claim(new_root(), stale)
        claim.commit(claim.batch([], [], []))
