"""To an administrator, a name means what it would to an ordinary member of the same project."""

import contextlib
import uuid

import pytest

from setpoint.cloud.connect import connect
from setpoint.model.cloud import Conflict, UnresolvedName
from tests.support.lab import lab_config


@pytest.fixture
def private_network():
    return False


@pytest.fixture
def name():
    return f"named-{uuid.uuid4().hex[:8]}"


@pytest.fixture
async def theirs(any_rig):
    """A member of another project than the administrator's."""
    async with any_rig.cloud() as cloud:
        yield cloud


@pytest.fixture
def as_administrator(any_rig):
    """A new connection each time, since one remembers the names that it has found."""
    return lambda: connect(
        config=any_rig.sandbox.cloud_config("admin") if any_rig.sandbox else lab_config("admin")
    )


@pytest.fixture
def means(as_administrator):
    async def means(kind, text, **options):
        async with as_administrator() as admin:
            with contextlib.suppress(UnresolvedName):
                return await admin.resolve(kind, text, **options)

    return means


async def add(cloud, kind, **fields):
    path = "/rbac-policies" if kind == "rbac_policy" else f"/{kind.replace('_', '-')}s"
    return (await cloud.network.post(path, {kind: fields}))[kind]["id"]


async def test_another_projects_object_is_found_only_by_id_or_when_asked_for(theirs, as_administrator, name):
    network = await add(theirs, "network", name=name)
    made = {
        "network": network,
        "subnet": await add(
            theirs, "subnet", name=name, network_id=network, cidr="10.1.0.0/24", ip_version=4
        ),
        "port": await add(theirs, "port", name=name, network_id=network),
        "router": await add(theirs, "router", name=name),
        "security_group": await add(theirs, "security_group", name=name),
    }
    async with as_administrator() as admin:
        for kind, id in made.items():
            with pytest.raises(UnresolvedName, match="There is no") as caught:
                await admin.resolve(f"neutron.{kind}", name)
            assert id in caught.value.suggestion
            assert await admin.resolve(f"neutron.{kind}", id) == id
            assert await admin.resolve(f"neutron.{kind}", name, anywhere=True) == id
        own = await add(admin, "network", name=name)
        try:
            assert await admin.resolve("neutron.network", name) == own
        finally:
            await admin.network.delete(f"/networks/{own}")


@pytest.mark.parametrize("action", ["access_as_shared", "access_as_external"])
async def test_a_network_and_its_subnet_count_once_they_are_opened_to_the_project(
    theirs, as_administrator, means, name, action
):
    network = await add(theirs, "network", name=name)
    subnet = await add(theirs, "subnet", name=name, network_id=network, cidr="10.1.0.0/24", ip_version=4)
    policy = {"object_type": "network", "object_id": network, "action": action}
    async with as_administrator() as admin:
        for target, expected in (
            (uuid.uuid4().hex, [None, None]),
            (admin.login.project_id, [network, subnet]),
        ):
            await add(admin, "rbac_policy", **policy, target_tenant=target)
            assert [await means(f"neutron.{kind}", name) for kind in ("network", "subnet")] == expected


async def test_an_image_counts_once_it_is_accepted_and_not_when_it_is_the_communitys(
    theirs, as_administrator, means, name
):
    async with as_administrator() as admin:
        assert await admin.resolve("glance.image", "cirros")
        assert await admin.resolve("neutron.network", "public")
        shared, common = [
            (await theirs.image.post("/images", {"name": name, "visibility": each}))["id"]
            for each in ("shared", "community")
        ]
        try:
            assert await means("glance.image", name) is None
            await theirs.image.post(f"/images/{shared}/members", {"member": admin.login.project_id})
            assert await means("glance.image", name) is None
            await admin.image.put(
                f"/images/{shared}/members/{admin.login.project_id}", {"status": "accepted"}
            )
            assert await means("glance.image", name) == shared
            await theirs.image.delete(f"/images/{shared}")
            with pytest.raises(UnresolvedName) as caught:
                await admin.resolve("glance.image", name)
            assert common in caught.value.suggestion
            assert await admin.resolve("glance.image", common) == common
        finally:
            for image in (shared, common):
                await theirs.image.delete(f"/images/{image}")


async def test_a_flavor_that_is_private_to_others_is_not_found(as_administrator, means, name):
    flavor = {"name": name, "ram": 64, "vcpus": 1, "disk": 1, "os-flavor-access:is_public": False}
    async with as_administrator() as admin:
        id = (await admin.compute.post("/flavors", {"flavor": flavor}))["flavor"]["id"]
        try:
            assert await means("nova.flavor", name) is None
            assert await means("nova.flavor", id) == await means("nova.flavor", name, anywhere=True) == id
            access = {"addTenantAccess": {"tenant": admin.login.project_id}}
            await admin.compute.post(f"/flavors/{id}/action", access)
            assert await means("nova.flavor", name) == id
        finally:
            await admin.compute.delete(f"/flavors/{id}")


async def test_another_projects_load_balancer_is_not_found(theirs, means, name):
    if not theirs.offers("load-balancer"):
        pytest.skip("the lab has no Octavia")
    subnet = await add(
        theirs, "subnet", network_id=await add(theirs, "network"), cidr="10.1.0.0/24", ip_version=4
    )
    octavia, body = theirs.service("load-balancer"), {"loadbalancer": {"name": name, "vip_subnet_id": subnet}}
    id = (await octavia.post("/lbaas/loadbalancers", body))["loadbalancer"]["id"]
    found = [await means("octavia.loadbalancer", name, anywhere=each) for each in (False, True)]
    with contextlib.suppress(Conflict):
        await octavia.delete(f"/lbaas/loadbalancers/{id}")
    assert found == [None, id]
