"""One API of the cloud: paths, microversions and paging."""

import uuid
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import replace
from functools import cached_property, partial
from urllib.parse import parse_qs, quote, unquote, urlencode, urlsplit

from setpoint.cloud import absence, versions, visiting
from setpoint.cloud.endpoints import Endpoint
from setpoint.cloud.memo import Memo
from setpoint.cloud.removals import removal_in
from setpoint.cloud.request import Request
from setpoint.cloud.transport import Transport
from setpoint.model.cloud import Answer, CloudError, Login, NotFound, Query
from setpoint.model.values import Json

_VERSION_HEADERS = {
    "application-container": ("OpenStack-API-Version", "container {}"),
    "baremetal": ("X-OpenStack-Ironic-API-Version", "{}"),
    "block-storage": ("OpenStack-API-Version", "volume {}"),
    "container-infrastructure-management": ("OpenStack-API-Version", "container-infra {}"),
    "shared-file-system": ("X-OpenStack-Manila-API-Version", "{}"),
}
_CLIENT_ID = {"Client-ID": str(uuid.uuid4())}
"""Zaqar wants one in every request."""


class HttpService:
    def __init__(
        self, name: str, find: Callable[[str], Endpoint], transport: Transport, memo: Memo, login: Login
    ) -> None:
        self._name, self._find, self._transport, self._memo = name, find, transport, memo
        self._login = login
        self._absent: set[str] = set()

    @cached_property
    def _endpoint(self) -> Endpoint:
        return self._find(self._name)

    @property
    def root(self) -> str:
        return self._endpoint.root

    async def get(self, path: str, query: Query | None = None, *, version: str | None = None) -> Json:
        return await self._send(self._request("GET", path, query, version))

    async def get_or_none(self, path: str, query: Query | None = None, *, version: str | None = None) -> Json:
        try:
            return await self.get(path, query, version=version)
        except NotFound:
            return None

    async def listing(
        self, path: str, key: str, query: Query | None = None, *, version: str | None = None, most: int = 0
    ) -> list[Json]:
        query = {**visiting.filters(self._login, self._name, path), **(query or {})}
        query |= {"limit": most} if most else {}
        # "One of none" cannot be written in a URL, and leaving the filter out would match everything.
        if [] in query.values():
            return []
        items: list[Json] = []
        followed: set[str] = set()
        while True:
            page = await self.get(path, query, version=version)
            if not isinstance(page, dict) or not isinstance(page.get(key), list):
                raise CloudError(f"The {self._name} service's listing of {path} has no '{key}'")
            if self._name == "message" and page[key] == items:
                return items  # On Redis, the page after a lone queue has that queue again.
            items += page[key]
            link = _next_link(page, key)
            if not link or 0 < most <= len(items):
                if not items and self._name == "network":
                    await self._require_reading()
                return items
            if link in followed:
                raise CloudError(f"The {self._name} service's listing of {path} goes round in circles")
            followed.add(link)
            # Only the query is used: behind a proxy the link's host is often wrong, and gets no token.
            query.update(parse_qs(urlsplit(link).query, keep_blank_values=True))

    async def post(
        self, path: str, body: Json = None, *, version: str | None = None, changes: bool = True
    ) -> Json:
        request = self._request("POST", path, None, version, body)
        return await self._send(replace(request, changes=changes, repeatable=False))

    async def put(
        self, path: str, body: Json = None, *, version: str | None = None, repeatable: bool = True
    ) -> Json:
        request = self._request("PUT", path, None, version, body)
        return await self._send(replace(request, changes=True, repeatable=repeatable))

    async def patch(self, path: str, body: Json, *, version: str | None = None) -> Json:
        request = self._request("PATCH", path, None, version, body)
        return await self._send(replace(request, changes=True))

    async def delete(self, path: str, query: Query | None = None, *, version: str | None = None) -> None:
        with suppress(NotFound):
            await self._send(replace(self._request("DELETE", path, query, version), changes=True))

    async def exchange(
        self,
        method: str,
        path: str,
        query: Query | None = None,
        *,
        headers: Mapping[str, str] | None = None,
        body: Json = None,
    ) -> Answer:
        request = self._request(method, path, query, None, body)
        request = replace(request, headers={**request.headers, **(headers or {})})
        changes, repeatable = method not in ("GET", "HEAD"), method != "POST"
        answer: Answer = await self._send(replace(request, changes=changes, repeatable=repeatable, raw=True))
        return answer

    async def supports(self, version: str) -> bool:
        offered = await self._memo.once(("microversions", self._name), self._microversions)
        return any(low <= versions.number(version) <= high for low, high in offered)

    def take_absence(self, path: str) -> bool:
        was_absent = path in self._absent
        self._absent.discard(path)
        return was_absent

    async def _send(self, request: Request) -> Json:
        """Send a request. A 404 raises `NotFound` only if it proves that the object is absent."""
        try:
            return await self._transport.send(request)
        except NotFound as error:
            path = request.url.removeprefix(self.root).partition("?")[0]
            if unconfirmed := absence.hidden_by(error, self._name, path, self._login):
                raise unconfirmed from None
            await self._require_reading()
            if request.method == "GET":
                self._absent.add(unquote(path))
            raise

    async def _require_reading(self) -> None:
        """Raise unless the login may read this service. It asks once, and only for a non-standard role."""

        async def get(path: str, query: Query) -> Json:
            return await self._transport.send(self._request("GET", path, query, None))

        probe = partial(absence.may_read, self._name, self._login, get)
        if absence.needs_probe(self._name, self._login) and not await self._memo.once(
            ("may read", self._name), probe
        ):
            raise absence.unreadable(self._name, self._login)

    async def _microversions(self) -> list[tuple[versions.Version, versions.Version]]:
        async def get(url: str) -> Json:
            return await self._transport.send(Request(self._name, self._endpoint, "GET", url))

        return await versions.offered(self._name, self._endpoint, get)

    def _request(
        self, method: str, path: str, query: Query | None, version: str | None, body: Json = None
    ) -> Request:
        # Quoting leaves dots alone, and a server would read them as a step towards another object.
        if {".", ".."} & set(path.split("/")):
            raise NotFound(f"The {self._name} service has nothing at {path}", 404)
        url = self._endpoint.root + quote(path, safe="/%:@+,=")
        if query := {**visiting.query(self._login, self._name, method), **(query or {})}:
            url += "?" + urlencode(query, doseq=True, quote_via=quote)
        header, value = _VERSION_HEADERS.get(self._name, ("OpenStack-API-Version", self._name + " {}"))
        headers = {header: value.format(version)} if version else {}
        headers |= visiting.headers(self._login, self._name)
        headers |= _CLIENT_ID if self._name == "message" else {}
        removal = removal_in(self._name, method, path, query, body)
        return Request(self._name, self._endpoint, method, url, body, headers, removal is not None, removal)


def _next_link(page: dict[str, Json], key: str) -> str | None:
    """The URL of the next page.

    Nova, Neutron and Cinder have it in `KEY_links`, Keystone and Designate in `links.next`, and Glance in
    `next`.
    """
    singular = key.removesuffix("s")  # As in Cinder's `volume_type_links`.
    links = page.get(f"{key}_links") or page.get(f"{singular}_links") or page.get("links") or page
    if isinstance(links, list):
        links = {link.get("rel"): link.get("href") for link in links}
    link: str | None = links.get("next")
    return link
