"""Unblocks a step by releasing or deleting, before the cleanup, only what is proven to be in its way."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from copy import deepcopy

from setpoint.engine.apply.approval import authorise, is_approved
from setpoint.engine.apply.deletion import delete_instances
from setpoint.engine.apply.lifecycle import Lifecycle
from setpoint.engine.apply.run import Run
from setpoint.engine.plan.clashes import clashes
from setpoint.engine.plan.decision import Decision
from setpoint.engine.plan.policies import loss_on_delete
from setpoint.engine.preflight.dependants import Dependants, bare_links
from setpoint.engine.preflight.losses import data_held
from setpoint.engine.preflight.quota import exceeded, extra_demand
from setpoint.engine.preflight.unconfirmed import is_unread
from setpoint.engine.state import transitions
from setpoint.model.capabilities import Forecast
from setpoint.model.cloud import CloudError
from setpoint.model.plans import Action
from setpoint.model.records import ResourceInstance, Status, Verb
from setpoint.model.steps import Blocked, Failed
from setpoint.model.values import leaves

_WORD = re.compile(r"[\w:./-]*\w")
_OVER_QUOTA = re.compile("quota|maximum number|exceeds", re.IGNORECASE)


class Obstacles:
    """Clears the way for the steps of one resource. `taker` is its instance."""

    def __init__(self, run: Run, decision: Decision, taker: ResourceInstance) -> None:
        self._run, self._decision, self._taker = run, decision, taker
        self._asked: set[str] = set()

    async def remove_one(self, refusal: Blocked) -> None:
        """Remove one obstacle. Releasing is tried first: it can be undone, and this may be a rename."""
        run = self._run
        async with run.making_room:
            await self._read_unfinished()
            leaving = [each for each in run.unwanted.values() if run.tree.has(each) and each.physical_id]
            if await self._release(leaving):
                return
            for blocker in [*self._named(leaving, refusal), *await self._holding_quota(leaving, refusal)]:
                if await self._delete(blocker):
                    return

    async def _read_unfinished(self) -> None:
        """Read the objects of removed instances whose creates did not end: they may be in the way too."""
        run = self._run
        for each in list(run.unwanted.values()):
            if (
                run.tree.has(each)
                and is_unread(run.engine, each)
                and (seen := (await run.observer.read(each)).instance)
            ):
                Lifecycle(run, run.tree.path_of(each), each).record_observation(seen)

    async def _release(self, leaving: Sequence[ResourceInstance]) -> bool:
        run, decision = self._run, self._decision
        alike = [each for each in leaving if each.kind == decision.desired.type.name and each.made]
        fresh = [each for each in alike if each.id not in self._asked]
        for instance in fresh:
            self._asked.add(instance.id)
            life = Lifecycle(run, run.tree.path_of(instance), instance)
            data, released, released_to = deepcopy(instance.data), instance.released, instance.released_to
            await life.release(decision.properties, self._taker)
            if instance.data == data:  # It had nothing that this one needs.
                transitions.release(instance, released_to) if released else transitions.reclaim(instance)
                run.journal.put(instance)
        return bool(fresh)

    def _named(self, leaving: Sequence[ResourceInstance], refusal: Blocked) -> Iterator[ResourceInstance]:
        """The leaving instances that clash with this one, or that the cloud's refusal names. Links first."""
        engine, decision = self._run.engine, self._decision
        said = set(_WORD.findall(str(refusal)))
        ours = {leaf for leaf in leaves(decision.properties) if isinstance(leaf, str)}
        for instance in leaving:
            ends = [set(link[1:]) for link in bare_links(engine, instance)]
            if any(each <= said | ours and each & said for each in ends):
                yield instance
        for instance in leaving:
            addresses = (entry.get("ip_address") for entry in instance.observed.get("fixed_ips") or ())
            marks = {instance.physical_id, instance.observed.get("mac_address"), *addresses}
            named = instance.physical_id not in ours and marks & said
            if named or clashes(decision.desired.type, instance, decision.properties):
                yield instance

    async def _holding_quota(
        self, leaving: Sequence[ResourceInstance], refusal: Blocked
    ) -> list[ResourceInstance]:
        engine, cloud = self._run.engine, self._run.engine.cloud
        if not leaving or not _OVER_QUOTA.search(str(refusal)):
            return []
        needed = +await extra_demand(cloud, self._decision)
        left = await cloud.quota_left(frozenset(needed))
        short = {name for name in left if needed[name] > left[name]}
        demands = {
            each: await Forecast.of(engine.type_of(each)).demand(cloud, each.properties) for each in leaving
        }
        return [each for each, demand in demands.items() if not short.isdisjoint(demand)]

    async def _delete(self, blocker: ResourceInstance) -> bool:
        """Delete a blocker with its dependants, if all may be deleted now. Returns whether it was done."""
        run = self._run
        decision = self._decision
        # Data is deleted early only for a clash, as a plan shows. That holds for the API too.
        clash = clashes(decision.desired.type, blocker, decision.properties)
        displacement = await Dependants(run.engine, run.tree.leaving).of(blocker)
        planned = (blocker, *displacement.dependants)
        to_delete = {each.id: each for each in planned}
        others = list(run.unwanted.values())
        while needing := [
            each for each in others if each.id not in to_delete and to_delete.keys() & each.requires
        ]:
            to_delete |= {each.id: each for each in needing}
        present = [each for each in to_delete.values() if run.tree.has(each)]
        inside = run.tree.inside(*present)
        if displacement.obstacles or not all(_may_go_first(run, each) for each in (*present, *inside)):
            return False
        for each in (*present, *inside):
            if not (clash and each in planned) and await data_held(run.engine, each):
                return False
        run.displaced |= any(each.id not in run.tree.leaving for each in present)
        return await delete_instances(run, present, first=True)


def _may_go_first(run: Run, instance: ResourceInstance) -> bool:
    path, loses = run.tree.path_of(instance), loss_on_delete(instance, run.engine.type_of(instance))
    is_stack = bool(run.tree.inner_stack(instance))
    return is_stack or is_approved(run, path, instance, Action.DELETE, loses, first=True)


async def displace_dependants(run: Run, old: ResourceInstance) -> None:
    """Delete the dependants of an instance that is about to be deleted first, if all of them may go."""
    displacement = await Dependants(run.engine, run.tree.leaving).of(old)
    if displacement.objection:
        raise Failed(displacement.objection)
    for each in displacement.dependants:
        path, loses = run.tree.path_of(each), loss_on_delete(each, run.engine.type_of(each))
        authorise(run, path, each, Action.DELETE, loses, f"{path} depends on it", first=True)
        if each.status is Status.IN_PROGRESS and each.verb is not Verb.DELETE:
            raise Blocked(f"{path} depends on it, and is being changed")
    run.displaced |= bool(displacement.dependants)
    if not await delete_instances(run, displacement.dependants, first=True):
        run.check_not_stopped()
        raise Failed("The resources that depend on it could not be deleted first.")


async def require_quota(run: Run, decision: Decision) -> None:
    """Raise `Blocked` if the successor would exceed a quota, before the old instance gives anything up."""
    cloud, reason = run.engine.cloud, None
    with suppress(CloudError):
        if needed := +await extra_demand(cloud, decision):
            reason = exceeded(needed, await cloud.quota_left(frozenset(needed)))
    if reason:
        raise Blocked(reason)
