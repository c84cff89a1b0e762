"""Starting the servers that a drain stopped. They carry a tag, so that any state can find them."""

from contextlib import suppress

from setpoint.hosts import moves, nova
from setpoint.hosts.conditions import Wait
from setpoint.hosts.nova import Record
from setpoint.hosts.status import EvictionStatus
from setpoint.model.cloud import Cloud, CloudError, Conflict
from setpoint.model.problems import first_few


async def restart(host: str, status: EvictionStatus, asked: set[str], cloud: Cloud) -> Wait | None:
    """Each server gets one attempt, which is noted in `asked`, and stays off if that fails."""
    starting, failed = False, []
    try:
        query = {"all_tenants": "1", "tags": moves.stop_tag(host)}
        tagged = await cloud.compute.listing("/servers", "servers", query, version=nova.VERSION)
        for server_id in dict.fromkeys([*status.stopped_instances, *(each["id"] for each in tagged)]):
            server = await nova.server(cloud, server_id)
            if server and server[nova.TASK]:
                starting = True
            elif not server or server["status"] != "SHUTOFF" or await _owner_stopped_it(server, cloud):
                if server and server["status"] == "ERROR" and server_id in asked:
                    failed.append(f"{server['name']} ({server_id})")
                await _forget(host, server_id, status, cloud)
            elif server_id in asked:
                failed.append(f"{server['name']} ({server_id})")
            else:
                asked.add(server_id)
                starting = True
                with suppress(Conflict):  # Its owner was quicker.
                    await nova.act(cloud, server_id, {"os-start": None})
    except CloudError as error:
        return Wait(
            f"{host} is enabled, but the servers that were stopped cannot be started: {error}", "blocker"
        )
    if starting:
        return Wait("Starting the servers that the drain stopped")
    return (
        Wait(f"{host} is enabled, but these servers did not start: {first_few(failed)}", "blocker")
        if failed
        else None
    )


async def _owner_stopped_it(server: Record, cloud: Cloud) -> bool:
    """Whether its owner has started it since the drain, and stopped it again."""
    if server["tenant_id"] == cloud.login.project_id:
        return False
    actions = await cloud.compute.get(f"/servers/{server['id']}/os-instance-actions", version=nova.VERSION)
    stops = [each for each in actions["instanceActions"] if each["action"] == "stop"]
    return len(stops) > 1 and stops[0]["project_id"] == server["tenant_id"]


async def _forget(host: str, server_id: str, status: EvictionStatus, cloud: Cloud) -> None:
    with suppress(Conflict):  # Nova changes no tag of a server that is in ERROR, shelved or rescued.
        await cloud.compute.delete(f"/servers/{server_id}/tags/{moves.stop_tag(host)}", version=nova.VERSION)
    status.stopped_instances = [each for each in status.stopped_instances if each != server_id]
