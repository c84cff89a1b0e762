"""What is handed to the guest: user data, metadata and injected files."""

import base64
import json

from setpoint.model.steps import Context, Failed
from setpoint.model.values import Json
from setpoint.resources.heat.config import find_config

_LONGEST_USER_DATA = 65535


async def user_data(context: Context) -> str | None:
    """In base64, as Nova takes it."""
    text = context.properties["user_data"] or ""
    if context.properties["user_data_format"] == "HEAT_CFNTOOLS":
        from setpoint.resources.nova.server.cfntools import archive

        text = archive(text, context.metadata)
    elif config := await find_config(context, text):
        text = config.data.get("config") or ""
    encoded = _base64(text)
    # Nova's own refusal would quote the user data, secrets and all.
    if len(encoded) > _LONGEST_USER_DATA:
        raise Failed(f"The user data is {len(encoded)} bytes in base64; Nova takes {_LONGEST_USER_DATA}")
    return encoded or None


def metadata(declared: Json) -> dict[str, str]:
    """Nova stores only text, so any other value becomes JSON."""
    items = (declared or {}).items()
    return {str(key): value if isinstance(value, str) else json.dumps(value) for key, value in items}


def personality(files: Json) -> list[Json]:
    return [{"path": path, "contents": _base64(text)} for path, text in sorted(metadata(files).items())]


def _base64(text: str) -> str:
    return base64.b64encode(text.encode()).decode()
