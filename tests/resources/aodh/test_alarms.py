import json

import pytest

from setpoint.engine.operations import resume, suspend
from setpoint.model.callbacks import CallbackConfig
from setpoint.model.problems import InvalidInput
from tests.support.extra_services import needing
from tests.support.guests import ref, resource
from tests.support.rig import actions
from tests.support.service import running_service, tenant

QUERY = {"=": {"server_group": "web"}}


@pytest.fixture
def private_network():
    return False


@pytest.fixture
async def aodh(any_rig):
    async with needing(any_rig, "alarm") as api:
        yield api


def by_resources(**properties):
    rule = {"metric": "cpu", "resource_type": "instance", "aggregation_method": "mean", "threshold": 1}
    kind = "OS::Aodh::GnocchiAggregationByResourcesAlarm"
    return {"alarm": resource(kind, query=json.dumps(QUERY), **rule | properties)}


async def test_an_update_keeps_the_state_and_does_not_narrow_the_query_again(any_rig, aodh):
    await any_rig.up(by_resources())
    path = f"/alarms/{any_rig.ids()['alarm']}"
    await aodh.put(f"{path}/state", "alarm")
    await any_rig.up(by_resources(threshold=2))
    alarm = await aodh.get(path)
    rule = alarm[f"{alarm['type']}_rule"]
    assert (alarm["state"], rule["threshold"], json.loads(rule["query"])["and"][1]) == ("alarm", 2, QUERY)
    assert "setpoint" not in alarm["description"]


async def test_actions_take_urls_queues_and_the_names_of_policies(any_rig, aodh):
    rig, rig.callback_config = any_rig, CallbackConfig("http://127.0.0.1:8005")
    group = resource("AutoScalingGroup", min_size=0, max_size=1, resource=resource("None"))
    policy = resource(
        "AWS::AutoScaling::ScalingPolicy",
        AutoScalingGroupName=ref("group"),
        AdjustmentType="ChangeInCapacity",
        ScalingAdjustment=1,
    )
    alarm = resource("OS::Aodh::EventAlarm", alarm_actions=["grow", ""], ok_queues=["all well"])
    source = {"alarm": alarm, "group": group, "grow": policy}
    await rig.up(source)
    assert actions(plan := await rig.up(source, replace=["grow"])) == {"grow": "replace", "alarm": "update"}

    url, [found] = rig.instance("grow").callback.signed_url("signal"), await aodh.get("/alarms")
    assert (found["alarm_actions"], found["ok_actions"]) == ([url], ["trust+zaqar:?queue_name=all+well"])
    await aodh.put(f"/alarms/{found['alarm_id']}", found | {"alarm_actions": [f"{url}&more"]})
    drift, undone = await rig.call("drift"), await rig.up(source, converge=True)
    assert actions(undone) == {"alarm": "update"}
    assert "Signature" not in repr([plan, drift, undone, rig.events()])


async def test_aodhs_own_refusal_is_shown(any_rig, aodh):
    result = await any_rig.attempt(by_resources(alarm_actions=["nowhere"]))
    assert result.failures["alarm"].startswith("Unsupported action nowhere")


async def test_a_threshold_alarm_says_when_aodh_has_none(any_rig, aodh):
    if any_rig.sandbox:
        any_rig.sandbox.cloud.withheld.add("threshold")
    result = await any_rig.attempt({"alarm": resource("OS::Aodh::Alarm", meter_name="cpu", threshold=1)})
    assert "has no threshold alarms" in result.reason


@pytest.mark.parametrize(
    ("meter", "family"), [("disk.read.bytes.rate", "user_metadata"), ("hits", "metering")]
)
async def test_matching_metadata_is_asked_for_under_the_meters_own_prefix(rig, meter, family):
    matching = {"metadata.user_metadata.a": 1, "metering.b": "x", "c": "y"}
    await rig.up(
        {"alarm": resource("OS::Aodh::Alarm", meter_name=meter, threshold=1, matching_metadata=matching)}
    )
    [alarm] = await rig.request("alarm", "get", "/alarms")
    asked = {each["field"]: each["value"] for each in alarm["threshold_rule"]["query"][:-1]}
    assert asked == {f"metadata.{family}.{key}": value for key, value in zip("abc", "1xy", strict=True)}


async def test_suspending_disables_it_and_resuming_does_as_the_template_says(rig, tmp_path):
    async def enabled():
        return {each["description"]: each["enabled"] for each in await rig.request("alarm", "get", "/alarms")}

    (folder := tmp_path / "service").mkdir()
    async with running_service(rig.sandbox, folder) as service:
        demo = await tenant(service, rig.sandbox)
        alarms = {
            name: resource("OS::Aodh::EventAlarm", description=name, enabled=name == "on")
            for name in ("on", "off")
        }
        await demo.ends(demo.create(alarms), "CREATE_COMPLETE")
        await demo.ends(demo.submit(suspend.admit), "SUSPEND_COMPLETE")
        assert await enabled() == {"on": False, "off": False}
        await demo.ends(demo.submit(resume.admit), "RESUME_COMPLETE")
        assert await enabled() == {"on": True, "off": False}


async def test_a_cloud_without_aodh_is_refused_at_plan(rig):
    rig.sandbox.cloud.withheld.add("alarming")
    with pytest.raises(InvalidInput, match="needs the alarm service"):
        await rig.plan(by_resources())
