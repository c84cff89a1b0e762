"""Takes signals, and serves metadata. Neither takes the claim nor needs the cloud, and both block."""

import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from setpoint.engine.guests.hooks import HOOKS, awaited
from setpoint.engine.guests.software import Software
from setpoint.engine.state.containers import stored_type
from setpoint.engine.state.redaction import shown_id
from setpoint.model.callbacks import GuestCredentials, Signal, SignalRefused
from setpoint.model.capabilities import Callbacks, GuestMetadata, SiblingAccess
from setpoint.model.cloud import Login
from setpoint.model.operations import Act, Operation, Scale, new_operation
from setpoint.model.records import Event, ResourceInstance, RootStack, Status, Verb
from setpoint.model.resource_type import ResourceType, TypeCatalog
from setpoint.model.values import Json, timestamp
from setpoint.store.store import Store

Authorise = Callable[[RootStack, Operation], None]
"""Gives a signal's operation the means to run, or raises `SignalRefused`."""


def listening(instances: Sequence[ResourceInstance]) -> ResourceInstance:
    """Which of a resource's instances a signal is for: one at a hook or in mid-change, else the first."""
    return max(instances, key=lambda each: (bool(awaited(each)), each.status is Status.IN_PROGRESS))


@dataclass(frozen=True)
class PreparedSignal:
    """What a signal results in: an event, and a signal or an operation. Nothing is stored yet."""

    event: Event | None = None
    sent: Signal | Operation | None = None

    @property
    def operation(self) -> Operation | None:
        return self.sent if isinstance(self.sent, Operation) else None


@dataclass(frozen=True)
class SignalTarget:
    """A stored instance that takes signals and serves metadata. Implements `GuestFacts`."""

    store: Store
    catalog: TypeCatalog
    root: RootStack
    instance: ResourceInstance

    @classmethod
    def with_key(cls, store: Store, catalog: TypeCatalog, key: str) -> "SignalTarget | None":
        """The instance whose guest credentials have this key, if there is one."""
        found = store.guests.holder(key) if key.isascii() and key.isalnum() else None
        return cls(store, catalog, *found) if found and found[1].credentials else None

    @classmethod
    def of_heat_user(
        cls, store: Store, catalog: TypeCatalog, stack_id: str, name: str
    ) -> dict[str, "SignalTarget"]:
        """The instances of a resource for which Heat made a Keystone user, by that user's id."""
        found = store.guests.named(stack_id, name)
        targets = (cls(store, catalog, *each) for each in found if each[1].heat_callback.user_id)
        return {each.instance.heat_callback.user_id: each for each in targets if each.instance.credentials}

    @property
    def type(self) -> ResourceType:
        return stored_type(self.instance, self.catalog)

    @property
    def callback(self) -> GuestCredentials:
        return GuestCredentials(**self.instance.credentials)

    def metadata(self) -> Json:
        return GuestMetadata.of(self.type).guest_metadata(self.instance, self)

    def deployments(self) -> Sequence[Mapping[str, Json]]:
        root, server_id = self.root, self.instance.physical_id
        login = Login(root.auth_url, root.region, root.project_id, root.project_name, "")
        shown = ("id", "name", "group", "config", "inputs", "outputs", "options")
        return [
            {key: getattr(config, key) for key in shown} | {"creation_time": timestamp(config.created_at)}
            for config in (Software(self.store, self.catalog, login).metadata(server_id) if server_id else ())
        ]

    def signals(self) -> Sequence[Signal]:
        return self.store.guests.signals(self.instance.id)

    def readable(self, resource: str) -> "SignalTarget | None":
        """The resource of this name in the same stack, if this one's credentials may read its metadata."""
        if resource in (self.instance.credentials["resource"], self.instance.id):
            return self
        if not isinstance(kind := self.type, SiblingAccess):
            return None
        siblings = self.store.guests.siblings(self.root, self.instance)
        allowed = resource in siblings and kind.may_read(self.instance, resource, siblings)
        return SignalTarget(self.store, self.catalog, self.root, siblings[resource]) if allowed else None

    def receive(
        self, body: Json, round_id: str = "", *, from_guest: bool = False, authorise: Authorise | None = None
    ) -> None:
        """Store a signal. A service then has to notify its workers."""
        prepared = self.consider(body, round_id, from_guest=from_guest)
        if authorise and (operation := prepared.operation):
            try:
                authorise(self.root, operation)
            except SignalRefused as refusal:
                self.accept(PreparedSignal(self._event(operation.target, "SIGNAL_FAILED", str(refusal))))
                raise
        self.accept(prepared)

    def accept(self, prepared: PreparedSignal) -> None:
        if prepared.event or prepared.sent:
            self.store.guests.post(self.root, prepared.event, prepared.sent)

    def consider(self, body: Json, round_id: str = "", *, from_guest: bool = False) -> PreparedSignal:
        """Check a signal and work out its result, storing nothing. Raises `SignalRefused`."""
        instance, path = self.instance, self.store.guests.path_of(self.root, self.instance)
        if isinstance(body, dict) and "unset_hook" in body:
            if from_guest:
                raise SignalRefused("A guest cannot clear a hook.")
            return PreparedSignal(sent=self._clearance(body["unset_hook"], path))
        if (instance.is_suspended or instance.verb is Verb.DELETE) and not Callbacks.of(
            self.type
        ).always_listens:
            # Heat's clients look for these words.
            self.accept(
                PreparedSignal(
                    self._event(path, instance.state, f"Cannot signal resource during {instance.verb}")
                )
            )
            raise SignalRefused(f"Signal resource during {instance.verb} is not supported.")
        signal_result = Callbacks.of(self.type).signal(instance, body, round_id)
        event = (
            self._event(path, f"SIGNAL_{instance.status}", signal_result.note) if signal_result.note else None
        )
        if signal_result.adjustment or signal_result.acts:
            action = Scale(signal_result.adjustment) if signal_result.adjustment else Act(signal_result.body)
            operation = new_operation(self.root, action, Verb.UPDATE, path)
            operation.pending_status, operation.signal_url = None, instance.credentials.get("url", "")
            return PreparedSignal(event, operation)
        if signal_result.topic is None:
            return PreparedSignal(event)
        return PreparedSignal(
            event, Signal(instance_id=instance.id, topic=signal_result.topic, body=signal_result.body)
        )

    def _clearance(self, hook: Json, path: str) -> Signal:
        if hook not in HOOKS:
            raise SignalRefused(f"There is no such hook. The hooks are: {', '.join(HOOKS)}.")
        if (topic := awaited(self.instance).get(hook)) is None:
            raise SignalRefused(f"{path} is not waiting at the hook {hook}.")
        return Signal(instance_id=self.instance.id, topic=topic)

    def _event(self, path: str, state: str, reason: str) -> Event:
        instance = self.instance
        return Event(
            time=time.time(),
            stack_id=instance.stack_id,
            path=path,
            type_name=instance.type_name,
            physical_id=shown_id(instance),
            state=state,
            reason=reason,
        )
