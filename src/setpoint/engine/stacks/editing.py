"""Waits for a stack's lock, and records edits under it, with an entry in the stack's history."""

from abc import ABC, abstractmethod
from contextlib import AbstractAsyncContextManager
from dataclasses import replace

from setpoint.engine.apply.execution import Execution
from setpoint.engine.operations.declared_edits import DeclaredEdits, announce_departure
from setpoint.engine.operations.queue import (
    when_free,
)
from setpoint.engine.preflight.requests import Request
from setpoint.engine.runtime import history
from setpoint.engine.runtime.recorder import Listener
from setpoint.engine.stacks.planning import StackPlanner
from setpoint.engine.state.names import check_stack_name
from setpoint.model.declarations import Move
from setpoint.model.history import HistoryEntry
from setpoint.model.plans import Action, Plan
from setpoint.model.records import RootStack
from setpoint.store.locks import Lock


class StackEditor(StackPlanner, ABC):
    origin = ""
    """Where its commands come from, for the history."""
    listener: Listener | None = None

    @abstractmethod
    def _claim(self, root: RootStack, lock: Lock) -> Execution: ...

    async def wait_until_idle(self, name: str) -> None:
        """Call this before planning, so that a plan is not made of another operation's unfinished work."""
        check_stack_name(name)
        if not self.locking.supersede and self._store.roots(key=self._key(name), living=True):
            async with self._locked(name):
                pass

    def _locked(self, name: str, *, idle: bool = True) -> AbstractAsyncContextManager[Lock]:
        def on_wait(holder: str) -> None:
            if self.listener:
                self.listener.waiting("", holder[0].lower() + holder[1:].removesuffix("."))

        return when_free(
            self._store, self._pace, self._key(name), self.locking.timeout_minutes, on_wait, idle=idle
        )

    def _own_entry(self, entry: HistoryEntry, action: str = "") -> HistoryEntry:
        """A new entry with the same changes, in this command's name."""
        user = self._cloud.login.user_name
        return HistoryEntry(
            user=user, origin=self.origin, action=action, changes=entry.changes, counts=entry.counts
        )

    def _record_edit(self, execution: Execution, action: str, plan: Plan, path: str = "") -> None:
        entry = self._own_entry(HistoryEntry.of(plan), action)
        entry.changes = entry.changes or [(path, action)] * bool(path)
        history.record(execution.engine, execution.journal, entry, execution.engine.tree.root.state)

    async def record_moves(self, request: Request) -> None:
        """Make the declared moves into a stack ahead of its update, so that their sources can be updated."""
        async with self._locked(request.stack) as lock:
            moves = replace(request, declared=replace(request.declared, adoptions={}))
            await self._record_declared(self.root(request.stack), lock, moves)

    async def _record_declared(self, root: RootStack, lock: Lock, request: Request) -> None:
        """Record the declared moves and adoptions. Each is one commit, so an object always has one owner."""
        assert request.bundle
        async with (execution := self._claim(root, lock)).recording():
            edits = DeclaredEdits(execution.engine, execution, request.bundle)
            for move in (each for each in request.declared.moves if each.target == request.stack):
                if move.source != move.target:
                    await self._take(move, edits, execution)
                elif edits.is_pending(move, execution.engine.tree):
                    await edits.move(move)
            moved = tuple(edits.changes)
            await edits.adopt(request.declared.adoptions)
            for action, changes in (("move", moved), ("adopt", tuple(edits.changes[len(moved) :]))):
                if changes:
                    self._record_edit(execution, action, Plan(root.name, changes))
                    await execution.journal.flush()

    async def _take(self, move: Move, edits: DeclaredEdits, target: Execution) -> None:
        """Move a resource out of another stack, under that one's claim too."""
        if not edits.is_pending(move, self.context_for(self.root(move.source)).tree):
            return
        async with (
            self._locked(move.source) as lock,
            (source := self._claim(self.require(move.source), lock)).recording(),
        ):
            if not edits.is_pending(move, tree := source.engine.tree):
                return
            await announce_departure(source.engine, source, move)
            await source.journal.flush()
            await edits.take(move, tree)
            await target.journal.flush()
            left = replace(edits.changes[-1], resource=move.old_path, action=Action.RETAIN)
            self._record_edit(source, "move", Plan(move.source, (left,)))
