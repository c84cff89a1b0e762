"""The ports that keep Neutron from deleting a network or a subnet, and the resources that stand for them."""

from collections.abc import Iterator

from setpoint.model.cloud import Cloud
from setpoint.model.removals import Usage
from setpoint.model.values import Json

INTERFACE_OWNERS = (
    "network:router_interface",
    "network:router_interface_distributed",
    "network:ha_router_replicated_interface",
)
GATEWAY_OWNER = "network:router_gateway"
_REMOVED_BY_NEUTRON = (
    "network:dhcp",
    "network:distributed",
    "network:floatingip_agent_gateway",
    "network:router_centralized_snat",
)
_AMPHORA_PREFIX = "octavia-lb-vrrp-"


def describe(port: Json) -> str:
    return (
        f"port {port['id']}"
        + (f" ({port['name']!r})" if port.get("name") else "")
        + (f" of {port['device_owner'] or 'device'} {port['device_id']}" if port.get("device_id") else "")
    )


async def lasting_ports(cloud: Cloud, **query: str) -> list[Json]:
    """These ports, except those that Neutron removes by itself."""
    ports = await cloud.network.listing("/ports", "ports", query)
    return [port for port in ports if port.get("device_owner") not in _REMOVED_BY_NEUTRON]


def of_ports(ports: list[Json], subnet: str | None = None) -> list[Usage]:
    """Routers come last, since a floating IP that leads to another of the ports needs the router."""
    balancers = {
        entry["ip_address"]: balancer
        for port in ports
        if (balancer := _load_balancer(port))
        for entry in port["fixed_ips"]
    }
    ordered = sorted(ports, key=lambda port: port.get("device_owner") in INTERFACE_OWNERS)
    return [Usage(describe(port), (port["id"], *_owners(port, subnet, balancers))) for port in ordered]


def interface_ids(port: Json, subnet: str | None = None) -> Iterator[str]:
    """Each id that a resource for this router's port may have. One port serves a network's IPv6 subnets."""
    router = port["device_id"]
    yield f"{router}:port_id={port['id']}"
    for each in [subnet] if subnet else [entry["subnet_id"] for entry in port["fixed_ips"]]:
        yield from (f"{router}:subnet_id={each}", f"{router}:{each}")


def _owners(port: Json, subnet: str | None, balancers: dict[str, str]) -> Iterator[str]:
    device, owner = port.get("device_id"), port.get("device_owner")
    if owner in INTERFACE_OWNERS:
        yield from interface_ids(port, subnet)
    elif owner == GATEWAY_OWNER:
        yield from (f"{device}:{port['network_id']}", device)
    elif balancer := _load_balancer(port):
        yield balancer
    elif (port.get("name") or "").startswith(_AMPHORA_PREFIX):
        served = (pair["ip_address"] for pair in port.get("allowed_address_pairs") or ())
        yield from (balancers[address] for address in served if address in balancers)
    elif device:
        yield device


def _load_balancer(port: Json) -> str | None:
    """The id of the load balancer whose virtual address this port holds."""
    if port.get("device_owner") == "Octavia":
        return str(port["device_id"]).removeprefix("lb-")
    name = port.get("name") or ""
    return name.removeprefix("ovn-lb-vip-") if name.startswith("ovn-lb-vip-") else None
