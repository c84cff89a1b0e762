"""Watches the requests that the engine makes, on any cloud."""

import functools
from dataclasses import dataclass

_ALIASES = {"block-storage": "volume"}
_CHANGES = ("post", "put", "patch", "delete")
_READS = ("get", "get_or_none", "listing")


@dataclass(frozen=True)
class Seen:
    service: str
    method: str
    path: str
    body: str
    changes: bool


class Tap:
    def __init__(self):
        self.requests = []
        self.watcher = None
        """Awaited with each request, before and after the cloud acts."""

    @property
    def changes(self):
        return [request for request in self.requests if request.changes]

    def around(self, cloud):
        plain = cloud.service

        @functools.cache
        def watched_service(service_type):
            service, name = plain(service_type), _ALIASES.get(service_type, service_type)
            for method in (*_CHANGES, *_READS, "exchange"):
                setattr(service, method, self._watched(cloud, name, method, getattr(service, method)))
            return service

        cloud.service = watched_service
        for service_type in ("compute", "network", "block-storage", "image"):
            cloud.service(service_type)
        return cloud

    def _watched(self, cloud, service, method, send):
        async def watched(*arguments, **options):
            verb, path, *rest = arguments if method == "exchange" else (method, *arguments)
            changes = verb.lower() in _CHANGES and options.get("changes", True)
            changes = changes or path.endswith(("/associate", "/disassociate"))  # Cinder takes them as GETs.
            sent = (*rest, options) if method == "exchange" else tuple(rest)
            request = Seen(service, verb.lower(), path, repr(sent), changes)
            self.requests.append(request)
            if self.watcher:
                if changes and cloud.before_change:
                    await cloud.before_change()  # The last thing that a real request waits for.
                await self._tell(request, "before")
            answer = await send(*arguments, **options)
            await self._tell(request, "after")
            return answer

        return watched

    async def _tell(self, request, phase):
        if self.watcher:
            await self.watcher(request, phase)
