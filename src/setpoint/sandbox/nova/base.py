"""What Nova's modules register themselves in, and the checks that several of them share."""

from collections.abc import Callable
from typing import Any, TypeAlias

from setpoint.sandbox.core import checks
from setpoint.sandbox.core.api import Call, Refusal, Reply, Routes
from setpoint.sandbox.core.store import Row

Action: TypeAlias = Callable[[Call, Row, Any], Reply | Row | None]
"""Takes the call, the server and the action's arguments. None means status 202."""

route = Routes()
ACTIONS: dict[str, Action] = {}

METADATA = checks.map_of(checks.text(shortest=1, pattern=r"[a-zA-Z0-9_:. -]+"), checks.text())
TAG = checks.text(60, 1, pattern="[^,/]+")
TAGS = checks.list_of(TAG, longest=50)
NAME = checks.text(shortest=1, pattern=r"\S([^\x00-\x1f]*\S)?")
USER_DATA = checks.text(65535, pattern=r"[A-Za-z0-9+/=\s]*")


def action(name: str) -> Callable[[Action], Action]:
    """Register what `POST /servers/ID/action` does for a body with this key."""

    def register(handler: Action) -> Action:
        ACTIONS[name] = handler
        return handler

    return register


def since(call: Call, version: int, fields: dict[str, Any]) -> dict[str, Any]:
    """These fields, if the call's microversion has them."""
    return fields if call.version >= version else {}


def before(call: Call, version: int, fields: dict[str, Any]) -> dict[str, Any]:
    return fields if call.version < version else {}


def needs_version(call: Call, version: int) -> None:
    if call.version < version:
        raise Refusal(404, "The resource could not be found.")


def section(call: Call, name: str, fields: dict[str, checks.Check], *required: str) -> Row:
    return dict(checks.checked(name, call.section(name), checks.record(fields, required)))
