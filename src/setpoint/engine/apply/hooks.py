"""Hooks: stored waits before and after a change, each of which a signal clears.

An instance remembers how far each hook has come in which operation, so that a resume pauses at none twice.
"""

from functools import partial

from setpoint.engine.apply.run import Run
from setpoint.engine.guests.hooks import Stage, awaited
from setpoint.model.callbacks import GaveUp
from setpoint.model.records import ResourceInstance, Verb
from setpoint.model.steps import Failed


class Hooks:
    def __init__(self, run: Run, path: str, instance: ResourceInstance) -> None:
        self._run, self._path, self._instance = run, path, instance

    async def before_create(self) -> None:
        await self._pause("pre-create")

    async def before_update(self, declared: frozenset[str]) -> None:
        """Wait at the pre-update hook. As in Heat, that happens whether or not anything changes."""
        stage = self._instance.pauses.get("post-update", [Stage.CLEARED])[0]
        is_inherited = stage != Stage.CLEARED and not self._stage("post-update")
        if is_inherited and "post-update" in declared and not self._run.options.rolling_back:
            self._reach("post-update", Stage.OWED)  # An earlier operation's change has yet to be signed off.
        if (self._instance.hooks, self._instance.pauses) != (sorted(declared), self._own_pauses()):
            self._instance.hooks, self._instance.pauses = sorted(declared), self._own_pauses()
            self._run.journal.put(self._instance)
        if self._instance.made and self._instance.operation_id != self._run.operation.origin_id:
            await self._pause("pre-update")

    def updating(self) -> None:
        """Record that the post-update hook is due. After the update, a resume could not tell that."""
        if "post-update" in self._instance.hooks and self._instance.made:
            self._reach("post-update", Stage.OWED)

    async def after_change(self) -> None:
        if self._instance.operation_id == self._run.operation.origin_id and self._stack_verb() is Verb.CREATE:
            await self._pause("post-create")
        if self._stage("post-update"):
            await self._pause("post-update")

    async def around_delete(self, hook: str) -> None:
        """Wait at a delete hook. As in Heat, that happens only when the whole stack is deleted."""
        if self._stack_verb() is Verb.DELETE:
            await self._pause(hook)

    def _stack_verb(self) -> Verb:
        return self._run.tree.nested.get(self._instance.stack_id, self._run.tree.root).verb

    def _stage(self, hook: str) -> str | None:
        stage, run_id = self._instance.pauses.get(hook, (None, None))
        return stage if run_id == self._run.operation.origin_id else None

    def _own_pauses(self) -> dict[str, list[str]]:
        """The stages of the hooks in this operation, without those of earlier operations."""
        return {hook: at for hook, at in self._instance.pauses.items() if self._stage(hook)}

    def _reach(self, hook: str, stage: Stage) -> None:
        self._instance.pauses = self._own_pauses() | {hook: [stage, self._run.operation.origin_id]}
        self._run.journal.put(self._instance)

    async def _pause(self, hook: str) -> None:
        run, path, instance = self._run, self._path, self._instance
        if hook not in instance.hooks or self._stage(hook) == Stage.CLEARED:
            return
        if not (run.woken and self._stage(hook) == Stage.WAITING):
            self._reach(hook, Stage.WAITING)
            # Heat's clients find the resources that wait by the words of these two events.
            paused = f"{hook.partition('-')[2].upper()} paused until Hook {hook} is cleared"
            run.recorder.note(path, instance, paused)
        run.recorder.waiting(path, f"a signal to clear its hook {hook}")
        wait = partial(run.waits.for_signals, instance.id, awaited(instance)[hook], bool)
        try:
            # As a step, so that what is blocked by the lack of this resource waits with it.
            clearances = await run.retrier.run(wait, lambda _reason: None)
        except GaveUp as cause:
            raise Failed(f"{cause}, and its hook {hook} was not cleared.") from None
        for signal in clearances or ():
            run.journal.drop(signal)
        self._reach(hook, Stage.CLEARED)
        run.recorder.note(path, instance, f"Hook {hook} is cleared")
