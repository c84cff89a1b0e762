"""What is handed to the guest: user data, metadata and injected files."""

import base64
import json
from collections.abc import Mapping, Sequence

from setpoint.model.steps import Context, Failed, State
from setpoint.model.values import Json, Properties
from setpoint.resources.heat import agent
from setpoint.resources.heat.config import find_config

LOGIN_USER = "OS::login_user"
"""A property that only AWS::EC2::Instance sets: the user that cloud-init is to make."""
_LONGEST_USER_DATA = 65535


def has_agent(properties: Properties) -> bool:
    return bool(properties.get("user_data_format") == "SOFTWARE_CONFIG")


def own_metadata(state: State, deployments: Sequence[Mapping[str, Json]]) -> Json:
    """The resource's `metadata` section, with what os-collect-config needs if it runs there."""
    if has_agent(state.properties) and (state.callback or not agent.calls_back(state.properties)):
        return agent.metadata(state, deployments, first=["ec2"])
    return state.metadata or {}


async def user_data(context: Context) -> str | None:
    """The user data in its declared format, in Base64 as Nova takes it."""
    from setpoint.resources.nova.server import cfntools, ignition

    text, kind = context.properties["user_data"] or "", context.properties["user_data_format"]
    if kind == "HEAT_CFNTOOLS":
        text = cfntools.archive(
            text, context.metadata, context.callback_config.signal_url, context.properties.get(LOGIN_USER)
        )
    elif config := await find_config(context, text):
        text = config.data.get("config") or ""
        if not isinstance(text, str):
            raise Failed("user_data names a config that is not text")
    if has_agent(context.properties):
        own = own_metadata(context, ())
        text = ignition.with_metadata(text, own) or cfntools.archive_for_agent(text, own)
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
