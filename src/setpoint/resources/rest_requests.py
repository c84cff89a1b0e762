"""Where a type's objects are in a REST API, and how that API is spoken to."""

from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from functools import cached_property
from string import Formatter
from typing import ClassVar, Literal
from urllib.parse import quote

from setpoint.model.cloud import Cloud, CloudError, Service
from setpoint.model.resource_type import ResourceType
from setpoint.model.steps import Context, Failed, ReadContext, State, Watch
from setpoint.model.values import Json


def segment(text: Json) -> str:
    """Text as one step of a path."""
    return quote(str(text), safe="")


class RestRequests(ResourceType):
    path: ClassVar[str]
    """Of the collection: `/security-groups`. Braces name a property: `/pools/{pool}/members`."""
    envelope: ClassVar[str] = ""
    """The key that wraps one object in requests and answers, if any: `security_group`."""
    listing_key: ClassVar[str | None] = ""
    """Where that is not the end of the path. None if the listing is a bare list."""
    listing_suffix: ClassVar[str] = ""
    """What follows the collection in the path of a listing that has every field: `/detail`."""
    version: ClassVar[str | None] = None
    """The microversion of every request."""
    id_field: ClassVar[str] = "id"
    ids_are_urls: ClassVar[bool] = False
    update_method: ClassVar[Literal["put", "patch", "json-patch"]] = "put"
    """`json-patch` is a PATCH with a `replace` operation for each field."""
    answers_in_full: ClassVar[bool] = True
    """The answer to a create or an update is the object. Otherwise it is fetched."""
    status_field: ClassVar[str] = "status"
    pending: ClassVar[frozenset[str]] = frozenset()
    """Statuses that are waited out."""
    failed: ClassVar[frozenset[str]] = frozenset({"ERROR"})
    gone: ClassVar[frozenset[str]] = frozenset()
    """Statuses in which a deleted object is still shown."""

    async def meaning(self, context: Context, error: CloudError, deleting: bool) -> Exception:
        """What a failed request means: the error itself, or `Blocked` or `Busy` if it may pass."""
        return error

    @property
    def noun(self) -> str:
        return self.envelope or self.name.rpartition("::")[2]

    @cached_property
    def parents(self) -> frozenset[str]:
        """The properties that are part of the path."""
        return frozenset(key for _, key, _, _ in Formatter().parse(self.path) if key)

    def api(self, cloud: Cloud) -> Service:
        return cloud.service(self.service)

    def collection(self, state: State | None = None) -> str:
        """Only a path with parents needs the state."""
        properties = state.properties if state else {}
        return self.path.format_map({key: segment(properties[key]) for key in self.parents})

    def url(self, object_id: str, state: State | None = None) -> str:
        # A URL's host is never used: the catalog says where the token may be sent.
        last = object_id.rstrip("/").rpartition("/")[2] if self.ids_are_urls else object_id
        return f"{self.collection(state)}/{segment(last)}"

    def wrapped(self, body: Json) -> Json:
        return {self.envelope: body} if self.envelope else body

    def unwrapped(self, answer: Json) -> Json:
        return answer[self.envelope] if self.envelope else answer

    async def listing(
        self, cloud: Cloud, state: State | None = None, /, *, most: int = 0, **query: Json
    ) -> list[Json]:
        api, path = self.api(cloud), self.collection(state)
        if self.listing_key is None:
            return list(await api.get(path, query, version=self.version))
        return await api.listing(
            path + self.listing_suffix, self.listed_as(path), query, version=self.version, most=most
        )

    def listed_as(self, path: str) -> str:
        """The key under which the listing of this collection has its items."""
        return self.listing_key or path.rpartition("/")[2].replace("-", "_")

    async def fetch(self, context: ReadContext) -> Json:
        url = self.url(context.id, context)
        return self.unwrapped(await self.api(context.cloud).get(url, version=self.version))

    async def fetch_or_none(self, context: ReadContext) -> Json:
        return await self._at(context.cloud, self.url(context.id, context))

    async def post(self, context: Context, body: Json) -> str:
        api = self.api(context.cloud)
        async with self.refusals(context):
            answer = await api.post(self.collection(context), self.wrapped(body), version=self.version)
        item = self.unwrapped(answer)
        context.save(created=item if self.answers_in_full else None)
        return str(item[self.id_field])

    async def put(self, context: Context, body: Json) -> Json:
        """Send an update, by whichever method the API takes."""
        api = self.api(context.cloud)
        send = api.put if self.update_method == "put" else api.patch
        if self.update_method == "json-patch":
            body = [{"op": "replace", "path": f"/{field}", "value": value} for field, value in body.items()]
        async with self.refusals(context):
            answer = await send(self.url(context.id, context), self.wrapped(body), version=self.version)
        return self.unwrapped(answer) if self.answers_in_full else await self.fetch(context)

    @asynccontextmanager
    async def refusals(self, context: Context, deleting: bool = False) -> AsyncIterator[None]:
        try:
            yield
        except CloudError as error:
            raise await self.meaning(context, error, deleting) from None

    async def when_ready(self, context: Context, item: Json) -> Json:
        def ready(item: Json) -> bool:
            if item is None:
                raise Failed(f"The {self.noun} {context.id} has been deleted")
            return self._status(context, item) not in self.pending

        return item if ready(item) else await self.wait_for(context, ready, "built")

    async def when_gone(self, context: Context) -> None:
        def is_gone(item: Json) -> bool:
            return item is None or self._status(context, item) in self.gone

        await self.wait_for(context, is_gone, "deleted")

    def _status(self, context: Context, item: Json) -> Json:
        if (status := item.get(self.status_field)) in self.failed:
            raise Failed(f"The {self.noun} {context.id} went to {status}")
        return status

    async def wait_for(self, context: Context, ready: Callable[[Json], bool], outcome: str) -> Json:
        url = self.url(context.id, context)
        return await context.until(Watch(self._at), url, ready, f"the {self.noun} to be {outcome}")

    async def _at(self, cloud: Cloud, url: str) -> Json:
        answer = await self.api(cloud).get_or_none(url, version=self.version)
        item = answer and self.unwrapped(answer)
        return None if item is None or item.get(self.status_field) in self.gone else item
