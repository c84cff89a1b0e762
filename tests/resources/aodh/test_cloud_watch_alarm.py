"""AWS::CloudWatch::Alarm."""

import pytest

from setpoint.model.problems import InvalidInput
from tests.support.guests import resource
from tests.support.rig import actions

pytestmark = pytest.mark.slow

WORD = {"get_attr": ["word", "value"]}


def alarm(**changes):
    usual = {"MetricName": "hits", "Statistic": "Sum", "ComparisonOperator": "LessThanThreshold"}
    properties = usual | {"Threshold": "2.5", "Period": 30, "EvaluationPeriods": "3"} | changes
    return {"alarm": resource("AWS::CloudWatch::Alarm", **properties), "word": resource("RandomString")}


async def test_it_is_a_threshold_alarm_in_aodhs_words(rig):
    url = {"list_join": ["", ["http://example.com/", WORD]]}
    source = alarm(Dimensions=[{"Name": "group", "Value": WORD}], AlarmActions=[url])
    plan = await rig.plan(source)
    await rig.up(source)
    [made] = await rig.request("alarm", "get", "/alarms")
    rule, word = made["threshold_rule"], made["alarm_actions"][0].removeprefix("http://example.com/")
    wanted = {"statistic": "sum", "comparison_operator": "lt", "threshold": 2.5, "period": 30}
    assert rule.items() >= (wanted | {"meter_name": "hits", "evaluation_periods": 3}).items()
    assert ("metadata.metering.group", word) in [(each["field"], each["value"]) for each in rule["query"]]
    assert (made["repeat_actions"], made["ok_actions"]) == (True, [])
    assert actions(await rig.plan(source, converge=True)) == {}
    renamed = await rig.plan(alarm(MetricName="misses"))
    assert actions(renamed)["alarm/__alarm__"] == "replace"
    assert word not in repr([plan, renamed, rig.events()])


async def test_it_says_when_aodh_has_no_threshold_alarms(rig):
    rig.sandbox.cloud.withheld.add("threshold")
    assert "has no threshold alarms" in (await rig.attempt(alarm())).reason


async def test_a_dimension_needs_a_name_and_a_value(rig):
    with pytest.raises(InvalidInput, match="a map of Name and Value"):
        await rig.plan(alarm(Dimensions=["group"]))
