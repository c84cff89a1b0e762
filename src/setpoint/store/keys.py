"""Encryption of what is stored, with keys that are kept outside the database."""

import json
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING

from setpoint.model.problems import InvalidInput
from setpoint.model.values import Json
from setpoint.store.errors import StoreError
from setpoint.store.files import write_private

if TYPE_CHECKING:
    from cryptography.fernet import MultiFernet

_SPARE = "spare:"
"""Marks a key that has never written, so that a repeated step cannot bring an old one back."""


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
        keys, spares = self._lines()
        self._write([*keys, *(spares or [_SPARE + _new_key()])])

    def promote_spare(self) -> None:
        keys, spares = self._lines()
        if not spares:
            raise InvalidInput(f"{self.path} has no spare key. It has been promoted already, or not added.")
        self._write([*(spare.removeprefix(_SPARE) for spare in spares), *keys])

    def drop_old(self) -> None:
        """Keep the first key, the one that wrote before it, and a spare that others may have promoted."""
        keys, spares = self._lines()
        self._write([*keys[:2], *spares])

    def _lines(self) -> tuple[list[str], list[str]]:
        lines = self._current()[0]
        spares = [line for line in lines if line.startswith(_SPARE)]
        return [line for line in lines if line not in spares], spares

    def _write(self, lines: Sequence[str]) -> None:
        """Root may rotate a key that the service's user must still read, and by way of a link."""
        try:
            path = self.path.resolve()
            like = path.stat() if path.exists() else None
            write_private(path, "".join(f"{line}\n" for line in lines).encode(), like=like)
        except OSError as error:
            raise StoreError(f"Cannot write the state's key file {self.path}: {error.strerror}.") from None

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
            raise StoreError(f"{self.path} does not hold valid keys: Fernet keys, one a line.") from None

    def _read(self, _version: object) -> tuple[list[str], "MultiFernet"]:
        from cryptography.fernet import Fernet, MultiFernet

        lines = self.path.read_text("utf-8-sig").split()
        return lines, MultiFernet(Fernet(line.removeprefix(_SPARE)) for line in lines)


def _new_key() -> str:
    from cryptography.fernet import Fernet

    return Fernet.generate_key().decode()
