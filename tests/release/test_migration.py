"""Schema 0004, with what version 0.1 could leave in it, is migrated on both databases."""

import hashlib
import json
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
import sqlalchemy as sa
from cryptography.fernet import Fernet

from setpoint.engine.stack_keys import StackLocator
from setpoint.model.cloud import Login
from setpoint.model.problems import InvalidInput
from setpoint.store.errors import StoreError
from setpoint.store.keys import Keyring
from setpoint.store.paging import Page
from setpoint.store.postgresql import PostgresqlDatabase, parse_url
from setpoint.store.store import Store
from tests.store.test_opening import rotate
from tests.support.command import Command

STORED = Path(__file__).with_name("states") / "0.1.0"
SECRET, OTHER_URL = "zebra-crossing-77", "https://other.example"


def older_file(folder):
    """The stored state, with leaks, a retained key pair, and its stack made again under another auth URL."""
    shutil.copytree(STORED, folder)
    path = folder / "state.db.sandbox/state.db"
    with closing(sqlite3.connect(path)) as database, database:
        database.row_factory = sqlite3.Row
        root = dict(database.execute("SELECT * FROM root_stacks").fetchone())
        key = hashlib.sha256(json.dumps([OTHER_URL, root["region"], root["project_id"], "shop"]).encode())
        twin = root | {"id": "0123abcd", "key": key.hexdigest(), "auth_url": OTHER_URL, "created_at": 2e9}
        twin |= {"status": "FAILED", "reason": f"Refused: {SECRET}", "vouched_names": json.dumps([SECRET])}
        twin |= {"revision_id": None, "good_revision_id": None}
        database.execute(
            f"INSERT INTO root_stacks VALUES ({', '.join('?' * len(twin))})", list(twin.values())
        )
        for table in ("instances", "nested_stacks"):
            database.execute(f"UPDATE {table} SET reason = ?", [SECRET])
        events = [(f"key-{SECRET}", "Retained: it stays in the cloud"), ("gone", "Deleted")]
        database.executemany(
            "INSERT INTO events (root_id, time, stack_id, path, type_name, physical_id, state, reason) "
            "VALUES ('0123abcd', 0, '0123abcd', 'key', 'OS::Nova::KeyPair', ?, 'DELETE_COMPLETE', ?)",
            [*events, *[("purged", SECRET * 50)] * 50],
        )
        database.execute("PRAGMA secure_delete = OFF")
        database.execute("DELETE FROM events WHERE physical_id = 'purged'")
    return path


def older_database(postgresql, file):
    database = PostgresqlDatabase(url := postgresql.new_database(), 10, 30)
    database.migrate(Keyring(file, "", bytes), "0004")
    source, tables = sa.create_engine(f"sqlite:///{file}"), sa.MetaData()
    with source.connect() as reading, database.transaction(write=True) as writing:
        tables.reflect(reading)
        for table in tables.tables.values():
            if table.name != "alembic_version" and (rows := reading.execute(table.select()).mappings().all()):
                writing.execute(sa.Table(table.name, sa.MetaData(), autoload_with=writing).insert(), rows)
    database.close()
    return url


def raw_bytes(location):
    if isinstance(location, Path):
        return b"".join(path.read_bytes() for path in location.parent.glob("state.db*") if path.is_file())
    engine = sa.create_engine(parse_url(location), isolation_level="AUTOCOMMIT", poolclass=sa.NullPool)
    with engine.connect() as connection:
        connection.exec_driver_sql("CHECKPOINT")
        files = "SELECT pg_relation_filepath(oid) FROM pg_class WHERE relnamespace = 'public'::regnamespace"
        return b"".join(connection.scalars(sa.text(f"SELECT pg_read_binary_file(f) FROM ({files}) t(f)")))


@pytest.fixture
def shared_key(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path))
    (path := tmp_path / "setpoint/postgresql.key").parent.mkdir()
    return Path(shutil.copy(STORED / "state.db.sandbox/state.db.key", path))


@pytest.fixture(params=["sqlite", pytest.param("postgresql", marks=pytest.mark.slow)])
def location(request, tmp_path, shared_key):
    file = older_file(tmp_path / "older")
    return file if request.param == "sqlite" else older_database(request.getfixturevalue("postgresql"), file)


def test_everything_is_kept_and_no_secret_stays_readable(location, tmp_path):
    with closing(sqlite3.connect(tmp_path / "older/state.db.sandbox/state.db")) as database:
        instances = set(database.execute("SELECT id, physical_id, reason FROM instances"))
        events = database.execute("SELECT physical_id, reason FROM events ORDER BY number").fetchall()
    assert SECRET.encode() in raw_bytes(location)

    with Store(location, migrate=True) as store:
        assert SECRET.encode() not in raw_bytes(location)
        first, twin = store.roots(living=True)
        snapshot = store.read_stack(first)
        assert {(each.id, each.physical_id, each.reason) for each in snapshot.instances} == instances
        assert {each.reason for each in snapshot.nested} == {SECRET}
        assert snapshot.operation.revision_id == first.revision_id
        assert [
            (each.physical_id, each.reason) for root in (first, twin) for each in store.events(root)
        ] == events
        assert (twin.reason, twin.validated_names) == (f"Refused: {SECRET}", [SECRET])
        assert [name for name, _ in store.holders("shop", twin)] == ["shop"]
        assert [store.was_retained(each) for each in (f"key-{SECRET}", "gone", "shop")] == [
            True,
            False,
            False,
        ]

        def meant(url):
            return StackLocator(Login(url, first.region, first.project_id, "", "")).key_for(
                "shop", [first, twin]
            )

        assert [meant(first.auth_url), meant(OTHER_URL)] == [first.key, twin.key]
        with pytest.raises(InvalidInput, match=f"{first.long_name} .*{twin.long_name} "):
            meant("https://third.example")


def test_the_wrong_key_migrates_nothing(location, tmp_path):
    (wrong := tmp_path / "wrong.key").write_bytes(Fernet.generate_key())
    with pytest.raises(StoreError, match="No key in"):
        Store(location, wrong, migrate=True)
    with Store(location, migrate=True) as store:
        assert store.read_stack(store.roots()[0]).instances


@pytest.mark.slow
def test_either_of_two_stacks_of_one_name_can_be_reached(tmp_path):
    older_file(tmp_path / "older")
    command = Command(tmp_path / "older")
    assert "shop.0123abcd" in command("resources", "shop", "--sandbox", status=2).stderr
    assert command.json("events", "shop.0123abcd", "--sandbox")[-1]["resource_status_reason"] == "Deleted"
    command("destroy", "shop.0123abcd", "--sandbox", "--yes")
    assert command.json("resume", "shop", "--sandbox")["stack_status"] == "UPDATE_COMPLETE"


@pytest.mark.slow
def test_the_shared_key_is_added_to_a_key_file_that_has_a_bom(postgresql, shared_key, tmp_path):
    url = older_database(postgresql, older_file(tmp_path / "older"))
    with Store(url, migrate=True) as store:
        own = store.keyring.path
    own.write_text(other := Fernet.generate_key().decode(), "utf-8-sig")
    with Store(url) as store:
        assert store.read_stack(store.roots()[0]).instances
    assert own.read_text().split() == [*shared_key.read_text().split(), other]


@pytest.mark.slow
def test_states_that_shared_a_key_part_without_shutting_anyone_out(
    postgresql, shared_key, tmp_path, monkeypatch
):
    file, original = older_file(tmp_path / "older"), shared_key.read_bytes()
    staging, production, not_upgraded = (older_database(postgresql, file) for _ in range(3))
    Store(production, migrate=True).__exit__()
    with Store(staging, migrate=True) as store:
        for _ in range(3):
            rotate(store)
    assert shared_key.read_bytes() == original

    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path / "teammate"))
    (copy := tmp_path / "teammate/setpoint/postgresql.key").parent.mkdir(parents=True)
    copy.write_bytes(original)
    for url, key_file in ((production, None), (production, copy), (not_upgraded, None)):
        with Store(url, key_file, migrate=True) as store:
            assert store.read_stack(store.roots()[0]).instances
    with Store(staging) as store, pytest.raises(StoreError, match=r"postgresql-\w+\.key"):
        store.check_key()


@pytest.mark.parametrize("database", ["sqlite", pytest.param("postgresql", marks=pytest.mark.slow)])
def test_its_bytes_are_counted_and_a_deployments_config_can_be_found(database, request, tmp_path, shared_key):
    file, key = older_file(tmp_path / "older"), Fernet(shared_key.read_bytes().split()[0])
    with closing(sqlite3.connect(file)) as older, older:
        id_, sealed = older.execute("SELECT id, sealed FROM instances WHERE physical_id <> ''").fetchone()
        private = json.loads(key.decrypt(sealed)) | {"data": {"round": {"id": "sent", "began_at": 1.5}}}
        sealed = key.encrypt(json.dumps(private).encode())
        older.execute("UPDATE instances SET kind = 'D', guest = 'vm', sealed = ? WHERE id = ?", (sealed, id_))
    location = file if database == "sqlite" else older_database(request.getfixturevalue("postgresql"), file)

    with Store(location, migrate=True) as store:
        root = store.roots(living=True)[0]
        login = Login(root.auth_url, root.region, root.project_id, "", "")
        [(place, _)] = store.queries.instances(login, None, ["D"], Page(), by_round=True, round="sent")
        assert place == (1.5, id_)
        counted = store.usage.of_stack(root)
        store.claim(root)  # This counts it afresh.
        assert 0 < counted == store.usage.of_stack(root)
