import pytest

from tests.support.capturing import captured_exactly, text_of, with_new_state
from tests.support.extra_services import needing
from tests.support.guests import outputs, ref, resource
from tests.support.rig import bundle

pytestmark = pytest.mark.lab


@pytest.fixture
async def zun(lab_rig):
    async with needing(lab_rig, "application-container") as api:
        yield api


def container(**properties):
    return resource("OS::Zun::Container", image="nginx", **properties)


async def test_only_the_volume_that_zun_made_goes_with_a_container(lab_rig, zun, tmp_path):
    rig, data = lab_rig, {"data": resource("OS::Cinder::Volume", size=1)}
    mounts = [{"volume_id": ref("data"), "mount_path": "/data"}, {"volume_size": 1, "mount_path": "/cache"}]
    environment = {"DB_PASSWORD": "swordfish", "MODE": "test"}
    web = container(
        mounts=mounts, environment=environment, command="app -pswordfish", security_groups=["default"]
    )
    await rig.up(data | {"web": web})
    [cache] = set((await rig.inventory())["volume"]) - {rig.ids()["data"]}

    with (other := with_new_state(rig, tmp_path / "new")).store:
        text = text_of(found := await captured_exactly(other))
        assert any("keeps its command" in each for each in found.plan.warnings)
        assert "MODE" in text
        assert "swordfish" not in text
        assert cache in repr(await other.plan(None))

    [change] = (await rig.up(data)).changes
    assert [each.id for each in change.cascade if each.holds_data] == [cache]

    async def volumes():
        return set((await rig.inventory())["volume"])

    await rig.eventually(volumes, {rig.ids()["data"]})


async def test_a_port_takes_the_place_of_the_network_that_zun_chose(lab_rig, zun):
    def source(**properties):
        resources = {"port": resource("OS::Neutron::Port", network="private"), "web": container(**properties)}
        return bundle(resources, outputs=outputs(addresses="web.addresses"))

    async def is_on_the_port():
        [address] = (await lab_rig.outputs())["addresses"]["private"]
        return address["port"] == lab_rig.ids()["port"]

    await lab_rig.up(source())
    before, first = await lab_rig.census(), lab_rig.ids()["web"]
    await lab_rig.up(source(networks=[{"port": ref("port")}]))
    assert await is_on_the_port()
    await lab_rig.up(source())
    assert not await is_on_the_port()
    assert (await lab_rig.census(), lab_rig.ids()["web"]) == (before, first)
