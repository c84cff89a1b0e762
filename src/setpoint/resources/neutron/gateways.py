"""A router's way to an external network, which several types set and clear."""

from contextlib import suppress

from setpoint.model.cloud import Cloud, NotFound
from setpoint.model.steps import Failed
from setpoint.model.values import Json
from setpoint.resources.neutron.refusals import interpreted
from setpoint.resources.rest_requests import segment


async def show_router(cloud: Cloud, router: str) -> Json:
    answer = await cloud.network.get_or_none(f"/routers/{segment(router)}")
    return answer and answer["router"]


async def change_router(cloud: Cloud, router: str, **fields: Json) -> Json:
    async with interpreted():
        return (await cloud.network.put(f"/routers/{segment(router)}", {"router": fields}))["router"]


def network_of(router: Json) -> str | None:
    return ((router or {}).get("external_gateway_info") or {}).get("network_id")


async def attach(cloud: Cloud, router: str, network: str) -> Json:
    return await change_router(cloud, router, external_gateway_info={"network_id": network})


async def detach(cloud: Cloud, router: str, network: str) -> None:
    """Only if its gateway is still on this network."""
    if network_of(await show_router(cloud, router)) == network:
        with suppress(NotFound):
            await change_router(cloud, router, external_gateway_info={})


async def sole_external_network(cloud: Cloud) -> str:
    """For the types that name none."""
    found = await cloud.network.listing("/networks", "networks", {"router:external": "true", "fields": "id"})
    if len(found) != 1:
        raise Failed(f"It needs a cloud with exactly one external network, and this has {len(found)}")
    return str(found[0]["id"])
