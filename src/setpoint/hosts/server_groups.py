"""Reading server groups, whose policies limit where and when their members move."""

from setpoint.hosts import nova
from setpoint.hosts.nova import Record
from setpoint.model.cloud import Cloud, Query


async def id_for(cloud: Cloud, server_id: str) -> str:
    """The id of a server's group, or empty. It takes a request, since listings leave it out."""
    return next(iter((await nova.server(cloud, server_id) or {}).get("server_groups", ())), "")


async def fetch(cloud: Cloud, group_id: str) -> Record | None:
    answer = await cloud.compute.get_or_none(f"/os-server-groups/{group_id}", version=nova.VERSION)
    return None if answer is None else dict(answer["server_group"])


async def fetch_all(cloud: Cloud, most: int) -> list[Record] | None:
    """Every project's server groups, or None if there are `most` or more. Nova pages them by offset."""
    found: list[Record] = []
    while len(found) < most:
        query: Query = {"all_projects": "1", "offset": len(found), "limit": most - len(found)}
        page = (await cloud.compute.get("/os-server-groups", query, version=nova.VERSION))["server_groups"]
        if not page:
            return list({each["id"]: each for each in found}.values())
        found += page
    return None


async def is_moving(cloud: Cloud, server: Record, group_id: str) -> bool:
    """Whether a member of the group is moving on any host. Nova's policy check ignores moves under way."""
    states = ["MIGRATING", "RESIZE", "REVERT_RESIZE", "REBUILD"]
    query = {"all_tenants": "1", "project_id": server["tenant_id"], "status": states}
    moving = {each["id"] for each in await cloud.compute.listing("/servers", "servers", query)} - {
        server["id"]
    }
    found = await fetch(cloud, group_id) if moving else None
    return bool(found and moving.intersection(found["members"]))
