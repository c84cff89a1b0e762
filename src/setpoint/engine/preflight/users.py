"""Blocks a plan that deletes what something outside the deletion still uses.

The cloud would refuse that deletion, but only after all that depends on the object has gone.
"""

import asyncio
from collections.abc import Collection, Sequence
from functools import cached_property

from setpoint.engine.preflight.unconfirmed import has_changed_since_read
from setpoint.engine.refresh.reading import ReadingContext
from setpoint.engine.runtime.context import EngineContext
from setpoint.model.capabilities import Cascading
from setpoint.model.plans import Action, Change, unknown_subtrees
from setpoint.model.problems import SetpointError, first_few
from setpoint.model.records import ResourceInstance, Status, Verb
from setpoint.model.removals import Usage

_MOST_NAMED = 5
_WITHOUT_HIDDEN_PARTS = frozenset(
    {"", "compute", "network", "block-storage", "image", "identity", "load-balancer", "dns", "object-store"}
)
"""Another service's object, such as a cluster, may take servers and ports with it that no resource has."""


class OutsideUsers:
    def __init__(
        self, engine: EngineContext, changes: Sequence[Change], planned_too: Collection[str]
    ) -> None:
        """`planned_too` has the keys of the stacks that the same command changes."""
        self._engine, self._changes, self._planned_too = engine, changes, planned_too
        self._changing = {each.resource for each in changes if each.action is not Action.RETAIN}
        self._unknown = unknown_subtrees(changes)
        self._stored = engine.tree.paths() if any(each.instance_id for each in changes) else {}

    async def blockers(self) -> list[str]:
        """A replaced object is not checked, since its users can move only once the successor exists."""
        deletions = [each for each in self._changes if each.action is Action.DELETE and self._is_last(each)]
        found = await asyncio.gather(*(self._blocker(*self._stored[each.instance_id]) for each in deletions))
        blockers = sorted(filter(None, found))
        return [] if blockers and has_changed_since_read(self._engine) else blockers

    def _is_last(self, change: Change) -> bool:
        """Whether the resource goes, and not just an instance that an earlier command has replaced."""
        if change.instance_id not in self._stored:
            return False
        path, instance = self._stored[change.instance_id]
        return instance.made and self._engine.tree.at(path)[0] is instance

    async def _blocker(self, path: str, instance: ResourceInstance) -> str | None:
        engine = self._engine
        try:
            usages = await Cascading.of(engine.type_of(instance)).users(ReadingContext(engine, instance))
        except SetpointError as error:
            return f"{path}: What uses it cannot be read: {engine.redactor.scrub(str(error))}"
        names = sorted(set(filter(None, map(self._name, usages))))
        if not names:
            return None
        return (
            f"{path}: It cannot be deleted while it is used by {first_few(names, _MOST_NAMED, '; ')}. "
            "Move that off it, or give this resource the deletion policy Retain."
        )

    def _name(self, usage: Usage) -> str | None:
        """The user, if it outlasts the command."""
        tree = self._engine.tree
        for object_id in usage.ids:
            if here := [tree.path_of(each) for each in tree.holders(object_id)]:
                stays = not any(path in self._changing or path.startswith(self._unknown) for path in here)
                return f"{here[0]}, which stays" if stays else None
            if there := self._engine.store.holders(object_id, tree.root):
                staying = (
                    f"{each.name} of stack {stack}" for stack, each in there if stack not in self._going
                )
                return next(staying, None)
        if self._has_hidden_parts or not self._own.isdisjoint([*usage.ids, *usage.tokens]):
            return None
        return f"{usage.description}, which is in no stack"

    @cached_property
    def _own(self) -> set[str | None]:
        """The tokens of the stack's instances, and the ids of their secondary objects."""
        return {text for _, each in self._stored.values() for text in (each.token, *each.parts.values())}

    @cached_property
    def _going(self) -> set[str]:
        """The names of the stacks that may stop using it in time."""
        root = self._engine.tree.root
        return {
            each.name
            for each in self._engine.store.roots(living=True, project_id=root.project_id, region=root.region)
            if each.key in self._planned_too or (each.verb, each.status) == (Verb.DELETE, Status.IN_PROGRESS)
        }

    @cached_property
    def _has_hidden_parts(self) -> bool:
        leaving = (
            self._stored[each.instance_id][1] for each in self._changes if each.instance_id in self._stored
        )
        return any(self._engine.type_of(each).service not in _WITHOUT_HIDDEN_PARTS for each in leaving)


def without_repeats(blockers: Sequence[str], others: Sequence[str]) -> list[str]:
    """The blockers of the resources for which the others give no reason yet."""
    blocked = {each.partition(": ")[0] for each in others}
    return [each for each in blockers if each.partition(": ")[0] not in blocked]
