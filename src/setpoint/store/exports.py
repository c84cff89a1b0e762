"""A whole state as one encrypted file.

The first line is JSON that says whose key opens it. Each further line is encrypted with that key: first a
label with a key and a length, and then the numbered pieces of a SQLite state under that second key. Being
a state, an export is migrated like any other when a later release imports it.
"""

import base64
import json
import tempfile
import uuid
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from setpoint.model.problems import InvalidInput, Problem
from setpoint.model.values import Json
from setpoint.store.errors import StoreError
from setpoint.store.files import write_private
from setpoint.store.keys import Keyring
from setpoint.store.store import Store

_MAGIC, _FORMAT = "setpoint_state", 1
_PIECE = 2**20
_LONGEST_LINE = 4 * _PIECE


def export_state(store: Store, path: Path) -> None:
    store.check_key()
    try:
        if path.exists():
            with path.open("rb") as earlier:
                if earlier.peek(1) and _header(earlier) is None:
                    raise InvalidInput(f"{path} exists and is not an export, so it is not overwritten.")
        with tempfile.TemporaryDirectory() as folder:
            with Store(file := Path(folder, "state.db")) as copy:
                store.copier.copy_to(copy.copier)
            write_private(path, _lines(store.keyring, file, copy.keyring.path.read_text()))
    except OSError as error:
        raise StoreError(f"Cannot write the export to {path}: {error.strerror}.") from None


def _lines(keyring: Keyring, file: Path, key: str) -> Iterator[bytes]:
    header = {_MAGIC: _FORMAT, "state_id": keyring.state_id, "key_file": str(keyring.path.absolute())}
    label = {"id": uuid.uuid4().hex, "key": key, "bytes": file.stat().st_size}
    yield json.dumps(header).encode() + b"\n" + keyring.seal(label) + b"\n"
    with file.open("rb") as content:
        for number, piece in enumerate(iter(lambda: content.read(_PIECE), b"")):
            yield keyring.seal([label["id"], number, base64.b64encode(piece).decode()]) + b"\n"


@contextmanager
def opened_export(path: Path, key_files: Sequence[Path]) -> Iterator[Store]:
    """The state in an export. Its key is sought in these files, and then where it was at the export."""
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "state.db")
        try:
            with path.open("rb") as export:
                _unpack(export, path, key_files, file)
        except OSError as error:
            raise InvalidInput(f"Cannot read the export {path}: {error.strerror}.") from None
        with Store(file) as store:
            yield store


def _header(export: BinaryIO) -> Json:
    with suppress(ValueError, LookupError, TypeError, RecursionError):
        header = json.loads(export.readline(_LONGEST_LINE))
        return {key: header[key] for key in (_MAGIC, "state_id", "key_file")}
    return None


def _unpack(export: BinaryIO, path: Path, key_files: Sequence[Path], file: Path) -> None:
    if (header := _header(export)) is None:
        hint = "If an editor or a shell has saved it again, as UTF-16 for example, use the original."
        raise InvalidInput(Problem(f"{path} is not a file that `setpoint state export` wrote.", None, hint))
    if header[_MAGIC] != _FORMAT:
        raise InvalidInput(f"{path} was exported by a newer Setpoint.")
    damaged = InvalidInput(f"{path} is damaged or cut short, so nothing was imported.")
    lines = filter(None, map(bytes.strip, iter(lambda: export.readline(_LONGEST_LINE), b"")))
    if (first := next(lines, None)) is None:
        raise damaged
    keyring, label = _find_key(
        path, first, str(header["state_id"]), [*key_files, Path(str(header["key_file"]))]
    )
    with file.open("wb") as content:
        for number, line in enumerate(lines):
            try:
                *place, piece = keyring.unseal(line)
            except StoreError:
                raise damaged from None
            if place != [label["id"], number]:
                raise damaged
            content.write(base64.b64decode(piece))
    if file.stat().st_size != label["bytes"]:
        raise damaged
    write_private(Path(f"{file}.key"), label["key"].encode())


def _find_key(path: Path, sealed: bytes, state_id: str, key_files: Sequence[Path]) -> tuple[Keyring, Json]:
    for key_file in key_files:
        with suppress(StoreError, ValueError):
            if key_file.is_file():
                return (keyring := Keyring(key_file, state_id, bytes)), keyring.unseal(sealed)
    message = f"No key opens {path}, or it is damaged. It was made with the key in {key_files[-1]}."
    raise InvalidInput(Problem(message, suggestion="Name a copy of that file with --key-file."))
