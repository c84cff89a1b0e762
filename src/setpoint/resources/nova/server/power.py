"""Suspending and resuming a server with its stack."""

from setpoint.model.steps import Context, Failed
from setpoint.resources.nova.server import api


async def suspend(context: Context) -> None:
    """Suspend a running server. A stopped one is left as it is, and `resume` does not start it."""
    await _shift(context, "suspend", "suspending", "ACTIVE", ("SUSPENDED", "SHUTOFF", "SHELVED_OFFLOADED"))


async def resume(context: Context) -> None:
    await _shift(context, "resume", "resuming", "SUSPENDED", ("ACTIVE", "SHUTOFF", "SHELVED_OFFLOADED"))


async def _shift(context: Context, action: str, doing: str, start: str, ends: tuple[str, ...]) -> None:
    server = await api.current(context)
    if api.task(server):
        server = await api.until_idle(context, doing)
    if api.status(server) == start:
        await api.act(context, action)
        server = await api.until_idle(context, doing)
    if api.status(server) not in ends:
        raise Failed(f"Nova did not {action} the server, which is {api.status(server)}")
