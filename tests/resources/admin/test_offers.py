"""Flavors, volume types and quotas: what an administrator offers to projects."""

import pytest

from setpoint.model.cloud import UnresolvedName
from setpoint.model.problems import InvalidInput
from tests.support.rig import actions, bundle
from tests.support.servers import failure, ref, resource

pytestmark = pytest.mark.slow


async def is_offered(rig, user, kind):
    own, rig.config = rig.config, rig.sandbox.cloud_config(user)
    try:
        async with rig.cloud() as cloud:
            return bool(await cloud.resolve(kind, "private", anywhere=True))
    except UnresolvedName:
        return False
    finally:
        rig.config = own


@pytest.mark.parametrize(
    ("kind", "named", "key", "more"),
    [
        ("Nova::Flavor", "nova.flavor", "tenants", {"ram": 64, "vcpus": 1}),
        ("Cinder::VolumeType", "cinder.vtype", "projects", {}),
    ],
)
async def test_a_private_one_is_for_the_projects_that_are_named(admin, kind, named, key, more):
    for project in ("demo", "alt"):
        await admin.up({"it": resource(kind, name="private", is_public=False, **{key: [project]}, **more)})
        offered = [user for user in ("demo", "alt", "admin") if await is_offered(admin, user, named)]
        assert offered == [project, "admin"]


async def test_a_flavor_keeps_the_extra_specs_of_others(admin):
    def template(**specs):
        flavor = resource("Nova::Flavor", ram=64, vcpus=1, flavorid="auto", extra_specs=specs)
        return bundle({"it": flavor}, outputs={"all": {"value": {"get_attr": ["it"]}}})

    await admin.up(template(a=1))
    await admin.request(
        "compute", "post", f"/flavors/{admin.ids()['it']}/os-extra_specs", {"extra_specs": {"x": "y"}}
    )
    await admin.up(template(b=2))
    assert await admin.outputs() == {"all": {"is_public": True, "extra_specs": {"b": "2", "x": "y"}}}
    assert admin.ids()["it"] != "auto"


async def test_a_volume_waits_for_the_encryption_of_its_type(admin):
    await admin.up(
        {
            "type": resource("Cinder::VolumeType", name="secure"),
            "data": resource("Cinder::Volume", size=1, volume_type=ref("type")),
            "luks": resource("Cinder::EncryptedVolumeType", volume_type=ref("type"), provider="luks"),
        }
    )
    await admin.destroy()
    changes = [(each.method, each.path) for each in admin.tap.changes if "/volumes/" not in each.path]
    assert [path.rpartition("/")[2] for method, path in changes if method == "post"] == [
        "types",
        "encryption",
        "volumes",
    ]


async def test_encryption_that_was_there_before_is_left_alone(admin):
    luks = {"it": resource("Cinder::EncryptedVolumeType", volume_type="__DEFAULT__", provider="luks")}
    await admin.up(luks, stack="other")
    assert "exists" in await failure(admin, luks, "it")
    await admin.destroy()
    assert actions(await admin.plan(luks, stack="other", converge=True)) == {}


async def test_a_quota_survives_a_rename_and_is_reset_by_deletion(admin):
    quota = resource("Nova::Quota", project="demo", cores=4)
    for name in ("old", "new"):
        await admin.up({name: quota})
        assert admin.sandbox.quotas()["compute.cores"] == 4
    await admin.destroy()
    assert admin.sandbox.quotas()["compute.cores"] == -1


@pytest.mark.parametrize(
    ("it", "complaint"),
    [
        (resource("Cinder::Quota", project="demo"), "At least one of"),
        (resource("Cinder::VolumeType", name="a", projects=["demo"]), "public volume type"),
        (resource("Cinder::QoSSpecs", specs={"name": "a"}), "name of the whole"),
    ],
)
async def test_bad_input_is_refused(admin, it, complaint):
    with pytest.raises(InvalidInput, match=complaint):
        await admin.plan({"it": it})
