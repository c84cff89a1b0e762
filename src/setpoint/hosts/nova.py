"""What Nova knows of hosts. Its filters match loosely, so every name is compared again here."""

from collections.abc import Mapping
from typing import Any, TypeAlias

from setpoint.model.cloud import Cloud, CloudError, NotFound
from setpoint.model.problems import InvalidInput, Problem
from setpoint.model.values import Json

Record: TypeAlias = Mapping[str, Any]

VERSION = "2.74"
"""The microversion in use: the first that can boot on a named host.

At this version, hypervisors still report their size, and evacuations keep the power state.
"""
HOST = "OS-EXT-SRV-ATTR:host"
TASK = "OS-EXT-STS:task_state"


async def admin_services(cloud: Cloud) -> dict[str, Record]:
    """The compute services. Call it first: it refuses a non-administrator, whom Nova shows empty lists."""
    if not await cloud.compute.supports(VERSION):
        raise InvalidInput(f"Managing hosts needs compute API {VERSION} (Train), which this cloud lacks.")
    try:
        return await services(cloud)
    except CloudError as error:
        if error.status != 403:
            raise
        message = f"Managing hosts needs admin rights, which this login to {cloud.login.project_name} lacks."
        raise InvalidInput(Problem(message, suggestion=f"Nova says: {error.message}")) from None


async def services(cloud: Cloud, **query: str) -> dict[str, Record]:
    query["binary"] = "nova-compute"
    found = await cloud.compute.listing("/os-services", "services", query, version=VERSION)
    return {each["host"]: each for each in found}


async def service(cloud: Cloud, host: str) -> Record | None:
    found = (await services(cloud, host=host)).get(host)
    if found and "id" not in found:
        # Listings skip a cell that is down, so its hosts would look empty.
        raise CloudError(f"The cell of {host} does not answer, so nothing is known of its servers")
    return found


def is_in_service(service: Record) -> bool:
    """Whether the host takes servers. The record of one whose cell does not answer has no state."""
    return (service.get("status"), service.get("state")) == ("enabled", "up")


async def change_service(cloud: Cloud, service: Record, **changes: Json) -> None:
    await cloud.compute.put(f"/os-services/{service['id']}", changes, version=VERSION)


async def put_in_service(cloud: Cloud, service: Record) -> None:
    # Nova may refuse the first, and the host should then stay disabled.
    if service["forced_down"]:
        await change_service(cloud, service, forced_down=False)
    if service["status"] != "enabled":
        await change_service(cloud, service, status="enabled")


async def _hypervisors(cloud: Cloud, **query: str) -> list[Record]:
    return await cloud.compute.listing("/os-hypervisors/detail", "hypervisors", query, version=VERSION)


async def all_nodes(cloud: Cloud, **query: str) -> dict[str, list[Record]]:
    """The hypervisors of each host. A host that no cell has discovered yet has none."""
    by_host: dict[str, list[Record]] = {}
    # Nova drops such a host's node from a page, and then takes the short page for the last.
    while found := await _hypervisors(cloud, **query):
        for node in found:
            by_host.setdefault(node["service"]["host"], []).append(node)
        query["marker"] = found[-1]["id"]
    return by_host


async def nodes(cloud: Cloud, host: str, **query: str) -> list[Record]:
    """A host's hypervisors. Nova searches by their names, so all are listed if the host's name finds none."""
    try:
        found = await _hypervisors(cloud, hypervisor_hostname_pattern=host, **query)
    except NotFound:
        found = []
    own = [node for node in found if node["service"]["host"] == host]
    return own or (await all_nodes(cloud, **query)).get(host, [])


async def servers(cloud: Cloud, host: str, version: str = VERSION) -> dict[str, Record]:
    query = {"all_tenants": "1", "host": host}
    found = await cloud.compute.listing("/servers/detail", "servers", query, version=version)
    if any(HOST not in each for each in found):
        raise CloudError("Nova does not tell this login where servers are, which needs admin rights")
    return {each["id"]: each for each in reversed(found) if each[HOST] == host}


async def server(cloud: Cloud, server_id: str, version: str = VERSION) -> Record | None:
    answer = await cloud.compute.get_or_none(f"/servers/{server_id}", version=version)
    return None if answer is None else dict(answer["server"])


async def act(cloud: Cloud, server_id: str, action: Json, version: str = VERSION) -> None:
    await cloud.compute.post(f"/servers/{server_id}/action", action, version=version)


async def occupants(cloud: Cloud, host: str) -> dict[str, str]:
    """The names of the host's servers, by id. Only its hypervisors show those that are soft-deleted."""
    held = [
        each for node in await nodes(cloud, host, with_servers="true") for each in node.get("servers", ())
    ]
    listed = await servers(cloud, host)
    return {each["uuid"]: each["name"] for each in held} | {id: each["name"] for id, each in listed.items()}
