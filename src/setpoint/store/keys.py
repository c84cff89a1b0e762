"""Encryption of what is stored, with keys that are kept outside the database."""

import base64
import hmac
import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from copy import copy
from functools import cache, lru_cache
from pathlib import Path
from typing import TYPE_CHECKING

from setpoint.model.problems import InvalidInput
from setpoint.model.values import Json
from setpoint.store.errors import StoreError
from setpoint.store.files import locked_folder, write_private

if TYPE_CHECKING:
    from cryptography.fernet import MultiFernet

_encode, _decode = json.JSONEncoder(separators=(",", ":")).encode, json.JSONDecoder().raw_decode
_SPARE = "spare:"
"""The prefix of a key that only decrypts until it is promoted. Retired keys lack it, so none comes back."""


class Keyring:
    """One state's keys, in a file of Fernet keys, one a line. The first encrypts and any decrypts.

    Several states may use one file. A line `STATE_ID:KEY` is that state's alone. From a bare key each state
    derives its own. No key is ever removed, since a backup may need it.
    """

    def __init__(self, path: Path, state_id: str, sealed_salt: Callable[[], bytes]) -> None:
        self.path, self.state_id = path, state_id
        self._label = f"{state_id}:"
        # Not a `cached_property`, whose lock could be held by a thread that waits for a connection.
        self._salt = cache(lambda: str(self.unseal(sealed_salt())))
        self._fixed: MultiFernet | None = None
        self._load = lru_cache(maxsize=1)(self._read)

    def create_if_absent(self, *, bare: bool) -> None:
        """See that the file has a key for a new state. A `bare` one can serve later states too."""
        if self.path.exists() and any(map(self._applies, self._lines())):
            return
        self.path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        with self._editing() as lines:
            if not any(map(self._applies, lines)):
                lines.append(_new_key() if bare and not lines else self._label + _new_key())

    def add_spare(self) -> None:
        """Add a key that only decrypts, so that every process can have it before any encrypts with it."""
        with self._editing() as lines:
            if not self._spares(lines):
                lines.append(_SPARE + self._label + _new_key())

    def promote_spare(self) -> None:
        with self._editing() as lines:
            if not (spares := self._spares(lines)):
                raise InvalidInput(
                    f"{self.path} has no spare key. It has been promoted already, or not added."
                )
            lines.remove(spares[0])
            lines.insert(0, spares[0].removeprefix(_SPARE))

    def as_it_is_now(self) -> "Keyring":
        """A copy that does not look at the file again, for the many rows of one read or one commit."""
        fixed = copy(self)
        fixed._fixed = self._current()
        return fixed

    def seal(self, value: Json) -> bytes:
        return (self._fixed or self._current()).encrypt(_encode(value).encode())

    def unseal(self, sealed: bytes) -> Json:
        try:
            return _decode((self._fixed or self._current()).decrypt(sealed).decode())[0]
        except _invalid_token():
            raise self._wrong_file() from None

    def reseal(self, sealed: bytes) -> bytes:
        return self.seal(self.unseal(sealed))

    def digest(self, text: str) -> str:
        """A salted hash to look rows up by. Testing guesses needs the key, and it survives rotations."""
        return salted(self._salt(), text)

    def _applies(self, line: str) -> bool:
        line = line.removeprefix(_SPARE)
        return line.startswith(self._label) or ":" not in line

    def _spares(self, lines: list[str]) -> list[str]:
        return [line for line in lines if line.startswith(_SPARE + self._label)]

    @contextmanager
    def _editing(self) -> Iterator[list[str]]:
        """Edit the key file's lines under a lock. It follows a symlink, and keeps the owner and mode."""
        try:
            with locked_folder((path := self.path.resolve()).parent):
                like = path.stat() if path.exists() else None
                before = self._lines() if like else []
                yield (lines := list(before))
                if lines != before:
                    write_private(path, "".join(f"{line}\n" for line in lines).encode(), like=like)
        except OSError as error:
            raise StoreError(f"Cannot write the state's key file {self.path}: {error.strerror}.") from None

    def _lines(self) -> list[str]:
        try:
            return self.path.read_text("utf-8-sig").split()
        except UnicodeDecodeError:
            raise StoreError(f"The key file {self.path} is not UTF-8 text. Save it as UTF-8.") from None

    def _current(self) -> "MultiFernet":
        """The file is read again when it changes, so that a rotation needs no restart."""
        try:
            status = self.path.stat()
            return self._load((status.st_ino, status.st_mtime_ns, status.st_size))
        except OSError as error:
            raise StoreError(f"Cannot read the state's key file {self.path}: {error.strerror}.") from None
        except ValueError:
            raise StoreError(f"{self.path} does not hold valid keys: Fernet keys, one a line.") from None

    def _read(self, _version: object) -> "MultiFernet":
        from cryptography.fernet import Fernet, MultiFernet

        keys: list[str | bytes] = []
        for line in filter(self._applies, self._lines()):
            label, _, key = line.removeprefix(_SPARE).rpartition(":")
            derived = base64.urlsafe_b64encode(hmac.digest(key.encode(), self._label.encode(), "sha256"))
            keys += [key] if label else [derived, key]  # Version 0.1 wrote with the bare key itself.
        if not keys:
            raise self._wrong_file()
        return MultiFernet(map(Fernet, keys))

    def _wrong_file(self) -> StoreError:
        return StoreError(f"No key in {self.path} opens this data.")


def salted(salt: str, text: str) -> str:
    return hmac.digest(salt.encode(), str(text).encode(errors="backslashreplace"), "sha256").hex()[:32]


def _invalid_token() -> type[Exception]:
    from cryptography.fernet import InvalidToken

    return InvalidToken


def _new_key() -> str:
    from cryptography.fernet import Fernet

    return Fernet.generate_key().decode()
