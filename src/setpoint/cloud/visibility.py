"""Narrows what an administrator is shown to what an ordinary member of the project would be.

Otherwise any project could capture a name in an administrator's template, or make it ambiguous.
"""

from setpoint.cloud.kinds import Kind
from setpoint.model.cloud import Cloud
from setpoint.model.values import Json

_IDS_IN_A_URL = 50
_LIST_ALL_PROJECTS = frozenset({"image", "load-balancer", "network"})
"""Services that list every project's objects to an administrator without being asked to."""


def may_see_more(cloud: Cloud, kind: Kind) -> bool:
    return cloud.login.is_privileged and kind.service in _LIST_ALL_PROJECTS


def is_open(cloud: Cloud, item: Json) -> bool:
    """Whether the object's own fields show that the project owns it or may use it."""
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
    """The id of the owning project, or None for a kind that has none, such as a load balancer's flavor."""
    return next((item[key] or "" for key in ("project_id", "tenant_id", "owner") if key in item), None)


async def _is_seen_network(cloud: Cloud, network: Json) -> bool:
    """Whether a member would see this network. An external one may be external only to other projects."""
    project = cloud.login.project_id
    if _owner(network) == project or network.get("shared") or not network.get("router:external"):
        return is_open(cloud, network)
    query = {"object_id": network["id"], "action": "access_as_external"}
    policies = await cloud.network.listing("/rbac-policies", "rbac_policies", query)
    targets = {policy.get("target_project") or policy["target_tenant"] for policy in policies}
    return not targets or bool(targets & {"*", project})


async def _is_accepted(cloud: Cloud, image: Json) -> bool:
    """Whether the project has accepted this shared image. Anyone can offer one, under any name."""
    if image.get("visibility") != "shared":
        return False
    member = await cloud.image.get_or_none(f"/images/{image['id']}/members/{cloud.login.project_id}")
    return bool(member) and member["status"] == "accepted"
