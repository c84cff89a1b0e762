"""As much of the package `keyring` as the SDK uses, with its entries in KEYRING_FILE."""

import json
import os
from pathlib import Path


def _entries():
    path = Path(os.environ["KEYRING_FILE"])
    return json.loads(path.read_text()) if path.exists() else {}


def get_password(service, name):
    return _entries().get(f"{service} {name}")


def set_password(service, name, password):
    entries = _entries() | {f"{service} {name}": password}
    Path(os.environ["KEYRING_FILE"]).write_text(json.dumps(entries))
