"""The lifecycle of a container.

It has no id but its name, and Swift answers a second create as it does the first. So the token stays in its
metadata, and a container of the same name without that token is somebody else's.
"""

import re
from collections.abc import Iterable, Mapping, Sequence
from urllib.parse import urlsplit

from setpoint.model.capabilities import Discoverable
from setpoint.model.cloud import Cloud
from setpoint.model.marks import Clues, Listed
from setpoint.model.resource_type import Effect, Objection, ResourceType
from setpoint.model.steps import Blocked, Context, Failed, ReadContext, State, Update
from setpoint.model.values import Json, Properties, Value, is_known
from setpoint.resources import listings
from setpoint.resources.rest import earlier_properties
from setpoint.resources.swift import api

_TOKEN = "x-container-meta-setpoint-token"
_HEADER_NAME = re.compile(r"[A-Za-z0-9!#$%&'*+.^_`|~-]+")
_CONTROL = re.compile(r"[\x00-\x08\x0a-\x1f\x7f]")


def header_name(prefix: str, key: Json) -> str:
    """Swift ignores the case of a name. It reads `_` as `-`, unless its web server drops the header first."""
    return f"{prefix}{key}".lower().replace("_", "-")


def as_headers(prefix: str, items: Json) -> dict[str, str]:
    return {
        header_name(prefix, key): "" if value is None else str(value) for key, value in (items or {}).items()
    }


def unfit_headers(key: str, items: Value) -> Iterable[Objection]:
    """The values may be secret, so none is quoted."""
    for name, value in items.items() if isinstance(items, dict) else ():
        if is_known(name) and not _HEADER_NAME.fullmatch(str(name)):
            yield Objection(f"{key} has a key that cannot be the name of an HTTP header.", (key,))
        elif is_known(value) and _CONTROL.search(str(value)):
            yield Objection(f"{key} becomes an HTTP header, so it cannot have control characters.", (key,))


class ContainerType(ResourceType, Discoverable):
    service = api.SERVICE

    def headers(self, context: Context, properties: Properties) -> dict[str, str]:
        """The headers that these properties ask for, with their names in lower case."""
        raise NotImplementedError

    def purges(self, state: State) -> bool:
        return False

    def effect(self, key: str, before: Properties, after: Properties) -> Effect:
        """Heat replaces it at any change, which would lose its objects or fail because of them."""
        return super().effect(key, before, after) if key == "name" else Effect.UPDATE

    def loses_data(self, state: State) -> str | None:
        return "the container's objects" if self.purges(state) and state.physical_id else None

    def carries_token(self, state: State) -> bool:
        """The token is sent, but a request that lands twice makes no duplicate to look for."""
        return False

    def attribute(self, state: State, name: str) -> Value:
        root, headers = state.observed["root"], state.observed["headers"]
        return {
            "DomainName": urlsplit(root).hostname,
            "RootURL": root,
            "WebsiteURL": f"{root}/{state.physical_id}",
            "ObjectCount": headers.get("x-container-object-count"),
            "BytesUsed": headers.get("x-container-bytes-used"),
        }.get(name, headers)

    async def prepare(self, context: Context) -> None:
        context.save(marked=True)
        found = await api.head(context.cloud, _name(context))
        if found is not None and not _is_ours(context, found):
            raise Blocked(f"A container named '{_name(context)}' already exists")

    async def create(self, context: Context) -> str:
        headers = self.headers(context, context.properties) | {_TOKEN: context.token}
        await api.put(context.cloud, _name(context), headers=headers)
        return _name(context)

    async def existing(self, cloud: Cloud) -> Sequence[Listed]:
        return await listings.containers(cloud)

    async def narrowed(self, cloud: Cloud, clues: Clues) -> Sequence[Listed]:
        return [
            each for prefix in sorted(clues.prefixes) for each in await listings.containers(cloud, prefix)
        ]

    async def find(self, context: ReadContext) -> Sequence[str]:
        return [_name(context)] if context.data.get("marked") and await _fetch(context) is not None else []

    async def finish(self, context: Context) -> Mapping[str, Json]:
        return await self._observe(context)

    async def read(self, context: ReadContext, wanted: frozenset[str]) -> Mapping[str, Json] | None:
        if (headers := await _fetch(context)) is None:
            return None
        headers.pop(_TOKEN, None)
        return {"root": api.swift(context.cloud).root, "headers": headers}

    async def update(self, context: Context, update: Update) -> Mapping[str, Json]:
        live, wanted = (await self._observe(context))["headers"], self.headers(context, context.properties)
        earlier = (
            name for each in earlier_properties(context, update) for name in self.headers(context, each)
        )
        target = dict.fromkeys(earlier, "") | wanted  # An empty value removes a header.
        if changes := {name: value for name, value in target.items() if live.get(name, "") != value}:
            await api.swift(context.cloud).exchange("POST", api.path(context.id), headers=changes)
        return await self._observe(context)

    async def delete(self, context: Context) -> None:
        if context.physical_id is None or await _fetch(context) is None:
            return
        if self.purges(context):
            await api.purge(context.cloud, context.id)
        elif await api.page(context.cloud, context.id):
            advice = "Empty it, or set PurgeOnDelete" if "PurgeOnDelete" in self.properties else "Empty it"
            raise Failed(f"The container {context.id} is not empty. {advice} first.")
        await api.remove_empty(context.cloud, context.id)

    async def _observe(self, context: Context) -> Mapping[str, Json]:
        if (observed := await self.read(context, frozenset())) is None:
            raise Failed(f"The container {context.id} has been deleted")
        return observed

    async def unlisted_token(self, cloud: Cloud, physical_id: str) -> str | None:
        return (await api.head(cloud, physical_id) or {}).get(_TOKEN)


def _name(state: State) -> str:
    return str(state.physical_id or state.properties.get("name") or state.physical_name)


def _is_ours(context: ReadContext, headers: Mapping[str, str]) -> bool:
    """Whether the container has this instance's token, or was adopted and so never got one."""
    return not context.data.get("marked") or headers.get(_TOKEN) == context.token


async def _fetch(context: ReadContext) -> dict[str, str] | None:
    headers = await api.head(context.cloud, _name(context))
    return headers if headers is not None and _is_ours(context, headers) else None
