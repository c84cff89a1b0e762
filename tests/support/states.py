"""Empty states for tests, copied from one that was migrated once: a copy is four times as fast."""

import tempfile
from functools import cache
from pathlib import Path

from setpoint.store.files import write_private
from setpoint.store.store import Store


@cache
def _template():
    with tempfile.TemporaryDirectory() as folder:
        with Store(state := Path(folder) / "state.db") as store:
            key = store.keyring.path.read_bytes()
        return state.read_bytes(), key


def migrated_state(folder):
    """The path of the folder's state, which is made if there is none. All copies share an id and a key."""
    state, key_file = folder / "state.db", folder / "state.db.key"
    if not state.exists() and not key_file.exists():
        folder.mkdir(exist_ok=True)
        for path, content in zip((state, key_file), _template(), strict=True):
            write_private(path, content)
    return state
