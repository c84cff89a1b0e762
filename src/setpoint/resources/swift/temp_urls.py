"""A Swift object that a guest reaches by TempURLs, stored as `data["boxes"][PURPOSE]`.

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
from setpoint.model.steps import Context, ReadContext, State
from setpoint.model.values import Json
from setpoint.resources.swift import api

Purpose: TypeAlias = Literal["signals", "metadata"]

SPENT = "spent/"
"""Objects under this list the ids of signals that count no more."""
_KEY = "x-container-meta-temp-url-key"
_MADE = "x-container-meta-setpoint-box"
_WRITER = "x-object-meta-setpoint-token"
_EXPIRES = 2**31 - 1
# Servers that share a container must not each give it a key.
_container_locks: WeakValueDictionary[tuple[int, str], asyncio.Lock] = WeakValueDictionary()


@dataclass(frozen=True, repr=False)
class TempUrlObject:
    root: str
    container: str
    object: str
    key: str
    owner: str
    """The token of its instance."""
    shared: bool
    """The template names the container, so it may hold what others have put there."""
    issued: str = ""
    """For an object that Heat made, the one URL of it, which Heat signed with the account's key."""

    def url(self, method: str, name: str = "") -> str:
        if self.issued:
            return self.issued
        url = self.root + api.path(self.container, name or self.object)
        # Swift signs the path from its version on, whatever a proxy has put before that.
        signed = "/v1/" + unquote(urlsplit(url).path).split("/v1/", 1)[-1]
        text = f"{method}\n{_EXPIRES}\n{signed}"
        signature = hmac.new(self.key.encode(), text.encode(), hashlib.sha256).hexdigest()
        return f"{url}?temp_url_sig={signature}&temp_url_expires={_EXPIRES}"

    async def write(self, cloud: Cloud, document: Json) -> None:
        await api.put(cloud, self.container, self.object, headers={_WRITER: self.owner}, body=document)


def of(state: State, purpose: Purpose) -> TempUrlObject | None:
    stored = state.data.get("boxes", {}).get(purpose)
    return TempUrlObject(**stored) if stored else None


def inherited(context: ReadContext, purpose: Purpose, url: str | None) -> dict[str, Json]:
    """The `data` for the object that Heat made and signed this URL of. Empty if there is none."""
    if not url:
        return {}
    _, container, name = unquote(urlsplit(url).path).split("/v1/", 1)[-1].split("/", 2)
    return {"boxes": {purpose: asdict(TempUrlObject("", container, name, "", context.token, True, url))}}


async def make(
    context: Context,
    purpose: Purpose,
    container: str | None = None,
    name: str | None = None,
    *,
    versioned: bool = False,
) -> TempUrlObject:
    """Make the object, removing one in another place. A `versioned` one keeps all that is written to it."""
    cloud, place = context.cloud, (container or f"{context.token}-{purpose}", name or context.physical_name)
    temp_url = of(context, purpose)
    if temp_url is None or temp_url.issued or (temp_url.container, temp_url.object) != place:
        await remove(context, purpose)
        temp_url = TempUrlObject(
            api.swift(cloud).root, *place, secrets.token_hex(32), context.token, bool(container)
        )
        _keep(context, purpose, temp_url)
    async with _container_locks.setdefault((id(cloud), temp_url.container), asyncio.Lock()):
        found = await api.head(cloud, temp_url.container)
        if found and _KEY in found:
            _keep(context, purpose, temp_url := replace(temp_url, key=found[_KEY]))
        else:
            headers = {_KEY: temp_url.key} | ({_MADE: "true"} if found is None else {})
            headers |= {"x-versions-location": temp_url.container} if versioned else {}
            await api.put(cloud, temp_url.container, headers=headers)
    return temp_url


async def remove(context: Context, purpose: Purpose) -> None:
    if (temp_url := of(context, purpose)) is None:
        return
    if temp_url.issued:
        await _remove_inherited(context, temp_url)
    elif temp_url.shared:
        await _remove_from_shared(context.cloud, temp_url)
    else:
        await api.purge(context.cloud, temp_url.container)
        await api.remove_empty(context.cloud, temp_url.container)
    _keep(context, purpose, None)


async def _remove_from_shared(cloud: Cloud, temp_url: TempUrlObject) -> None:
    """Delete the object unless a successor has it, and then the container if it is empty and made here."""
    if (await api.head(cloud, temp_url.container, temp_url.object) or {}).get(_WRITER) == temp_url.owner:
        await api.remove(cloud, temp_url.container, temp_url.object)
    if _MADE in (await api.head(cloud, temp_url.container) or {}):
        with suppress(Conflict):
            await api.remove(cloud, temp_url.container)


async def _remove_inherited(context: Context, temp_url: TempUrlObject) -> None:
    """As Heat does, delete the object with its versions, and then the container if that is empty."""
    cloud, container, name = context.cloud, temp_url.container, temp_url.object
    if (await api.head(cloud, container, name) or {}).get(_WRITER, temp_url.owner) != temp_url.owner:
        return  # A successor has it.
    for version in (each for each in await _names(cloud, container) if each[3:].startswith(f"{name}/")):
        await api.remove(cloud, container, version)
    await api.remove(cloud, container, name)
    if container == context.stack_id and all(
        each.startswith(SPENT) for each in await _names(cloud, container)
    ):
        await api.purge(cloud, container)
    with suppress(Conflict):
        await api.remove(cloud, container)


async def _names(cloud: Cloud, container: str) -> list[str]:
    return [each["name"] for each in await api.objects(cloud, container)]


def _keep(context: Context, purpose: Purpose, temp_url: TempUrlObject | None) -> None:
    others = {key: each for key, each in context.data.get("boxes", {}).items() if key != purpose}
    context.save(boxes=others | ({purpose: asdict(temp_url)} if temp_url else {}) or None)
