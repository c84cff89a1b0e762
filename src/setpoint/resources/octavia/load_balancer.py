"""OS::Octavia::LoadBalancer"""

from collections.abc import Sequence
from dataclasses import replace

from setpoint.model.capabilities import Naming
from setpoint.model.capture import AddressOf, Found, OwnAddress, Project
from setpoint.model.removals import Usage
from setpoint.model.schema import Attribute, Property
from setpoint.model.steps import Context, ReadContext, State, Update
from setpoint.model.values import Json, Properties
from setpoint.resources.octavia import versions
from setpoint.resources.octavia.base import DESCRIPTION, IP_ADDRESS, ON, TEXT, BalancerPart, may_stay
from setpoint.resources.rest_capturing import changed
from setpoint.resources.rest_fields import may_equal


class LoadBalancer(BalancerPart, Naming):
    """A virtual IP address, on which listeners take traffic."""

    name = "OS::Octavia::LoadBalancer"
    properties = {
        "name": TEXT.described("The load balancer's name, generated if left out."),
        "description": DESCRIPTION,
        "provider": Property("string", "The driver that implements it, such as `amphora` or `ovn`."),
        "vip_address": IP_ADDRESS.described(
            "A particular address on `vip_subnet`; otherwise a free one is picked."
        ),
        "vip_subnet": Property(
            "string", "The subnet on which it takes traffic.", required=True, refers_to="neutron.subnet"
        ),
        "admin_state_up": ON,
        "tenant_id": Property(
            "string", "The project to make it for, as an administrator.", refers_to="keystone.project"
        ),
        "flavor": Property(
            "string",
            "The Octavia flavor, which sets such things as its size and redundancy.",
            refers_to="octavia.flavor",
            requires=versions.FLAVORS,
        ),
        "availability_zone": Property(
            "string",
            "The Octavia availability zone to run in.",
            refers_to="octavia.availabilityzone",
            requires=versions.ZONES,
        ),
    }
    attributes = {
        "vip_address": Attribute("string", "The address that clients connect to."),
        "vip_port_id": Attribute(
            "string", "The id of the Neutron port with that address, for a floating IP."
        ),
        "vip_subnet_id": Attribute("string", "The id of the subnet of that address."),
        "pools": Attribute("list", "The pools that it has now, each a map with an `id`.", live=True),
        "flavor_id": Attribute("string", "The id of its Octavia flavor, if any."),
    }
    provides, survives_error = "octavia.loadbalancer", True
    carries_traffic = True
    path, envelope, quota = "/lbaas/loadbalancers", "loadbalancer", "network.port"
    renamed = {**BalancerPart.renamed, "availability_zone": "availability_zone"}

    async def balancer(self, context: Context) -> str | None:
        return context.physical_id

    async def settle(self, context: Context, item: Json, update: Update | None) -> Json:
        return item

    async def usages(self, context: ReadContext) -> Sequence[Usage]:
        """The listeners and pools. The deletion never cascades, since they may be somebody else's."""
        balancer = await self.fetch_or_none(context) or {}
        parts = ((noun, each["id"]) for noun in ("pool", "listener") for each in balancer.get(f"{noun}s", ()))
        return [Usage(f"{noun} {part_id}", (part_id,)) for noun, part_id in parts]

    def delete_first(self, old: State, properties: Properties) -> bool:
        held = old.observed.get("vip_address")
        return may_equal(held, properties["vip_address"]) and may_stay(old, properties, "vip_subnet")

    async def found(self, project: Project, item: Json, plain: Found) -> Found | None:
        address = OwnAddress(item["vip_address"], item["vip_subnet_id"])
        attributes = {
            item["vip_port_id"]: ("vip_port_id",),
            AddressOf(address.address, item["vip_port_id"]).key: ("vip_address",),
        }
        properties = changed(plain, vip_address=address)
        return replace(
            plain, properties=properties, attributes=attributes, outputs={"address": "vip_address"}
        )
