"""Encryption of what is stored, with keys that are kept outside the database."""

import json
from functools import cached_property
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

    def create_if_absent(self) -> None:
        from cryptography.fernet import Fernet

        if not self.path.exists():
            self.path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            write_private(self.path, Fernet.generate_key() + b"\n")

    @cached_property
    def _fernet(self) -> "MultiFernet":
        from cryptography.fernet import Fernet, MultiFernet

        try:
            return MultiFernet([Fernet(key) for key in self.path.read_text("utf-8-sig").split()])
        except OSError as error:
            raise StoreError(f"Cannot read the state's key file {self.path}: {error.strerror}.") from None
        except ValueError:
            raise StoreError(f"{self.path} does not hold valid keys.") from None

    def seal(self, value: Json) -> bytes:
        return self._fernet.encrypt(json.dumps(value, separators=(",", ":")).encode())

    def unseal(self, sealed: bytes) -> Json:
        from cryptography.fernet import InvalidToken

        try:
            return json.loads(self._fernet.decrypt(sealed))
        except InvalidToken:
            raise StoreError(f"No key in {self.path} opens this data.") from None
