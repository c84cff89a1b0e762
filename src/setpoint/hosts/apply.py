"""Carrying out the plan for a hosts file."""

import asyncio
from collections.abc import Callable

from setpoint.hosts import placement
from setpoint.hosts.plan import HostEdit, HostsPlan, plan
from setpoint.hosts.runner import Outcome, Runner
from setpoint.hosts.spec import EvictionSpec, Maintenance
from setpoint.model.problems import SetpointError
from setpoint.resources.nova import aggregates


async def apply(approved: HostsPlan, runner: Runner, tell: Callable[[str], None]) -> list[Outcome]:
    """Apply an approved plan.

    It plans again first: edits no longer needed are dropped, and new ones stop it.
    """
    cloud = runner.cloud
    fresh = await plan(approved.file, cloud)
    if not {*fresh.edits, *fresh.host_edits} <= {*approved.edits, *approved.host_edits}:
        raise SetpointError(
            "The cloud has changed since the plan was shown, so nothing was done. Run it again."
        )

    def wanting(maintenance: Maintenance) -> list[HostEdit]:
        return [edit for edit in fresh.host_edits if edit.maintenance is maintenance]

    async def set_traits(edit: HostEdit, traits: frozenset[str]) -> None:
        for node in edit.nodes:
            await placement.set_custom_traits(cloud, node, traits)
        tell(f"set the traits of {edit.host}")

    with runner.holding([edit.host for edit in fresh.host_edits if edit.maintenance is not None]):
        # A host has its traits before an aggregate brings it the servers that need them.
        await asyncio.gather(*(set_traits(e, e.traits) for e in fresh.host_edits if e.traits is not None))
        for edit in fresh.edits:
            runner.check_time()
            await aggregates.make_edit(cloud.compute, edit, fresh.present)
            tell(aggregates.describe(edit))
        # Room is made first, and no server is sent to a host that is next in line.
        outcomes = [await runner.enable(edit.host) for edit in wanting(Maintenance.NONE)]
        for each in wanting(Maintenance.TERMINATION):
            await runner.disable(each.host, each.reason, Maintenance.TERMINATION)
        for each in wanting(Maintenance.MANUAL):
            await runner.disable(each.host, each.reason)
        outcomes += [await runner.drain(EvictionSpec(e.host), e.reason) for e in wanting(Maintenance.MANUAL)]
        outcomes += [
            await runner.offboard(EvictionSpec(e.host), e.reason) for e in wanting(Maintenance.TERMINATION)
        ]
    return outcomes
