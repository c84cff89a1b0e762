"""What the client asks about names, zones and quotas. The tests that take `any_cloud` also run on the lab."""

import asyncio
import uuid

import pytest

from setpoint.cloud.connect import connect
from setpoint.cloud.kinds import KINDS
from setpoint.model.cloud import CloudError, UnresolvedName
from tests.support.shared import LAB_CLOUDS, require


@pytest.fixture(params=["sandbox", pytest.param("lab", marks=pytest.mark.lab)])
def any_cloud(request, log_in, exits, monkeypatch):
    async def open_cloud(user="demo"):
        if request.param == "sandbox":
            return await log_in(user)
        monkeypatch.setenv("OS_CLIENT_CONFIG_FILE", str(require(LAB_CLOUDS)))
        return await exits.enter_async_context(connect(f"lab-{user}"))

    return open_cloud


async def test_a_name_and_an_id_give_the_id(any_cloud):
    cloud = await any_cloud()
    for kind, name in [
        ("glance.image", "cirros"),
        ("nova.flavor", "m1.tiny"),
        ("neutron.network", "public"),
        ("neutron.subnet", "private-subnet"),
        ("neutron.router", "router1"),
        ("neutron.security_group", "default"),
        ("cinder.vtype", "__DEFAULT__"),
    ]:
        found = await cloud.resolve(kind, name)
        assert found != name
        assert await cloud.resolve(kind, found) == found


async def test_what_does_not_exist_is_unresolved_for_every_kind_of_the_core_services(any_cloud):
    cloud = await any_cloud("admin")
    for name, kind in KINDS.items():
        if kind.service in ("compute", "network", "image", "block-storage"):
            for text in ("no: such/thing (é", str(uuid.uuid4()), ".."):
                with pytest.raises(UnresolvedName, match="There is no"):
                    await cloud.resolve(name, text)


async def test_a_near_miss_gets_a_suggestion(any_cloud):
    cloud = await any_cloud()
    for kind, text, meant in [("glance.image", "ciros", "cirros"), ("neutron.network", "pubic", "public")]:
        with pytest.raises(UnresolvedName) as failure:
            await cloud.resolve(kind, text)
        assert failure.value.suggestion == f"Did you mean '{meant}'?"


async def test_an_administrators_default_group_is_their_own(any_cloud):
    theirs = await (await any_cloud()).resolve("neutron.security_group", "default")
    admin = await any_cloud("admin")
    own = await admin.resolve("neutron.security_group", "default")
    group = (await admin.network.get(f"/security-groups/{own}"))["security_group"]
    assert own != theirs
    assert group["project_id"] == admin.login.project_id


async def test_zones_extensions_and_microversions(any_cloud):
    cloud = await any_cloud()
    assert "nova" in await cloud.availability_zones()
    assert [await cloud.has_extension(alias) for alias in ("router", "magic")] == [True, False]
    assert await cloud.compute.supports("2.52")
    assert await cloud.volume.supports("3.42")


@pytest.mark.lab
async def test_keystone_names_may_have_a_domain(monkeypatch):
    monkeypatch.setenv("OS_CLIENT_CONFIG_FILE", str(require(LAB_CLOUDS)))
    async with connect("lab-admin") as cloud:
        assert await cloud.resolve("keystone.project", "admin{Default}") == cloud.login.project_id
        assert await cloud.resolve("keystone.user", "admin") == cloud.login.user_id
        assert await cloud.resolve("keystone.region", "RegionOne") == "RegionOne"
        assert await cloud.resolve("nova.host", "cmp1") == "cmp1"


async def test_concurrent_asks_share_one_request_and_the_answer_is_kept(sandbox, cloud):
    impatient = asyncio.create_task(cloud.resolve("glance.image", "cirros"))
    others = asyncio.gather(*(cloud.resolve("glance.image", "cirros") for _ in range(20)))
    await asyncio.sleep(0)
    impatient.cancel()
    [found] = set(await others)
    sandbox.retire("image", "cirros")
    assert await cloud.resolve("glance.image", "cirros") == found
    assert len(sandbox.requests) == 1


async def test_absence_is_not_remembered_and_a_shared_name_is_refused(cloud):
    async def make(name):
        return (await cloud.network.post("/networks", {"network": {"name": name}}))["network"]["id"]

    with pytest.raises(UnresolvedName):
        await cloud.resolve("neutron.network", "late")
    assert await make("late") == await cloud.resolve("neutron.network", "late")
    twins = [await make("twin"), await make("twin")]
    with pytest.raises(UnresolvedName, match="More than one network") as failure:
        await cloud.resolve("neutron.network", "twin")
    assert all(twin in failure.value.suggestion for twin in twins)


async def test_a_key_pair_resolves_to_its_name(cloud):
    await cloud.compute.post("/os-keypairs", {"keypair": {"name": "my key"}})
    assert await cloud.resolve("nova.keypair", "my key") == "my key"


async def test_a_failed_request_is_not_a_missing_name(sandbox, cloud):
    sandbox.inject("error_before", count=5, status=500)
    with pytest.raises(CloudError):
        await cloud.resolve("nova.flavor", "m1.tiny")
    with pytest.raises(CloudError, match="no baremetal service"):
        await cloud.resolve("ironic.node", "web")


async def test_quota_left_tells_only_what_is_asked_and_limited(sandbox, cloud):
    for name in ("compute.cores", "compute.key_pairs", "network.network", "network.port", "volume.gigabytes"):
        sandbox.set_quota(name, 10)
    await cloud.compute.post("/os-keypairs", {"keypair": {"name": "key"}})
    await cloud.volume.post("/volumes", {"volume": {"size": 3}})
    expected = {"compute.cores": 10, "compute.key_pairs": 9, "network.network": 9, "volume.gigabytes": 7}
    assert await cloud.quota_left(frozenset({*expected, "compute.ram", "network.router"})) == expected
    sandbox.requests.clear()
    assert await cloud.quota_left(frozenset()) == {}
    assert sandbox.requests == []
