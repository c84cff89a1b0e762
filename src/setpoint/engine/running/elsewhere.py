"""Runs a root stack of its own in another region or cloud, for one that has no orchestration service."""

import asyncio

from setpoint.engine.planning.proposals import Request
from setpoint.engine.running.run import Run
from setpoint.engine.stacks import Stacks
from setpoint.model.bundle import Bundle
from setpoint.model.cloud import Cloud
from setpoint.model.steps import Failed
from setpoint.model.values import Json


async def run_stack(run: Run, cloud: Cloud, name: str, bundle: Bundle | None, minutes: float | None) -> Json:
    setting = run.setting
    stacks = Stacks(setting.store, cloud, setting.catalog, setting.pace, venue=setting.venue)
    if bundle is None and not stacks.exists(name):
        return None
    await run.before_change()
    proposal = await stacks.plan(
        Request(name, bundle, timeout_minutes=minutes or run.operation.timeout_minutes)
    )
    if proposal.needed:
        run.brake.check()
        applying = asyncio.ensure_future(stacks.apply(proposal, lambda _plan: True))
        try:
            await run.brake.wait(asyncio.shield(applying))
        finally:
            if not applying.done():
                if not (run.brake.reason and stacks.interrupt(run.brake.reason)):
                    applying.cancel()
                await asyncio.wait([applying])
        if not (result := applying.result()).succeeded:
            raise Failed(f"Stack {name} is {result.state}: {result.reason}")
    if bundle is None:
        return None
    outputs = [{"output_key": each.name, "output_value": each.value} for each in await stacks.outputs(name)]
    root = stacks.require(name)
    return {"id": root.id, "stack_name": name, "stack_status": root.state, "outputs": outputs}
