import pytest

from setpoint.model.problems import InvalidInput
from tests.support.guests import ref, resource
from tests.support.rig import bundle, template

LISTED = {"type": "comma_delimited_list", "default": ""}
FILES = {
    "balancer.yaml": template(
        {"pool": resource("TestResource", value={"list_join": [",", {"get_param": "Instances"}]})},
        parameters={"Instances": LISTED},
    ),
    "plain.yaml": template({}),
}


def balanced(size=2, data="one", balancer="balancer.yaml", names=("front",)):
    config = resource(
        "AWS::AutoScaling::LaunchConfiguration", ImageId="cirros", InstanceType="m1.tiny", UserData=data
    )
    group = resource(
        "AWS::AutoScaling::AutoScalingGroup",
        AvailabilityZones=["nova"],
        LaunchConfigurationName=ref("config"),
        LoadBalancerNames=list(names),
        MinSize=0,
        MaxSize=5,
        DesiredCapacity=size,
    ) | {"update_policy": {"AutoScalingRollingUpdate": {"MaxBatchSize": 1}}}
    grow = resource(
        "ScalingPolicy",
        auto_scaling_group_id=ref("group"),
        adjustment_type="change_in_capacity",
        scaling_adjustment=1,
    )
    return bundle({"front": resource(balancer), "config": config, "group": group, "grow": grow}, files=FILES)


def pool(rig):
    return set(filter(None, rig.instance("front/pool").properties["value"].split(",")))


async def servers(rig):
    return set((await rig.inventory())["server"])


async def test_the_balancer_follows_updates_and_scaling(rig, guest):
    await rig.up(balanced())
    assert pool(rig) == await servers(rig)
    await guest.as_user("grow")
    await rig.call("resume")
    assert len(pool(rig)) == 3
    assert pool(rig) == await servers(rig)
    assert await rig.attempt(balanced()) is None
    await rig.up(balanced(size=0))
    assert pool(rig) == set()


@pytest.mark.parametrize("change", [{"size": 1}, {"data": "two"}], ids=["shrinking", "rolling"])
async def test_a_member_leaves_the_balancer_before_it_is_deleted(rig, change):
    await rig.up(balanced())
    deleted = []

    async def watch(request, phase):
        if (request.service, request.method, phase) == ("compute", "delete", "before"):
            deleted.append((request.path.rpartition("/")[2] in pool(rig), len(pool(rig))))

    rig.tap.watcher = watch
    await rig.up(balanced(**change))
    assert set(deleted) == {(False, 1)}
    assert pool(rig) == await servers(rig)


async def test_the_balancer_catches_up_after_a_kill(rig):
    await rig.up(balanced())
    assert await rig.killed(
        rig.up(balanced(size=3)), lambda request, phase: request.changes and phase == "after"
    )
    await rig.up(balanced(size=3))
    assert len(pool(rig)) == 3
    assert pool(rig) == await servers(rig)


async def test_a_balancer_must_be_a_sibling_that_takes_instances(rig):
    with pytest.raises(InvalidInput, match="There is no resource 'back'"):
        await rig.plan(balanced(names=["back"]))
    for kind in ("RandomString", "plain.yaml"):
        result = await rig.attempt(balanced(size=0, balancer=kind), stack=kind.replace(".", ""))
        assert "Instances" in result.reason
