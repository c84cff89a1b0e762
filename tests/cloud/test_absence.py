"""An object counts as gone only if its own service says so, to a login that may read it."""

import contextlib
import uuid

import pytest
from aiohttp import web

from setpoint.cloud.absence import is_from_gateway
from setpoint.cloud.request import Request
from setpoint.model.cloud import CloudError, NotFound
from setpoint.model.problems import SetpointError
from setpoint.sandbox.keystone.policy import DEFAULT_ROLES
from tests.support.lab import colleague
from tests.support.neutron import as_admin, network, neutron, routed

COLLECTIONS = {
    "alarming": "/alarms",
    "block-storage": "/volumes",
    "compute": "/servers",
    "dns": "/zones",
    "image": "/images",
    "key-manager": "/secrets",
    "load-balancer": "/lbaas/loadbalancers",
    "network": "/networks",
    "object-store": "",
}
GATEWAY_BODIES = [
    "",
    "default backend - 404",
    "<html><h1>Not Found</h1><p>The requested URL was not found on this server.</p></html>",
    '{"message": "no Route matched with those values"}',
    '{"error_msg": "404 Route Not Found"}',
    '{"error": {"code": 404, "message": "Not found", "status": "NOT_FOUND"}}',
    '{"code": 404, "type": "Status report", "description": "No matching resource"}',
    '{"type": "about:blank", "title": "Not Found", "status": 404}',
    "[" * 100_000,
]
VOLUME = {"type": "OS::Cinder::Volume", "properties": {"size": 1}}


@pytest.fixture
def private_network():
    return False


@contextlib.asynccontextmanager
async def acting_as(rig, role):
    own = rig.config
    async with colleague(rig, role) as rig.config:
        try:
            yield
        finally:
            rig.config = own


def unknown_role():
    return f"visitor-{uuid.uuid4().hex[:8]}"


async def is_destroyed(rig):
    with contextlib.suppress(SetpointError):
        return (await rig.attempt(None)).succeeded
    return False


@pytest.mark.parametrize("service", [*COLLECTIONS, "orchestration"])
async def test_a_gateways_404_proves_nothing(log_in, serve, service):
    async def gateway(request):
        return web.Response(status=404, text=body, content_type="application/json")

    cloud = await log_in(**{f"{service.replace('-', '_')}_endpoint_override": await serve(gateway)})
    api = cloud.service(service)
    for body in GATEWAY_BODIES:  # noqa: B007
        for request in (api.get_or_none("/a/b"), api.delete("/a/b"), api.exchange("HEAD", "/a")):
            with pytest.raises(CloudError, match="in front of it answered 404"):
                await request


@pytest.mark.parametrize("service", COLLECTIONS)
async def test_a_services_own_404_is_proof_even_without_its_headers(any_rig, monkeypatch, service):
    stripped = []

    def judge(request: Request, headers, body):
        stripped.append(is_from_gateway(request, {}, body))
        return is_from_gateway(request, headers, body)

    monkeypatch.setattr("setpoint.cloud.wire.is_from_gateway", judge)
    with as_admin(any_rig):
        async with any_rig.cloud() as cloud:
            if not cloud.offers(service):
                pytest.skip(f"the lab has no {service}")
            path = f"{COLLECTIONS[service]}/{uuid.uuid4()}"
            assert await cloud.service(service).get_or_none(path) is None
            await cloud.service(service).delete(path)
    assert stripped == [service == "object-store"] * 2  # Swift's page is like any web server's.


async def test_what_a_login_may_not_read_is_unknown(any_rig):
    rig = any_rig
    await rig.up({"net": neutron("Net"), "disk": VOLUME})
    ids, image = rig.ids(), (await rig.request("image", "post", "/images", {"name": "mine"}))["id"]
    async with acting_as(rig, unknown_role()), rig.cloud() as cloud:
        for api, path in (
            (cloud.network, f"/networks/{ids['net']}"),
            (cloud.volume, f"/volumes/{ids['disk']}"),
            (cloud.image, f"/images/{image}"),
        ):
            for ask in (api.get_or_none, api.delete):
                with pytest.raises(CloudError, match=r"Cannot tell.*visitor") as caught:
                    await ask(path)
                assert not isinstance(caught.value, NotFound)
        assert await cloud.network.get("/ports") == {"ports": []}
        with pytest.raises(CloudError, match="Cannot tell what exists"):
            await cloud.network.listing("/ports", "ports")
    await rig.request("image", "delete", f"/images/{image}")


@pytest.mark.parametrize("role", ["reader", None], ids=["reader", "no standard role"])
async def test_a_destroy_that_may_not_delete_fails_and_forgets_nothing(any_rig, role):
    rig = any_rig
    await rig.up(routed() | {"disk": VOLUME})
    ids, before = rig.ids(), await rig.census()
    async with acting_as(rig, role or unknown_role()):
        assert not await is_destroyed(rig)
    assert (rig.ids(), await rig.census()) == (ids, before)
    async with acting_as(rig, "member"):
        await rig.destroy()
    assert (await rig.census())["network"] == before["network"] - 1


async def test_under_an_old_policy_any_role_will_do_for_one_more_request(rig):
    rig.sandbox.cloud.withheld.add(DEFAULT_ROLES)
    async with acting_as(rig, "_member_"):
        await rig.up(network() | {"disk": VOLUME})
        await rig.request("network", "delete", f"/networks/{rig.ids()['net']}")
        rig.sandbox.requests.clear()
        await rig.destroy()
    assert [request.path for request in rig.sandbox.requests].count("/security-groups") == 1
    assert (await rig.census())["volume"] == 0


async def test_a_standard_role_costs_no_request(sandbox, cloud):
    assert await cloud.network.get_or_none(f"/networks/{uuid.uuid4()}") is None
    assert await cloud.network.listing("/trunks", "trunks") == []
    assert len(sandbox.requests) == 2


@pytest.mark.parametrize("kind", ["Segment", "Net"])
async def test_a_member_cannot_tell_that_what_only_an_administrator_sees_is_gone(any_rig, kind):
    rig = any_rig
    await rig.up({"net": neutron("Net")})
    properties = (
        {"network": rig.ids()["net"], "network_type": "vxlan"}
        if kind == "Segment"
        else {"tenant_id": uuid.uuid4().hex}
    )
    async with acting_as(rig, "admin"):
        await rig.up({"it": neutron(kind, **properties)}, stack="theirs")
    with contextlib.suppress(SetpointError):
        await rig.attempt(None, stack="theirs")
    forgotten = rig.store.roots(name="theirs") == [] or rig.root("theirs").deleted_at
    async with acting_as(rig, "admin"):
        await rig.destroy("theirs")
    assert not forgotten
