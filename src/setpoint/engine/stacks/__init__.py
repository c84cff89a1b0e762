"""The engine's entry point: all that can be done to the stacks of one project."""

import time
from collections.abc import Awaitable, Callable
from dataclasses import replace
from typing import TYPE_CHECKING

from setpoint.engine.apply.execution import Result
from setpoint.engine.operations import abandon, cancel, restore
from setpoint.engine.operations.edits import Edit
from setpoint.engine.operations.importing.heat import has_changed
from setpoint.engine.operations.importing.proposal import Import, check_room
from setpoint.engine.operations.importing.release import Release, carry_out_release
from setpoint.engine.operations.importing.shared_ownership import held_by_heat
from setpoint.engine.operations.queue import (
    StackBusy,
    others,
)
from setpoint.engine.operations.runner import Runner
from setpoint.engine.operations.trusts import release_trust
from setpoint.engine.plan.ownership import check_unmanaged
from setpoint.engine.preflight.requests import basis_of
from setpoint.engine.runtime.context import EngineContext
from setpoint.engine.stacks.running import StackRunner
from setpoint.engine.state.names import check_stack_name
from setpoint.engine.state.tree import Tree
from setpoint.model.operations import Cancel, Operation, Phase, Scale, StackTrust, UpdateNested
from setpoint.model.plans import Plan
from setpoint.model.problems import InvalidInput, Problem, SetpointError
from setpoint.model.records import Event, Progress, RootStack, Status, Verb
from setpoint.model.values import Json
from setpoint.store.store import StoredStack

if TYPE_CHECKING:  # Every command would otherwise load it.
    from setpoint.engine.operations.capture.proposal import Capture
    from setpoint.engine.operations.takeover.proposal import TakenOver
    from setpoint.model.heat import HeatStack, Takeover


class Stacks(StackRunner):
    """Adds what needs no plan of a template: resume, cancel, scale, edit, import, capture and repairs."""

    async def resume(self, name: str) -> Result | None:
        """Carry on an unfinished operation, within what was approved for it. None if there is none."""
        async with self._owning(name, idle=False) as lock:
            if (root := self._existing(name)) is None:
                return None
            result = None
            if operation := self._unfinished(root):
                if operation.phase is Phase.ENDED and operation.verb is Verb.RESTORE:
                    await restore.check_resumable(self.context_for(root), operation)
                entry = self._own_entry(operation.entry, "resume")
                result = await self.run(
                    root, lock, replace(operation, by_command=True, phase=Phase.QUEUED, entry=entry)
                )
            elif root.status is Status.FAILED:
                advice = "Ask the API for it again, or update the stack."
                raise InvalidInput(
                    Problem(f"Stack {name} is {root.state}, which cannot be resumed.", None, advice)
                )
            return await self._catch_up(name, lock, result)

    def _unfinished(self, root: RootStack) -> Operation | None:
        """The operation to resume: a service's that has lost its worker, or else the stack's current one."""
        for first in others(self._store, root.key)[:1]:
            if first.by_command or first.phase is Phase.WAITING or first.pending_status:
                raise StackBusy.of(self._store, root.key)
            return first
        current = self._store.read_stack(root).operation if root.status is not Status.COMPLETE else None
        return current if current and current.verb is root.verb and not current.succeeded else None

    async def cancel(self, name: str, *, rollback: bool = False) -> Result | None:
        """Stop the running or interrupted operation. None if there is none."""
        pending, root = self._store.operations.pending_statuses(), self.require(name)
        root.show(pending.get((root.id, "")))
        queue = self._store.operations.queue(root.key)
        in_part = any(  # Neither shows in the root's status.
            isinstance(each.action, UpdateNested)
            or (isinstance(each.action, Scale) and each.phase is not Phase.QUEUED)
            for each in queue
        )
        if not in_part and (
            root.status is Status.COMPLETE or (root.status is Status.FAILED and not rollback)
        ):
            return None
        if rollback and root.status is Status.COMPLETE:
            raise InvalidInput("A scaling cannot be rolled back. A nested stack can, through the API.")
        operation = cancel.admit(
            self._store.read_stack(root).operation, root, Cancel(rollback or None), as_in_heat=False
        )
        operation.by_command, operation.pending_status = True, None
        operation.entry = self._own_entry(operation.entry)
        # The owner only stops. Any rollback is run here, where the user who asked for it can follow it.
        async with self._turn(operation) as lock:
            if (stopped := self._existing(name)) is None or (
                stopped.status is Status.COMPLETE and not in_part
            ):
                return None
            return await self.run(stopped, lock, operation)

    def interrupted_scaling(self, name: str, path: str) -> bool:
        """Whether an earlier signal to this policy is unfinished, with nobody at work on it."""
        root = self.require(name)
        queued = any(each.target == path for each in self._scalings(root))
        return queued and not self._store.lock(root.key).is_held()

    async def scale(self, name: str, submit: Callable[[], None]) -> Result | None:
        """Have `submit` store a signal's operation, and carry it out. None if the stack's owner will."""
        try:
            async with self._owning(name) as lock:
                submit()
                return await self._catch_up(name, lock, None)
        except StackBusy:
            submit()
            return None

    async def edit(
        self,
        name: str,
        prepare: Callable[[EngineContext], Awaitable[Edit]],
        confirm: Callable[[Plan], bool],
        *,
        may_start: bool = False,
    ) -> bool:
        """Make an edit, such as `move`, with `prepare` from `operations/`. False if it was not confirmed."""
        check_stack_name(name)
        async with self._owning(name) as lock:
            root = self.root(name) if may_start else self.require(name)
            if not confirm((await prepare(self.context_for(root))).plan):
                return False
            async with (execution := self._claim(root, lock)).recording():
                (edit := await prepare(execution.engine)).carry_out(execution)
                self._record_edit(execution, edit.action, edit.plan, edit.path)
        return True

    async def apply_import(self, found: Import) -> None:
        root = found.tree.root
        if await has_changed(self._cloud, found.source.stack):
            raise SetpointError(
                "Heat has changed the stack meanwhile, so nothing was stored. Import it again."
            )
        async with self._owning(root.name) as lock:
            check_room(self._store, self.root(root.name), found.source)
            async with (execution := self._claim_to_replace(root, lock)).recording():
                found.carry_out(execution)
                self._record_edit(execution, "import", found.plan)

    async def release(self, name: str, confirm: Callable[[Release], None], *, force: bool = False) -> Release:
        """Make Heat abandon a stack that came from it. `confirm` is shown the cost, and raises to refuse.

        `name` may be an id, and the stack one that has been deleted since.
        """
        for each in self._store.roots(id=name, living=True):
            name = each.long_name if self.place.holds(each) else name
        if deleted := self._deleted_takeover(name):
            return await self._release_deleted(deleted, confirm, force=force)
        destroyed = self._destroyed_import(name)
        async with self._locked(name := destroyed.name if destroyed else name) as lock:
            engine = self.context_for(root := destroyed or self.require(name))
            if destroyed and not engine.tree.root.deleted_at:
                raise SetpointError(f"Stack {name} has been imported again meanwhile. Try again.")
            release = await carry_out_release(engine, confirm, force=force)
            if (takeover := held_by_heat(engine)) or engine.tree.root.imported_from:
                async with (execution := self._claim(root, lock)).recording():
                    claimed, kept = execution.engine.tree.root, release.heat_keeps
                    origin = claimed.imported_from
                    claimed.imported_from = origin | {"is_forced": True} if origin and kept else None
                    if takeover:
                        execution.journal.put(
                            replace(takeover, is_released=not kept, is_forced=kept, is_stale=False)
                        )
                    self._record_edit(execution, "release", Plan(name, ()))
        return replace(release, is_deleted=bool(destroyed))

    def _destroyed_import(self, name: str) -> RootStack | None:
        """The latest stack of this name or id that was imported, and destroyed before its release.

        None if a living stack of that name has yet to be released.
        """
        named = [*self._store.roots(key=self._key(name)), *self._store.roots(id=name)]
        unreleased = [
            engine.tree.root
            for engine in (self.context_for(each) for each in named if self.place.holds(each))
            if engine.tree.root.imported_from or (held_by_heat(engine) and not engine.tree.root.deleted_at)
        ]
        return unreleased[-1] if unreleased and all(each.deleted_at for each in unreleased) else None

    def _deleted_takeover(self, name: str) -> "Takeover | None":
        """The deleted stack that a release of this name means. One that Heat still holds comes first."""
        login, living = self._cloud.login, self.root(name)
        if living.epoch and (
            held_by_heat(engine := self.context_for(living)) or engine.tree.root.imported_from
        ):
            return None
        found = [
            each
            for each in self._store.site.takeovers().values()
            if (each.project_id, each.region) == (login.project_id, login.region)
            and each.is_called(name)
            and not self._store.roots(id=each.id, living=True)
        ]
        held = [each for each in found if not each.is_released]
        if len(held) > 1:
            message = f"Several deleted stacks were named {name!r}: {', '.join(each.id for each in held)}."
            raise InvalidInput(Problem(message, suggestion="Give an id."))
        return next(iter(held if living.epoch else held or found), None)

    async def _release_deleted(
        self, takeover: "Takeover", confirm: Callable[[Release], None], *, force: bool
    ) -> Release:
        async with self._locked(takeover.name):
            present = self.context_for(self.root(takeover.name))
            root = replace(present.tree.root, id=takeover.id, imported_from=None, deleted_at=time.time())
            engine = replace(present, tree=Tree(StoredStack(root, [], [], [], None)))
            release = await carry_out_release(engine, confirm, force=force)
            kept = release.heat_keeps
            self._store.site.mark(takeover.id, is_released=not kept, is_forced=kept, is_stale=False)
        return replace(release, is_deleted=True)

    async def plan_takeover(self, source: "HeatStack") -> "TakenOver":
        from setpoint.engine.operations.takeover.proposal import propose_takeover

        check_stack_name(source.name)
        return await propose_takeover(self.context_for(self.root(source.name)), source)

    async def apply_takeover(self, found: "TakenOver") -> None:
        """Store a stack of Heat's, in place of an earlier copy that nothing has changed."""
        root = found.tree.root
        async with self._locked(root.name) as lock:
            found.check_room(present := self.context_for(self.root(root.name)))
            root.protected, root.unprotected = present.tree.root.protected, present.tree.root.unprotected
            async with (execution := self._claim_to_replace(root, lock)).recording():
                found.carry_out(execution)
                self._record_edit(execution, "takeover", Plan(root.name, ()))

    async def forget_stack(self, name: str) -> None:
        """Drop a whole stack from the state, and leave the cloud as it is."""
        async with self._locked(name) as lock:
            root = self.require(name)
            operation = replace(abandon.admit(self.context_for(root)), by_command=True, pending_status=None)
            operation.entry = self._own_entry(operation.entry)
            execution, takeover = self._claim(root, lock), self._store.site.takeovers(root.id).get(root.id)

            def drop_takeover(_event: Event, _subject: Progress) -> None:
                """In the commit that drops the stack, or the next takeover would pass it over."""
                if takeover and execution.engine.tree.root.deleted_at:
                    execution.journal.drop(takeover)

            execution.recorder.watchers.append(drop_takeover)
            async with execution.recording():
                result = await Runner(execution, operation).run()
        if not result.succeeded:
            raise SetpointError(result.reason)

    async def replace_trust(self, name: str, trust: Json) -> None:
        """Give the stack another trust. The service revokes the one that it had."""
        async with self._locked(name) as lock:
            root = self.require(name)
            async with (execution := self._claim(root, lock)).recording():
                release_trust(execution.journal, self._store.operations.trust(root.id))
                execution.journal.put(StackTrust(id=root.id, trust=trust))
                self._record_edit(execution, "retrust", Plan(name, ()))

    async def apply_capture(self, capture: "Capture") -> None:
        root = capture.tree.root
        async with self._owning(root.name) as lock:
            if basis_of(stored := self.root(root.name)) != capture.basis:
                raise SetpointError(
                    f"Stack {root.name} has changed meanwhile, so nothing was stored. Try again."
                )
            engine = self.context_for(stored)
            for instance in (each for each in capture.added.values() if not each.external):
                check_unmanaged(engine, instance, here=False)
            # A new stack counts as destroyed until its last commit, so that a kill leaves none behind.
            claimed = stored if stored.epoch else replace(stored, id=root.id, deleted_at=time.time())
            async with (execution := self._claim(claimed, lock)).recording():
                capture.carry_out(execution)
                self._record_edit(execution, "capture", capture.plan)
