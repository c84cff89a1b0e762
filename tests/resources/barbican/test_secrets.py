import pytest
from cryptography.hazmat.primitives import serialization

from setpoint.model.values import reveal
from setpoint.resources.barbican.base import last_part
from tests.support.extra_services import needing
from tests.support.guests import outputs, ref, resource
from tests.support.rig import bundle

BINARY = {"payload_content_type": "application/octet-stream", "payload_content_encoding": "base64"}


@pytest.fixture
def private_network():
    return False


@pytest.fixture
async def barbican(any_rig):
    async with needing(any_rig, "key-manager") as api:
        yield api


def secret(payload, **properties):
    return resource("OS::Barbican::Secret", payload=payload, **properties)


def order(**properties):
    return resource("OS::Barbican::Order", **properties)


def after_a_create(request, phase):
    return request.changes and phase == "after"


async def test_a_payload_can_be_read_back_but_is_in_no_plan_or_event(any_rig, barbican):
    def source(payload):
        resources = {
            "text": secret(payload),
            "bytes": secret("/w==", **BINARY),
            "empty": resource("OS::Barbican::Secret"),
            "copy": resource("Value", value={"get_attr": ["text", "decrypted_payload"]}),
        }
        asked = {name: f"{name}.decrypted_payload" for name in ("text", "bytes", "empty")}
        return bundle(resources, outputs=outputs(**asked))

    rig = any_rig
    plans = [await rig.up(source("swordfish")), await rig.up(source("swordfish 2"))]
    assert reveal(await rig.outputs()) == {"text": "swordfish 2", "bytes": "/w==", "empty": None}
    assert "swordfish" not in repr([plans, rig.events(), rig.resources(), await rig.call("drift")])
    assert {change.resource: change.loses for change in plans[1].changes}["text"] == "the secret's payload"


async def test_an_ordered_key_pair_is_locked_with_its_pass_phrase(any_rig, barbican):
    pair = order(type="asymmetric", algorithm="rsa", bit_length=2048, pass_phrase="open sesame")
    asked = outputs(private="pair.private_key", public="pair.public_key", show="pair.show")
    plan = await any_rig.up(bundle({"pair": pair}, outputs=asked))
    given = reveal(await any_rig.outputs())
    key = serialization.load_pem_private_key(given["private"].encode(), b"open sesame")
    assert key.public_key() == serialization.load_pem_public_key(given["public"].encode())
    assert "sesame" not in repr([plan, any_rig.events(), given["show"]])


async def test_a_container_gives_its_secrets_by_name(any_rig, barbican):
    box = resource("OS::Barbican::RSAContainer", public_key_ref=ref("one"), private_key_ref=ref("two"))
    resources = {"one": secret("1"), "two": secret("2"), "box": box}
    await any_rig.up(bundle(resources, outputs=outputs(held="box.secret_refs", url="box.container_ref")))
    ids = any_rig.ids()
    held = {"public_key": ids["one"], "private_key": ids["two"]}
    assert await any_rig.outputs() == {"held": held, "url": ids["box"]}


@pytest.mark.parametrize("name", ["shared", " "])
async def test_a_lost_create_is_told_from_namesakes_on_every_page(any_rig, barbican, name):
    async def namesake(payload):
        body = {"name": "shared", "payload": payload, "payload_content_type": "text/plain"}
        return (await barbican.post("/secrets", body))["secret_ref"]

    rig, source = any_rig, {"secret": secret("ours", name=name)}
    if rig.sandbox:
        rig.sandbox.cloud.page_size = 1
    theirs = {await namesake("ours")}
    assert await rig.killed(rig.up(source), after_a_create)
    theirs.add(await namesake("theirs"))
    await rig.up(source)
    assert rig.ids()["secret"] not in theirs
    await rig.destroy()
    assert {each["secret_ref"] for each in await barbican.listing("/secrets", "secrets")} == theirs
    for each in theirs:
        await barbican.delete(f"/secrets/{last_part(each)}")


async def test_a_failed_order_gives_barbicans_reason(rig):
    rig.sandbox.fail_next("barbican.order")
    result = await rig.attempt({"key": order(type="key", algorithm="aes", bit_length=128)})
    assert "went to ERROR: Process TypeOrder failure" in result.failures["key"]
