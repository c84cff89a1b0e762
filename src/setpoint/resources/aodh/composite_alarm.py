"""OS::Aodh::CompositeAlarm."""

from setpoint.model.schema import AllowedValues, Length, Property
from setpoint.model.steps import State
from setpoint.model.values import Json, Properties
from setpoint.resources.aodh.base import COMMON, AlarmType


class CompositeAlarm(AlarmType):
    """Thresholds that are joined by `and` and `or`."""

    name = "OS::Aodh::CompositeAlarm"
    rule_type = "composite"
    properties = {
        **COMMON,
        "composite_rule": Property(
            "map",
            "The condition that raises the alarm.",
            required=True,
            updatable=True,
            properties={
                "operator": Property(
                    "string",
                    "Whether all of `rules` must hold, or any one.",
                    required=True,
                    updatable=True,
                    constraints=[AllowedValues(["or", "and"])],
                ),
                "rules": Property(
                    "list",
                    "Threshold rules in Aodh's form, or further `and` and `or` groups.",
                    required=True,
                    updatable=True,
                    constraints=[Length(min=2)],
                ),
            },
        ),
    }

    def rule(self, properties: Properties) -> dict[str, Json]:
        return {properties["composite_rule"]["operator"]: properties["composite_rule"]["rules"]}

    def live_properties(self, state: State) -> Properties:
        drifted = dict(super().live_properties(state))
        if "composite_rule" in drifted:
            operator, rules = next(iter(state.observed["composite_rule"].items()))
            drifted["composite_rule"] = {"operator": operator, "rules": rules}
        return drifted
