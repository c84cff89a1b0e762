"""Reads the files of a request from its `files_container` in Swift, as the caller."""

import asyncio
import json
from collections.abc import Collection
from urllib.parse import quote

from setpoint.api.call import Call
from setpoint.api.errors import Refused, bad_request, not_supported, over_limit
from setpoint.cloud.connect import log_in
from setpoint.model.cloud import CloudError, Service
from setpoint.template import limits

_SWIFT = "object-store"
_AT_ONCE = 8
_PAGE = 1000


async def container_files(call: Call, name: str, given: Collection[str]) -> dict[str, str]:
    """The text of each object in the container, except for those that the request has itself."""
    if "/" in name:
        raise bad_request("files_container must be the name of a container, with no slash.")
    seconds = limits.current().fetch_seconds
    try:
        async with (
            asyncio.timeout(seconds),
            log_in(call.service.context.tenants.settings_for(call.caller)) as cloud,
        ):
            if not cloud.offers(_SWIFT):
                raise not_supported("files_container needs an object store, and this cloud has none.")
            return await _Container(cloud.service(_SWIFT), name).read(given)
    except TimeoutError:
        raise bad_request(_failure(name, f"it took over the limit of {seconds:g} s")) from None
    except CloudError as error:
        if error.is_outage:
            raise
        raise Refused(404, _failure(name, str(error).rstrip(".")), "NotFound") from None


class _Container:
    def __init__(self, swift: Service, name: str) -> None:
        self._swift, self._name, self._path = swift, name, f"/{quote(name, safe='', errors='replace')}"
        self._bytes_left = limits.current().bundle_bytes

    async def read(self, given: Collection[str]) -> dict[str, str]:
        sizes = {name: size for name, size in (await self._sizes()).items() if name not in given}
        self._require_room(sum(sizes.values()))
        names, files = list(sizes), dict[str, str]()
        for start in range(0, len(names), _AT_ONCE):
            some = names[start : start + _AT_ONCE]
            files.update(zip(some, await asyncio.gather(*map(self._text, some)), strict=True))
        return files

    async def _sizes(self) -> dict[str, int]:
        sizes, marker = dict[str, int](), ""
        while True:
            query: dict[str, str | int] = {"format": "json", "limit": _PAGE, "marker": marker}
            page = json.loads((await self._swift.exchange("GET", self._path, query)).content or "[]")
            sizes |= {each["name"]: each["bytes"] for each in page}
            if len(sizes) > (most := limits.current().files):
                raise over_limit(_failure(self._name, f"it is over the limit of {most:,} files"))
            if len(page) < _PAGE:
                return {name: size for name, size in sizes.items() if not name.endswith("/")}
            marker = page[-1]["name"]

    async def _text(self, name: str) -> str:
        # The listing may be out of date, and gives a segmented object's size as 0.
        headers = {"Range": f"bytes=0-{self._bytes_left}"}
        try:
            answer = await self._swift.exchange("GET", f"{self._path}/{quote(name)}", headers=headers)
        except CloudError as error:
            if error.status == 416:  # An empty object has no first byte.
                return ""
            raise
        self._require_room(len(answer.content))
        self._bytes_left -= len(answer.content)
        try:
            return answer.content.decode()
        except UnicodeDecodeError:
            raise bad_request(_failure(self._name, f"{name} is not UTF-8 text")) from None

    def _require_room(self, size: int) -> None:
        if size > self._bytes_left:
            why = f"they are over the limit of {limits.size(limits.current().bundle_bytes)}"
            raise Refused(400, _failure(self._name, why), "DownloadLimitExceeded")


def _failure(container: str, why: str) -> str:
    return f"Cannot read the files in the container {container}: {why}."
