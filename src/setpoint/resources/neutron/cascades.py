"""What Neutron deletes with a network, or with another object that can be shared."""

import asyncio
from itertools import chain

from setpoint.model.cloud import Cloud, CloudError
from setpoint.model.removals import Cascaded
from setpoint.model.values import Json


async def of_network(cloud: Cloud, network: Json) -> list[Cascaded]:
    if network is None:
        return []
    subnets = [Cascaded("subnet", subnet, own=False) for subnet in network.get("subnets") or ()]
    found = await asyncio.gather(
        _segments(cloud, network),
        _floating_ips(cloud, network),
        rbac_policies(cloud, network["id"]),
        l2_gateway_connections(cloud, network_id=network["id"]),
    )
    return [*subnets, *chain.from_iterable(found)]


async def rbac_policies(cloud: Cloud, object_id: str) -> list[Cascaded]:
    """The RBAC policies that share the object with other projects."""
    if not await cloud.has_extension("rbac-policies"):
        return []
    policies = await cloud.network.listing("/rbac-policies", "rbac_policies", {"object_id": object_id})
    return [Cascaded("RBAC policy", each["id"]) for each in policies]


async def l2_gateway_connections(cloud: Cloud, **query: str) -> list[Cascaded]:
    """Only an administrator may list them."""
    if not (cloud.login.is_privileged and await cloud.has_extension("l2-gateway-connection")):
        return []
    try:
        found = await cloud.network.listing("/l2-gateway-connections", "l2_gateway_connections", query)
    except CloudError as error:
        if error.status != 403:
            raise
        return []
    return [Cascaded("L2 gateway connection", each["id"]) for each in found]


async def _segments(cloud: Cloud, network: Json) -> list[Cascaded]:
    """The network's segments. Only a login that is shown the provider fields may list them."""
    if not {"provider:network_type", "segments"} & network.keys() or not await cloud.has_extension("segment"):
        return []
    segments = await cloud.network.listing("/segments", "segments", {"network_id": network["id"]})
    # Those that came with the network have no name.
    return [Cascaded("segment", each["id"], own=each.get("name") is None) for each in segments]


async def _floating_ips(cloud: Cloud, network: Json) -> list[Cascaded]:
    """The unused floating IPs, which go with the network whoever has them. One in use blocks it."""
    if not network.get("router:external"):
        return []
    items = await cloud.network.listing("/floatingips", "floatingips", {"floating_network_id": network["id"]})
    return [
        Cascaded("floating IP", each["id"], own=False, holds_data=True)
        for each in items
        if not each.get("port_id")
    ]
