"""Brings stacks that have orders to a worker. The orders are the truth, so a lost nudge only delays one."""

import asyncio

import structlog

from setpoint.service.attendant import Attendant
from setpoint.service.site import Site
from setpoint.store.errors import StoreError

log = structlog.get_logger(__name__)

SWEEP_SECONDS = 2


class Queue:
    """For one process, on SQLite."""

    def __init__(self, site: Site) -> None:
        self._site, self.attendant = site, Attendant(site)

    async def nudge(self, key: str) -> None:
        self.attendant.attend(key)

    async def run(self) -> None:
        """Until it is cancelled."""
        while True:
            try:
                await self._sweep()
            except StoreError as error:
                log.warning("the sweep failed", reason=str(error))
            except Exception:  # Such as a lack of file handles. With no sweep, nothing is ever taken over.
                log.exception("the sweep failed")
            await asyncio.sleep(SWEEP_SECONDS)

    async def _sweep(self) -> None:
        """Offer again each stack whose owner has died, or that found no room."""
        for key in await asyncio.to_thread(self._unattended):
            await self.nudge(key)

    def _unattended(self) -> list[str]:
        store, ours = self._site.store, self.attendant.keys
        return [
            key for key in store.orders.waiting_keys() if key not in ours and not store.lock(key).is_held()
        ]
