import pytest

from setpoint.model.callbacks import Adjustment, CallbackConfig
from setpoint.model.problems import InvalidInput
from setpoint.resources.heat.scaling_group import new_size
from tests.support.guests import outputs, reaches, ref, resource
from tests.support.rig import actions, bundle


@pytest.mark.parametrize(
    ("current", "kind", "amount", "step", "expected"),
    [
        (3, "change", 2, None, 5),
        (3, "change", -9, None, 1),
        (3, "exact", 99, None, 20),
        (3, "percent", 10, None, 4),
        (3, "percent", -10, None, 2),
        (10, "percent", 29, None, 12),
        (10, "percent", -29, None, 8),
        (10, "percent", 10, 3, 13),
        (10, "percent", -10, 3, 7),
        (10, "percent", 0, None, 10),
    ],
)
def test_rounding_and_limits_are_heats(current, kind, amount, step, expected):
    assert new_size(current, Adjustment("group", kind, amount, step), 1, 20) == expected


def policy(amount, **more):
    kind = {"adjustment_type": "change_in_capacity", "scaling_adjustment": amount}
    return resource("ScalingPolicy", auto_scaling_group_id=ref("group"), **kind, **more)


def scalable(others=None, shown=None, **properties):
    usual = {"min_size": 1, "max_size": 4, "desired_capacity": 2, "resource": resource("OS::Neutron::Net")}
    resources = {
        "group": resource("AutoScalingGroup", **usual | properties),
        "up": policy(1),
        "down": policy(-1),
    }
    return bundle(
        resources | (others or {}),
        outputs=outputs(size="group.current_size", refs="group.refs", **shown or {}),
    )


@pytest.fixture
def scale(rig, guest):
    """Gives the size afterwards."""

    async def run(path):
        await guest.as_user(path)
        await rig.call("resume")
        return (await rig.outputs())["size"]

    return run


async def test_signals_scale_within_limits_and_the_oldest_go_first(rig, scale):
    await rig.up(scalable())
    first = (await rig.outputs())["refs"]
    assert [await scale(path) for path in ("up", "up", "up", "down")] == [3, 4, 4, 3]
    assert [each in (await rig.outputs())["refs"] for each in first] == [False, True]
    assert (await rig.census())["network"] == 1 + 3
    assert any("stays at 4" in event["resource_status_reason"] for event in rig.events("up"))


async def test_an_update_keeps_the_size_until_the_template_asks_for_another(rig, scale):
    await rig.up(scalable())
    await scale("up")
    assert await rig.attempt(scalable()) is None
    for change, size in [({"max_size": 9}, 3), ({"max_size": 2}, 2), ({"desired_capacity": 1}, 1)]:
        await rig.up(scalable(**change))
        assert (await rig.outputs())["size"] == size


async def test_a_cooldown_follows_creation_and_scaling(rig, scale):
    await rig.up(scalable({"up": policy(1, cooldown=60)}))
    assert [await scale("up"), await scale("down")] == [3, 3]
    assert "cooldown has" in rig.events("down")[-1]["resource_status_reason"]
    await rig.destroy()
    await rig.up(scalable(cooldown=60))
    assert await scale("up") == 2


async def test_a_failed_member_does_not_count_and_goes_first(rig, scale):
    await rig.up(scalable(resource=resource("OS::Cinder::Volume", size=1)))
    oldest, newer = (await rig.outputs())["refs"]
    rig.sandbox.fail_next("volume.create")
    assert await scale("up") == 2
    assert rig.states()["group"] == "UPDATE_FAILED"
    assert await scale("down") == 1
    assert list((await rig.inventory())["volume"]) == [newer] != [oldest]


async def test_a_signal_is_applied_once_however_often_its_worker_dies(rig, guest):
    await rig.up(scalable())
    await guest.as_user("up")
    seen = set()

    def is_new(request, phase):
        new = request.changes and (request, phase) not in seen
        seen.add((request, phase))
        return new

    while await rig.killed(rig.call("resume"), is_new):
        assert not any("IN_PROGRESS" in state for state in rig.states().values())
    assert len(seen) >= 2
    assert ((await rig.outputs())["size"], (await rig.census())["network"]) == (3, 4)
    assert rig.store.operations.queue(rig.root().key) == []


async def test_an_update_between_a_kill_and_the_take_over_does_not_make_a_signal_count_twice(rig, guest):
    await rig.up(scalable())
    await guest.as_user("up")
    assert await rig.killed(rig.call("resume"), lambda request, phase: request.changes)
    await rig.up(scalable(max_size=9))
    assert ((await rig.outputs())["size"], rig.store.operations.queue(rig.root().key)) == (3, [])


async def test_scaling_touches_only_the_group_and_metadata_that_lists_it(rig, scale):
    size = {"get_attr": ["group", "current_size"]}
    others = {"list": resource("None") | {"metadata": {"size": size}}, "copy": resource("Value", value=size)}
    await rig.up(scalable(others))
    await scale("up")
    assert (rig.instance("list").metadata, rig.instance("copy").properties["value"]) == ({"size": 3}, 2)
    assert actions(await rig.plan(scalable(others))) == {"copy": "update"}


async def test_an_alarm_during_an_update_is_applied_after_it(rig, guest, begin):
    await rig.up(scalable(shown={"alarm": "up.alarm_url"}))
    alarm = (await rig.outputs())["alarm"]
    wait = {
        "handle": resource("WaitConditionHandle"),
        "wait": resource("WaitCondition", handle=ref("handle"), timeout=30),
    }
    up = begin(rig.up(scalable(wait)))
    await reaches(rig, "wait", "CREATE_IN_PROGRESS")
    assert [(await guest.send(alarm, {"current": "alarm"}))[0] for _ in range(2)] == [200, 200]
    await guest.signal("handle")
    await up
    assert (await rig.outputs())["size"] == 4


async def test_a_policy_needs_a_signal_url_only_if_its_url_is_used(rig):
    await rig.up(scalable())
    shown = scalable(shown={"alarm": "up.alarm_url"})
    with pytest.raises(InvalidInput, match="uses the signal URL of up"):
        await rig.plan(shown)
    rig.callback_config = CallbackConfig("http://127.0.0.1:8005")
    await rig.up(shown)
    rig.callback_config = CallbackConfig("http://127.0.0.1:8006")
    assert "calls back at http://127.0.0.1:8005" in (await rig.plan(scalable(max_size=5))).warnings[0]
    assert (await rig.outputs())["alarm"].startswith("http://127.0.0.1:8005/v1/signal/")


def launched(text, size, rolling=None, **launch):
    launch = launch or {"ImageId": "cirros", "InstanceType": "m1.tiny"}
    group = resource(
        "InstanceGroup", AvailabilityZones=["nova"], LaunchConfigurationName=ref("launch"), Size=size
    )
    resources = {
        "launch": resource("AWS::AutoScaling::LaunchConfiguration", UserData=text, **launch),
        "group": group | ({"update_policy": {"RollingUpdate": rolling}} if rolling else {}),
    }
    return bundle(resources, outputs=outputs(addresses="group.InstanceList"))


def user_data(rig):
    return sorted(rig.instance(path).properties["UserData"] for path in rig.ids() if "/" in path)


async def test_instances_keep_their_launch_configuration_unless_the_group_rolls(rig):
    await rig.up(launched("one", 1))
    await rig.up(launched("two", 2))
    assert user_data(rig) == ["one", "two"]
    assert len((await rig.outputs())["addresses"].split(",")) == 2
    plan = await rig.up(launched("three", 2, {"MinInstancesInService": 1}))
    assert (len(plan.rolls[0].batches), user_data(rig)) == (2, ["three", "three"])


async def test_the_metadata_of_an_old_launch_configuration_stays_secret(rig):
    def stack(text, password):
        launch = resource(
            "AWS::AutoScaling::LaunchConfiguration", UserData=text, ImageId="cirros", InstanceType="m1.tiny"
        )
        group = resource(
            "InstanceGroup", AvailabilityZones=["nova"], LaunchConfigurationName=ref("launch"), Size=1
        )
        return bundle(
            {"launch": launch | {"metadata": {"password": {"get_param": "password"}}}, "group": group},
            parameters={"password": {"type": "string", "hidden": True}},
            values={"password": password},
        )

    await rig.up(stack("one", "first-sesame"))
    await rig.up(stack("two", "second-sesame"))

    [member] = (rig.instance(path) for path in rig.ids() if "/" in path)
    assert (member.metadata, member.secrets) == ({"password": "first-sesame"}, ["first-sesame"])


@pytest.mark.slow
async def test_a_launch_configuration_copies_a_server_that_may_then_go(rig):
    await rig.up({"server": resource("OS::Nova::Server", image="cirros", flavor="m1.small")}, stack="model")
    [model] = (await rig.inventory())["server"].values()
    await rig.up(launched("one", 1, InstanceId=model["id"]))
    await rig.destroy("model")
    await rig.up(launched("one", 2, InstanceId=model["id"]))
    assert [each["flavor"] for each in (await rig.inventory())["server"].values()] == [model["flavor"]] * 2
