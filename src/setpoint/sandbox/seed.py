"""What a new sandbox holds, and the things that a user can add to it by name."""

import ipaddress
from collections.abc import Callable

from setpoint.sandbox import glance, keystone, services
from setpoint.sandbox.cinder import types
from setpoint.sandbox.core.api import as_service
from setpoint.sandbox.core.cloud import Cloud
from setpoint.sandbox.core.store import Row
from setpoint.sandbox.keystone import PROJECTS, USERS
from setpoint.sandbox.neutron import interfaces
from setpoint.sandbox.neutron.networks import NETWORKS
from setpoint.sandbox.neutron.routers import ROUTERS
from setpoint.sandbox.neutron.security_groups import SECURITY_GROUPS
from setpoint.sandbox.neutron.subnets import SUBNETS
from setpoint.sandbox.nova import flavors, key_pairs
from setpoint.sandbox.nova.fleet import aggregates, hosts

ADMIN, DEMO = PROJECTS["admin"], PROJECTS["demo"]
FLAVORS = {
    "m1.tiny": (1, 512, 1),
    "m1.small": (1, 2048, 20),
    "m1.medium": (2, 4096, 40),
    "m1.large": (4, 8192, 80),
}
HOSTS = ("cmp1", "cmp2", "cmp3")
ZONE = "nova"
# Only its public half exists.
PUBLIC_KEY = "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIHNldHBvaW50IHNhbmRib3ggcGxhY2Vob2xkZXIga2V5"


def populate(cloud: Cloud) -> None:
    keystone.populate(cloud, services.CATALOG)
    for name in HOSTS:
        hosts.register(cloud, name)
    cloud.volume_zones.add({"id": ZONE})
    types.add(cloud, types.DEFAULT, description="Default Volume Type")
    for number, (name, (vcpus, ram, disk)) in enumerate(FLAVORS.items(), 1):
        flavors.add(cloud, name, id=str(number), vcpus=vcpus, ram=ram, disk=disk)
    for name in ("cirros", "fedora"):
        add_image(cloud, name)
    add_external_network(cloud, "public")
    add_network(cloud, "private")


def add_image(cloud: Cloud, name: str, **fields: object) -> Row:
    defaults = {"name": name, "visibility": "public", "disk_format": "raw", "container_format": "bare"}
    image = glance.store_content(cloud, glance.add_image(cloud, ADMIN, **defaults | fields), name.encode())
    return cloud.images.save(image, size=2**20, virtual_size=2**20)


def add_key_pair(cloud: Cloud, name: str) -> Row:
    return key_pairs.add(as_service(cloud, DEMO), USERS["demo"], name, PUBLIC_KEY)


def add_external_network(
    cloud: Cloud,
    name: str,
    cidr: str | None = None,
    default: bool = False,
    id: str | None = None,
    subnet: str | None = None,
) -> Row:
    """`default` makes it the one that automatically allocated networks are routed to."""
    provider = {"provider:network_type": "flat", "provider:physical_network": name}
    fields = {"name": name, "router:external": True, "is_default": default, **provider}
    network = _add_bare_network(cloud, ADMIN, fields, id)
    _add_subnet(cloud, network, subnet, cidr or _free_range(cloud, "198.18.0.0/15"), enable_dhcp=False)
    return network


def add_network(
    cloud: Cloud, name: str, cidr: str | None = None, id: str | None = None, subnet: str | None = None
) -> Row:
    """A network of demo's, with a subnet, and a router to the newest external network."""
    network = _add_bare_network(cloud, DEMO, {"name": name}, id)
    routed = _add_subnet(cloud, network, subnet, cidr or _free_range(cloud, "10.0.0.0/8"))
    external = cloud.networks.find("router:external", True)[-1]
    call = as_service(cloud, DEMO)
    router_name = f"router{cloud.routers.count('project_id', DEMO) + 1}"
    router = ROUTERS.create(
        call, {"name": router_name, "external_gateway_info": {"network_id": external["id"]}}
    )
    interfaces.attach_subnet(call, router, routed["id"])
    return network


def _add_bare_network(cloud: Cloud, project_id: str, fields: Row, id: str | None) -> Row:
    network = NETWORKS.create(as_service(cloud, project_id), fields)
    if id:  # Neutron lets nobody choose one.
        cloud.networks.remove(network)
        cloud.networks.add(network | {"id": id})
    return cloud.networks[id or network["id"]]


def _add_subnet(cloud: Cloud, network: Row, name: str | None, cidr: str, enable_dhcp: bool = True) -> Row:
    fields = {
        "name": name or f"{network['name']}-subnet",
        "network_id": network["id"],
        "enable_dhcp": enable_dhcp,
    }
    version = 6 if ":" in cidr else 4
    return SUBNETS.create(
        as_service(cloud, network["project_id"]), fields | {"cidr": cidr, "ip_version": version}
    )


def _free_range(cloud: Cloud, within: str) -> str:
    taken = {subnet["cidr"] for subnet in cloud.subnets.all()}
    ranges = map(str, ipaddress.ip_network(within).subnets(new_prefix=20))
    return next((each for each in ranges if each not in taken), within)


def add_security_group(cloud: Cloud, name: str) -> Row:
    return SECURITY_GROUPS.create(as_service(cloud, DEMO), {"name": name})


def add_availability_zone(cloud: Cloud, name: str) -> Row:
    """A zone of Nova, Cinder and Neutron alike, with hosts of its own."""
    aggregate = aggregates.add(cloud, name, zone=name)
    for host in HOSTS:
        aggregates.join(cloud, aggregate, hosts.register(cloud, f"{name}-{host}"))
    return cloud.volume_zones.add({"id": name})


ADDERS: dict[str, Callable[..., Row]] = {
    "image": add_image,
    "flavor": flavors.add,
    "external_network": add_external_network,
    "network": add_network,
    "security_group": add_security_group,
    "key_pair": add_key_pair,
    "availability_zone": add_availability_zone,
    "volume_type": types.add,
    "host": hosts.register,
}


def names(cloud: Cloud) -> dict[str, dict[str, str]]:
    """For each kind of `ADDERS`, the names that demo can use, by id."""
    external = cloud.networks.find("router:external", True)
    rows = {
        "image": cloud.images.all(),
        "flavor": cloud.flavors.all(),
        "external_network": external,
        "network": [each for each in cloud.networks.find("project_id", DEMO) if each not in external],
        "security_group": cloud.security_groups.find("project_id", DEMO),
        "key_pair": [{"id": key["name"]} for key in cloud.key_pairs.find("user_id", USERS["demo"])],
        "availability_zone": cloud.volume_zones.all(),
        "volume_type": cloud.volume_types.all(),
        "host": cloud.hosts.all(),
    }
    return {kind: {row["id"]: row.get("name") or row["id"] for row in rows[kind]} for kind in ADDERS}
