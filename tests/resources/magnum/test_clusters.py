import pytest

from setpoint.model.problems import InvalidInput
from tests.support.extra_services import needing
from tests.support.guests import ref, resource
from tests.support.rig import actions

pytestmark = pytest.mark.lab
SETTINGS = {
    "coe": "kubernetes",
    "image": "fedora",
    "flavor": "m1.small",
    "master_flavor": "m1.small",
    "external_network": "public",
    "docker_storage_driver": "overlay",
}


@pytest.fixture
def private_network():
    return False


@pytest.fixture
async def magnum(lab_rig):
    async with needing(lab_rig, "container-infrastructure-management") as api:
        yield api


def cluster(settings="OS::Magnum::ClusterTemplate", **properties):
    return {
        "settings": resource(settings, **SETTINGS),
        "cluster": resource("OS::Magnum::Cluster", cluster_template=ref("settings"), **properties),
    }


async def test_nodes_go_only_when_the_plan_names_their_loss(lab_rig, magnum):
    rig = lab_rig
    await rig.up(cluster("OS::Magnum::BayModel", node_count=2))
    path = f"/clusters/{rig.ids()['cluster']}"
    assert actions(await rig.plan(cluster(node_count=2))) == {}
    with pytest.raises(InvalidInput, match="cannot change a cluster's master_count"):
        await rig.plan(cluster(node_count=2, master_count=3))

    [change] = (await rig.up(cluster(node_count=1))).changes
    assert (change.reason, change.loses) == (
        "node_count changes",
        "what is stored on the nodes that Magnum removes",
    )

    async def shown():
        found = await magnum.get(path)
        return found["node_count"], found["status"]

    await magnum.post(f"{path}/actions/resize", {"node_count": 4}, version="1.9")
    await rig.eventually(shown, (4, "UPDATE_COMPLETE"))
    assert not (await rig.attempt(cluster(node_count=2))).succeeded
    assert await shown() == (4, "UPDATE_COMPLETE")
    await rig.up(cluster(node_count=4))

    added = await magnum.post(f"{path}/nodegroups", {"name": "more", "node_count": 1}, version="1.9")
    await rig.eventually(shown, (5, "UPDATE_COMPLETE"))
    assert await rig.call("drift") == []
    assert added["uuid"] in repr(await rig.plan(None))


async def test_a_cluster_template_that_was_given_names_is_adopted_as_it_is(lab_rig, magnum):
    names = ("image", "flavor", "master_flavor", "external_network")
    fields = {f"{key}_id" if key in names else key: value for key, value in SETTINGS.items()}
    await lab_rig.up(source := {"settings": cluster()["settings"]})
    made = await magnum.post("/clustertemplates", fields | {"master_lb_enabled": True})
    await magnum.delete(f"/clustertemplates/{lab_rig.ids()['settings']}")
    await lab_rig.edit("forget", "settings")
    await lab_rig.edit("adopt", "settings", made["uuid"])
    assert actions(await lab_rig.plan(source, converge=True)) == {}
