"""What a stack does about links, limits and addresses that it did not set itself."""

import pytest

from tests.support.lab import lab_config
from tests.support.links import KINDS
from tests.support.neutron import changes_for, failure, live, neutron, port, ref, routed, tamper
from tests.support.rig import actions
from tests.support.servers import resource, server
from tests.support.web_download import IMAGE_URL

FAILING = {"type": "OS::Heat::TestResource", "properties": {"fail": True}}
ENDS = KINDS["association"].ends | {"other": port() | {"depends_on": "interface"}}


@pytest.fixture
def private_network():
    return False


@pytest.fixture
async def admin(any_rig):
    any_rig.config = any_rig.sandbox.cloud_config("admin") if any_rig.sandbox else lab_config("admin")
    yield any_rig
    for root in reversed(any_rig.store.roots()):
        if not root.deleted_at:
            await any_rig.destroy(root.name)


def association(to="port", address="address"):
    return neutron("FloatingIPAssociation", floatingip_id=ref(address), port_id=ref(to))


def address(**properties):
    return neutron("FloatingIP", floating_network="public", **properties)


def aws(kind, **properties):
    return {"type": f"AWS::EC2::{kind}", "properties": properties}


async def leads_to(rig, name="address"):
    port_id = (await live(rig, "floatingip", name))["port_id"]
    return next((name for name, id_ in rig.ids().items() if id_ == port_id), port_id)


def unlinks(requests):
    return [each for each in requests if "'port_id': None" in each.body]


@pytest.mark.parametrize("declared", [{"link": association()}, {"address": address(port_id=ref("port"))}])
async def test_a_floating_ip_that_leads_elsewhere_is_not_taken(any_rig, declared):
    await any_rig.up(ENDS)
    await tamper(any_rig, "floatingip", "address", port_id=any_rig.ids()["other"])
    assert f"leads to port {any_rig.ids()['other']}" in await failure(any_rig, ENDS | declared, *declared)
    await any_rig.up(ENDS)
    assert await leads_to(any_rig) == "other"


async def test_another_stacks_association_is_named_and_not_displaced(rig):
    await rig.up(ENDS)
    ids = rig.ids()
    theirs = neutron("FloatingIPAssociation", floatingip_id=ids["address"], port_id=ids["other"])
    await rig.up({"theirs": theirs}, stack="other")
    assert "theirs of stack other" in await failure(rig, ENDS | {"link": association()}, "link")
    assert await leads_to(rig) == "other"


async def test_two_resources_cannot_lead_one_floating_ip_to_two_ports(rig):
    await rig.up(ENDS | {"first": association()})
    both = ENDS | {"first": association(), "second": association("other")}
    assert "as first declares" in await failure(rig, both, "second")
    assert await leads_to(rig) == "port"


@pytest.mark.parametrize("declared", [{"link": association()}, {"address": address(port_id=ref("port"))}])
@pytest.mark.slow
async def test_converging_names_the_link_that_it_displaces(any_rig, declared):
    await any_rig.up(ENDS | declared)
    await tamper(any_rig, "floatingip", "address", port_id=any_rig.ids()["other"])
    [change] = (await any_rig.up(ENDS | declared, converge=True)).changes
    assert "port_id has drifted" in change.reason
    assert await leads_to(any_rig) == "port"


@pytest.mark.slow
async def test_a_displaced_association_comes_back_on_a_rollback(any_rig):
    await any_rig.up(ENDS | {"old": association()})
    moved = ENDS | {"new": association("other")}
    await failure(any_rig, moved | {"bad": FAILING | {"depends_on": "new"}}, "bad", rollback=True)
    assert await leads_to(any_rig) == "port"
    assert not unlinks(await changes_for(any_rig, moved))
    assert await leads_to(any_rig) == "other"


@pytest.mark.slow
async def test_a_port_gets_another_floating_ip_from_a_renamed_association(any_rig):
    ends = ENDS | {"second": address()}
    await any_rig.up(ends | {"old": association()})
    await any_rig.up(ends | {"new": association(address="second")})
    assert (await leads_to(any_rig), await leads_to(any_rig, "second")) == (None, "port")


@pytest.mark.slow
async def test_a_servers_floating_ip_moves_to_an_association_and_back(any_rig):
    def vm(**more):
        return ENDS | {"vm": server(networks=[{"port": ref("port"), **more}])}

    inline, apart = vm(floating_ip=ref("address")), vm() | {"link": association() | {"depends_on": "vm"}}
    by_server = resource("Nova::FloatingIPAssociation", floating_ip=ref("address"), server_id=ref("vm"))
    await any_rig.up(inline)
    for step in (apart, inline, vm() | {"by_server": by_server}, inline):
        assert not unlinks(await changes_for(any_rig, step))
        assert await leads_to(any_rig) == "port"
    await any_rig.up(ENDS)
    assert await leads_to(any_rig) is None


@pytest.mark.slow
async def test_an_elastic_ip_moves_to_an_association_and_back(any_rig):
    base = routed() | {"port": ENDS["port"], "vm": server(networks=[{"port": ref("port")}])}
    inline, bare = base | {"address": aws("EIP", InstanceId=ref("vm"))}, base | {"address": aws("EIP")}
    await any_rig.up(inline)
    for step in (bare | {"link": aws("EIPAssociation", EIP=ref("address"), InstanceId=ref("vm"))}, inline):
        assert not unlinks(await changes_for(any_rig, step))
    assert unlinks(await changes_for(any_rig, bare))


@pytest.mark.parametrize("form", ["resource", "property"])
async def test_a_router_keeps_the_gateway_that_somebody_else_gave_it(admin, form):
    ends = {
        "outside": neutron("Net", value_specs={"router:external": True}),
        "range": neutron("Subnet", network=ref("outside"), cidr="192.0.2.0/24"),
        "router": neutron("Router") | {"depends_on": "range"},
    }
    if not admin.sandbox:
        pytest.skip("A second external network would disturb the other tests of the lab.")
    await admin.up(ends)
    await tamper(admin, "router", "router", external_gateway_info={"network_id": admin.ids()["outside"]})
    declared = {
        "resource": {"link": KINDS["gateway"].resource(ref)},
        "property": {"router": ends["router"] | KINDS["gateway"].in_property()["router"]},
    }[form]
    assert "has its gateway on network" in await failure(admin, ends | declared, *declared)
    await admin.up(ends)
    assert (await live(admin, "router", "router"))["external_gateway_info"]["network_id"] == admin.ids()[
        "outside"
    ]


@pytest.mark.slow
async def test_a_renamed_port_forwarding_is_the_same_object(any_rig):
    ends = {"floating_ip": ref("address"), "internal_port": ref("port"), "internal_ip_address": "10.1.0.5"}
    ssh = neutron("FloatingIPPortForward", **ends, protocol="tcp", external_port=22, internal_port_number=22)
    base = routed() | {"port": port("10.1.0.5"), "address": address()}
    await any_rig.up(base | {"old": ssh})
    assert await changes_for(any_rig, base | {"new": ssh}) == []
    await any_rig.up(base)
    assert (await live(any_rig, "floatingip", "address"))["port_forwardings"] == []


async def test_a_sub_port_that_was_added_by_hand_stays(any_rig):
    def entry(name, vlan):
        return {"port": ref(name), "segmentation_type": "vlan", "segmentation_id": vlan}

    def stack(*entries):
        ports = {name: port(no_fixed_ips=True) for name in ("parent", "theirs", "ours")}
        return {
            "net": neutron("Net"),
            "trunk": neutron("Trunk", port=ref("parent"), sub_ports=[*entries]),
        } | ports

    await any_rig.up(stack())
    ids = any_rig.ids()
    added = [{"port_id": ids["theirs"], "segmentation_type": "vlan", "segmentation_id": 1}]
    await any_rig.request("network", "put", f"/trunks/{ids['trunk']}/add_subports", {"sub_ports": added})
    await any_rig.up(stack(entry("theirs", 1), entry("ours", 2)))
    await any_rig.up(stack())
    assert (await live(any_rig, "trunk", "trunk"))["sub_ports"] == added
    await any_rig.request("network", "delete", f"/trunks/{ids['trunk']}")


UNIQUE = {"get_param": "OS::stack_id"}
MEMBERS = {
    "flavor": (
        lambda members: resource("Nova::Flavor", ram=64, vcpus=1, is_public=False, tenants=members),
        ("compute", "post", "/flavors/{it}/action", lambda id_: {"addTenantAccess": {"tenant": id_}}),
        ("compute", "/flavors/{it}/os-flavor-access"),
    ),
    "volume type": (
        lambda members: resource("Cinder::VolumeType", name=UNIQUE, is_public=False, projects=members),
        ("volume", "post", "/types/{it}/action", lambda id_: {"addProjectAccess": {"project": id_}}),
        ("volume", "/types/{it}/os-volume-type-access"),
    ),
    "image": (
        lambda members: resource(
            "Glance::WebImage",
            location=IMAGE_URL,
            disk_format="raw",
            container_format="bare",
            visibility="shared",
            members=members,
        ),
        ("image", "post", "/images/{it}/members", lambda id_: {"member": id_}),
        ("image", "/images/{it}/members"),
    ),
}


@pytest.mark.parametrize("kind", MEMBERS)
@pytest.mark.slow
async def test_access_that_was_given_by_hand_stays(admin, kind):
    if kind == "image" and not admin.sandbox:
        pytest.skip("The lab's Glance does not download.")
    declare, (service, method, path, body), (_, listing) = MEMBERS[kind]
    projects = {name: resource("Keystone::Project") for name in ("theirs", "ours")}
    await admin.up(projects | {"it": declare([])})
    ids = admin.ids()
    await admin.request(service, method, path.format(**ids), body(ids["theirs"]))
    for members, expected in (([ref("theirs"), ref("ours")], ["theirs", "ours"]), ([], ["theirs"])):
        await admin.up(projects | {"it": declare(members)})
        listed = str(await admin.request(service, "get", listing.format(**ids)))
        assert [name for name in projects if ids[name] in listed] == expected


async def test_a_membership_that_was_given_by_hand_stays(admin):
    groups = {name: resource("Keystone::Group") for name in ("theirs", "ours")}
    await admin.up(groups | {"user": resource("Keystone::User")})
    ids = admin.ids()
    await admin.request("identity", "put", f"/groups/{ids['theirs']}/users/{ids['user']}")
    for member_of in ([ref("theirs"), ref("ours")], []):
        await admin.up(groups | {"user": resource("Keystone::User", groups=member_of)})
    listed = await admin.request("identity", "get", f"/users/{ids['user']}/groups")
    assert [group["id"] for group in listed["groups"]] == [ids["theirs"]]


async def test_a_host_that_was_added_by_hand_goes_only_with_converge(admin):
    services = (await admin.request("compute", "get", "/os-services", {"binary": "nova-compute"}))["services"]
    theirs, ours = (each["host"] for each in services[:2])

    def stack(*hosts):
        return {"it": resource("Nova::HostAggregate", name=UNIQUE, hosts=[*hosts])}

    async def hosts():
        return (await admin.request("compute", "get", path))["aggregate"]["hosts"]

    await admin.up(stack())
    path = f"/os-aggregates/{admin.ids()['it']}"
    await admin.request("compute", "post", f"{path}/action", {"add_host": {"host": theirs}})
    for declared in ([ours], [theirs, ours], []):
        await admin.up(stack(*declared))
        assert set(await hosts()) == {theirs, *declared}
    await admin.up(stack(), converge=True)
    assert await hosts() == []


QUOTAS = {
    "Nova": ("compute", "/os-quota-sets", "quota_set", "cores", "instances", "ram"),
    "Cinder": ("volume", "/os-quota-sets", "quota_set", "volumes", "snapshots", "gigabytes"),
    "Neutron": ("network", "/quotas", "quota", "network", "router", "port"),
}


@pytest.mark.parametrize("service", QUOTAS)
@pytest.mark.slow
async def test_limits_that_were_set_before_come_back(admin, service):
    api, path, envelope, *keys = QUOTAS[service]
    changed, untouched, unset = keys
    base = {"project": resource("Keystone::Project")}
    await admin.up(base)
    url = f"{path}/{admin.ids()['project']}"

    def quota(**limits):
        return resource(f"{service}::Quota", project=ref("project"), **limits)

    async def limits():
        shown = (await admin.request(api, "get", url))[envelope]
        return [shown[key] for key in keys]

    defaults = await limits()
    await admin.up(base | {"a": quota(**{changed: 1}), "b": quota(**{unset: 2})})
    await admin.up(base | {"b": quota(**{unset: 2})})
    assert await limits() == [*defaults[:2], 2]
    admin.tap.requests.clear()
    await admin.up(base)
    assert ([each.method for each in admin.tap.changes], await limits()) == (["delete"], defaults)

    await admin.request(api, "put", url, {envelope: {changed: 7, untouched: 8}})
    await admin.up(base | {"old": quota(**{changed: 3, unset: 4})})
    await admin.up(base | {"new": quota(**{changed: 5, unset: 4})})
    assert await limits() == [5, 8, 4]
    await admin.up(base)
    assert await limits() == [7, 8, defaults[2]]
    await admin.request(api, "delete", url)

    await admin.up(base | {"usual": quota(**{changed: 3})})
    burst = resource(f"{service}::Quota", project=admin.ids()["project"], **{changed: 9})
    await admin.up({"burst": burst}, stack="other")
    await admin.destroy("other")
    assert (await limits())[0] == 3


async def test_an_address_or_a_router_in_error_is_kept_updated_and_deleted(rig):
    await rig.up(ENDS)
    ids = rig.ids()
    for name in ("address", "router"):
        rig.sandbox.set_error(ids[name])
    assert actions(await rig.plan(ENDS, converge=True)) == {}
    renamed = neutron("Router", name="edge", external_gateway_info={"network": "public"})
    await rig.up(ENDS | {"address": address(port_id=ref("port")), "router": renamed}, converge=True)
    assert rig.ids() == ids
    await rig.destroy()
