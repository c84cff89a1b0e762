"""The ports that are sure to keep a network, a subnet or a security group from being deleted.

A port that some service may remove together with one of the stack's objects is left out.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from setpoint.model.cloud import Cloud, CloudError
from setpoint.model.removals import Usage
from setpoint.model.steps import ReadContext
from setpoint.model.values import Json
from setpoint.resources import prefetch
from setpoint.resources.neutron.usages import INTERFACE_OWNERS, of_ports
from setpoint.resources.nova import versions
from setpoint.resources.rest_requests import segment
from setpoint.resources.rest_tokens import is_own_tag, token_of
from setpoint.resources.shared_listings import SharedListing


async def _ports(field: str, cloud: Cloud, values: Sequence[str]) -> list[Json]:
    try:
        return await prefetch.in_neutron(cloud, "/ports", "ports", field, values)
    except CloudError as error:
        if error.status not in (400, 403):  # A cloud may forbid the listing, and still allow the deletion.
            raise
        return []


_ON_NETWORKS = SharedListing[str, list[Json]](partial(_ports, "network_id"))
_IN_GROUPS = SharedListing[str, list[Json]](partial(_ports, "security_groups"))


async def of_network(context: ReadContext) -> list[Usage]:
    ports = await _ON_NETWORKS.ask(context.cloud, context.id)
    return await _certain(context, [port for port in ports if port["network_id"] == context.id])


async def of_subnet(context: ReadContext, *, is_automatic: bool) -> list[Usage]:
    """Neutron takes an automatic address from any port but a router's."""
    network = context.observed.get("network_id")
    ports = [
        port
        for port in (await _ON_NETWORKS.ask(context.cloud, network) if network else ())
        if any(each["subnet_id"] == context.id for each in port["fixed_ips"])
        and (not is_automatic or port["device_owner"] in INTERFACE_OWNERS)
    ]
    return await _certain(context, ports, context.id)


async def of_security_group(context: ReadContext) -> list[Usage]:
    ports = await _IN_GROUPS.ask(context.cloud, context.id)
    return await _certain(context, [port for port in ports if context.id in port.get("security_groups", ())])


async def _certain(context: ReadContext, ports: list[Json], subnet: str | None = None) -> list[Usage]:
    by_id = {port["id"]: port for port in ports}
    found = [await _judge(context, by_id[usage.ids[0]], usage) for usage in of_ports(ports, subnet)]
    return [usage for usage in found if usage]


async def _judge(context: ReadContext, port: Json, usage: Usage) -> Usage | None:
    owner, device = port["device_owner"], port["device_id"]
    if owner in INTERFACE_OWNERS:
        ends = (port["id"], *(each["subnet_id"] for each in port["fixed_ips"]))
        holders = (each for end in ends for each in context.links.holders(("router_interface", device, end)))
        return None if any(each.here for each in holders) else usage
    for object_id in usage.ids:
        if await context.lookup(object_id):
            return usage
    if owner.startswith("compute:"):
        return await _of_server(context.cloud, device, usage)
    is_servers = is_own_tag(port.get("description") or "")  # Its server deletes it, attached or not.
    if owner or device or is_servers or len(usage.ids) > 1:
        return None
    return replace(usage, tokens=tuple(filter(None, [token_of(port)])))


async def _of_server(cloud: Cloud, server_id: str, usage: Usage) -> Usage | None:
    """One that the login is not shown may be a service's, as an amphora is."""
    try:
        server = (await cloud.compute.get(f"/servers/{segment(server_id)}", version=versions.READ))["server"]
    except CloudError as error:
        if error.status not in (403, 404):
            raise
        return None
    is_amphora = server["name"].startswith("amphora-")
    if is_amphora or server.get("OS-EXT-STS:task_state") == "deleting":
        return None
    return Usage(f"server {server['name']} ({server_id})", usage.ids, tokens=tuple(server.get("tags", ())))
