"""Keeps true the copy of a server's metadata that its guest polls, if there is one."""

import asyncio

from setpoint.engine.operations.guests import Addressee
from setpoint.engine.running.run import Run
from setpoint.model.records import Instance
from setpoint.resources.heat.agent import polled_copy


def is_polled(server: Instance) -> bool:
    return polled_copy(server, released=server.released) is not None


async def publish(run: Run, server: Instance) -> None:
    """Others may be publishing too. Each checks afterwards that what it wrote is still true."""
    if (copy := polled_copy(server, released=server.released)) is None:
        return
    setting, written = run.setting, None
    addressee = Addressee(setting.store, setting.catalog, setting.tree.root, server)
    while True:
        await run.journal.flush()
        metadata = await asyncio.to_thread(addressee.metadata)
        if metadata == written:
            return
        await copy.write(setting.cloud, written := metadata)
