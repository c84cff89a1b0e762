"""What only the sandbox can do: faults, quotas, a clock that stands still, and contents that persist."""

import aiohttp
import pytest

from setpoint.sandbox.server import Sandbox

NETWORK = {"network": {"name": "new"}}


async def send(sandbox, method, path, body=None, user="demo", **headers):
    """One request, with no retry. The status is None if the connection drops."""
    headers = {"X-Auth-Token": sandbox.token(user)} | {key.replace("_", "-"): headers[key] for key in headers}
    try:
        async with aiohttp.request(method, sandbox.url + path, json=body, headers=headers) as answer:
            return answer.status, await answer.json(content_type=None)
    except aiohttp.ClientConnectionError:
        return None, None


def made(sandbox):
    return [network["name"] for network in sandbox.inventory()["network"]].count("new")


@pytest.mark.parametrize(
    ("effect", "status", "count"),
    [
        ("throttle", 429, 0),
        ("error_before", 503, 0),
        ("error_after", 503, 1),
        ("drop_before", None, 0),
        ("drop_after", None, 1),
        ("land_later", None, 0),
        ("expire_token", 401, 0),
    ],
)
async def test_a_fault_strikes_once_before_or_after_the_effect(effect, status, count):
    async with Sandbox() as sandbox:
        sandbox.inject(effect, "network", "POST")
        assert (await send(sandbox, "POST", "/network/v2.0/networks", NETWORK))[0] == status
        assert made(sandbox) == count
        assert (await send(sandbox, "POST", "/network/v2.0/networks", NETWORK))[0] == 201
        sandbox.land()
        assert made(sandbox) == count + 1 + (effect == "land_later")


async def test_a_lagging_listing_leaves_out_what_is_new(rig, sandbox_api):
    rig.sandbox.inject("lag", "compute", path="/servers")
    await sandbox_api.boot()
    assert [len(await sandbox_api.compute.listing("/servers", "servers")) for _ in range(2)] == [0, 1]


@pytest.mark.parametrize(
    ("quota", "limit"), [("compute.instances", 1), ("compute.cores", 1), ("compute.ram", 1000)]
)
async def test_a_compute_quota_refuses_a_boot_until_there_is_room(rig, sandbox_api, quota, limit):
    api = sandbox_api
    rig.sandbox.set_quota(quota, limit)
    first = await api.boot()
    assert await api.cloud.quota_left(frozenset([quota])) == {quota: 488 if "ram" in quota else 0}
    status, message = await api.refusal(api.ask_to_boot())
    assert (status, message.split(":")[0]) == (403, f"Quota exceeded for {quota.removeprefix('compute.')}")
    await api.delete(first)
    assert (await api.boot())["status"] == "ACTIVE"


async def test_volume_and_network_quotas(rig, sandbox_api):
    api = sandbox_api
    rig.sandbox.set_quota("volume.gigabytes", 3)
    rig.sandbox.set_quota("network.port", len(rig.sandbox.inventory()["port"]))
    volume = await api.add_volume(size=2)
    assert (await api.refusal(api.add_volume(size=2)))[0] == 413
    grow = api.volume.post(f"/volumes/{volume['id']}/action", {"os-extend": {"new_size": 4}})
    assert (await api.refusal(grow))[0] == 413
    assert await api.refusal(api.ask_to_boot()) == (403, "Maximum number of ports exceeded")


async def test_a_transition_lasts_until_the_clock_says_and_a_delete_overtakes_it(rig, sandbox_api):
    api, sandbox = sandbox_api, rig.sandbox
    sandbox.clock.freeze()
    sandbox.delays.of["server.create"] = 60
    slow, doomed = await api.ask_to_boot(), await api.ask_to_boot()
    await api.compute.delete(f"/servers/{doomed['id']}")
    sandbox.clock.advance(59)
    assert ((await api.show(slow["id"]))["status"], await api.show(doomed["id"])) == ("BUILD", None)
    sandbox.clock.advance(1)
    assert (await api.show(slow["id"]))["status"] == "ACTIVE"
    assert [
        port["device_id"] for port in sandbox.inventory()["port"] if "compute" in port["device_owner"]
    ] == [slow["id"]]


async def test_projects_see_only_their_own_and_an_administrator_sees_hosts(rig, sandbox_api):
    server, volume = await sandbox_api.boot(), await sandbox_api.add_volume()
    for path in (f"/compute/v2.1/servers/{server['id']}", f"/volume/v3/volumes/{volume['id']}"):
        assert (await send(rig.sandbox, "GET", path, user="alt"))[0] == 404
    found = {}
    for host in ("cmp1", "cmp2"):
        path = f"/compute/v2.1/servers/detail?all_tenants=1&host={host}"
        servers = (await send(rig.sandbox, "GET", path, user="admin"))[1]["servers"]
        found[host] = [each["OS-EXT-SRV-ATTR:host"] for each in servers]
    assert found == {"cmp1": ["cmp1"], "cmp2": []}


async def test_a_microversion_that_is_not_offered_is_refused():
    async with Sandbox() as sandbox:
        status, body = await send(
            sandbox, "GET", "/compute/v2.1/flavors", OpenStack_API_Version="compute 2.999"
        )
        assert (status, list(body)) == (406, ["computeFault"])


async def test_contents_and_unfinished_work_persist_in_a_private_file(tmp_path):
    path = tmp_path / "cloud.db"
    async with Sandbox(path) as first:
        first.add("image", "mine")
        await send(first, "POST", "/volume/v3/volumes", {"volume": {"size": 1}})

    second = Sandbox(path)
    second.clock.advance(2)
    assert "mine" in second.names()["image"].values()
    assert [volume["status"] for volume in second.inventory()["volume"]] == ["available"]
    assert path.stat().st_mode & 0o077 == 0
    second.reset()
    assert (first.inventory()["volume"], sorted(first.names()["image"].values())) == (
        [],
        ["cirros", "fedora"],
    )
