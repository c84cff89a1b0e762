"""Brings a nested stack or a group to its definition: at once, or in batches."""

import asyncio
import time
from collections.abc import Callable, Collection, Sequence
from functools import partial

import msgspec

from setpoint.engine.apply.balancing import rebalance
from setpoint.engine.apply.cleanup import commit_groups, run_postponed
from setpoint.engine.apply.growth import expand_when_it_fits, reserve_change
from setpoint.engine.apply.hooks import Hooks
from setpoint.engine.apply.members import MemberConverger
from setpoint.engine.apply.run import Run
from setpoint.engine.plan.desired import DesiredState
from setpoint.engine.plan.planner import changing_members
from setpoint.engine.plan.rollouts import RolloutPlan, exceeds_timeout, plan_rollout
from setpoint.engine.plan.scope import Outcome, Scope
from setpoint.engine.state import transitions
from setpoint.engine.state.own_templates import nested_stack, own_template, set_own_template
from setpoint.model.groups import GroupType
from setpoint.model.inclusions import StackType
from setpoint.model.operations import OwnTemplate
from setpoint.model.plans import Roll
from setpoint.model.reasons import Reason
from setpoint.model.records import ResourceInstance, Status, Verb
from setpoint.model.steps import Failed
from setpoint.model.values import Json, reveal, same

_MINUTE = 60


def store_outcome(run: Run, holder: ResourceInstance, outcome: Outcome) -> None:
    """Record what a nested stack or a group is being brought to."""
    if outcome.expansion:
        _store_data(run, holder, dict(outcome.expansion.data))
    if own_template(nested_stack(run.tree, holder)) != outcome.own:
        store_own_template(run, holder, outcome.own)


def store_own_template(run: Run, holder: ResourceInstance, own: OwnTemplate | None) -> None:
    stack = run.tree.nested[holder.physical_id or ""]
    reserve_change(run, holder, stack.own, msgspec.to_builtins(own))
    set_own_template(stack, own)
    run.journal.put(stack)


def _store_data(run: Run, holder: ResourceInstance, data: dict[str, Json]) -> None:
    if not same(holder.data, data):
        reserve_change(run, holder, holder.data, data)
        holder.data = data
        run.journal.put(holder)


class Nesting:
    def __init__(
        self,
        run: Run,
        scope: Scope,
        path: str,
        instance: ResourceInstance,
        converger: type[MemberConverger],
        announce_above: Callable[[], None] = lambda: None,
    ) -> None:
        """`scope` is that of the stack in which the instance is a resource."""
        self._run, self._scope, self._path, self._instance = run, scope, path, instance
        self._converger, self._announce_above = converger, announce_above
        self._type = run.engine.type_of(instance)

    async def converge(self, desired: DesiredState) -> bool:
        run, instance = self._run, self._instance
        changing = partial(changing_members, options=run.options, own=run.own_names)
        rollout = await expand_when_it_fits(
            run, partial(plan_rollout, self._scope, desired, instance, run.options, changing)
        )
        if rollout.roll and (reason := exceeds_timeout(rollout.roll, run.options)):
            self.announce()
            raise Failed(reason)
        minutes = (
            desired.properties.get(self._type.minutes_key) if isinstance(self._type, StackType) else None
        )
        if not minutes:
            return await self.follow(rollout)
        continues = run.woken and instance.status is Status.IN_PROGRESS
        deadline = ((continues and instance.updated_at) or time.time()) + minutes * _MINUTE
        try:
            with run.waits.timing_out(deadline):
                async with asyncio.timeout(deadline - time.time()):
                    return await self.follow(rollout)
        except TimeoutError:
            run.recorder.fail_unfinished(Reason.interrupted(f"{self._path} timed out"), instance, self._path)
            raise Failed(f"Timed out after {minutes} minutes.") from None

    async def follow(
        self, rollout: RolloutPlan, held: Collection[str] = (), *, cleans_up: bool = False
    ) -> bool:
        """Carry a rollout out, except for the `held` members. With `cleans_up`, also delete what is left."""
        run, instance, outcome = self._run, self._instance, rollout.outcome
        assert outcome.inner, "All values are known by now."
        store_outcome(run, instance, outcome)
        if instance.status is Status.FAILED or not instance.made:
            self.announce()
        inner = self._converger(run, outcome.inner, self.announce, held)
        succeeded = not rollout.roll or await self._roll(inner, rollout.roll)
        if succeeded:
            if instance.made:
                stored = run.tree.resources(instance.physical_id)
                await self._rebalance(stored.keys() - outcome.inner.definition.resources.keys())
            surge_members = rollout.roll.surge_members if rollout.roll else ()
            succeeded = await inner.converge(surge_members, making_room=not rollout.floor)
            if succeeded and cleans_up:
                commit_groups(run, [instance])
                succeeded = await run_postponed(run, self._path)
        if succeeded or not run.is_stopping:
            await self._rebalance()
        if not succeeded:
            return self._failed()
        await self._complete(outcome)
        return True

    def announce(self, reason: str = "Its members change") -> None:
        instance = self._instance
        if instance.status is not Status.IN_PROGRESS:
            self._announce_above()
            Hooks(self._run, self._path, instance).updating()
            verb = Verb.UPDATE if instance.made else Verb.CREATE
            self._run.recorder.mark(self._path, instance, verb, Status.IN_PROGRESS, reason)

    async def _rebalance(self, without: Collection[str] = ()) -> None:
        await rebalance(self._run, self._scope, self._instance, self._converger, without)

    def _failed(self) -> bool:
        instance = self._instance
        if instance.status is Status.IN_PROGRESS:
            self._run.fail_stack(self._path, instance)
        return False

    async def _roll(self, inner: MemberConverger, roll: Roll) -> bool:
        run, instance = self._run, self._instance
        self.announce()
        done = run.operation.batches_done.get(self._path, 0)
        for number, batch in enumerate(roll.batches, done + 1):
            if not (run.woken and number == done + 1 and instance.pause_until == 0):
                await self._begin_batch(roll, batch, f"Batch {number} of {done + len(roll.batches)}")
            await self._rebalance(batch)
            if not await inner.converge_only(batch):
                return False
            run.operation.batches_done[self._path] = number
            self._set_pause(time.time() + roll.pause)
            await self._rebalance()
        if roll.leaving and instance.made:
            await self._pause(roll)
            self._note_successors(roll)
        return True

    async def _begin_batch(self, roll: Roll, batch: Sequence[str], title: str) -> None:
        run, instance = self._run, self._instance
        members = (run.tree.instances(instance.physical_id, name)[:1] for name in batch)
        if not any(each.status is Status.FAILED for current in members for each in current):
            await self._pause(roll)
        self._set_pause(0)
        run.recorder.note(self._path, instance, f"{title}: {', '.join(batch)}")

    def _note_successors(self, roll: Roll) -> None:
        """Mark the nested stacks that a rolling update added and keeps as updated, as Heat does."""
        run = self._run
        for name in {name for batch in roll.batches for name in batch} - set(roll.surge_members):
            member = run.tree.instances(self._instance.physical_id, name)[0]
            if member.verb is Verb.CREATE and run.tree.inner_stack(member):
                reason = "Up to date at the end of the roll"
                run.recorder.mark(f"{self._path}/{name}", member, Verb.UPDATE, Status.COMPLETE, reason)

    def _set_pause(self, until: float | None) -> None:
        self._instance.pause_until = until
        self._run.journal.put(self._instance)

    async def _pause(self, roll: Roll) -> None:
        run, until = self._run, self._instance.pause_until
        if until is None:
            return
        if not until:  # The last owner ended a batch, and died before it could note when.
            self._set_pause(until := time.time() + roll.pause)
        if (seconds := min(until - time.time(), roll.pause)) > 0:
            run.recorder.waiting(self._path, f"a pause of {roll.pause:g} seconds between batches")
            await run.retrier.run(lambda: run.waits.until(time.time() + seconds), lambda _reason: None)

    async def _complete(self, outcome: Outcome) -> None:
        run, scope, instance = self._run, self._scope, self._instance
        scope.outcomes[instance.name] = outcome
        if instance.status is not Status.IN_PROGRESS:
            return
        reference = await run.observer.resolve(lambda: scope.reference(instance.name))
        reserve_change(run, instance, instance.reference, reveal(reference))
        reason = "Updated" if instance.made else "Adopted" if instance.verb is Verb.ADOPT else "Created"
        if isinstance(self._type, GroupType):
            _store_data(run, instance, dict(self._type.completed(instance, time.time())))
        instance.reference, instance.pause_until = reveal(reference), None
        transitions.enter_service(instance, instance.observed)
        run.recorder.mark(self._path, instance, instance.verb, Status.COMPLETE, reason)
