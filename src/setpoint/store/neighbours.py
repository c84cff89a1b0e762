"""The other states on the same PostgreSQL server that this user has opened."""

from collections.abc import Collection
from contextlib import closing, suppress
from pathlib import Path

from setpoint.model.records import RootStack
from setpoint.store import SCHEMA_VERSION
from setpoint.store.errors import StoreError
from setpoint.store.files import data_folder, write_private
from setpoint.store.postgresql import PostgresqlDatabase, parse_url
from setpoint.store.store import Store


def remember(url: str, key_file: Path) -> None:
    """Note the database's name beside a key in the data folder."""
    note, name = key_file.with_suffix(".database"), (parse_url(url).database or "").encode()
    with suppress(OSError):
        if not note.exists() or note.read_bytes() != name:
            write_private(note, name)


def managed_by_other_states(url: str, state_id: str, root: RootStack, ids: Collection[str]) -> dict[str, str]:
    """For each of these objects that another state manages, its database. Copies of this one do not count."""
    found: dict[str, str] = {}
    for note in sorted(data_folder().glob("postgresql-*.database")):
        if note.stem == f"postgresql-{state_id}":
            continue
        with suppress(StoreError, OSError):
            name = note.read_text(errors="replace")
            other = parse_url(url).set(database=name).render_as_string(hide_password=False)
            with closing(PostgresqlDatabase(other, 2, 30)) as database:
                if database.schema_version() != SCHEMA_VERSION:  # Opening it would give it a schema.
                    continue
            with Store(other, note.with_suffix(".key")) as store:
                if store.keyring.state_id != state_id:
                    found |= {each: name for each in ids if store.holders(each, root)}
    return found
