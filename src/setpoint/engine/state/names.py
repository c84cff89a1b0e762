"""Generated names, tokens and paths."""

import base64
import hashlib
import re
import secrets
from functools import lru_cache

from setpoint.model.marks import MARKED
from setpoint.model.problems import InvalidInput
from setpoint.model.records import RootStack

_STACK_NAME = re.compile(r"[a-zA-Z][a-zA-Z0-9_.-]{0,254}")
_SUFFIX, _LONGEST_STACK_NAME = 12, 255
_LETTERS = "abcdefghijklmnopqrstuvwxyz234567"
_LETTER_OF_BYTE = _LETTERS.encode() * 8
RANDOM = "\0"
GENERATED_NAME = re.compile(r".+-[a-z2-7]{12}")
_RANDOM_PART = re.compile(r"[a-z2-7]{12}")


def check_stack_name(name: str) -> None:
    if not _STACK_NAME.fullmatch(name):
        raise InvalidInput(
            f"{name!r} is not a valid stack name. Start with a letter, and use at most 255 letters, "
            "digits, '_', '-' and '.'."
        )


def _random_letters(count: int) -> str:
    return secrets.token_bytes(count).translate(_LETTER_OF_BYTE).decode()


def mark_of(root: RootStack) -> str:
    """The prefix of a stack's tokens. It is a hash of the project and name, so it needs no state."""
    return _mark(root.project_id, root.name)


@lru_cache(maxsize=64)
def _mark(project_id: str, name: str) -> str:
    digest = hashlib.sha256(f"{project_id}/{name}".encode()).digest()
    return MARKED + base64.b32encode(digest).decode().lower()[:7]


def new_token(root: RootStack | None = None) -> str:
    return mark_of(root) + _random_letters(10) if root else f"setpoint-{_random_letters(20)}"


def physical_name(stack_name: str, resource_name: str, limit: int) -> str:
    """A new name in Heat's form. One that is too long keeps its first two characters and its end."""
    return _compose(stack_name, resource_name, _random_letters(_SUFFIX), limit)


def name_form(root_name: str, path: str, limit: int) -> str:
    """The name that the resource at this path is given, with `RANDOM` for each random letter."""
    *above, resource_name = path.split("/")
    stack_name, suffix = root_name, RANDOM * _SUFFIX
    for name in above:
        stack_name = _compose(stack_name, name, suffix, _LONGEST_STACK_NAME)
    return _compose(stack_name, resource_name, suffix, limit)


def has_form(name: str, form: str) -> bool:
    return len(name) == len(form) and all(
        letter in _LETTERS if expected == RANDOM else letter == expected
        for letter, expected in zip(name, form, strict=True)
    )


def stem(name: str, limit: int) -> str:
    """A name without its random parts, equal for all names of one resource, even truncated ones."""
    name = name.replace(RANDOM, "a")
    return _RANDOM_PART.sub("", name[3:].partition("-")[2] if len(name) == limit else name)


def _compose(stack_name: str, resource_name: str, suffix: str, limit: int) -> str:
    return shortened(f"{stack_name.rstrip('*')}-{resource_name}-{suffix}", limit)


def shortened(name: str, limit: int) -> str:
    return name if len(name) <= limit else f"{name[:2]}-{name[3 - limit :]}"


def join(parent_path: str, name: str) -> str:
    return f"{parent_path}/{name}" if parent_path else name


def is_within(path: str, top: str) -> bool:
    """Whether the path is `top` or below it. Every path is within the empty one, which is the stack's."""
    return not top or f"{path}/".startswith(f"{top}/")


def paths_above(path: str) -> list[str]:
    """The paths of the nested stacks around this one, the outermost first."""
    return [path[:at] for at, letter in enumerate(path) if letter == "/"]
