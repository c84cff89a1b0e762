"""What an old SQLite cannot do. `scripts/old-sqlite` runs any test on one."""

import os
import sqlite3
from dataclasses import replace

import pytest

from setpoint.client.target import Target
from setpoint.model.cloud import Login
from setpoint.store.errors import StoreError
from setpoint.store.listings import EventQuery, StackQuery
from setpoint.store.paging import Page
from setpoint.store.store import Store
from tests.store.test_store import new_root, store  # noqa: F401

ODD = [
    "it's",
    "') OR 1=1 --",
    "a\\",
    "\\'",
    "100%",
    "%(id)s",
    "?",
    ":x",
    "é",
    "a --",
    "__[POSTCOMPILE_param_1]",
]
MANY = [f"other{number}" for number in range(3000)]


@pytest.mark.skipif("OLD_SQLITE" not in os.environ, reason="not run by scripts/old-sqlite")
def test_the_old_library_is_the_one_in_use():
    assert sqlite3.connect(":memory:").execute("SELECT sqlite_version()").fetchall() == [("3.26.0",)]


def test_an_older_library_is_refused_by_name_before_anything_is_made(tmp_path, monkeypatch):
    monkeypatch.setattr(sqlite3, "sqlite_version_info", (3, 22, 0))
    monkeypatch.setattr(sqlite3, "sqlite_version", "3.22.0")
    with pytest.raises(StoreError, match=r"has SQLite 3\.22\.0, and a state file needs 3\.26 or later"):
        Store(tmp_path / "state.db")
    monkeypatch.setenv("SETPOINT_STATE", str(tmp_path / "state.db"))
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path))
    with pytest.raises(StoreError, match=r"needs SQLite 3\.26 or later, and this Python has 3\.22\.0"):
        Target(sandbox=True).open_sandbox()
    assert list(tmp_path.iterdir()) == []


@pytest.mark.slow
def test_a_query_takes_more_values_than_sqlite_has_parameters_and_any_text(store):  # noqa: F811
    for number, name in enumerate(ODD):
        store.claim(replace(new_root(), id=f"id{number}", key=f"key{number}", name=name))
    pending = dict.fromkeys([*MANY, "id0"], "DELETE_IN_PROGRESS")

    def names(**among):
        login = Login("x", "x", "x", "", "")
        query = StackQuery(cloud=login, project_id="x", pending=pending, among=among, sort=["status"])
        found = [root.name for root, _ in store.listings.stacks(query, Page())]
        assert store.listings.count_stacks(query) == len(found)
        return found

    for name in ODD:
        assert names(name=[name, "\0"]) == [name]
    assert names(name=[*MANY, *ODD], verb=["DELETE"]) == ODD[:1]
    events = EventQuery(
        root_id="id0", stack_ids=MANY[:500], paths=[f"({each})" for each in MANY[:500]], type_names=MANY
    )
    assert list(store.listings.events(events, Page())) == []
    assert store.guests.counts(MANY) == {each: [0, 0] for each in MANY}
