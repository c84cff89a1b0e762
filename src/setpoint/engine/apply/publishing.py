"""Updates the copy of a server's metadata that its guest polls outside Setpoint, if there is one."""

import asyncio

from setpoint.engine.apply.run import Run
from setpoint.engine.guests.signals import Addressee
from setpoint.model.callbacks import PolledCopy
from setpoint.model.capabilities import GuestMetadata
from setpoint.model.records import Instance


def polled_copy(run: Run, server: Instance) -> PolledCopy | None:
    return GuestMetadata.of(run.setting.type_of(server)).polled_copy(server, released=server.released)


async def publish(run: Run, server: Instance) -> None:
    """Write the metadata until it stays the same, since other stacks may be changing it too."""
    if (copy := polled_copy(run, server)) is None:
        return
    setting, written = run.setting, None
    addressee = Addressee(setting.store, setting.catalog, setting.tree.root, server)
    while True:
        await run.journal.flush()
        metadata = await asyncio.to_thread(addressee.metadata)
        if metadata == written:
            return
        await copy.write(setting.cloud, written := metadata)
