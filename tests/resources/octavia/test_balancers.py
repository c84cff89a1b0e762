import asyncio
from collections import Counter

import pytest

from setpoint.model.problems import InvalidInput
from tests.support.extra_services import needing
from tests.support.guests import outputs, ref, resource
from tests.support.rig import actions, bundle

pytestmark = pytest.mark.slow

NETWORK = {
    "net": resource("OS::Neutron::Net"),
    "subnet": resource("OS::Neutron::Subnet", network=ref("net"), cidr="10.7.0.0/24"),
}


@pytest.fixture
def private_network():
    return False


@pytest.fixture
async def octavia(any_rig):
    async with needing(any_rig, "load-balancer") as api:
        yield api


def part(kind, **properties):
    return resource(f"OS::Octavia::{kind}", **properties)


def balancer(name="lb", members=0, weight=1, **properties):
    pool = f"{name}_pool"
    return {
        name: part("LoadBalancer", vip_subnet=ref("subnet"), **properties),
        pool: part("Pool", loadbalancer=ref(name), protocol="HTTP", lb_algorithm="ROUND_ROBIN"),
        **{
            f"{name}_{number}": part(
                "PoolMember", pool=ref(pool), address=f"10.7.0.{20 + number}", protocol_port=80, weight=weight
            )
            for number in range(members)
        },
    }


def listener(port=80, **properties):
    return part("Listener", loadbalancer=ref("lb"), protocol="HTTP", protocol_port=port, **properties)


def monitor(**properties):
    return part("HealthMonitor", pool=ref("lb_pool"), delay=5, timeout=3, max_retries=2, **properties)


async def test_changes_to_one_balancer_take_turns_and_none_is_refused(any_rig, octavia):
    rig, phases = any_rig, Counter()

    async def count(request, phase):
        """A refused request has no "after"."""
        phases[phase] += request.changes and request.service == "load-balancer"

    def source(weight):
        others = {"web": listener(connection_limit=weight), "probe": monitor(type="TCP")}
        return NETWORK | balancer(members=5, weight=weight) | others

    rig.tap.watcher = count
    await rig.up(source(1))
    await rig.up(source(2))
    members = await octavia.listing(f"/lbaas/pools/{rig.ids()['lb_pool']}/members", "members")
    assert [(each["weight"], each["provisioning_status"]) for each in members] == [(2, "ACTIVE")] * 5
    await rig.destroy()
    assert phases == {"before": 9 + 6 + 9, "after": 9 + 6 + 9}


async def test_two_balancers_do_not_wait_for_each_other(any_rig, octavia):
    rig, both = any_rig, asyncio.Barrier(2)

    async def hold(request, phase):
        """Each create holds its balancer's turn until the other balancer has one under way."""
        if request.changes and request.path.endswith("/members") and phase == "before":
            await asyncio.wait_for(both.wait(), 60)

    rig.tap.watcher = hold
    await rig.up(NETWORK | balancer("one", members=2) | balancer("two", members=2))
    pools = await octavia.listing("/lbaas/pools", "pools")
    assert [len(pool["members"]) for pool in pools] == [2, 2]


async def test_a_change_waits_out_somebody_elses(any_rig, octavia):
    rig = any_rig
    await rig.up(NETWORK | balancer())

    async def get_in_first(request, phase):
        if request.changes:
            rig.tap.watcher = None
            await octavia.put(f"/lbaas/loadbalancers/{rig.ids()['lb']}", {"loadbalancer": {"name": "other"}})

    rig.tap.watcher = get_in_first
    await rig.up(NETWORK | balancer(members=1))
    [pool] = await octavia.listing("/lbaas/pools", "pools")
    assert pool["members"] == [{"id": rig.ids()["lb_0"]}]


async def test_a_balancer_that_goes_first_for_its_address_takes_its_children_along(any_rig, octavia):
    rig, source = any_rig, NETWORK | balancer(vip_address="10.7.0.9")
    await rig.up(source)
    before = rig.ids()
    plan = await rig.up(NETWORK | balancer(vip_address="10.7.0.9", provider="amphora"))
    replaced = {name for name, id in rig.ids().items() if id != before[name]}
    assert {each.resource for each in plan.changes if each.delete_first} == replaced == set(balancer())


async def test_a_replaced_balancer_takes_its_parts_along_and_attributes_follow(any_rig, octavia):
    def source(**properties):
        resources = NETWORK | balancer(members=1, **properties)
        resources |= {"web": listener(default_pool=ref("lb_pool")), "probe": monitor(type="HTTP")}
        asked = outputs(
            address="lb.vip_address",
            port="lb.vip_port_id",
            pools="lb.pools",
            default="web.default_pool_id",
            members="lb_pool.members",
            probe="lb_pool.healthmonitor_id",
        )
        return bundle(resources, outputs=asked)

    rig = any_rig
    await rig.up(source())
    assert set(actions(await rig.up(source(provider="amphora"))).values()) == {"replace"}
    [live], ids = await octavia.listing("/lbaas/loadbalancers", "loadbalancers"), rig.ids()
    assert await rig.outputs() == {
        "address": live["vip_address"],
        "port": live["vip_port_id"],
        "pools": [{"id": ids["lb_pool"]}],
        "default": ids["lb_pool"],
        "members": [{"id": ids["lb_0"]}],
        "probe": ids["probe"],
    }


async def test_properties_that_leave_the_template_are_reset(any_rig, octavia):
    rig, source = any_rig, NETWORK | balancer()
    web = listener(default_pool=ref("lb_pool"), allowed_cidrs=["10.0.0.0/8"])
    await rig.up(source | {"web": web, "probe": monitor(type="HTTP", url_path="/up", expected_codes="204")})
    await rig.up(source | {"web": listener(), "probe": monitor(type="HTTP")})
    [web] = await octavia.listing("/lbaas/listeners", "listeners")
    [probe] = await octavia.listing("/lbaas/healthmonitors", "healthmonitors")
    assert (web["default_pool_id"], web["allowed_cidrs"]) == (None, None)
    assert (probe["url_path"], probe["expected_codes"]) == ("/", "200")


async def test_a_part_that_went_to_error_is_replaced(rig):
    await rig.up(NETWORK | balancer())
    rig.sandbox.fail_next("octavia.change")
    assert "went to ERROR" in (await rig.attempt(NETWORK | balancer(members=1))).failures["lb_0"]
    assert actions(await rig.up(NETWORK | balancer(members=1))) == {"lb_0": "replace"}


@pytest.mark.parametrize("name", ["lb", "lb_pool"])
async def test_a_parent_in_error_fails_the_change_and_is_named(rig, name):
    await rig.up(NETWORK | balancer())
    rig.sandbox.set_fields(rig.ids()[name], provisioning_status="ERROR")
    result = await asyncio.wait_for(rig.attempt(NETWORK | balancer(members=1)), 30)
    assert rig.ids()[name] in result.failures["lb_0"]
    assert "in ERROR" in result.failures["lb_0"]


async def test_a_monitor_that_octavia_would_refuse_is_refused_at_plan(rig):
    with pytest.raises(InvalidInput, match="no 'url_path' for a monitor of type TCP"):
        await rig.plan(NETWORK | balancer() | {"probe": monitor(type="TCP", url_path="/")})
