"""Which files open as a state, and with which keys."""

from concurrent.futures import ThreadPoolExecutor

import pytest
from cryptography.fernet import Fernet

from setpoint.store.errors import StoreError
from setpoint.store.sqlite import SqliteDatabase
from setpoint.store.store import Store
from tests.store.test_store import new_root, store_instance


def rotate(store):
    store.keyring.add_spare()
    store.keyring.promote_spare()
    store.upkeep.reseal()


def stored(store):
    return store.read_stack(new_root()).instances[0].physical_id


@pytest.mark.parametrize("key_name", [None, "elsewhere.key"])
@pytest.mark.slow
def test_an_emptied_file_is_refused_and_a_removed_one_starts_afresh(tmp_path, key_name):
    state, key_file = tmp_path / "state.db", key_name and tmp_path / key_name
    with Store(state, key_file) as store:
        store_instance(store, physical_id="one")
    backup = state.read_bytes()
    state.write_bytes(b"")
    for _ in range(2):
        with pytest.raises(StoreError, match="is empty, but has been in use"):
            Store(state, key_file)
    state.unlink()
    with Store(state, key_file) as store:
        assert store.roots() == []
        for _ in range(3):
            rotate(store)
    state.write_bytes(backup)
    assert stored(Store(state, key_file)) == "one"


def test_threads_can_make_states_at_the_same_time(tmp_path):
    with ThreadPoolExecutor(3) as pool:
        stores = list(pool.map(Store, [tmp_path / f"{number}.db" for number in range(3)]))
    assert [store.roots() for store in stores] == [[], [], []]
    assert len({store.keyring.state_id for store in stores}) == 3


def test_an_empty_file_beside_a_copied_key_is_refused(tmp_path):
    (tmp_path / "state.db").touch()
    (tmp_path / "state.db.key").write_bytes(Fernet.generate_key())
    with pytest.raises(StoreError, match="is empty"):
        Store(tmp_path / "state.db")


@pytest.mark.parametrize("touched", [False, True])
def test_a_first_run_that_ends_between_the_key_and_the_schema_can_be_repeated(tmp_path, monkeypatch, touched):
    state = tmp_path / "state.db"
    if touched:
        state.touch()
    with monkeypatch.context() as patch, pytest.raises(SystemExit):
        patch.setattr(SqliteDatabase, "migrate", lambda *_: exit())
        Store(state)
    assert (state.stat().st_size, (tmp_path / "state.db.key").exists()) == (0, True)
    store_instance(store := Store(state), physical_id="one")
    assert stored(store) == "one"


@pytest.mark.parametrize("shared", ["team.key", "a.db.key"])
def test_rotating_one_state_leaves_another_with_the_same_key_file_alone(tmp_path, shared):
    key_file = tmp_path / shared
    one, other = (Store(tmp_path / name, key_file) for name in ("a.db", "b.db"))
    for store in (one, other):
        store_instance(store, physical_id="kept")
    (teammates := tmp_path / "copy.key").write_bytes(key_file.read_bytes())
    with pytest.raises(StoreError):
        other.keyring.unseal(one.keyring.seal(1))

    for _ in range(3):
        rotate(one)
    store_instance(other, physical_id="written since")

    assert (stored(one), stored(Store(tmp_path / "b.db", teammates))) == ("kept", "written since")
    with pytest.raises(StoreError, match="No key in"):
        stored(Store(tmp_path / "a.db", teammates))


@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-16-be"])
def test_a_key_file_in_utf_16_is_refused_by_name_and_left_as_it_is(tmp_path, encoding):
    store_instance(store := Store(tmp_path / "a.db"), physical_id="kept")
    key_file = store.keyring.path
    key_file.write_bytes(content := f"\ufeff{key_file.read_text()}".encode(encoding))
    for use in (lambda: stored(store), store.keyring.add_spare, lambda: Store(tmp_path / "b.db", key_file)):
        with pytest.raises(StoreError, match="is not UTF-8"):
            use()
    assert key_file.read_bytes() == content


def test_after_rotations_an_old_backup_opens_and_an_old_key_opens_nothing_new(tmp_path):
    store_instance(store := Store(tmp_path / "state.db"), physical_id="kept")
    (leaked := tmp_path / "leaked.key").write_text(store.keyring.path.read_text())
    in_backup = store.keyring.seal("old")
    rotate(store)
    rotate(store)
    assert store.keyring.unseal(in_backup) == "old"
    with pytest.raises(StoreError, match="No key in"):
        stored(Store(tmp_path / "state.db", leaked))
    neighbour = new_root()
    neighbour.id = "other"
    assert len(Store(tmp_path / "state.db").holders("kept", neighbour)) == 1


@pytest.mark.slow
def test_each_database_has_a_key_file_of_its_own(postgresql, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path))
    with Store(postgresql.new_database()) as one, Store(url := postgresql.new_database()) as other:
        assert one.keyring.path != other.keyring.path
        with Store(url, one.keyring.path) as stranger, pytest.raises(StoreError, match="No key in"):
            stranger.check_key()
