"""Files that only their owner can read."""

import fcntl
import os
import stat
import sys
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

OWNER_ONLY = 0o600


def data_folder() -> Path:
    from platformdirs import user_data_path

    return user_data_path("setpoint", appauthor=False)


def touch_private(path: Path) -> None:
    for folder in (path.parent.parent, path.parent):  # A lock's folder is inside the state's.
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    if not path.exists():
        path.touch(OWNER_ONLY)


@contextmanager
def locked_folder(path: Path) -> Iterator[None]:
    """Lock a folder, to change a file in it. `write_private` replaces a file, so that cannot be locked."""
    folder = os.open(path, os.O_RDONLY)
    try:
        with suppress(OSError):  # NFS cannot lock a folder.
            fcntl.flock(folder, fcntl.LOCK_EX)
        yield
    finally:
        os.close(folder)


def write_private(
    path: Path, content: bytes | Iterable[bytes], *, like: os.stat_result | None = None
) -> None:
    """Replace the file in one step, so that a crash leaves the old content or the new.

    `like` gives it another file's owner and mode.
    """
    draft = path.with_name(f".{path.name}.{os.getpid()}")
    try:
        with os.fdopen(os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, OWNER_ONLY), "wb") as file:
            if like:
                os.fchown(file.fileno(), like.st_uid, like.st_gid)
                os.fchmod(file.fileno(), stat.S_IMODE(like.st_mode))
            file.writelines([content] if isinstance(content, bytes) else content)
            file.flush()
            _sync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
    # A power cut could otherwise undo the rename. Some file systems cannot sync a folder.
    with suppress(OSError), ExitStack() as opened:
        opened.callback(os.close, folder := os.open(path.parent, os.O_RDONLY))
        _sync(folder)


def _sync(descriptor: int) -> None:
    os.fsync(descriptor)
    if sys.platform == "darwin":  # There, fsync leaves the data in the drive's cache.
        with suppress(OSError):  # Network file systems lack it.
            fcntl.fcntl(descriptor, fcntl.F_FULLFSYNC)
