import pytest

from setpoint.model.problems import InvalidInput
from tests.support.guests import outputs, resource
from tests.support.rig import bundle

NAMES = ("plain", "deep/er.json", "..", "a b?c#é%2F")


@pytest.fixture
def private_network():
    return False


@pytest.fixture
async def swift(any_rig):
    async with any_rig.cloud() as cloud:
        if not cloud.offers("object-store"):
            pytest.skip("the lab has no object-store service")
        yield cloud.service("object-store")


def container(**properties):
    shown = outputs(count="box.ObjectCount", url="box.WebsiteURL", head="box.HeadContainer")
    return bundle({"box": resource("OS::Swift::Container", **{"name": "box"} | properties)}, outputs=shown)


async def fill(swift):
    for name in NAMES:
        await swift.exchange("PUT", "/box/" + "".join(f"%{byte:02X}" for byte in name.encode()), body=b"data")


async def test_objects_are_lost_only_when_the_template_and_the_plan_say_so(any_rig, swift):
    rig = any_rig
    await rig.up(container())
    await fill(swift)
    shown = await rig.outputs()
    assert (shown["count"], shown["url"]) == ("4", f"{swift.root}/box")
    assert not any("setpoint" in name for name in shown["head"])

    assert "is not empty" in (await rig.attempt(None)).reason
    assert [change.data_loss for change in rig.last_plan.changes] == [False]
    await rig.up(container(PurgeOnDelete=True))
    assert {each["name"] for each in await swift.get("/box")} == set(NAMES)
    assert [change.data_loss for change in (await rig.destroy()).changes] == [True]
    assert await swift.get("") == []


async def test_a_container_of_the_same_name_is_neither_taken_over_nor_deleted(any_rig, swift):
    rig = any_rig
    await rig.up(container(PurgeOnDelete=True))
    await swift.delete("/box")
    await swift.exchange("PUT", "/box")
    await swift.exchange("PUT", "/box/theirs", body=b"data")
    assert "already exists" in (await rig.attempt(container(PurgeOnDelete=True), converge=True)).reason
    await rig.destroy()
    assert len(await swift.get("/box")) == 1
    await swift.delete("/box/theirs")
    await swift.delete("/box")


async def test_a_key_for_temporary_urls_is_masked(rig):
    await rig.up(container(**{"X-Container-Meta": {"Temp-URL-Key": "first-key", "Colour": "red"}}))
    plan = await rig.up(container(**{"X-Container-Meta": {"Temp-URL-Key": "second-key", "Colour": "red"}}))
    assert "-key" not in repr([plan, rig.events()])
    assert (await rig.outputs())["head"]["x-container-meta-temp-url-key"] == "second-key"


@pytest.mark.parametrize(
    ("source", "message"),
    [
        (container(name="a/b"), "has no '/'"),
        (container(**{"X-Container-Read": "a\r\nX-Other: b"}), "control characters"),
        (container(**{"X-Account-Meta": {"two words": "b"}}), "name of an HTTP header"),
        ({"box": resource("AWS::S3::Bucket", AccessControl="PublicReadWrite")}, "PublicReadWrite"),
    ],
)
async def test_what_swift_cannot_take_is_refused_at_plan(rig, source, message):
    with pytest.raises(InvalidInput, match=message):
        await rig.plan(source)
