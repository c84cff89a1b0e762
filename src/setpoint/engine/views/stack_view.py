"""One stack of a tree, the root or a nested one, as it is declared and stored. Nothing here writes."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NoReturn, cast

from setpoint.engine.plan.scope import Outcome, Scope, root_scope
from setpoint.engine.refresh.observer import Observer
from setpoint.engine.state.containers import is_container
from setpoint.engine.state.names import join
from setpoint.engine.state.own_templates import set_own_template
from setpoint.model.bundle import Bundle
from setpoint.model.cloud import Login
from setpoint.model.definitions import ResourceDefinition
from setpoint.model.operations import OwnTemplate, Phase, UpdateNested
from setpoint.model.problems import SetpointError
from setpoint.model.reasons import ReasonCode
from setpoint.model.records import NestedStack, ResourceInstance, RootStack, Status, Verb
from setpoint.template.stack import Stack


class Offline:
    """Stands in for the cloud where `Observer.resolve` is never called, so that no login is needed."""

    def __init__(self, login: Login) -> None:
        self.login = login

    async def availability_zones(self) -> NoReturn:
        raise AssertionError("Only `Observer.resolve` asks the cloud.")


@dataclass(frozen=True)
class Entry:
    """A resource in a view. It has no instance before it is reached, and no definition once it is removed."""

    name: str
    instance: ResourceInstance | None
    definition: ResourceDefinition | None

    @property
    def type_name(self) -> str:
        return (
            self.instance.type_name if self.instance else cast(ResourceDefinition, self.definition).type_name
        )


class StackView:
    """A root or nested stack. `revision` is the root's, and `holder` a nested one's instance in `parent`."""

    def __init__(
        self,
        observer: Observer,
        revision: Bundle | None,
        parent: "StackView | None" = None,
        holder: ResourceInstance | None = None,
    ) -> None:
        self.observer, self._revision, self.parent, self.holder = observer, revision, parent, holder
        self.engine, self.tree = observer.engine, observer.engine.tree
        self.root = self.tree.root
        self.record: RootStack | NestedStack = (
            self.tree.nested[holder.physical_id or ""] if holder else self.root
        )
        self.path: str = join(parent.path, holder.name) if parent and holder else ""
        if isinstance(self.record, NestedStack) and self.record.status is Status.IN_PROGRESS:
            self._show_queued_update(self.record)

    def _show_queued_update(self, record: NestedStack) -> None:
        """Take on the template that the nested stack was last given, even if that update has not begun."""
        if self.root.status is Status.IN_PROGRESS or record.reason_code is not ReasonCode.STARTED:
            return
        for each in self.engine.store.operations.queue(self.root.key):
            is_waiting = each.phase is Phase.QUEUED and each.verb is Verb.UPDATE
            if is_waiting and isinstance(each.action, UpdateNested) and each.action.stack_id == record.id:
                set_own_template(record, each.action.template)

    def find(self, stack_id: str) -> "StackView | None":
        """This root, or the stack with this id beneath it."""
        if stack_id == self.root.id:
            return self
        if (nested := self.tree.nested.get(stack_id)) is None or not (parent := self.find(nested.parent_id)):
            return None
        holders = (each for each in self.tree.holders(stack_id) if each.stack_id == nested.parent_id)
        return parent.inner(next(holders, None))

    async def resolved(self) -> "StackView":
        """The same view, with the cloud's answers in place of the stand-ins for what its definition asks."""

        def read() -> tuple[StackView, Scope | None]:
            found = StackView(self.observer, self._revision).find(self.record.id) or self
            return found, found.scope

        return (await self.observer.resolve(read))[0]

    def inner(self, instance: ResourceInstance | None) -> "StackView | None":
        nests = instance and self.tree.inner_stack(instance) and is_container(self.engine.type_of(instance))
        return StackView(self.observer, self._revision, self, instance) if nests else None

    def descend(self, depth: int) -> Iterator["StackView"]:
        """This stack, and those up to `depth` levels beneath it."""
        yield self
        for instance in self.tree.current(self.record.id) if depth else ():
            if inner := self.inner(instance):
                yield from inner.descend(depth - 1)

    @cached_property
    def scope(self) -> Scope | None:
        """The stack's scope. None if no template declares it any more, or its template cannot be read."""
        if self.holder:
            return self.outcome.inner if self.outcome else None
        try:
            return root_scope(self.observer, self._revision) if self._revision else None
        except SetpointError:
            return None

    @cached_property
    def outcome(self) -> Outcome | None:
        """A nested stack as its parent sees it."""
        if not (self.parent and self.parent.scope and self.holder):
            return None
        try:
            outcome = self.parent.scope.outcome(self.holder.name)
        except SetpointError:
            return None
        return outcome if outcome.instance is self.holder else None

    @property
    def own(self) -> OwnTemplate | None:
        """What a nested stack was given by itself, if that still holds."""
        return self.outcome.own if self.outcome else None

    @property
    def declaration(self) -> Stack | None:
        """What has its template and parameters. Unlike `definition`, it may lack a group's later members."""
        return (self.outcome and self.outcome.own_definition) or self.definition

    @property
    def bundle(self) -> Bundle | None:
        """The input that it comes from: the root's, or that of a nested stack that was updated by itself."""
        return self.declaration.scope.library.bundle if self.holder and self.declaration else self._revision

    @property
    def definition(self) -> Stack | None:
        return cast(Stack, self.scope.definition) if self.scope else None

    @cached_property
    def entries(self) -> dict[str, Entry]:
        declared = self.scope.definition.resources if self.scope else {}
        stored = {instance.name: instance for instance in self.tree.current(self.record.id)}
        # Once a deletion has begun, what has no instance is gone rather than still to come.
        names = stored if self.record.verb == "DELETE" else {**declared, **stored}
        return {name: Entry(name, stored.get(name), declared.get(name)) for name in names}

    @cached_property
    def required_by(self) -> dict[str, list[str]]:
        return required_by(self.scope) if self.scope else {}


def required_by(scope: Scope) -> dict[str, list[str]]:
    needing: dict[str, list[str]] = {}
    for name, needed in scope.edges.items():
        for each in needed:
            needing.setdefault(each, []).append(name)
    return needing
