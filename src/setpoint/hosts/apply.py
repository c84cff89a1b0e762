"""Carrying out the plan for a hosts file."""

import asyncio
import time
from collections.abc import Callable

from setpoint.hosts import placement
from setpoint.hosts.capacity.forecast import forecast
from setpoint.hosts.checks import require_room
from setpoint.hosts.plan import HostEdit, HostsPlan, plan
from setpoint.hosts.runner import Outcome, Runner
from setpoint.hosts.spec import EvictionSpec, HostSpec, Maintenance
from setpoint.model.problems import SetpointError
from setpoint.resources.nova import aggregates


async def apply(
    approved: HostsPlan, runner: Runner, tell: Callable[[str], None], *, forced: bool = False
) -> list[Outcome]:
    """Apply an approved plan.

    It plans again first: edits no longer needed are dropped, and new ones stop it.
    """
    cloud, deadline = runner.cloud, time.time() + runner.seconds
    fresh = await plan(approved.file, cloud, approved.selected)
    if not {*fresh.edits, *fresh.host_edits} <= {*approved.edits, *approved.host_edits}:
        raise SetpointError(
            "The cloud has changed since the plan was shown, so nothing was done. Run it again."
        )

    require_room(fresh.forecast.refusals, forced=forced)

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
            if time.time() > deadline:
                raise SetpointError("The time limit was reached. The same command carries on from here.")
            await aggregates.make_edit(cloud.compute, edit, fresh.present)
            tell(aggregates.describe(edit))
        # Room is made first, and no server is sent to a host that is next in line.
        outcomes = [Outcome(host, False, message) for host, message in fresh.kept_disabled.items()]
        outcomes += await asyncio.gather(*(runner.enable(edit.host) for edit in wanting(Maintenance.NONE)))
        specs = fresh.evictions
        if specs and not all(each.succeeded for each in outcomes):  # The forecast counted on those hosts.
            outlook = await forecast(specs, cloud)
            if outlook.refusals and not forced:
                return outcomes + [Outcome(spec.host, False, ". ".join(outlook.refusals)) for spec in specs]
            specs = outlook.planned(specs)
        leaving = [
            HostSpec(edit.host, maintenance=edit.maintenance, reason=edit.reason)
            for edit in fresh.host_edits
            if edit.maintenance
        ]
        if failure := await runner.disable_all(leaving, None if forced else runner.lack_of_room(specs)):
            return outcomes + [Outcome(spec.name, False, failure) for spec in leaving]
        moving = {spec.name: EvictionSpec(spec.name) for spec in leaving} | {
            spec.host: spec for spec in specs
        }
        outcomes += [await runner.drain(moving[e.host], e.reason) for e in wanting(Maintenance.MANUAL)]
        outcomes += [
            await runner.offboard(moving[e.host], e.reason) for e in wanting(Maintenance.TERMINATION)
        ]
    return outcomes
