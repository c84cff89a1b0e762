import pytest

from setpoint.model.problems import InvalidInput
from tests.support.neutron import live, network, neutron, port, ref
from tests.support.rig import bundle

pytestmark = pytest.mark.slow

VLAN = {"network_type": "vlan", "physical_network": "wire"}


@pytest.mark.parametrize(
    ("alias", "subject"),
    [
        ("trunk", neutron("Trunk", port=ref("port"))),
        ("qos", neutron("QoSPolicy")),
        ("metering", neutron("MeteringLabel")),
        ("address-scope", neutron("AddressScope")),
    ],
)
async def test_a_missing_extension_is_named_at_plan(rig, alias, subject):
    rig.sandbox.cloud.withheld.add(alias)
    with pytest.raises(InvalidInput, match=f"{subject['type']} needs Neutron's extension {alias},"):
        await rig.up(network() | {"port": port(), "subject": subject})
    assert rig.tap.changes == []


@pytest.mark.parametrize(
    ("subject", "reason"),
    [
        (neutron("ProviderNet", network_type="flat", segmentation_id="1"), "has no 'segmentation_id'"),
        (neutron("ProviderNet", network_type="gre", physical_network="wire"), "has no 'physical_network'"),
        (neutron("Segment", network="private", network_type="flat"), "needs 'physical_network'"),
        (neutron("Segment", network="private", **VLAN), "needs 'segmentation_id'"),
        (neutron("Segment", network="private", **VLAN, segmentation_id=4095), "at most 4094"),
        (neutron("SubnetPool", prefixes=["10.0.0.0/8"], min_prefixlen=24, max_prefixlen=16), "is above"),
        (
            neutron(
                "RBACPolicy",
                object_type="subnetpool",
                object_id="a",
                action="access_as_external",
                target_tenant="*",
            ),
            "Only a network",
        ),
        (neutron("RouterGateway", router_id="router1"), "needs 'network'"),
    ],
)
async def test_what_cannot_work_is_refused_at_plan(rig, subject, reason):
    with pytest.raises(InvalidInput, match=reason):
        await rig.plan({"subject": subject})


async def test_a_disabled_trunk_swaps_its_vlans_and_is_deleted(any_rig):
    def stack(*names):
        entries = [
            {"port": ref(name), "segmentation_type": "vlan", "segmentation_id": number}
            for number, name in enumerate(names, 1)
        ]
        trunk = neutron("Trunk", port=ref("parent"), sub_ports=entries, admin_state_up=False)
        return {"net": neutron("Net"), "trunk": trunk} | {
            name: port(no_fixed_ips=True) for name in ("parent", "a", "b")
        }

    await any_rig.up(stack("a", "b"))
    await any_rig.up(stack("b", "a"))
    trunk, ids = await live(any_rig, "trunk", "trunk"), any_rig.ids()
    assert {each["segmentation_id"]: each["port_id"] for each in trunk["sub_ports"]} == {
        1: ids["b"],
        2: ids["a"],
    }
    assert trunk["admin_state_up"] is False
    await any_rig.destroy()


async def test_an_rbac_policy_opens_a_network_to_one_project(rig):
    async def seen_by(project):
        own, rig.config = rig.config, rig.sandbox.cloud_config(project)
        found = await rig.request("network", "get", "/networks")
        rig.config = own
        return "lent" in [each["name"] for each in found["networks"]]

    target = {"target_tenant": rig.sandbox.project_id("alt"), "action": "access_as_shared"}
    net = {"net": neutron("Net", name="lent")}
    await rig.up(net | {"grant": neutron("RBACPolicy", object_type="network", object_id="lent", **target)})
    assert await seen_by("alt")
    await rig.up(net)
    assert not await seen_by("alt")


async def test_attributes_show_a_policys_rules_and_no_token(rig):
    rig.config = rig.sandbox.cloud_config("admin")
    resources = {
        "policy": neutron("QoSPolicy"),
        "mark": neutron("QoSDscpMarkingRule", policy=ref("policy"), dscp_mark=8),
        "label": neutron("MeteringLabel", description="Outgoing"),
    }
    outputs = {
        "mark": {"value": {"get_attr": ["policy", "rules", 0, "dscp_mark"]}},
        "label": {"value": {"get_attr": ["label", "description"]}},
    }
    await rig.up(bundle(resources, outputs=outputs))
    assert await rig.outputs() == {"mark": 8, "label": "Outgoing"}
