"""AWS::ElasticLoadBalancing::LoadBalancer, with the test in the place of its guest."""

import re
import shlex

import pytest

from setpoint.model.problems import InvalidInput
from tests.signals.test_polling import describe
from tests.support.guests import guest_of, outputs, ref, resource
from tests.support.rig import actions, bundle
from tests.support.service import until

pytestmark = pytest.mark.slow

SERVER = {"ImageId": "cirros", "InstanceType": "m1.tiny"}
WEB = {"LoadBalancerPort": "80", "InstancePort": "8080", "Protocol": "HTTP"}
HEALTH = {"Target": "HTTP:80/", "Interval": 30, "Timeout": 5, "HealthyThreshold": 3, "UnhealthyThreshold": 4}
PARAMETERS = {
    "LbImageId": {"type": "string", "default": "cirros"},
    "LbFlavor": {"type": "string", "default": "m1.tiny"},
}


@pytest.fixture
def private_network():
    return True


def balanced(others=None, **changes):
    properties = {"AvailabilityZones": ["nova"], "Listeners": [WEB], "HealthCheck": HEALTH} | changes
    resources = {"front": resource("AWS::ElasticLoadBalancing::LoadBalancer", **properties), **(others or {})}
    return bundle(resources, parameters=PARAMETERS, outputs=outputs(address="front.DNSName"))


def group(size):
    return {
        "config": resource("AWS::AutoScaling::LaunchConfiguration", **SERVER),
        "group": resource(
            "AWS::AutoScaling::AutoScalingGroup",
            AvailabilityZones=["nova"],
            LaunchConfigurationName=ref("config"),
            LoadBalancerNames=[ref("front")],
            MinSize=0,
            MaxSize=3,
            DesiredCapacity=size,
        ),
        "grow": resource(
            "ScalingPolicy",
            auto_scaling_group_id=ref("group"),
            adjustment_type="change_in_capacity",
            scaling_adjustment=1,
        ),
    }


def files(metadata):
    listed = metadata["AWS::CloudFormation::Init"]["config"]["files"]
    return {path.rpartition("/")[2]: each["content"] for path, each in listed.items()}


async def booted(rig, guest, up):
    """Answers as the server's script does. Gives a function that polls for haproxy.cfg as cfn-hup does."""
    await until(lambda: up.done() or ((found := rig.instance("front/ready")) and found.physical_id), 120)
    assert not up.done(), up.result()
    server = rig.instance("front/server")
    done = {"Status": "SUCCESS", "Reason": "done", "UniqueId": "one", "Data": ""}
    assert (await guest.send(shlex.split(server.properties["UserData"])[-1], done, method="PUT"))[0] == 200
    await up
    given = files(server.metadata)
    told = dict(re.findall(r"(\w+)=(.*)", given["cfn-credentials"] + given["cfn-hup.conf"]))

    async def poll():
        key, secret = told["AWSAccessKeyId"], told["AWSSecretKey"]
        return files(await describe(guest, key, secret, "server", StackName=told["stack"]))["haproxy.cfg"]

    return poll


async def addresses(rig):
    servers = (await rig.inventory())["server"]
    return {id: each["addresses"]["private"][0]["addr"] for id, each in servers.items()}


def served(config):
    return sorted(re.findall(r"server \w+ (\S+):8080", config))


async def test_it_follows_the_group_that_names_it(any_rig, begin):
    rig, before = any_rig, await any_rig.census()
    async with guest_of(rig) as guest:
        plan = await rig.plan(balanced(group(1)))
        poll = await booted(rig, guest, begin(rig.up(balanced(group(1)))))
        own = rig.instance("front/server").physical_id

        async def assert_serves(count):
            members = await addresses(rig)
            assert await rig.outputs() == {"address": members.pop(own)}
            assert (served(await poll()), len(members)) == (sorted(members.values()), count)

        await assert_serves(1)
        await guest.as_user("grow")
        await rig.call("resume")
        await assert_serves(2)
        assert actions(await rig.plan(balanced(group(1)), converge=True)) == {}
        await rig.up(balanced(group(0)))
        await assert_serves(0)
        assert rig.instance("front/access").callback.token not in repr([plan, rig.events()])
        await rig.destroy()
    await rig.eventually(rig.census, before)


async def test_it_follows_its_instances_on_every_listener(rig, guest, begin):
    def source(*instances):
        listeners = [WEB, {"LoadBalancerPort": 443, "InstancePort": 8443, "Protocol": "TCP"}]
        servers = {name: resource("AWS::EC2::Instance", **SERVER) for name in "ab"}
        return balanced(servers, Instances=list(instances), Listeners=listeners)

    poll = await booted(rig, guest, begin(rig.up(source(ref("a")))))
    found = await addresses(rig)
    a, b = (found[rig.ids()[name]] for name in "ab")
    _, http, tcp = (await poll()).split("listen ")
    assert {"bind *:80", "mode http", f"server server1 {a}:8080 check inter 30s rise 3 fall 4"} <= {
        line.strip() for line in http.splitlines()
    }
    assert ("mode tcp" in tcp, f"{a}:8443" in tcp, "http" in tcp) == (True, True, False)

    moved = source(ref("b"), "deleted-long-ago")
    assert set(actions(await rig.plan(moved)).values()) == {"update"}
    await rig.up(moved)
    assert (served(await poll()), await addresses(rig)) == ([b], found)
    relaid = await rig.plan(balanced())
    assert actions(relaid)["front"] == "replace"
    assert any(each.data_loss for each in relaid.changes if each.resource.startswith("front"))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"Listeners": []}, "at least one"),
        ({"Listeners": [WEB, WEB]}, "their own LoadBalancerPort"),
        ({"Listeners": [WEB | {"InstancePort": 0}]}, "from 1 to 65535"),
        ({"HealthCheck": HEALTH | {"Timeout": 31}}, "longer than 'Interval'"),
    ],
)
async def test_what_haproxy_cannot_do_is_refused(rig, guest, change, message):
    with pytest.raises(InvalidInput, match=message):
        await rig.plan(balanced(**change))
