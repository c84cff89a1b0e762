"""A router's way to an external network, which several types set and clear."""

from collections.abc import Collection, Iterable

from setpoint.model.cloud import Cloud
from setpoint.model.removals import Link
from setpoint.model.steps import Context, Failed
from setpoint.model.values import Json
from setpoint.resources.neutron.refusals import interpreted
from setpoint.resources.rest_requests import segment
from setpoint.resources.slots import Slot


async def show_router(cloud: Cloud, router: str) -> Json:
    answer = await cloud.network.get_or_none(f"/routers/{segment(router)}")
    return answer and answer["router"]


async def change_router(cloud: Cloud, router: str, **fields: Json) -> Json:
    async with interpreted():
        return (await cloud.network.put(f"/routers/{segment(router)}", {"router": fields}))["router"]


def network_of(router: Json) -> str | None:
    return ((router or {}).get("external_gateway_info") or {}).get("network_id")


def public_address(gateway: Json) -> str | None:
    """What is lost with a gateway, in a plan's words."""
    found = [each["ip_address"] for each in (gateway or {}).get("external_fixed_ips") or ()]
    return f"its public address {', '.join(found)}" if found else None


async def attach(cloud: Cloud, router: str, network: str) -> Json:
    """Set a gateway without a hold, for a router that has none and will take it along when deleted."""
    return await change_router(cloud, router, external_gateway_info={"network_id": network})


class _Gateway(Slot):
    kind = "gateway"

    async def show(self, cloud: Cloud, owner: str) -> Json:
        return await show_router(cloud, owner)

    def target(self, item: Json) -> str | None:
        return network_of(item)

    def setting(self, item: Json) -> Json:
        """The request that restores this gateway. Only an administrator may set the address or SNAT."""
        unusual = item["external_gateway_info"].get("enable_snat") is False
        return {"network_id": network_of(item), **({"enable_snat": False} if unusual else {})}

    async def put(self, cloud: Cloud, owner: str, setting: Json) -> Json:
        return await change_router(cloud, owner, external_gateway_info=setting or {})

    def taken(self, item: Json) -> str:
        return f"Router {item['id']} has its gateway on network {network_of(item)}"


_SLOT = _Gateway()


def link_of(router: str, network: str) -> Link:
    return _SLOT.kind, router, network


async def take(
    context: Context, router: str, gateway: Json, *, strays: Collection[Link] = (), anew: bool = False
) -> Json:
    """Give the router this gateway, as a link of this resource. Somebody else's is not displaced."""
    return await _SLOT.take(
        context, link_of(router, gateway["network_id"]), gateway, strays=strays, anew=anew
    )


async def drop(context: Context, links: Iterable[Link], *, updating: bool = False) -> None:
    await _SLOT.drop(context, [link for link in links if link[0] == _SLOT.kind], updating=updating)


async def sole_external_network(cloud: Cloud) -> str:
    """The id of the cloud's one external network, for the types that name none."""
    found = await cloud.network.listing("/networks", "networks", {"router:external": "true", "fields": "id"})
    if len(found) != 1:
        raise Failed(f"It needs a cloud with exactly one external network, and this has {len(found)}")
    return str(found[0]["id"])
