"""The base of the wait condition handles. A handle only collects signals; a wait condition counts them."""

from collections.abc import Iterable
from typing import ClassVar, NamedTuple

from setpoint.model.callbacks import GuestFacts, Receipt, Signal, SignalRefused
from setpoint.model.resource_type import ResourceType
from setpoint.model.steps import Context, State
from setpoint.model.values import Json, Properties
from setpoint.resources.heat.transports import pass_of, waits

KINDS = frozenset(
    {
        "OS::Heat::WaitConditionHandle",
        "OS::Heat::UpdateWaitConditionHandle",
        "AWS::CloudFormation::WaitConditionHandle",
    }
)


class Fields(NamedTuple):
    """How a signal's body spells each."""

    status: str = "status"
    reason: str = "reason"
    data: str = "data"
    id: str = "id"


def tally(signals: Iterable[Signal]) -> dict[str, dict[str, Json]]:
    """The last word of each sender. As in Heat, a signal without an id is numbered, and so always counts."""
    senders: dict[str, dict[str, Json]] = {}
    for signal in signals:
        number = len(senders) + 1
        said = {"status": "SUCCESS", "reason": f"Signal {number} received", "data": None, **signal.body}
        senders[str(said.pop("id", number))] = said
    return senders


class Handle(ResourceType):
    local = has_pass = True
    fields: ClassVar[Fields] = Fields()
    all_fields_required: ClassVar[bool] = False

    def calls_back(self, properties: Properties) -> str | None:
        return waits(properties)

    def signal(self, state: State, body: Json, round_id: str) -> Receipt:
        fields, body = self.fields, {} if body is None else body
        if not isinstance(body, dict) or body.keys() - set(fields):
            raise SignalRefused(f"The signal must be a JSON object with no keys but {', '.join(fields)}.")
        if self.all_fields_required and body.keys() != set(fields):
            raise SignalRefused(f"The signal must have all of {', '.join(fields)}.")
        if (status := body.get(fields.status, "SUCCESS")) not in ("SUCCESS", "FAILURE"):
            raise SignalRefused(f"The signal's {fields.status} must be SUCCESS or FAILURE.")
        kept = {ours: body[theirs] for ours, theirs in fields._asdict().items() if theirs in body}
        return Receipt(f"Signal: status:{status}", "", kept)

    def guest_metadata(self, state: State, facts: GuestFacts) -> Json:
        return {
            sender: {getattr(self.fields, key): value for key, value in said.items()}
            for sender, said in tally(facts.signals()).items()
        }

    async def create(self, context: Context) -> str:
        return pass_of(context).key
