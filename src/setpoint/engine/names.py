"""Generated names, tokens and paths."""

import base64
import re
import secrets

from setpoint.model.problems import InvalidInput

_STACK_NAME = re.compile(r"[a-zA-Z][a-zA-Z0-9_.-]{0,254}")


def check_stack_name(name: str) -> None:
    if not _STACK_NAME.fullmatch(name):
        raise InvalidInput(
            f"{name!r} is not a valid stack name. Start with a letter, and use at most 255 letters, "
            "digits, '_', '-' and '.'."
        )


def _random_letters(count: int) -> str:
    return base64.b32encode(secrets.token_bytes(count)).decode().lower()[:count]


def new_token() -> str:
    return f"setpoint-{_random_letters(20)}"


def physical_name(stack_name: str, resource_name: str, limit: int) -> str:
    """Heat's form. A name that is too long keeps its first two characters and its end."""
    name = f"{stack_name.rstrip('*')}-{resource_name}-{_random_letters(12)}"
    return name if len(name) <= limit else f"{name[:2]}-{name[3 - limit :]}"


def join(parent_path: str, name: str) -> str:
    return f"{parent_path}/{name}" if parent_path else name
