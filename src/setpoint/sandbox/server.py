"""The sandbox as its users hold it: start it, log in to it, watch it and disturb it."""

import asyncio
import contextlib
import ipaddress
import socket
import sys
import threading
from collections.abc import Awaitable, Callable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, Self, TypeAlias, get_args

from setpoint.sandbox import keystone, services
from setpoint.sandbox.controls import Controls
from setpoint.sandbox.core.clock import Clock, Delays
from setpoint.sandbox.faults import Effect, Fault
from setpoint.sandbox.services import Request

if TYPE_CHECKING:
    from setpoint.sandbox.wire import Wire

__all__ = ["DROP", "Clock", "Delays", "Request", "Sandbox"]

DROP = "drop"
Intercept: TypeAlias = Callable[[Request, Literal["before", "after"]], Awaitable[object]]


class Sandbox(Controls):
    """Serves in the running loop for the length of an `async with`. With a `path`, its contents persist."""

    def __init__(
        self,
        path: Path | None = None,
        *,
        host: str = "127.0.0.1",
        port: int = 0,
        clock: Clock | None = None,
        delays: Delays | None = None,
        keep_log: bool = True,
    ) -> None:
        if not ipaddress.ip_address(host).is_loopback:
            raise ValueError(f"the sandbox listens on loopback only, and {host} is not loopback")
        super().__init__(path, clock or Clock(), delays or Delays())
        self._host, self._port = host, port
        self._wire: Wire | None = None
        self.url = ""
        self.keep_log = self.cloud.store.records_losses = keep_log
        self.requests: list[Request] = []
        self.faults: list[Fault] = []
        self.in_flight: list[Request] = []
        """Requests that `land_later` holds back."""
        self.intercept: Intercept | None = None
        """Awaited before and after the cloud acts. Returning `DROP` cuts the connection there."""

    async def __aenter__(self) -> Self:
        from setpoint.sandbox.wire import Wire

        family, host = (
            (socket.AF_INET6, f"[{self._host}]") if ":" in self._host else (socket.AF_INET, self._host)
        )
        listener = socket.create_server((self._host, self._port), family=family)
        self.url = f"http://{host}:{listener.getsockname()[1]}"
        self._wire = Wire(self)
        await self._wire.start(listener)
        return self

    async def __aexit__(self, *error: object) -> None:
        if self._wire:
            await self._wire.stop()
            self._wire = None
        self.cloud.store.release_file()

    @contextlib.contextmanager
    def in_thread(self) -> Iterator[Self]:
        """Serve from a background thread. Every method may be called from any thread."""
        loop = asyncio.new_event_loop()
        thread = threading.Thread(target=loop.run_forever, name="sandbox", daemon=True)
        thread.start()
        try:
            asyncio.run_coroutine_threadsafe(self.__aenter__(), loop).result()
            yield self
        finally:
            # Once the interpreter is shutting down the thread no longer runs, and waiting would hang.
            if not sys.is_finalizing():
                asyncio.run_coroutine_threadsafe(self.__aexit__(), loop).result()
                loop.call_soon_threadsafe(loop.stop)
                thread.join()
                loop.close()

    @property
    def auth_url(self) -> str:
        """It has the port of this run, so it does not identify a persistent sandbox."""
        if not self.url:
            raise RuntimeError("the sandbox has not been started")
        return f"{self.url}/identity/v3"

    def cloud_config(self, user: str = "demo") -> dict[str, Any]:
        """Keyword arguments for `openstack.config`'s `get_one`; also an entry of a `clouds.yaml`."""
        auth = {
            "auth_url": self.auth_url,
            "username": user,
            "password": keystone.PASSWORD,
            "project_name": keystone.READERS.get(user, user),
            "user_domain_name": "Default",
            "project_domain_name": "Default",
        }
        return {
            "auth_type": "password",
            "auth": auth,
            "region_name": keystone.REGION,
            "identity_api_version": "3",
        }

    def environ(self, user: str = "demo") -> dict[str, str]:
        config = self.cloud_config(user)
        settings = config.pop("auth") | config
        return {f"OS_{name.upper()}": value for name, value in settings.items()}

    def inject(
        self,
        effect: Effect,
        service: str | None = None,
        method: str | None = None,
        path: str = "*",
        *,
        count: int = 1,
        skip: int = 0,
        status: int = 503,
        retry_after: int = 0,
        seconds: float = 1,
    ) -> Fault:
        """Disturb the next `count` requests that match. The result counts its `hits`."""
        if effect not in get_args(Effect):
            raise ValueError(f"{effect!r} is not one of {', '.join(get_args(Effect))}")
        if service is not None and service not in services.SERVICES:
            raise ValueError(f"{service!r} is not one of {', '.join(services.SERVICES)}")
        with self.edit() as cloud:
            fault = Fault(
                effect, service, method, path, count, skip, status, retry_after, cloud.store.newest(), seconds
            )
        self.faults.append(fault)
        return fault

    def land(self) -> list[Request]:
        """Deliver the requests that `land_later` held back, and return them with their status."""
        landed, self.in_flight = self.in_flight, []
        for request in landed:
            request.status = services.answer(self.cloud, self.url, request).status
        return landed
