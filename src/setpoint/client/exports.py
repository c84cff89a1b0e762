"""Exporting and importing the state that a `Target` names."""

import os
from pathlib import Path

from setpoint.client.target import Target
from setpoint.model.problems import InvalidInput
from setpoint.store import exports


def export_state(target: Target, path: Path) -> Path:
    """Returns the key file that opens the export."""
    if not target.has_state:
        raise InvalidInput(f"There is no state in {target.state_file}, so nothing was exported.")
    with target.open_store() as store:
        if not store.copier.has_records():  # A mistaken --state must not replace a good backup.
            raise InvalidInput("The state is empty, so nothing was exported.")
        exports.export_state(store, path)
        return store.keyring.path


def import_state(target: Target, path: Path, key_file: Path | None = None) -> Path:
    """Returns the key file of the state that was filled. The export is checked before that is opened."""
    own = [os.getenv("SETPOINT_KEY_FILE"), None if target.state_url else f"{target.state_file}.key"]
    key_files = [Path(each).expanduser() for each in (key_file, *own) if each]
    with exports.opened_export(path, key_files) as source, target.open_store() as store:
        source.copier.copy_to(store.copier)
        return store.keyring.path
