"""Encryption of what is stored, with keys that are kept outside the database."""

import json
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING

from setpoint.model.values import Json
from setpoint.store.errors import StoreError
from setpoint.store.files import write_private

if TYPE_CHECKING:
    from cryptography.fernet import MultiFernet


class Keyring:
    """A file of Fernet keys, one a line. The first encrypts and any decrypts, which allows rotation."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._load = lru_cache(maxsize=1)(self._read)

    def create_if_absent(self) -> None:
        if not self.path.exists():
            self.path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            self._write([_new_key()])

    def add_spare(self) -> None:
        """It can read, so that every process may have it before any writes with it."""
        self._write([*self._current()[0], _new_key()])

    def promote_spare(self) -> None:
        *others, spare = self._current()[0]
        self._write([spare, *others])

    def drop_old(self) -> None:
        """Keep the first key, and the one that wrote before it."""
        self._write(self._current()[0][:2])

    def _write(self, keys: Sequence[str]) -> None:
        write_private(self.path, "".join(f"{key}\n" for key in keys).encode())

    def seal(self, value: Json) -> bytes:
        return self._current()[1].encrypt(json.dumps(value, separators=(",", ":")).encode())

    def unseal(self, sealed: bytes) -> Json:
        from cryptography.fernet import InvalidToken

        try:
            return json.loads(self._current()[1].decrypt(sealed))
        except InvalidToken:
            raise StoreError(f"No key in {self.path} opens this data.") from None

    def reseal(self, sealed: bytes) -> bytes:
        return self.seal(self.unseal(sealed))

    def _current(self) -> tuple[list[str], "MultiFernet"]:
        """The file is read again when it changes, so that a rotation needs no restart."""
        try:
            status = self.path.stat()
            return self._load((status.st_ino, status.st_mtime_ns, status.st_size))
        except OSError as error:
            raise StoreError(f"Cannot read the state's key file {self.path}: {error.strerror}.") from None
        except ValueError:
            raise StoreError(f"{self.path} does not hold valid keys.") from None

    def _read(self, _version: object) -> tuple[list[str], "MultiFernet"]:
        from cryptography.fernet import Fernet, MultiFernet

        keys = self.path.read_text("utf-8-sig").split()
        return keys, MultiFernet(map(Fernet, keys))


def _new_key() -> str:
    from cryptography.fernet import Fernet

    return Fernet.generate_key().decode()
