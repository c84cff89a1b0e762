"""Fetches a tenant's template, but only from where the operator allows."""

import asyncio
from collections.abc import Sequence

import aiohttp
from yarl import URL

from setpoint.api.errors import Refused, bad_request
from setpoint.cloud.proxies import proxy_for
from setpoint.template import limits

_REDIRECTS = (301, 302, 303, 307, 308)
_MOST_REDIRECTS = 5


class Fetcher:
    """Fetches the files of one request, within one shared limit of bytes and one of time."""

    def __init__(self, allowed: Sequence[str]) -> None:
        self._allowed = [URL(prefix) for prefix in allowed]
        self._bytes_left = limits.current().bundle_bytes
        self._deadline = asyncio.get_running_loop().time() + limits.current().fetch_seconds

    def allows(self, address: str | URL) -> bool:
        try:
            url = URL(address)
            origin, parts = (url.scheme, url.raw_host, url.port), url.parts
        except ValueError:
            return False
        # A server may read these as a way out of the allowed folder.
        escapes = any(part.startswith("..") or set(part) & set("/\\%") for part in parts[1:])
        if escapes or url.scheme not in ("http", "https") or "@" in url.raw_authority:
            return False
        return any(
            origin == (prefix.scheme, prefix.raw_host, prefix.port)
            and f"{url.path}/".startswith(f"{prefix.path.rstrip('/')}/")
            for prefix in self._allowed
        )

    async def text(self, address: str) -> str:
        if not self.allows(address):
            raise bad_request("This service may not fetch that address. Send the file with the request.")
        url = URL(address)
        try:
            async with asyncio.timeout_at(self._deadline):
                return (await self._get(url)).decode()
        except TimeoutError:
            raise _failed(url, f"it took over the limit of {limits.current().fetch_seconds:g} s") from None
        except UnicodeDecodeError:
            raise _failed(url, "it is not UTF-8 text") from None
        except aiohttp.ClientHttpProxyError as error:
            raise _failed(url, f"the service's proxy answered {error.status}") from None
        except aiohttp.ClientProxyConnectionError:
            raise _failed(url, "the service's proxy cannot be reached") from None
        except (aiohttp.ClientError, ValueError):
            raise _failed(url, "its server gave no usable answer") from None

    async def _get(self, first: URL) -> bytes:
        url = first
        async with aiohttp.ClientSession(
            auto_decompress=False, headers={"Accept-Encoding": "identity"}
        ) as session:
            for _ in range(_MOST_REDIRECTS + 1):
                async with session.get(url, allow_redirects=False, proxy=proxy_for(str(url))) as reply:
                    if reply.status == 200:
                        return await self._read(reply)
                    if reply.status not in _REDIRECTS:
                        raise _failed(first, f"its server answered {reply.status}")
                    if not self.allows(url := url.join(URL(reply.headers.get("Location", "")))):
                        raise _failed(first, "it redirects to an address that this service may not fetch")
        raise _failed(first, f"it redirects more than {_MOST_REDIRECTS} times")

    async def _read(self, reply: aiohttp.ClientResponse) -> bytes:
        content = bytearray()
        async for chunk in reply.content.iter_any():
            content += chunk
            self._bytes_left -= len(chunk)
            if self._bytes_left < 0:
                most = limits.size(limits.current().bundle_bytes)
                raise Refused(400, f"What is fetched is over the limit of {most}.", "DownloadLimitExceeded")
        return bytes(content)


def _failed(url: URL, why: str) -> Refused:
    return bad_request(f"Cannot fetch {url.with_query(None)}: {why}.")
