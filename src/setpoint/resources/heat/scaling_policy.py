"""OS::Heat::ScalingPolicy."""

from collections.abc import Iterable, Mapping
from typing import ClassVar, Literal

from setpoint.model.callbacks import Adjustment, SignalRefused, SignalResult
from setpoint.model.capabilities import Callbacks
from setpoint.model.imported import HeatResource, ImportedState
from setpoint.model.resource_type import REFERENCE, Objection, ResourceType
from setpoint.model.schema import AllowedValues, Attribute, Property, Range
from setpoint.model.steps import Context, ReadContext, State
from setpoint.model.values import Json, Properties, Value
from setpoint.resources.heat.transports import credentials_of

LEAST_STEP = Property(
    "integer",
    "The fewest members that a change by a percentage adds or removes.",
    updatable=True,
    constraints=[Range(min=0)],
)


class ScalingPolicy(ResourceType, Callbacks):
    """Changes the size of a group at each signal."""

    name = "OS::Heat::ScalingPolicy"
    local = has_credentials = acts_later = True
    kinds: ClassVar[Mapping[str, Literal["change", "exact", "percent"]]] = {
        "change_in_capacity": "change",
        "exact_capacity": "exact",
        "percent_change_in_capacity": "percent",
    }
    properties = {
        "auto_scaling_group_id": Property("string", "A reference to the group to resize.", required=True),
        "adjustment_type": Property(
            "string",
            "Whether `scaling_adjustment` is a difference, the new size or a percentage.",
            required=True,
            updatable=True,
            constraints=[AllowedValues(list(kinds))],
        ),
        "scaling_adjustment": Property(
            "number",
            "The amount of each change; a negative one shrinks the group.",
            required=True,
            updatable=True,
        ),
        "min_adjustment_step": LEAST_STEP,
        "cooldown": Property(
            "number",
            "Seconds after it scales during which the group ignores scaling signals.",
            updatable=True,
        ),
    }
    """In the order of the fields of `Adjustment`."""
    attributes = {
        "alarm_url": Attribute(
            "string", "A signed URL, a POST to which scales the group with no login.", secret=True
        ),
        "signal_url": Attribute("string", "A URL that does the same for a caller with a token."),
    }
    url_attributes = frozenset(attributes)

    def check(self, properties: Properties) -> Iterable[Objection]:
        _, kind, _, step, _ = self.properties
        if self.kinds.get(properties[kind], "percent") != "percent" and properties[step] is not None:
            yield Objection(f"{step} applies only to a change by a percentage", (step,))

    def unsupported(self, properties: Properties, update_policy: Properties) -> Iterable[Objection]:
        _, kind, amount, _, _ = self.properties
        if isinstance(number := properties[amount], int | float):
            if not abs(number) < 2**31:
                yield Objection(f"{amount} is too large.", (amount,))
            elif number % 1 and self.kinds.get(properties[kind], "percent") != "percent":
                yield Objection(f"{amount} must be a whole number of members.", (amount,))

    def signal(self, state: State, body: Json, round_id: str) -> SignalResult:
        """As in Heat, the state of the alarm that sends it does not matter."""
        if not isinstance(body, dict | None):
            raise SignalRefused("The signal must be empty, or a JSON object.")
        group, kind, amount, step, cooldown = (state.properties[key] for key in self.properties)
        adjustment = Adjustment(group, self.kinds[kind], amount, step, cooldown, kind)
        return SignalResult("Signal: scaling is asked for", adjustment=adjustment)

    def attribute(self, state: State, name: str) -> Value:
        if name == "show" or not (given := credentials_of(state)).url:
            return None
        return given.endpoint if name == "signal_url" else given.signed_url("signal")

    async def inherit(self, context: ReadContext, heat: HeatResource) -> ImportedState:
        urls = await heat.attributes(*self.attributes)
        if REFERENCE in self.url_attributes:
            [urls[REFERENCE]] = urls.values()
        caveat = "keeps Heat's URLs, so alarms still call Heat. Replace it to get new ones."
        return ImportedState(attributes=urls, caveat=None if heat.records else caveat)

    async def create(self, context: Context) -> str:
        return credentials_of(context).key
