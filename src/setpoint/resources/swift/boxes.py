"""A place in Swift that a guest reaches by temporary URLs, kept as `data["boxes"][PURPOSE]`.

Its container has a key of its own, so the account's keys are neither read nor set, and the URLs end with it.
"""

import asyncio
import hashlib
import hmac
import secrets
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from typing import Literal, TypeAlias
from urllib.parse import unquote, urlsplit
from weakref import WeakValueDictionary

from setpoint.model.cloud import Cloud, Conflict
from setpoint.model.steps import Context, State
from setpoint.model.values import Json
from setpoint.resources.swift import api

Purpose: TypeAlias = Literal["signals", "metadata"]

_KEY = "x-container-meta-temp-url-key"
_MADE = "x-container-meta-setpoint-box"
_WRITER = "x-object-meta-setpoint-token"
_EXPIRES = 2**31 - 1
# Servers that share a container must not each give it a key.
_turns: WeakValueDictionary[tuple[int, str], asyncio.Lock] = WeakValueDictionary()


@dataclass(frozen=True, repr=False)
class Box:
    root: str
    container: str
    object: str
    key: str
    owner: str
    """The token of its instance."""
    shared: bool
    """The template names the container, so it may hold what others have put there."""

    def url(self, method: str, name: str = "") -> str:
        url = self.root + api.path(self.container, name or self.object)
        # Swift signs the path from its version on, whatever a proxy has put before that.
        signed = "/v1/" + unquote(urlsplit(url).path).split("/v1/", 1)[-1]
        text = f"{method}\n{_EXPIRES}\n{signed}"
        signature = hmac.new(self.key.encode(), text.encode(), hashlib.sha256).hexdigest()
        return f"{url}?temp_url_sig={signature}&temp_url_expires={_EXPIRES}"

    async def write(self, cloud: Cloud, document: Json) -> None:
        await api.put(cloud, self.container, self.object, headers={_WRITER: self.owner}, body=document)


def of(state: State, purpose: Purpose) -> Box | None:
    stored = state.data.get("boxes", {}).get(purpose)
    return Box(**stored) if stored else None


async def make(
    context: Context,
    purpose: Purpose,
    container: str | None = None,
    name: str | None = None,
    *,
    versioned: bool = False,
) -> Box:
    """A `versioned` one keeps all that is written to it. A box that was in another place is removed."""
    cloud, place = context.cloud, (container or f"{context.token}-{purpose}", name or context.physical_name)
    box = of(context, purpose)
    if box is None or (box.container, box.object) != place:
        await remove(context, purpose)
        box = Box(api.swift(cloud).root, *place, secrets.token_hex(32), context.token, bool(container))
        _keep(context, purpose, box)
    async with _turns.setdefault((id(cloud), box.container), asyncio.Lock()):
        found = await api.head(cloud, box.container)
        if found and _KEY in found:
            _keep(context, purpose, box := replace(box, key=found[_KEY]))
        else:
            headers = {_KEY: box.key} | ({_MADE: "true"} if found is None else {})
            headers |= {"x-versions-location": box.container} if versioned else {}
            await api.put(cloud, box.container, headers=headers)
    return box


async def remove(context: Context, purpose: Purpose) -> None:
    if (box := of(context, purpose)) is None:
        return
    if box.shared:
        await _leave(context.cloud, box)
    else:
        await api.purge(context.cloud, box.container)
        await api.remove_empty(context.cloud, box.container)
    _keep(context, purpose, None)


async def _leave(cloud: Cloud, box: Box) -> None:
    """A successor may have taken the object over. The container goes with its last, if a box made it."""
    if (await api.head(cloud, box.container, box.object) or {}).get(_WRITER) == box.owner:
        await api.remove(cloud, box.container, box.object)
    if _MADE in (await api.head(cloud, box.container) or {}):
        with suppress(Conflict):
            await api.remove(cloud, box.container)


def _keep(context: Context, purpose: Purpose, box: Box | None) -> None:
    others = {key: each for key, each in context.data.get("boxes", {}).items() if key != purpose}
    context.save(boxes=others | ({purpose: asdict(box)} if box else {}) or None)
