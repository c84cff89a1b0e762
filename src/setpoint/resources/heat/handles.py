"""The base of the wait condition handles. A handle only collects signals; a wait condition counts them."""

import hashlib
import json
from collections.abc import Iterable, Mapping
from typing import ClassVar, NamedTuple

from setpoint.model.callbacks import CallbackConfig, GuestFacts, Signal, SignalRefused, SignalResult
from setpoint.model.capabilities import Callbacks, Forecast, GuestMetadata
from setpoint.model.cloud import Cloud
from setpoint.model.imported import HeatResource, ImportedState
from setpoint.model.resource_type import REFERENCE, Objection, ResourceType
from setpoint.model.steps import Context, ReadContext, State
from setpoint.model.values import Json, Properties, Secret, Value
from setpoint.resources.heat.signal_source import UNREADABLE
from setpoint.resources.heat.transports import credentials_of, lacks_swift, refuse_heats_queue, waits
from setpoint.resources.swift import api, temp_urls

KINDS = frozenset(
    {
        "OS::Heat::WaitConditionHandle",
        "OS::Heat::UpdateWaitConditionHandle",
        "AWS::CloudFormation::WaitConditionHandle",
    }
)


class Fields(NamedTuple):
    """The names of the keys in a signal's body."""

    status: str = "status"
    reason: str = "reason"
    data: str = "data"
    id: str = "id"

    def read(self, body: Mapping[str, Json]) -> dict[str, Json]:
        """The fields that a body has, under their usual names."""
        return {ours: body[theirs] for ours, theirs in self._asdict().items() if theirs in body}


def fields_of(signal: Signal) -> dict[str, Json]:
    """A signal's fields. A malformed signal counts as a failure, since Swift could not refuse it."""
    said = {key: value for key, value in (signal.body or {}).items() if key in Fields._fields}
    if signal.body is None:
        return {"status": "FAILURE", "reason": UNREADABLE}
    if said.setdefault("status", "SUCCESS") not in ("SUCCESS", "FAILURE"):
        return said | {"status": "FAILURE", "reason": "its status is neither SUCCESS nor FAILURE"}
    return said


def swift_url(handle: State) -> str | None:
    temp_url = temp_urls.of(handle, "signals")
    return temp_url.url("PUT") if temp_url else None


def inherited_signal_id(handle: State, sender: str) -> str:
    return hashlib.sha256(json.dumps([credentials_of(handle).key, sender]).encode()).hexdigest()[:32]


def by_sender(signals: Iterable[Signal]) -> dict[str, dict[str, Json]]:
    """Each sender's latest signal. As in Heat, one without an id is numbered, and so always counts."""
    senders: dict[str, dict[str, Json]] = {}
    for signal in signals:
        number = len(senders) + 1
        said = {
            "status": "SUCCESS",
            "reason": f"Signal {number} received",
            "data": None,
            **fields_of(signal),
        }
        senders[str(said.pop("id", number))] = said
    return senders


class Handle(ResourceType, Callbacks, Forecast, GuestMetadata):
    local = has_credentials = True
    fields: ClassVar[Fields] = Fields()
    all_fields_required: ClassVar[bool] = False

    def transport(self, properties: Properties) -> Value:
        return properties.get("signal_transport")

    def calls_back(self, properties: Properties) -> str | None:
        return waits({"signal_transport": self.transport(properties)})

    async def preflight(
        self, cloud: Cloud, properties: Properties, callback_config: CallbackConfig
    ) -> Objection | None:
        return lacks_swift(cloud, properties)

    def signal(self, state: State, body: Json, round_id: str) -> SignalResult:
        fields, body = self.fields, {} if body is None else body
        if not isinstance(body, dict) or body.keys() - set(fields):
            raise SignalRefused(f"The signal must be a JSON object with no keys but {', '.join(fields)}.")
        if self.all_fields_required and body.keys() != set(fields):
            raise SignalRefused(f"The signal must have all of {', '.join(fields)}.")
        if (status := body.get(fields.status, "SUCCESS")) not in ("SUCCESS", "FAILURE"):
            raise SignalRefused(f"The signal's {fields.status} must be SUCCESS or FAILURE.")
        return SignalResult(f"Signal: status:{status}", "", fields.read(body))

    def guest_metadata(self, state: State, facts: GuestFacts) -> Json:
        return {
            sender: {getattr(self.fields, key): value for key, value in said.items()}
            for sender, said in by_sender(facts.signals()).items()
        }

    async def inherit(self, context: ReadContext, heat: HeatResource) -> ImportedState:
        refuse_heats_queue(context, heat)
        attributes = await heat.attributes(*self.attributes)
        if isinstance(self.reference(context), Secret):
            # Heat reveals its URL in Swift. The id stands in for one that it has signed.
            attributes[REFERENCE] = attributes.get("endpoint") or context.id
        if heat.records:
            data = heat.records.data
            if REFERENCE in attributes:
                attributes[REFERENCE] = data.get("ec2_signed_url") or data.get("endpoint")
            in_swift = self.transport(context.properties) == "TEMP_URL_SIGNAL"
            url = (data.get("swift_signal_url") or data.get("endpoint")) if in_swift else None
            return ImportedState(
                attributes=attributes,
                data=temp_urls.inherited(context, "signals", url),
                signals=dict(self._successes(context, heat.records.metadata)),
            )
        silent = context.properties.get("signal_transport") == "NO_SIGNAL"
        caveat = "keeps the URL and credentials that Heat issued, so their signals do not reach this stack."
        return ImportedState(attributes=attributes, caveat=None if silent else caveat)

    def _successes(self, context: ReadContext, metadata: Mapping[str, Json]) -> Iterable[tuple[str, Json]]:
        """The signals that Heat kept. A failure is left out: it has failed its wait condition already."""
        for sender, said in metadata.items():
            if isinstance(said, dict) and said.get(self.fields.status) == "SUCCESS":
                yield inherited_signal_id(context, sender), self.fields.read(said) | {"id": sender}

    async def create(self, context: Context) -> str:
        return credentials_of(context).key

    async def finish(self, context: Context) -> Mapping[str, Json]:
        if self.transport(context.properties) == "TEMP_URL_SIGNAL":
            await temp_urls.make(context, "signals", versioned=True)
        return {}

    async def read(self, context: ReadContext, wanted: frozenset[str]) -> Mapping[str, Json] | None:
        temp_url = temp_urls.of(context, "signals") if context.made else None
        return None if temp_url and await api.head(context.cloud, temp_url.container) is None else {}

    async def delete(self, context: Context) -> None:
        await temp_urls.remove(context, "signals")
