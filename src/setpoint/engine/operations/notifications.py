"""Heat's notifications of an operation: one for each status of a stack, and two around a scaling.

Each is put in the journal beside the status that it tells of, so both are committed or neither is.
"""

from contextlib import suppress
from typing import TypeAlias

from setpoint.engine.runtime.journal import Writer
from setpoint.engine.state.heat_reasons import stack_reason
from setpoint.engine.state.own_templates import nested_stack, own_template
from setpoint.engine.state.transitions import is_ready
from setpoint.engine.state.tree import Tree
from setpoint.model.notifications import Notification
from setpoint.model.operations import Abandon, Operation, OwnTemplate, Scale, UpdateNested
from setpoint.model.problems import InvalidInput
from setpoint.model.reasons import COMPLETED, STARTED, Reason
from setpoint.model.records import Event, NestedStack, Progress, ResourceInstance, RootStack, Status, Verb
from setpoint.model.resource_type import TypeCatalog
from setpoint.model.values import Json, timestamp
from setpoint.store.store import Store
from setpoint.template.library import Library
from setpoint.template.values import Refusal

Payload: TypeAlias = dict[str, Json]

_ENDINGS = {Status.IN_PROGRESS: "start", Status.COMPLETE: "end", Status.FAILED: "error"}
_USUAL_REASONS = {Status.IN_PROGRESS: STARTED, Status.COMPLETE: COMPLETED}


class Notifier:
    """A watcher for the operation's `Recorder`. With no catalog, no nested stack has a description."""

    def __init__(
        self, store: Store, catalog: TypeCatalog | None, tree: Tree, journal: Writer, operation: Operation
    ) -> None:
        self._tree, self._journal, self._operation = tree, journal, operation
        self._descriptions = _Descriptions(store, catalog, tree, operation)
        self._told: dict[str, str] = {}
        self._abandoned: list[Payload] = []
        if isinstance(operation.action, Abandon):  # It forgets its nested stacks, and gives them no status.
            holders = [each for _, each in tree.walk(tree.root.id) if tree.inner_stack(each)]
            self._abandoned = [self._payload(each) for each in (None, *holders)]

    def __call__(self, event: Event, subject: Progress) -> None:
        if isinstance(subject, RootStack):
            if subject.deleted_at:
                self._tell_of_abandon()
            self._put(_event_type(subject), self._payload(None))
        elif isinstance(subject, ResourceInstance) and (nested_id := self._tree.inner_stack(subject)):
            if self._told.get(nested_id) == event.state:
                return
            self._told[nested_id] = event.state
            if subject.status is Status.IN_PROGRESS:
                self._tell_of_scaling(subject)
            self._put(_event_type(subject), self._payload(subject))
            if subject.status is not Status.IN_PROGRESS:
                self._tell_of_scaling(subject)

    def _tell_of_scaling(self, group: ResourceInstance) -> None:
        action, tree = self._operation.action, self._tree
        if not isinstance(action, Scale) or action.adjustment.group != group.physical_id:
            return
        name, amount = group.reference or group.physical_id, action.adjustment.amount
        messages = {
            Status.IN_PROGRESS: f"Start resizing the group {name}",
            Status.COMPLETE: f"End resizing the group {name}",
            Status.FAILED: group.reason,
        }
        particular = {
            "adjustment_type": action.adjustment.written_kind or action.adjustment.kind,
            "adjustment": amount if amount % 1 else int(amount),
            "capacity": sum(map(is_ready, tree.current(group.physical_id))),
            "groupname": name,
            "message": messages[group.status],
        }
        holder = next(tree.holders_above(group), None)
        self._put(f"autoscaling.{_ENDINGS[group.status]}", self._payload(holder) | particular)

    def _tell_of_abandon(self) -> None:
        for status, payloads in (
            (Status.IN_PROGRESS, self._abandoned),
            (Status.COMPLETE, self._abandoned[:0:-1]),
        ):
            progress = Progress(verb=Verb.DELETE, status=status, created_at=0)
            progress.set_reason(_USUAL_REASONS[status])
            for payload in payloads:
                told = {"state": progress.state, "state_reason": stack_reason(progress)}
                self._put(_event_type(progress), payload | told)

    def _payload(self, holder: ResourceInstance | None) -> Payload:
        """What is told of the nested stack that this instance is, or of the root."""
        root, operation = self._tree.root, self._operation
        stack: RootStack | NestedStack = self._tree.nested[holder.physical_id or ""] if holder else root
        own = _own_template(self._tree, self._operation, holder)
        return {
            "tenant_id": root.project_id,
            "user_id": operation.entry.user or None,  # A name, as in Heat.
            "user_identity": operation.user_id or None,
            "username": operation.entry.user or None,
            "stack_identity": stack.id,
            "stack_name": stack.name,
            "state": stack.state,
            "state_reason": self._nested_reason(holder, stack) if holder else stack_reason(root),
            "create_at": timestamp(stack.created_at),
            "updated_at": None if stack.verb in (Verb.CREATE, Verb.ADOPT) else timestamp(stack.updated_at),
            "tags": list(own.options.tags if own and own.whole else () if holder else root.tags),
            "description": self._descriptions.of(holder) or "No description",
        }

    def _nested_reason(self, holder: ResourceInstance, stack: Progress) -> str:
        """Unless it has failed, a nested stack has its resource's reason, such as `Created`."""
        worded = Progress(verb=stack.verb, status=stack.status, created_at=0)
        own = Reason(stack.reason, stack.reason_code, stack.reason_data)
        worded.set_reason(_USUAL_REASONS.get(stack.status, own))
        return stack_reason(worded, self._tree.path_of(holder))

    def _put(self, event_type: str, payload: Payload) -> None:
        root, operation = self._tree.root, self._operation
        context = {
            **dict.fromkeys(("user", "user_id"), operation.user_id or None),
            **dict.fromkeys(("project", "project_id"), root.project_id),
            "project_name": root.project_name,
            "request_id": operation.request_id or None,
        }
        self._journal.put(
            Notification(event_type=f"orchestration.{event_type}", payload=payload, context=context)
        )


class _Descriptions:
    """Finds the description of a stack's template, which only the root's record has, and not at once."""

    def __init__(self, store: Store, catalog: TypeCatalog | None, tree: Tree, operation: Operation) -> None:
        self._store, self._catalog, self._tree, self._operation = store, catalog, tree, operation
        self._libraries: dict[str, Library | None] = {}
        self._own: dict[str, Library] = {}

    def of(self, holder: ResourceInstance | None) -> str:
        root = self._tree.root
        # A stack that an update is deleting may be only in the template before.
        for revision_id in (root.revision_id, holder and holder.revision_id):
            if revision_id and (library := self._library(revision_id)):
                with suppress(InvalidInput, Refusal):
                    return self._in(library, holder)
        return "" if holder else root.description

    def _in(self, library: Library, holder: ResourceInstance | None) -> str:
        chain = [holder, *self._tree.holders_above(holder)] if holder else []
        url, registry = library.bundle.template, library.registry
        for each in reversed(chain):
            if own := self._own_library(each, library.catalog):
                library, url, registry = own, own.bundle.template, own.registry
            else:
                target = registry.resolve(each.type_name, each.name)
                url, registry = target.name if target.is_template else "", registry.child(each.name, target)
        return url and library.template(url).description

    def _own_library(self, holder: ResourceInstance, catalog: TypeCatalog) -> Library | None:
        """That of a nested stack which was updated by itself."""
        if (own := _own_template(self._tree, self._operation, holder)) is None:
            return None
        if holder.id not in self._own or self._own[holder.id].bundle != own.bundle:
            self._own[holder.id] = Library(own.bundle, catalog)
        return self._own[holder.id]

    def _library(self, revision_id: str) -> Library | None:
        if self._catalog and revision_id not in self._libraries:
            bundle = self._store.history.template(revision_id)
            self._libraries[revision_id] = Library(bundle, self._catalog) if bundle else None
        return self._libraries.get(revision_id)


def _own_template(tree: Tree, operation: Operation, holder: ResourceInstance | None) -> OwnTemplate | None:
    """What a nested stack was given by itself. Its record has that only once the update has begun."""
    stack, action = nested_stack(tree, holder), operation.action
    if (
        isinstance(action, UpdateNested)
        and operation.verb is Verb.UPDATE
        and stack
        and stack.id == action.stack_id
    ):
        return action.template
    return own_template(stack)


def _event_type(progress: Progress) -> str:
    return f"stack.{progress.verb.lower()}.{_ENDINGS[progress.status]}"
