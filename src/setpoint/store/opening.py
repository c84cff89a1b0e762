"""Brings a database to the current schema, and finds its keys."""

import secrets
from contextlib import suppress
from functools import partial
from pathlib import Path

from sqlalchemy import select, update

from setpoint.store import SCHEMA_VERSION, tables
from setpoint.store.database import Database
from setpoint.store.errors import StoreError
from setpoint.store.files import data_folder, write_private
from setpoint.store.keys import Keyring

_SHARED_KEY = "postgresql.key"
"""The key file, in the data folder, that version 0.1 used for every PostgreSQL state."""


def open_state(database: Database, key_file: Path | None, *, migrate: bool) -> Keyring:
    if database.schema_version() != SCHEMA_VERSION:
        with database.alone():
            _prepare(database, key_file, migrate)
    database.note_in_use()
    with database.transaction() as connection:
        state = connection.execute(select(tables.state)).first()
    if state is None:
        raise StoreError(f"The tables of {database.name} have been emptied. Restore it from a backup.")
    if state.needs_vacuum and migrate and database.vacuum():
        with database.transaction(write=True) as connection:
            connection.execute(update(tables.state).values(needs_vacuum=False))
    keyring = _keyring(database, state.id, key_file)
    if not key_file and not database.key_file and (shared := data_folder() / _SHARED_KEY).exists():
        return _copied_from(_keyring(database, state.id, shared), keyring, state.sealed)
    return keyring


def sealed_salt(database: Database) -> bytes:
    with database.transaction() as connection:
        return bytes(connection.execute(select(tables.state.c.sealed)).scalar_one())


def _prepare(database: Database, key_file: Path | None, migrate: bool) -> None:
    state_id = secrets.token_hex(6)
    if (version := database.schema_version()) is None:
        database.check_not_emptied()
        keyring = _keyring(database, state_id, key_file)
        keyring.create_if_absent(bare=key_file is not None)
        database.migrate(keyring)
    elif version != SCHEMA_VERSION:
        if not migrate and version < SCHEMA_VERSION:
            advice = "Stop its users, and run `setpoint admin migrate`."
            raise StoreError(f"{database.name} has an older schema. {advice}")
        database.migrate(
            _keyring(database, state_id, key_file or database.key_file or data_folder() / _SHARED_KEY)
        )


def _keyring(database: Database, state_id: str, key_file: Path | None) -> Keyring:
    path = key_file or database.key_file or data_folder() / f"postgresql-{state_id}.key"
    return Keyring(path, state_id, partial(sealed_salt, database))


def _copied_from(shared: Keyring, own: Keyring, sample: bytes) -> Keyring:
    """Copy the shared key file to the state's own, if needed and possible. Returns the keyring to use.

    This way, users who have the shared file need not be sent a new one.
    """
    if _opens(own, sample) or not _opens(shared, sample):
        return own
    try:
        kept = own.path.read_text("utf-8-sig").encode() if own.path.exists() else b""
        write_private(own.path, shared.path.read_bytes().rstrip() + b"\n" + kept, like=shared.path.stat())
    except (OSError, UnicodeDecodeError):
        return shared
    return own


def _opens(keyring: Keyring, sample: bytes) -> bool:
    with suppress(StoreError):
        keyring.unseal(sample)
        return True
    return False
