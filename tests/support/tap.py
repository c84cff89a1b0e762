"""Watches the requests that the engine makes, on any cloud."""

from dataclasses import dataclass

_SERVICES = ("compute", "network", "volume", "image")
_CHANGES = ("post", "put", "delete")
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
        for name in _SERVICES:
            service = getattr(cloud, name)
            for method in (*_CHANGES, *_READS):
                setattr(service, method, self._watched(cloud, name, method, getattr(service, method)))
        return cloud

    def _watched(self, cloud, service, method, send):
        async def watched(path, *arguments, **options):
            changes = method in _CHANGES and options.get("changes", True)
            request = Seen(service, method, path, repr(arguments), changes)
            self.requests.append(request)
            if self.watcher:
                if changes and cloud.before_change:
                    await cloud.before_change()  # The last thing that a real request waits for.
                await self._tell(request, "before")
            answer = await send(path, *arguments, **options)
            await self._tell(request, "after")
            return answer

        return watched

    async def _tell(self, request, phase):
        if self.watcher:
            await self.watcher(request, phase)
