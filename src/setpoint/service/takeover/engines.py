"""Makes sure that Heat's engines have stopped, since one that runs may change any stack at any time."""

import asyncio
import math
import time
from collections.abc import Callable, Iterable

from setpoint.engine.operations.importing import heat
from setpoint.model.cloud import Cloud
from setpoint.model.problems import SetpointError
from setpoint.service.takeover.database import Engine, HeatDatabase


class EnginesRunning(SetpointError):
    def __init__(self, engines: Iterable[Engine]) -> None:
        hosts = ", ".join(sorted({each.host for each in engines}))
        super().__init__(f"Heat's engines are running on {hosts}. Stop them first.")


def require_stopped(database: HeatDatabase) -> None:
    if engines := database.engines():
        raise EnginesRunning(engines)


async def wait_until_stopped(database: HeatDatabase, cloud: Cloud, tell: Callable[[str], None]) -> None:
    """Refuse at any sign of life. A killed engine has not signed off, so its silence is waited out."""
    if not (first := database.engines()):
        return
    if await heat.who_answers(cloud) is heat.Orchestrator.HEAT:
        raise EnginesRunning(first)
    seconds = max(1, math.ceil(max(each.up_until for each in first) - time.time()))
    tell(f"Heat's engines have not signed off. Waiting up to {seconds} s to see whether they still report.")
    while engines := database.engines():
        if reported := engines - first:
            raise EnginesRunning(reported)
        await asyncio.sleep(0.5)
