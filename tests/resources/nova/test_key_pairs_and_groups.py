"""Objects that carry no token, and so must be told from their namesakes."""

import pytest
from cryptography import x509
from cryptography.hazmat.primitives import serialization

from setpoint.model.records import Status
from tests.support.rig import actions, bundle
from tests.support.servers import alone, failure, ref, resource

PUBLIC_KEY = "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAECAwQFBgcICQoLDA0ODxAREhMUFRYXGBkaGxwdHh8g"
OUTPUTS = {name: {"value": {"get_attr": ["key", name]}} for name in ("public_key", "private_key")}
GROUP = {"server_group": {"name": "spread", "policies": ["anti-affinity"]}}


def key(**properties):
    return bundle({"key": resource("Nova::KeyPair", name="me@work 1.0", **properties)}, outputs=OUTPUTS)


def grouped():
    group = resource("Nova::ServerGroup", name="spread")
    return {"group": group} | alone(scheduler_hints={"group": ref("group")})


def after_a_change(request, phase):
    return request.changes and phase == "after"


def mark_failed(rig, name):
    """No request can fail a group while its servers stay, so the state file is told that one did."""
    claim, snapshot = rig.store.claim(rig.root())
    [instance] = [each for each in snapshot.instances if each.name == name]
    instance.status = Status.FAILED
    claim.commit(claim.batch([instance], [], []))


async def uploaded(rig):
    return [one["public_key"] for one in (await rig.inventory())["keypair"].values()]


@pytest.mark.parametrize("kind", ["ssh", "x509"])
async def test_a_generated_key_survives_a_lost_answer(any_rig, kind):
    rig, source = any_rig, key(type=kind, save_private_key=True)
    assert await rig.killed(rig.up(source), after_a_change)
    await rig.up(source)

    outputs, [public] = await rig.outputs(), await uploaded(rig)
    private = serialization.load_pem_private_key(outputs["private_key"].encode(), None)
    if kind == "ssh":
        assert serialization.load_ssh_public_key(public.encode()) == private.public_key()
    else:
        assert x509.load_pem_x509_certificate(public.encode()).public_key() == private.public_key()
    assert outputs["public_key"] == public


async def test_a_private_key_is_kept_only_if_asked_for(rig):
    await rig.up(key())
    assert (await rig.outputs())["private_key"] == ""


async def test_a_key_pair_that_was_there_first_is_neither_adopted_nor_deleted(any_rig):
    rig = any_rig
    await rig.up(key(public_key=PUBLIC_KEY), stack="other")
    assert "already exists" in await failure(rig, key(public_key=PUBLIC_KEY), "key")
    await rig.destroy()
    assert await uploaded(rig) == [PUBLIC_KEY]


async def test_a_namesake_with_another_key_is_not_deleted(any_rig):
    rig = any_rig
    await rig.up(key())
    await rig.request("compute", "delete", "/os-keypairs/me@work 1.0")
    body = {"keypair": {"name": "me@work 1.0", "public_key": PUBLIC_KEY}}
    await rig.request("compute", "post", "/os-keypairs", body, version="2.92")
    await rig.destroy()
    assert await uploaded(rig) == [PUBLIC_KEY]


async def test_a_failed_replacement_gives_the_old_key_its_name_back(any_rig):
    rig = any_rig
    await rig.up(key(save_private_key=True))
    outputs = await rig.outputs()
    await failure(rig, key(public_key="not a key"), "key")

    await rig.up(key(save_private_key=True))
    assert await rig.outputs() == outputs
    assert await uploaded(rig) == [outputs["public_key"]]


async def test_a_new_key_under_the_same_name_leaves_servers_alone(rig):
    def source(**properties):
        return {"key": resource("Nova::KeyPair", name="key", **properties)} | alone(key_name=ref("key"))

    await rig.up(source())
    assert actions(await rig.up(source(public_key=PUBLIC_KEY))) == {"key": "replace"}


async def test_a_failed_group_that_nova_has_is_kept_with_its_servers(any_rig):
    rig = any_rig
    await rig.up(grouped())
    ids = rig.ids()
    mark_failed(rig, "group")

    rig.tap.requests.clear()
    assert actions(await rig.up(grouped())) == {"group": "recover"}
    assert (rig.ids(), rig.tap.changes) == (ids, [])
    assert rig.states()["group"].endswith("_COMPLETE")


async def test_a_failed_group_that_nova_has_lost_is_created_again(any_rig):
    rig, source = any_rig, {"group": grouped()["group"]}
    await rig.up(source)
    await rig.request("compute", "delete", f"/os-server-groups/{rig.ids()['group']}")
    mark_failed(rig, "group")

    assert actions(await rig.up(source)) == {"group": "create"}
    assert list((await rig.inventory())["server_group"]) == [rig.ids()["group"]]


async def test_a_failed_group_with_no_id_is_created(any_rig):
    rig = any_rig
    refused = resource("Nova::ServerGroup", policies=["affinity"], rules={"max_server_per_host": 1})
    await failure(rig, {"group": refused}, "group")
    assert not rig.ids()["group"]
    assert actions(await rig.up({"group": grouped()["group"]})) == {"group": "create"}


async def test_only_an_unambiguous_newcomer_is_taken_for_a_named_group(any_rig):
    rig, source = any_rig, {"group": grouped()["group"]}
    older = (await rig.request("compute", "post", "/os-server-groups", GROUP))["server_group"]["id"]
    assert await rig.killed(rig.up(source), after_a_change)
    rival = (await rig.request("compute", "post", "/os-server-groups", GROUP))["server_group"]["id"]
    assert rival in await failure(rig, source, "group")

    await rig.request("compute", "delete", f"/os-server-groups/{rival}")
    await rig.up(source)
    assert (await rig.inventory())["server_group"].keys() == {older, rig.ids()["group"]}
    assert rig.ids()["group"] != older
