import os
import sqlite3
import stat
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, replace
from threading import Barrier

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from cryptography.fernet import Fernet
from hypothesis import given, settings
from hypothesis import strategies as st

from setpoint.model.problems import InvalidInput
from setpoint.model.records import ResourceInstance, RootStack
from setpoint.store import SCHEMA_VERSION
from setpoint.store.errors import ClaimLost, Duplicate, StoreError
from setpoint.store.keys import Keyring
from setpoint.store.sqlite import SqliteDatabase
from setpoint.store.store import Store
from setpoint.store.tables import metadata

JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.text(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(), inner, max_size=3),
)


def new_root():
    names = dict.fromkeys(("id", "key", "name", "auth_url", "region", "project_id", "project_name"), "x")
    return RootStack(**names, created_at=0)


def store_instance(store, **fields):
    names = dict.fromkeys(("id", "stack_id", "name", "kind", "type_name", "physical_name", "token"), "x")
    instance = ResourceInstance(**names, created_at=0, **fields)
    claim, _ = store.claim(new_root())
    claim.commit(claim.batch([instance], [], []))
    return instance


def test_the_migrations_give_the_schema_that_the_tables_declare(tmp_path):
    database = SqliteDatabase(tmp_path / "state.db", 1)
    (key_file := tmp_path / "key").write_bytes(Fernet.generate_key())
    database.migrate(Keyring(key_file, "id", bytes))
    assert database.schema_version() == SCHEMA_VERSION
    with database.transaction() as connection:
        assert compare_metadata(MigrationContext.configure(connection), metadata) == []


@pytest.fixture(params=["sqlite", "postgresql"])
def store(request, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    server = request.param == "postgresql" and request.getfixturevalue("postgresql")
    with Store(server.new_database() if server else tmp_path / "state.db", tmp_path / "key") as store:
        yield store


def test_only_one_living_stack_has_a_name(store):
    store.claim(replace(new_root(), id="deleted", deleted_at=1))
    store.claim(replace(new_root(), id="living", created_at=2))
    with pytest.raises(Duplicate):
        store.claim(replace(new_root(), id="rival"))
    assert [root.id for root in store.roots(name="x")] == ["deleted", "living"]
    assert [root.id for root in store.roots(living=True, name="x", project_id=None)] == ["living"]


def test_reads_of_one_moment_do_not_see_what_is_written_meanwhile(store):
    with store.one_moment(), ThreadPoolExecutor(1) as elsewhere:
        assert store.roots() == []
        elsewhere.submit(store.claim, new_root()).result()
        assert store.roots() == []
    assert [root.id for root in store.roots()] == ["x"]


def test_transactions_that_take_every_connection_can_still_read(store):
    all_begun = Barrier(15, timeout=60)

    def read(_number):
        with store._database.transaction():
            all_begun.wait()
            found = store.usage.of_project("x"), len(store.keyring.digest("x"))
            all_begun.wait()
        return found

    with ThreadPoolExecutor(all_begun.parties) as threads:
        assert set(threads.map(read, range(all_begun.parties))) == {(0, 32)}


def test_a_read_inside_a_write_joins_it(store):
    store.claim(new_root())
    with store._database.transaction(write=True) as connection:
        connection.exec_driver_sql("UPDATE root_stacks SET name = 'y'")
        assert [root.name for root in store.roots()] == ["y"]


@settings(max_examples=30)
@given(properties=st.dictionaries(st.text(), JSON, max_size=3))
@pytest.mark.slow
def test_an_instance_comes_back_as_it_was_stored(tmp_path_factory, properties):
    with Store(tmp_path_factory.getbasetemp() / "round-trip.db") as store:
        instance = store_instance(store, properties=properties)
        assert [asdict(each) for each in store.read_stack(new_root()).instances] == [asdict(instance)]


def test_only_the_owner_can_read_the_files(tmp_path):
    with Store(tmp_path / "new folder" / "state.db") as store:
        store_instance(store)
        paths = list(tmp_path.rglob("*"))
        assert {"state.db-wal", "state.db.key"} <= {path.name for path in paths}
        assert {stat.S_IMODE(path.stat().st_mode) & 0o077 for path in paths} == {0}


def test_a_key_can_be_rotated_and_a_missing_one_is_never_made_anew(tmp_path):
    state, key_file = tmp_path / "state.db", tmp_path / "state.db.key"
    store_instance(Store(state), data={"password": "hunter2"})
    old = key_file.read_bytes()

    key_file.write_bytes(Fernet.generate_key() + b"\r\n" + old)
    assert Store(state).read_stack(new_root()).instances[0].data == {"password": "hunter2"}
    key_file.write_bytes(Fernet.generate_key())
    with pytest.raises(StoreError, match="No key in"):
        Store(state).read_stack(new_root())
    key_file.unlink()
    with pytest.raises(StoreError, match="Cannot read the state's key file"):
        Store(state).read_stack(new_root())
    assert not key_file.exists()


def test_a_step_of_a_rotation_may_be_repeated_or_taken_out_of_turn(tmp_path):
    keyring = Store(tmp_path / "state.db").keyring
    keyring.add_spare()
    keyring.promote_spare()
    with pytest.raises(InvalidInput, match="no spare key"):
        keyring.promote_spare()
    current, _ = keyring.path.read_text().split()

    keyring.add_spare()
    with_spare = keyring.path.read_text()
    keyring.add_spare()
    assert keyring.path.read_text() == with_spare
    assert Fernet(current.partition(":")[2]).decrypt(keyring.seal(1)) == b"1"

    # Another machine has promoted the spare already.
    (copy := tmp_path / "copy.key").write_text(with_spare)
    (ahead := Store(tmp_path / "state.db", copy).keyring).promote_spare()
    assert keyring.unseal(ahead.seal(2)) == 2


def test_a_rotation_keeps_the_key_files_owner_mode_and_link(tmp_path):
    (real := tmp_path / "real.key").write_bytes(Fernet.generate_key())
    (link := tmp_path / "link.key").symlink_to(real)
    owner = (1234, 5678) if os.geteuid() == 0 else (os.geteuid(), os.getegid())
    os.chown(real, *owner)
    real.chmod(0o640)

    Store(tmp_path / "state.db", link).keyring.add_spare()

    found = real.stat()
    assert (link.is_symlink(), len(real.read_text().split())) == (True, 2)
    assert (found.st_uid, found.st_gid, stat.S_IMODE(found.st_mode)) == (*owner, 0o640)


def test_a_key_file_that_cannot_be_written_is_named_and_kept(tmp_path):
    # The name of its draft is too long, which stops even root.
    (file := tmp_path / ("k" * 255)).write_bytes(key := Fernet.generate_key())
    with pytest.raises(StoreError, match="Cannot write the state's key file"):
        Store(tmp_path / "state.db", file).keyring.add_spare()
    assert file.read_bytes() == key


def test_a_later_claim_shuts_out_an_earlier_one(tmp_path):
    store = Store(tmp_path / "state.db")
    first, _ = store.claim(new_root())
    store.claim(new_root())
    with pytest.raises(ClaimLost):
        first.commit(first.batch([], [], []))


def test_a_file_that_is_not_a_state_is_refused_and_left_alone(tmp_path):
    text, foreign, newer = tmp_path / "notes.txt", tmp_path / "other.db", tmp_path / "newer.db"
    text.write_text("not a database, but long enough to look like the header of one\n" * 3)
    sqlite3.connect(foreign).execute("CREATE TABLE theirs (x)")
    Store(newer)
    with sqlite3.connect(newer) as database:
        database.execute("UPDATE alembic_version SET version_num = '9999'")

    for path, message in [
        (text, "not a database"),
        (foreign, "not one of Setpoint's"),
        (newer, "newer Setpoint"),
    ]:
        before = path.read_bytes()
        with pytest.raises(StoreError, match=message):
            Store(path)
        assert path.read_bytes() == before
    with pytest.raises(StoreError):
        Store(tmp_path)
