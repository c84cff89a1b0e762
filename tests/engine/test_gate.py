"""The gate: no type, however it is written, takes away what its resource may not."""

import pytest

from setpoint.cloud.removals import removal_in
from setpoint.model.problems import SetpointError
from setpoint.model.resource_type import ResourceType
from setpoint.model.schema import Property
from tests.support.losses import RETAIN, hand_made_volume, ids_of
from tests.support.rig import CATALOG, actions
from tests.support.samples import ref, resource, server, volume

PUBLIC_KEY = "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAECAwQFBgcICQoLDA0ODxAREhMUFRYXGBkaGxwdHh8g"


class Careless(ResourceType):
    """Sends a request of the template's choosing, in a step of the template's choosing."""

    name = "Test::Careless"
    properties = {key: Property("string") for key in ("step", "request", "target")}

    async def misbehave(self, context, step):
        request, target, cloud = context.properties["request"], context.properties["target"], context.cloud
        if step != context.properties["step"]:
            return
        if request == "rebuild":
            image = await cloud.resolve("glance.image", "fedora")
            await cloud.compute.post(f"/servers/{target}/action", {"rebuild": {"imageRef": image}})
        else:
            await cloud.volume.delete(f"/volumes/{target}")

    async def create(self, context):
        await self.misbehave(context, "create")
        return context.physical_name

    async def read(self, context, wanted):
        await self.misbehave(context, "read")
        return {}

    async def delete(self, context):
        await self.misbehave(context, "delete")


@pytest.fixture(autouse=True)
def installed(monkeypatch):
    """As a plug-in's entry point would."""
    known, careless = CATALOG.get, Careless()
    monkeypatch.setattr(CATALOG, "get", lambda name: careless if name == Careless.name else known(name))


@pytest.mark.parametrize("step", ["create", "read", "delete"])
@pytest.mark.parametrize("owner", ["this stack", "another stack", "nobody"])
async def test_a_type_cannot_delete_a_volume_that_is_not_its_own(rig, step, owner):
    await rig.up({"disk": volume()}, stack="other")
    await rig.up({"disk": volume()})
    theirs = rig.store.read_stack(rig.root("other")).instances[0].physical_id
    target = {"this stack": rig.ids()["disk"], "another stack": theirs}.get(owner) or await hand_made_volume(
        rig
    )

    await rig.attempt({"disk": volume(), "rogue": resource(Careless.name, step=step, target=target)})
    await rig.call("drift")
    await rig.attempt({"disk": volume()})

    rig.sandbox.settle()
    assert target in await ids_of(rig, "volume")


async def test_a_type_cannot_rebuild_another_resources_server(rig):
    rogue = resource(Careless.name, step="create", request="rebuild", target=ref("vm"))
    result = await rig.attempt({"vm": server(), "rogue": rogue})
    assert "Refused to rebuild" in result.failures["rogue"]


async def test_code_outside_any_step_cannot_delete(rig):
    await rig.up({"disk": volume()})
    async with rig.stacks() as stacks:
        cloud = stacks.context_for(rig.root()).cloud
        with pytest.raises(SetpointError, match="no approved step is running"):
            await cloud.volume.delete(f"/volumes/{rig.ids()['disk']}")


@pytest.mark.parametrize("policy", [{}, RETAIN])
async def test_what_is_believed_absent_is_sent_no_delete(rig, policy):
    await rig.up({"disk": volume(name="a") | policy})
    disk = rig.ids()["disk"]
    rig.sandbox.inject("false_404", "volume", "GET", f"/volumes/{disk}", count=100)

    assert actions(await rig.up({"disk": volume(name="b") | policy})) == {"disk": "create"}
    assert not [each for each in rig.sandbox.requests if each.method == "DELETE"]


async def test_one_wrong_answer_does_not_swap_a_volume_for_an_empty_one(rig):
    await rig.up({"disk": volume(name="a")})
    disk = rig.ids()["disk"]
    rig.sandbox.inject("false_404", "volume", "GET", f"/volumes/{disk}", count=2)

    assert not (await rig.attempt({"disk": volume(name="b")})).succeeded
    await rig.up({"disk": volume(name="b")})
    assert await ids_of(rig, "volume") == {disk}


async def test_a_resumed_destroy_does_not_delete_what_was_adopted_since(rig):
    await rig.up({"disk": volume(), "other": volume()})
    disk = rig.ids()["disk"]
    assert await rig.killed(rig.destroy(), lambda request, phase: request.changes)
    await rig.edit("forget", "disk")
    await rig.edit("adopt", "disk", disk)

    assert "approved plan did not have" in (await rig.call("resume")).failures["disk"]
    assert await ids_of(rig, "volume") == {disk}


@pytest.mark.parametrize(
    ("service", "method", "path", "body", "verb"),
    [
        ("compute", "DELETE", "/servers/s", None, "delete"),
        ("compute", "POST", "/servers/s/action", {"forceDelete": None}, "delete"),
        ("compute", "POST", "/servers/s/action", {"rebuild": {}}, "rebuild"),
        ("compute", "POST", "/servers/s/action", {"removeSecurityGroup": {}}, "unlink"),
        ("compute", "DELETE", "/servers/s/os-interface/p", None, "unlink"),
        ("compute", "DELETE", "/servers/s/metadata/key", None, "unlink"),
        ("compute", "POST", "/servers/s/action", {"resize": {}}, None),
        ("block-storage", "POST", "/backups/b/restore", {"restore": {"volume_id": "v"}}, "rebuild"),
        ("block-storage", "GET", "/qos-specs/q/disassociate", None, "unlink"),
        ("network", "PUT", "/floatingips/f", {"floatingip": {"port_id": None}}, "unlink"),
        ("network", "PUT", "/routers/r", {"router": {"external_gateway_info": {}}}, "unlink"),
        ("network", "PUT", "/routers/r/remove_router_interface", {"subnet_id": "s"}, "unlink"),
        ("network", "PUT", "/routers/r", {"router": {"name": "x"}}, None),
        ("identity", "DELETE", "/projects/p/users/u/roles/r", None, "unlink"),
        ("object-store", "PUT", "/box/remove-me/action", {"rebuild": 1}, None),
    ],
)
def test_a_removal_is_told_from_the_request(service, method, path, body, verb):
    assert getattr(removal_in(service, method, path, None, body), "verb", None) == verb


async def test_a_lost_create_does_not_claim_the_key_pair_that_another_resource_made_since(rig):
    key = resource("OS::Nova::KeyPair", name="deploy", public_key=PUBLIC_KEY)
    assert await rig.killed(rig.up({"old": key}), lambda seen, phase: seen.changes and phase == "before")
    await rig.up({"new": key})
    assert [each["name"] for each in rig.sandbox.inventory()["keypair"]] == ["deploy"]
