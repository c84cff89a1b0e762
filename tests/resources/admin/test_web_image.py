import pytest

from setpoint.model.problems import InvalidInput
from tests.support.servers import failure, ref, resource, server
from tests.support.web_download import IMAGE_URL, downloading_glance

pytestmark = pytest.mark.slow


def image(**properties):
    given = {"location": IMAGE_URL, "disk_format": "raw", "container_format": "bare"} | properties
    return {"image": resource("Glance::WebImage", **given)}


async def test_a_server_boots_from_it_and_its_token_stays(rig):
    await rig.up(image(tags=["golden"]) | {"vm": server(image=ref("image"))})
    [made] = rig.sandbox.inventory()["image"]
    assert (made["status"], made["name"]) == ("active", None)
    assert sorted(tag[:12] for tag in made["tags"]) == ["golden", "setpoint-stk", "setpoint-stk"]


@pytest.fixture
def failing_download(any_rig, tmp_path):
    if any_rig.sandbox:
        yield any_rig.sandbox.fail_next("image.import")
    else:
        with downloading_glance(tmp_path) as url:
            any_rig.config = any_rig.config | {"image_endpoint_override": url}
            yield


async def test_a_failed_download_fails_and_leaves_nothing_even_if_protected(any_rig, failing_download):
    reason = await failure(any_rig, image(location=f"{IMAGE_URL}.absent", protected=True), "image")
    assert "could not import" in reason
    path = f"/images/{any_rig.ids()['image']}"
    await any_rig.destroy()
    assert await any_rig.request("image", "get_or_none", path) is None


async def test_a_failed_download_is_tried_again_into_the_same_image(rig):
    rig.sandbox.fail_next("image.import")
    await failure(rig, image(), "image")
    first = rig.ids()
    await rig.up(image())
    assert rig.ids() == first
    assert [each["status"] for each in rig.sandbox.inventory()["image"]] == ["active"]


async def test_a_protected_image_stays_until_the_template_says_otherwise(rig):
    await rig.up(image(protected=True))
    assert "protected" in await failure(rig, None, "image")
    await rig.up(image())
    await rig.destroy()
    assert rig.sandbox.inventory()["image"] == []


async def test_a_glance_that_does_not_download_is_found_out_by_the_plan(any_rig):
    if any_rig.sandbox:
        any_rig.sandbox.cloud.withheld.add("web-download")
    with pytest.raises(InvalidInput, match="web-download"):
        await any_rig.plan(image())


@pytest.mark.parametrize(
    ("properties", "complaint"),
    [({"members": ["a"]}, "'shared'"), ({"container_format": "ami"}, "same disk")],
)
async def test_bad_input_is_refused(rig, properties, complaint):
    with pytest.raises(InvalidInput, match=complaint):
        await rig.plan(image(**properties))


async def test_it_is_deactivated_only_once_the_import_has_ended(rig):
    rig.sandbox.delays.of["image.verify"] = 0.2
    await rig.up(image(active=False))
    rig.sandbox.settle()
    assert [each["status"] for each in rig.sandbox.inventory()["image"]] == ["deactivated"]


async def test_an_image_that_its_store_still_uses_is_deleted_once_it_is_free(rig):
    await rig.up(image())
    refusal = rig.sandbox.inject("error_before", "image", "DELETE", status=409)
    await rig.destroy()
    assert (refusal.hits, rig.sandbox.inventory()["image"]) == (1, [])
