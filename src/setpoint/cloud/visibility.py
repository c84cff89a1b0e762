"""Narrows what an administrator is shown to what an ordinary member of the project would be.

Otherwise any project could capture a name in an administrator's template, or make it ambiguous.
"""

from setpoint.cloud.kinds import Kind
from setpoint.model.cloud import Cloud
from setpoint.model.values import Json

_IDS_IN_A_URL = 50
_LIST_ALL_PROJECTS = frozenset({"image", "load-balancer", "network"})
"""The other services list only the login's project unless they are asked for more, or have no projects."""


def may_see_more(cloud: Cloud, kind: Kind) -> bool:
    return cloud.login.is_privileged and kind.service in _LIST_ALL_PROJECTS


def is_open(cloud: Cloud, item: Json) -> bool:
    """Whether the object itself says that it is the project's, or that the project may use it."""
    public = item.get("shared") or item.get("router:external") or item.get("visibility") == "public"
    return bool(public) or _owner(item) in (None, cloud.login.project_id)


async def seen_by_members(cloud: Cloud, kind: Kind, items: list[Json]) -> list[Json]:
    if not may_see_more(cloud, kind):
        return items
    if kind.service == "image":
        return [item for item in items if is_open(cloud, item) or await _is_accepted(cloud, item)]
    if kind.path == "/networks":
        return [item for item in items if await _is_seen_network(cloud, item)]
    if kind.path not in ("/subnets", "/ports", "/segments"):
        return [item for item in items if is_open(cloud, item)]

    # These follow their network: a port only if the project owns that.
    project = cloud.login.project_id
    others = sorted({item["network_id"] for item in items if _owner(item) != project})
    seen = set()
    for start in range(0, len(others), _IDS_IN_A_URL):
        for network in await cloud.network.listing(
            "/networks", "networks", {"id": others[start : start + _IDS_IN_A_URL]}
        ):
            if _owner(network) == project or (
                kind.path != "/ports" and await _is_seen_network(cloud, network)
            ):
                seen.add(network["id"])
    return [item for item in items if _owner(item) == project or item["network_id"] in seen]


def _owner(item: Json) -> str | None:
    """None for a kind that belongs to no project, such as a load balancer's flavor."""
    return next((item[key] or "" for key in ("project_id", "tenant_id", "owner") if key in item), None)


async def _is_seen_network(cloud: Cloud, network: Json) -> bool:
    """Unlike `shared`, `router:external` is also true of a network that is so only for other projects."""
    project = cloud.login.project_id
    if _owner(network) == project or network.get("shared") or not network.get("router:external"):
        return is_open(cloud, network)
    query = {"object_id": network["id"], "action": "access_as_external"}
    policies = await cloud.network.listing("/rbac-policies", "rbac_policies", query)
    targets = {policy.get("target_project") or policy["target_tenant"] for policy in policies}
    return not targets or bool(targets & {"*", project})


async def _is_accepted(cloud: Cloud, image: Json) -> bool:
    """Anyone can offer an image to a project, or to the community, under any name."""
    if image.get("visibility") != "shared":
        return False
    member = await cloud.image.get_or_none(f"/images/{image['id']}/members/{cloud.login.project_id}")
    return bool(member) and member["status"] == "accepted"
