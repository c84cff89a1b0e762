"""Updates the copy of a server's metadata that its guest polls outside Setpoint, if there is one."""

import asyncio

from setpoint.engine.apply.run import Run
from setpoint.engine.guests.signals import SignalTarget
from setpoint.model.callbacks import PolledCopy
from setpoint.model.capabilities import GuestMetadata
from setpoint.model.records import ResourceInstance


def polled_copy(run: Run, server: ResourceInstance) -> PolledCopy | None:
    return GuestMetadata.of(run.engine.type_of(server)).polled_copy(server, released=server.released)


async def publish(run: Run, server: ResourceInstance) -> None:
    """Write the metadata until it stays the same, since other stacks may be changing it too."""
    if (copy := polled_copy(run, server)) is None:
        return
    engine, written = run.engine, None
    signal_target = SignalTarget(engine.store, engine.catalog, engine.tree.root, server)
    while True:
        await run.journal.flush()
        metadata = await asyncio.to_thread(signal_target.metadata)
        if metadata == written:
            return
        await copy.write(engine.cloud, written := metadata)
