import pytest

from setpoint.model.problems import InvalidInput
from tests.support.neutron import live, neutron, port, ref, routed
from tests.support.rig import bundle
from tests.support.samples import resource, server

pytestmark = pytest.mark.slow


def ec2(kind, **properties):
    return resource(f"AWS::EC2::{kind}", **properties)


async def test_an_instance_in_a_vpc_is_reached_through_its_route_table(any_rig):
    rig, before = any_rig, await any_rig.census()
    resources = {
        "vpc": ec2("VPC", CidrBlock="10.1.0.0/16"),
        "subnet": ec2("Subnet", VpcId=ref("vpc"), CidrBlock="10.1.0.0/24"),
        "table": ec2("RouteTable", VpcId=ref("vpc")),
        "routing": ec2("SubnetRouteTableAssociation", RouteTableId=ref("table"), SubnetId=ref("subnet")),
        "gateway": ec2("InternetGateway"),
        "attachment": ec2("VPCGatewayAttachment", VpcId=ref("vpc"), InternetGatewayId=ref("gateway")),
        "nic": ec2("NetworkInterface", SubnetId=ref("subnet")),
        "box": ec2("Instance", ImageId="cirros", InstanceType="m1.tiny", NetworkInterfaces=[ref("nic")]),
        "address": ec2("EIP"),
        "link": ec2("EIPAssociation", EIP=ref("address"), InstanceId=ref("box")),
    }
    outputs = {
        "public": {"value": ref("address")},
        "private": {"value": {"get_attr": ["nic", "PrivateIpAddress"]}},
    }
    await rig.up(bundle(resources, outputs=outputs))
    floating = await live(rig, "floatingip", "address")
    assert floating["router_id"] == rig.ids()["table"]
    assert await rig.outputs() == {
        "public": floating["floating_ip_address"],
        "private": floating["fixed_ip_address"],
    }
    await rig.destroy()
    assert await rig.census() == before


async def test_a_subnet_returns_to_its_vpcs_router(rig):
    base = {"vpc": ec2("VPC"), "subnet": ec2("Subnet", VpcId=ref("vpc"), CidrBlock="10.1.0.0/24")}
    base |= {"table": ec2("RouteTable", VpcId=ref("vpc"))}

    async def routers():
        ports = (await rig.inventory())["port"].values()
        return [each["device_id"] for each in ports if each["network_id"] == rig.ids()["vpc"]]

    await rig.up(base)
    [default] = await routers()
    await rig.up(
        base | {"link": ec2("SubnetRouteTableAssociation", RouteTableId=ref("table"), SubnetId=ref("subnet"))}
    )
    assert await routers() == [rig.ids()["table"]]
    await rig.up(base)
    assert await routers() == [default]


async def test_a_rule_without_ports_keeps_its_range(rig):
    rules = [{"IpProtocol": "icmp", "CidrIp": "10.0.0.0/8"}]
    await rig.up({"group": ec2("SecurityGroup", GroupDescription="Ping", SecurityGroupIngress=rules)})
    found = (await live(rig, "security_group", "group"))["security_group_rules"]
    assert [rule["remote_ip_prefix"] for rule in found if rule["direction"] == "ingress"] == ["10.0.0.0/8"]


@pytest.mark.parametrize(
    ("subject", "reason"),
    [
        (
            ec2("SecurityGroup", GroupDescription="a", SecurityGroupIngress=[{"FromPort": "ssh"}]),
            "whole number",
        ),
        (ec2("EIPAssociation", NetworkInterfaceId="a"), "Exactly one of"),
        (ec2("EIPAssociation", EIP="192.0.2.1", NetworkInterfaceId="a"), "'EIP' needs 'InstanceId'"),
        (ec2("EIPAssociation", AllocationId="a"), "Either 'InstanceId' or"),
        (ec2("VPC", Tags=[{"Key": "a", "Value": "b"}]), "not implemented"),
    ],
)
async def test_what_cannot_work_is_refused_at_plan(rig, subject, reason):
    with pytest.raises(InvalidInput, match=reason):
        await rig.plan({"subject": subject})


async def test_novas_floating_ip_goes_to_the_first_interface(rig):
    resources = routed() | {
        "island": neutron("Net"),
        "range": neutron("Subnet", network=ref("island"), cidr="10.2.0.0/24"),
        "back": neutron("Port", network=ref("island")),
        "front": port() | {"depends_on": "back"},
        "box": server(networks=[{"port": ref("front")}, {"port": ref("back")}]),
        "address": resource("OS::Nova::FloatingIP"),
        "link": resource("OS::Nova::FloatingIPAssociation", server_id=ref("box"), floating_ip=ref("address")),
    }
    outputs = {key: {"value": {"get_attr": ["address", key]}} for key in ("ip", "pool")}
    await rig.up(bundle(resources, outputs=outputs))
    floating = await live(rig, "floatingip", "address")
    assert floating["port_id"] == rig.ids()["front"]
    assert await rig.outputs() == {
        "ip": floating["floating_ip_address"],
        "pool": floating["floating_network_id"],
    }
