"""The smoke test: boot a server on the host, and see its name on its console."""

import hashlib
import secrets
import time

from setpoint.hosts import disabling, nova
from setpoint.hosts.conditions import Wait
from setpoint.hosts.spec import SmokeTest
from setpoint.hosts.status import HostStatus
from setpoint.model.cloud import Cloud, CloudError, Conflict, NoAnswer, NotFound, UnresolvedName
from setpoint.model.values import Json


async def run(service: nova.Record, test: SmokeTest, status: HostStatus, cloud: Cloud) -> Wait:
    """Advance the smoke test. It is over once `status.test_result` is set; the caller removes the server.

    Nova schedules nothing to a disabled host, and by default no aggregate keeps tenants off an enabled one.
    So the host is enabled only until the test server has reached it.
    """
    host = service["host"]
    if not status.test_started_at:
        if wait := await remove_servers(host, cloud):
            return wait
        status.test_started_at = time.time()
        return Wait(f"Testing {host}", "store")
    try:
        if found := await _servers(host, cloud):
            if found[-1].get(nova.HOST) and disabling.is_due(service, disabling.UNDER_TEST):
                reason = disabling.marked(disabling.UNDER_TEST)
                await nova.change_service(cloud, service, status="disabled", disabled_reason=reason)
            waiting_for = await _judge(host, found[-1], status, cloud)
        else:
            settings = await boot_settings(test, cloud)
            await nova.put_in_service(cloud, service)
            await _boot(host, settings, status, cloud)
            status.test_started_at, waiting_for = time.time(), "the test server to boot"
    except UnresolvedName as error:
        status.test_result = f"The smoke test cannot start: {error}"
    if not status.test_result and time.time() - status.test_started_at > test.seconds:
        status.test_result = f"The smoke test failed: it waited {test.seconds:g} s for {waiting_for}"
    return Wait(status.test_result, "store") if status.test_result else Wait(f"Waiting for {waiting_for}")


async def _boot(host: str, settings: dict[str, Json], status: HostStatus, cloud: Cloud) -> None:
    body = settings | {"name": f"smoke-{secrets.token_hex(4)}", "host": host, "tags": [_tag(host)]}
    try:
        await cloud.compute.post("/servers", {"server": body}, version=nova.VERSION)
    except NoAnswer:
        raise  # If it landed, the next pass finds it by its tag.
    except CloudError as error:
        status.test_result = f"The smoke test cannot start: {error}"


async def _judge(host: str, server: nova.Record, status: HostStatus, cloud: Cloud) -> str:
    """Set the result if the test is over. Returns what the test is waiting for."""
    if server["status"] == "ERROR":
        fault = (await nova.server(cloud, server["id"]) or {}).get("fault") or {"message": "no reason given"}
        status.test_result = f"The smoke test failed: {fault['message'].strip().rstrip('.')}"
    if server["status"] != "ACTIVE":
        return "the test server to boot"
    if server[nova.HOST] != host:
        status.test_result = f"The smoke test failed: its server landed on {server[nova.HOST]}"
    elif server["name"] in await _console(server, cloud):
        status.test_passed, status.test_result = True, "The smoke test passed"
    elif all(node["hypervisor_type"] == "fake" for node in await nova.nodes(cloud, host)):
        status.test_passed = True
        status.test_result = "The smoke test passed, by booting alone: Nova's fake driver runs no guest"
    return "the test server's name to show on its console"


async def _console(server: nova.Record, cloud: Cloud) -> str:
    path = f"/servers/{server['id']}/action"
    try:
        return str((await cloud.compute.post(path, {"os-getConsoleOutput": {}}, changes=False))["output"])
    except (Conflict, NotFound):
        return ""  # There is no log yet.


async def remove_servers(host: str, cloud: Cloud) -> Wait | None:
    """Force-delete the test servers, since a soft-deleted one would keep the host from being empty."""
    found = await _servers(host, cloud)
    for server in found:
        if server[nova.TASK] != "deleting":
            try:
                await nova.act(cloud, server["id"], {"forceDelete": None})
            except NotFound:
                continue
    return Wait("Waiting for the test server to be deleted") if found else None


async def server_ids(host: str, cloud: Cloud) -> set[str]:
    return {server["id"] for server in await _servers(host, cloud)}


def _tag(host: str) -> str:
    return f"setpoint-smoke-{hashlib.sha256(host.encode()).hexdigest()[:32]}"


async def _servers(host: str, cloud: Cloud) -> list[nova.Record]:
    """The host's test servers, newest first. A boot whose answer was lost may have left more than one."""
    found = await cloud.compute.listing(
        "/servers/detail", "servers", {"tags": _tag(host)}, version=nova.VERSION
    )
    return [server for server in found if _tag(host) in server.get("tags", ())]


async def boot_settings(test: SmokeTest, cloud: Cloud) -> dict[str, Json]:
    """The test server's image, flavor and network.

    They are not cached, since an image may be uploaded again.
    """
    images = await cloud.image.listing("/images", "images", {"name": test.image, "status": "active"})
    image = (
        images[0]
        if images
        else await cloud.image.get(
            f"/images/{await cloud.resolve('glance.image', test.image, anywhere=True)}"
        )
    )
    if test.flavor:
        flavor = await cloud.resolve("nova.flavor", test.flavor, anywhere=True)
    else:
        disk = max(image["min_disk"], (image.get("virtual_size") or image.get("size") or 1) / 2**30)
        offered = await cloud.compute.listing("/flavors/detail", "flavors")
        fitting = [each for each in offered if each["ram"] >= image["min_ram"] and each["disk"] >= disk]
        if not fitting:
            raise UnresolvedName(f"No flavor is large enough for the image '{test.image}'")
        flavor = min(fitting, key=lambda each: (each["ram"], each["vcpus"], each["disk"], each["id"]))["id"]
    networks = (
        [{"uuid": await cloud.resolve("neutron.network", test.network, anywhere=True)}]
        if test.network
        else "none"
    )
    # The config drive gives the guest its name even where there is no network.
    return {"imageRef": image["id"], "flavorRef": flavor, "networks": networks, "config_drive": True}
