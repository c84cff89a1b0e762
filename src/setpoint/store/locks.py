"""File locks. The system frees one when its process dies, so a dead owner is known at once."""

import fcntl
from contextlib import suppress
from pathlib import Path
from typing import IO, Protocol

from setpoint.store.files import touch_private


class Lock(Protocol):
    def acquire(self) -> bool:
        """Take the lock without waiting. Returns whether it was free."""

    def release(self, *, for_good: bool = False) -> None:
        """Release the lock. `for_good` means that nobody will take a lock of this name again."""

    def is_held(self) -> bool:
        """Whether any living process holds the lock."""

    def is_ours(self) -> bool:
        """Whether it is certain that nobody has taken it since `acquire`."""


class FileLock:
    def __init__(self, path: Path) -> None:
        self._path = path
        self._file: IO[bytes] | None = None

    def acquire(self, *, wait: bool = False) -> bool:
        touch_private(self._path)
        file = self._path.open("rb")
        try:
            fcntl.flock(file, fcntl.LOCK_EX | (0 if wait else fcntl.LOCK_NB))
        except BlockingIOError:
            file.close()
            return False
        self._file = file
        return True

    def release(self, *, for_good: bool = False) -> None:
        if self._file:
            if for_good:
                self._path.unlink(missing_ok=True)
            self._file.close()
            self._file = None

    def is_ours(self) -> bool:
        return self._file is not None

    def is_held(self) -> bool:
        with suppress(FileNotFoundError), self._path.open("rb") as file:
            try:
                fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
            except BlockingIOError:
                return True
        return False
