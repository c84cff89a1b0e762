"""Files that only their owner can read."""

import os
from pathlib import Path

OWNER_ONLY = 0o600


def data_folder() -> Path:
    from platformdirs import user_data_path

    return user_data_path("setpoint", appauthor=False)


def touch_private(path: Path) -> None:
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    if not path.exists():
        path.touch(OWNER_ONLY)


def write_private(path: Path, content: bytes) -> None:
    """Replace the file in one step, so that a crash leaves the old content or the new."""
    draft = path.with_name(f".{path.name}.{os.getpid()}")
    with os.fdopen(os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, OWNER_ONLY), "wb") as file:
        file.write(content)
        file.flush()
        os.fsync(file.fileno())
    draft.replace(path)
