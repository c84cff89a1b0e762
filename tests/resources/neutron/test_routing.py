import pytest

from setpoint.model.cloud import CloudError
from setpoint.model.problems import InvalidInput
from tests.support.neutron import failure, live, neutron, port, ref, routed, tamper
from tests.support.rig import actions

pytestmark = pytest.mark.slow


def route(number):
    return {"destination": f"10.{number}.0.0/16", "nexthop": "10.1.0.9"}


def single(number):
    return neutron("ExtraRoute", router_id=ref("router"), **route(number))


def several(*numbers):
    return neutron("ExtraRouteSet", router=ref("router"), routes=[*map(route, numbers)])


async def destinations(rig):
    return sorted(
        int(each["destination"].split(".")[1]) for each in (await live(rig, "router", "router"))["routes"]
    )


async def test_sets_of_routes_share_a_router(rig):
    await rig.up(routed() | {"one": several(2, 3), "two": several(4), "three": single(5)})
    assert await destinations(rig) == [2, 3, 4, 5]
    await rig.up(routed() | {"one": several(3, 6)})
    assert await destinations(rig) == [3, 6]
    await rig.up(routed() | {"renamed": several(3, 6)})
    assert await destinations(rig) == [3, 6]
    await rig.up(routed())
    assert await destinations(rig) == []


async def test_single_routes_need_no_atomic_requests(rig):
    rig.sandbox.cloud.withheld.add("extraroute-atomic")
    await rig.up(routed() | {f"route{number}": single(number) for number in (2, 3, 4)})
    await rig.up(routed() | {"route3": single(3)})
    assert await destinations(rig) == [3]


@pytest.mark.parametrize("after", [(2, 3), ()], ids=["add", "remove"])
async def test_a_route_that_is_added_at_the_same_moment_stays(rig, after):
    rig.sandbox.cloud.withheld.add("extraroute-atomic")
    await rig.up(routed() | {"route2": single(2)})

    async def get_in_first(request, phase):
        if request.changes and phase == "before":
            rig.tap.watcher = None
            await tamper(rig, "router", "router", routes=[route(2), route(9)])

    rig.tap.watcher = get_in_first
    await rig.up(routed() | {f"route{number}": single(number) for number in after})
    assert await destinations(rig) == [*after, 9]


async def test_neutron_takes_routes_only_for_the_revision_that_was_read(any_rig):
    rig = any_rig
    await rig.up(routed())
    read = await live(rig, "router", "router")
    path, headers = f"/routers/{read['id']}", {"If-Match": f"revision_number={read['revision_number']}"}
    await rig.request("network", "put", path, {"router": {"routes": [route(2)]}}, headers=headers)
    with pytest.raises(CloudError) as refused:
        await rig.request("network", "put", path, {"router": {"routes": [route(3)]}}, headers=headers)
    kept = await destinations(rig)
    await tamper(rig, "router", "router", routes=[])
    assert (refused.value.status, refused.value.kind, kept) == (412, "RevisionNumberConstraintFailed", [2])


@pytest.mark.parametrize("before", [{}, {"ours": several(2)}], ids=["create", "update"])
async def test_somebody_elses_route_is_neither_taken_over_nor_removed(rig, before):
    await rig.up(routed() | before)
    await tamper(rig, "router", "router", routes=[route(3), *([route(2)] if before else [])])
    assert "already has a route to 10.3.0.0/16" in await failure(
        rig, routed() | {"ours": several(2, 3)}, "ours"
    )
    await rig.up(routed())
    assert await destinations(rig) == [3]


def with_gateway(external):
    gateway = neutron("RouterGateway", router_id=ref("router"), network=external)
    return routed() | {"router": neutron("Router"), "gateway": gateway}


async def test_a_floating_ip_comes_after_the_gateway_and_goes_before_it(rig):
    address = neutron("FloatingIP", floating_network="public", port_id=ref("port"))
    await rig.up(with_gateway("public") | {"port": port(), "address": address})
    await rig.destroy()
    order = [
        event["resource_name"] for event in rig.events() if event["resource_name"] in ("gateway", "address")
    ]
    assert order == ["gateway"] * 2 + ["address"] * 4 + ["gateway"] * 2


async def test_a_gateway_moves_to_another_network_and_back_on_a_rollback(rig):
    rig.config = rig.sandbox.cloud_config("admin")
    outside = {
        "outside": neutron("ProviderNet", network_type="flat", physical_network="edge", router_external=True),
        "range": neutron("Subnet", network=ref("outside"), cidr="192.0.2.0/24"),
    }

    async def gateway():
        return (await live(rig, "router", "router"))["external_gateway_info"]["network_id"]

    await rig.up(outside | with_gateway("public"))
    public, moved = await gateway(), outside | with_gateway(ref("outside"))
    await failure(rig, moved | {"bad": port("203.0.113.1") | {"depends_on": "gateway"}}, "bad", rollback=True)
    assert await gateway() == public
    await rig.up(moved)
    assert await gateway() == rig.ids()["outside"]


async def test_a_forwarding_follows_its_port_to_a_new_address(any_rig):
    def stack(address):
        ends = {"floating_ip": ref("address"), "internal_port": ref("port"), "internal_ip_address": address}
        ssh = neutron(
            "FloatingIPPortForward", **ends, protocol="tcp", external_port=22, internal_port_number=22
        )
        return routed() | {
            "port": port(address),
            "address": neutron("FloatingIP", floating_network="public"),
            "ssh": ssh,
        }

    await any_rig.up(stack("10.1.0.5"))
    await any_rig.up(stack("10.1.0.6"))
    [forwarding] = (await live(any_rig, "floatingip", "address"))["port_forwardings"]
    assert forwarding["internal_ip_address"] == "10.1.0.6"
    await any_rig.destroy()


async def test_a_subnet_pool_grows_but_does_not_shrink(rig):
    def stack(*prefixes):
        pool = neutron("SubnetPool", prefixes=[*prefixes], default_prefixlen=24)
        return {
            "net": neutron("Net"),
            "pool": pool,
            "subnet": neutron("Subnet", network=ref("net"), subnetpool=ref("pool")),
        }

    await rig.up(stack("10.8.0.0/16"))
    assert (await live(rig, "subnet", "subnet"))["cidr"] == "10.8.0.0/24"
    assert actions(await rig.up(stack("10.8.0.0/15"))) == {"pool": "update"}
    with pytest.raises(InvalidInput, match="must include all of the old"):
        await rig.plan(stack("10.9.0.0/16"))
