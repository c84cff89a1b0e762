"""OS::Heat::WaitCondition."""

import json
import re
import time
import uuid
from collections.abc import Iterable, Mapping, Sequence
from typing import ClassVar

from setpoint.model.callbacks import GaveUp, Signal
from setpoint.model.capabilities import ChangeRules, HealthChecks, SiblingChecks
from setpoint.model.imported import HeatResource, ImportedState
from setpoint.model.resource_type import Objection, ResourceType, Sibling, Siblings
from setpoint.model.schema import Attribute, Property, Range
from setpoint.model.steps import Context, Failed, ReadContext, State, Update
from setpoint.model.values import Json, Properties, Value
from setpoint.resources.heat import handles
from setpoint.resources.heat.signal_source import SignalReader, SignalSource
from setpoint.resources.heat.transports import changed_while_waiting

TIMEOUT = Range(min=1, max=43200)
COUNT = Property(
    "integer",
    "How many signals of success complete the wait.",
    default=1,
    updatable=True,
    constraints=[Range(min=1)],
)
_REASONS_SHOWN = 5


class WaitCondition(ResourceType, ChangeRules, HealthChecks, SiblingChecks):
    """Complete once its handle has had enough signals. It fails at the first failure, or at its timeout."""

    name = "OS::Heat::WaitCondition"
    local = True
    properties = {
        "handle": Property("string", "A reference to the handle that collects the signals.", required=True),
        "timeout": Property(
            "number", "Seconds to wait for the signals before failing.", required=True, constraints=[TIMEOUT]
        ),
        "count": COUNT,
    }
    attributes = {"data": Attribute("string", "JSON text with each signal's data, by the signal's id.")}
    keys: ClassVar[tuple[str, str, str]] = ("handle", "timeout", "count")
    handle_kinds: ClassVar[frozenset[str]] = handles.KINDS
    handle_noun: ClassVar[str] = "wait condition handle"
    spends_successes: ClassVar[bool] = True

    def handle_id(self, context: ReadContext) -> str:
        reference = str(context.properties[self.keys[0]])
        in_url = re.search(r"[?&]AWSAccessKeyId=(\w+)", reference)
        return in_url[1] if in_url else reference

    def check_among(self, me: Sibling, siblings: Siblings) -> Iterable[Objection]:
        target = siblings.target(me.properties[self.keys[0]])
        if target and target.kind not in (*self.handle_kinds, "template"):
            yield Objection(f"{target.name} is not a {self.handle_noun}", (self.keys[0],))

    def requires_replacement(self, state: State, properties: Properties, metadata: Value) -> str | None:
        return changed_while_waiting(state, properties)

    def delete_first(self, old: State, properties: Properties) -> bool:
        """A failed condition goes first, or its successor would find the signal that made it fail."""
        return bool(old.data.get("fault"))

    def reference(self, state: State) -> Value:
        return state.data.get("name")

    def attribute(self, state: State, name: str) -> Value:
        """What had come when it completed, so that a late signal changes nothing that depends on it."""
        return None if name == "show" else json.dumps(state.data.get("received", {}))

    def broken(self, state: State) -> str | None:
        return state.data.get("fault")

    async def inherit(self, context: ReadContext, heat: HeatResource) -> ImportedState:
        [text] = (await heat.attributes(*self.attributes)).values()
        received = json.loads(text) if text and isinstance(text, str) else text or {}
        data = {"name": context.resource_name, "received": received}
        if heat.records and context.made and (handle := await self._handle(context)):
            if text is None:  # Heat leaves these in Swift.
                senders = handles.by_sender(await SignalReader(context, handle).signals())
                data["received"] = {sender: said["data"] for sender, said in senders.items()}
            if self.spends_successes:
                data["spent"] = [handles.inherited_signal_id(handle, sender) for sender in received]
        return ImportedState(data=data)

    async def create(self, context: Context) -> str:
        context.save(name=context.resource_name)
        return str(uuid.uuid4())

    async def finish(self, context: Context) -> Mapping[str, Json]:
        await self._wait(context)
        return {}

    async def update(self, context: Context, update: Update) -> Mapping[str, Json]:
        await self._wait(context)
        return {}

    async def delete(self, context: Context) -> None:
        """Whatever waits on the handle next starts afresh. Successes outlive a wait that failed."""
        spent = set(context.data.get("spent", ()))
        if spent and (handle := await self._handle(context)):
            await SignalSource(context, handle).discard(spent)

    async def _handle(self, context: ReadContext) -> State | None:
        found = await context.lookup(self.handle_id(context))
        return found if found and found.kind in self.handle_kinds else None

    async def _wait(self, context: Context) -> None:
        if (handle := await self._handle(context)) is None:
            raise Failed(f"Its {self.keys[0]} is not a {self.handle_noun}.")
        if handle.properties.get("signal_transport") == "NO_SIGNAL":
            return
        seconds, count = (context.properties[key] for key in self.keys[1:])
        source = SignalSource(context, handle)
        if context.data.get("awaiting") != count:
            context.save(awaiting=count, deadline=time.time() + seconds)

        def settled(signals: Sequence[Signal]) -> bool:
            senders = handles.by_sender(signals)
            return len(senders) >= count or any(said["status"] != "SUCCESS" for said in senders.values())

        ended, deadline = f"Timed out after {seconds:g} seconds", context.data["deadline"]
        try:
            signals = await source.until(
                settled, f"{count} of its handle's signals", deadline - seconds, deadline
            )
        except GaveUp as cause:
            signals, ended = None, str(cause)
        signals = signals or await source.signals()
        senders = handles.by_sender(signals)
        context.save(awaiting=None, deadline=None)
        if reasons := [said["reason"] for said in senders.values() if said["status"] != "SUCCESS"]:
            failures = [each.id for each in signals if handles.fields_of(each)["status"] == "FAILURE"]
            context.save(fault="a guest signalled a failure", spent=failures)
            raise Failed(
                f"A guest signalled a failure: {'; '.join(map(context.quoted, reasons[:_REASONS_SHOWN]))}"
            )
        if len(senders) < count:
            context.save(fault="its signals did not come in time", spent=None)
            raise Failed(f"{ended}: {len(senders)} of {count} signals came.")
        received = {sender: said["data"] for sender, said in senders.items()}
        context.save(received=received, spent=[each.id for each in signals if self.spends_successes])
