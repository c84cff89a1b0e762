"""OS::Octavia::PoolMember"""

from setpoint.model.schema import Custom, Property, Range
from setpoint.model.steps import State
from setpoint.model.values import Properties
from setpoint.resources.octavia.base import IP_ADDRESS, ON, PORT, BalancerPart, may_stay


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
