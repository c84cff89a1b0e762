"""AWS::CloudWatch::Alarm."""

from collections.abc import Iterable, Mapping, Sequence

from setpoint.model.definitions import Inclusion
from setpoint.model.inclusions import Included, StackType
from setpoint.model.resource_type import Objection
from setpoint.model.schema import AllowedValues, Property
from setpoint.model.values import Properties, Secret, Value, first_unknown, has_secret, is_known, reveal

# The resource has the name that Heat gives it, so that an alarm which Heat made can be imported.
_TEMPLATE = """\
heat_template_version: wallaby
parameters:
  alarm: {type: json}
resources:
  __alarm__:
    type: OS::Aodh::Alarm
    properties:
      description: {get_param: [alarm, description]}
      meter_name: {get_param: [alarm, meter]}
      matching_metadata: {get_param: [alarm, metadata]}
      statistic: {get_param: [alarm, statistic]}
      comparison_operator: {get_param: [alarm, operator]}
      threshold: {get_param: [alarm, threshold]}
      period: {get_param: [alarm, period]}
      evaluation_periods: {get_param: [alarm, periods]}
      alarm_actions: {get_param: [alarm, firing]}
      ok_actions: {get_param: [alarm, well]}
      insufficient_data_actions: {get_param: [alarm, unsure]}
"""
_OPERATORS = {
    "GreaterThanThreshold": "gt",
    "GreaterThanOrEqualToThreshold": "ge",
    "LessThanThreshold": "lt",
    "LessThanOrEqualToThreshold": "le",
}
_STATISTICS = {"Average": "avg", "Maximum": "max", "Minimum": "min", "SampleCount": "count", "Sum": "sum"}
_AMOUNTS = [
    *(f"{size}{unit}".title() for unit in ("bytes", "bits") for size in ("", "kilo", "mega", "giga", "tera")),
    "Count",
]
_UNITS = ["Seconds", "Milliseconds", "Microseconds", "Percent", "None", *_AMOUNTS]
_TEXT = Property("string", required=True, updatable=True)
_LIST = Property("list", updatable=True)


class Alarm(StackType):
    """A nested stack with one OS::Aodh::Alarm, a threshold on a meter."""

    name = "AWS::CloudWatch::Alarm"
    properties = {
        "AlarmDescription": Property("string", "A note on what the alarm is for.", updatable=True),
        "MetricName": _TEXT.described("The Ceilometer meter to watch; a change replaces the alarm."),
        "Namespace": Property(
            "string", "The family of the metric.", updatable=True, no_effect="a meter has only a name"
        ),
        "Dimensions": _LIST.described("Metadata that a sample must have, as maps of `Name` and `Value`."),
        "Statistic": Property(
            "string",
            "How one period's samples are reduced to a number.",
            required=True,
            updatable=True,
            constraints=[AllowedValues(list(_STATISTICS))],
        ),
        "ComparisonOperator": Property(
            "string",
            "The test between that number and `Threshold` that raises the alarm.",
            required=True,
            updatable=True,
            constraints=[AllowedValues(list(_OPERATORS))],
        ),
        "Threshold": _TEXT.described("The number with which the statistic is compared."),
        "Units": Property(
            "string",
            "What the threshold is measured in.",
            updatable=True,
            constraints=[AllowedValues([*_UNITS, *(f"{each}/Second" for each in _AMOUNTS)])],
            no_effect="the threshold is in the meter's own unit",
        ),
        "Period": _TEXT.described("Seconds of samples that go into one statistic."),
        "EvaluationPeriods": _TEXT.described("How many of the latest periods are judged together."),
        "AlarmActions": _LIST.described("URLs that Aodh calls when the alarm fires."),
        "OKActions": _LIST.described("URLs that Aodh calls when all is well again."),
        "InsufficientDataActions": _LIST.described("URLs that Aodh calls when it has too little data."),
    }

    def unsupported(self, properties: Properties, update_policy: Properties) -> Iterable[Objection]:
        dimensions = properties["Dimensions"]
        for index, each in enumerate(dimensions) if isinstance(dimensions, list) else ():
            if is_known(each) and not _is_dimension(each):
                yield Objection("A dimension must be a map of Name and Value", ("Dimensions", index))

    def inclusion(self, properties: Properties) -> Inclusion | None:
        alarm = {
            "description": properties["AlarmDescription"] or "An alarm",
            "meter": properties["MetricName"],
            "metadata": _metadata(properties["Dimensions"] or []),
            "statistic": _in_aodh(_STATISTICS, properties["Statistic"]),
            "operator": _in_aodh(_OPERATORS, properties["ComparisonOperator"]),
            "threshold": properties["Threshold"],
            "period": properties["Period"],
            "periods": properties["EvaluationPeriods"],
            "firing": properties["AlarmActions"] or [],
            "well": properties["OKActions"] or [],
            "unsure": properties["InsufficientDataActions"] or [],
        }
        return Inclusion("MetricName", False, _TEMPLATE, {"alarm": alarm})

    def stack_reference(self, stack: Included) -> Value:
        return stack.identity.arn

    def stack_attribute(self, stack: Included, name: str, path: Sequence[Value]) -> Value:
        return None


def _is_dimension(entry: Value) -> bool:
    return isinstance(entry, dict) and {"Name", "Value"} <= entry.keys()


def _in_aodh(words: Mapping[str, str], given: Value) -> Value:
    word = words.get(reveal(given)) if is_known(given) else given
    return Secret(word) if isinstance(given, Secret) else word


def _metadata(dimensions: Value) -> Value:
    if unknown := first_unknown(dimensions):
        return unknown
    pairs = {str(each["Name"]): each["Value"] for each in filter(_is_dimension, reveal(dimensions))}
    return Secret(pairs) if has_secret(dimensions) else pairs
