"""Copies a server's metadata to Swift, if that is where its guest polls."""

import asyncio

from setpoint.engine.operations.guests import Addressee
from setpoint.engine.running.run import Run
from setpoint.model.records import Instance
from setpoint.resources.swift import boxes


def is_polled(server: Instance) -> bool:
    return boxes.of(server, "metadata") is not None


async def publish(run: Run, server: Instance) -> None:
    """Others may be publishing too. Each checks afterwards that what it wrote is still true."""
    box, setting = boxes.of(server, "metadata"), run.setting
    if box is None or (server.released and box.object != server.physical_name):
        return  # An object that the template names is its successor's by now.
    addressee, written = Addressee(setting.store, setting.catalog, setting.tree.root, server), None
    while True:
        await run.journal.flush()
        metadata = await asyncio.to_thread(addressee.metadata)
        if metadata == written:
            return
        await box.write(setting.cloud, written := metadata)
