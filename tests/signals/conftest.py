import asyncio

import pytest

from tests.support.guests import guest_of, kill


@pytest.fixture
async def guest(rig):
    async with guest_of(rig) as guest:
        yield guest


@pytest.fixture
async def begin(rig):
    """Starts a command that waits, and ends it with the test."""
    tasks = []

    def start(command):
        tasks.append(asyncio.ensure_future(command))
        return tasks[-1]

    yield start
    for task in tasks:
        await kill(task)
