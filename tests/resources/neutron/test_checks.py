import pytest
from hypothesis import given
from hypothesis import strategies as st

from setpoint.model.problems import InvalidInput
from setpoint.resources.rest_fields import merged, satisfies
from setpoint.resources.rest_tokens import with_token, without_token
from tests.support.neutron import neutron

pytestmark = pytest.mark.slow

TOKEN = "setpoint-abcdefghij0123456789"
SUBNET = {"network": "private", "cidr": "10.1.0.0/24"}
MODES = {"ipv6_ra_mode": "slaac", "ipv6_address_mode": "dhcpv6-stateful"}


@pytest.mark.parametrize(
    ("resource", "message"),
    [
        (neutron("Net", value_specs={"shared": True}), "cannot be in value_specs"),
        (neutron("Subnet", network="private"), "'cidr' or 'subnetpool' is needed"),
        (neutron("Subnet", **SUBNET, prefixlen=24), "goes with 'subnetpool'"),
        (neutron("Subnet", **SUBNET, ipv6_ra_mode="slaac"), "needs 'ip_version: 6'"),
        (neutron("Subnet", **SUBNET, ip_version=6, **MODES), "must be the same"),
        (neutron("Subnet", **SUBNET, gateway_ip="10.1"), "must be an address"),
        (neutron("Port", network="private", no_fixed_ips=True, fixed_ips=[{}]), "with 'no_fixed_ips'"),
        (neutron("Router", distributed=True, ha=True), "cannot both be true"),
        (neutron("Router", distributed=True, l3_agent_id="a"), "cannot be given L3 agents"),
        (neutron("Router", l3_agent_id="a", l3_agent_ids=["b"]), "needs 'ha: true'"),
        (neutron("RouterInterface", router="router1"), "'subnet' or 'port' is needed"),
        (neutron("SecurityGroup", name="default"), "every project has"),
        (
            neutron("SecurityGroupRule", security_group="default", port_range_min=2, port_range_max=1),
            "is above",
        ),
        (neutron("FloatingIP", floating_network="public", fixed_ip_address="10.0.0.9"), "needs 'port_id'"),
    ],
)
async def test_properties_that_contradict_each_other_are_refused(rig, resource, message):
    with pytest.raises(InvalidInput, match=message):
        await rig.plan({"subject": resource})


@given(st.text(max_size=200))
def test_a_description_comes_back_without_its_token(description):
    assert without_token({"description": with_token(description, TOKEN)}, TOKEN) == {
        "description": description
    }


@given(*[st.sets(st.sampled_from("abcdef")).map(sorted)] * 3)
def test_merging_a_list_touches_only_our_entries(live, earlier, wanted):
    assert sorted(merged(live, [earlier], wanted)) == sorted(set(live) - set(earlier) | set(wanted))


def test_each_wanted_entry_needs_a_live_one_of_its_own():
    live = [{"subnet": "s", "address": "2001:db8::1"}, {"subnet": "s", "address": "2001:db8::2"}]
    assert satisfies(live, [{"subnet": "s"}, {"subnet": "s", "address": "2001:DB8:0::1"}])
    assert satisfies(live, [{"subnet": "s"}, {"address": "2001:db8::1"}])
    assert not satisfies(live, [{"address": "2001:db8::1"}] * 2)
