"""OS::Octavia::PoolMember"""

from dataclasses import replace

from setpoint.model.capture import AddressOf, Found, Project
from setpoint.model.schema import Custom, Property, Range
from setpoint.model.steps import State
from setpoint.model.values import Json, Properties
from setpoint.resources.octavia.base import IP_ADDRESS, ON, PORT, BalancerPart, may_stay
from setpoint.resources.rest_capturing import changed


class PoolMember(BalancerPart):
    """An address and port to which a pool sends traffic."""

    name = "OS::Octavia::PoolMember"
    properties = {
        "pool": Property("string", required=True, refers_to="octavia.pool"),
        "address": Property("string", required=True, constraints=[Custom("ip_addr")]),
        "protocol_port": PORT,
        "subnet": Property("string", refers_to="neutron.subnet"),
        "monitor_address": IP_ADDRESS,
        "monitor_port": Property("integer", constraints=[Range(1, 65535)]),
        "weight": Property("integer", default=1, updatable=True, constraints=[Range(0, 256)]),
        "admin_state_up": ON,
        "tags": Property("list", updatable=True),
    }
    path, envelope = "/lbaas/pools/{pool}/members", "member"
    belongs_to = ("pool", "pools")
    blanks = {"tags": []}

    def delete_first(self, old: State, properties: Properties) -> bool:
        return may_stay(old, properties, "pool", "address", "protocol_port")

    async def found(self, project: Project, item: Json, plain: Found) -> Found | None:
        address = AddressOf(item["address"], item.get("subnet_id") or "")
        return replace(plain, properties=changed(plain, address=address))
