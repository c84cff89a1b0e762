"""OS::Octavia::PoolMember"""

from dataclasses import replace

from setpoint.model.capture import AddressOf, Found, Project
from setpoint.model.schema import Custom, Property, Range
from setpoint.model.steps import State
from setpoint.model.values import Json, Properties, Value
from setpoint.resources.octavia.base import IP_ADDRESS, ON, PORT, BalancerPart, may_stay
from setpoint.resources.rest_capturing import changed


class PoolMember(BalancerPart):
    """An address and port to which a pool sends traffic."""

    name = "OS::Octavia::PoolMember"
    properties = {
        "pool": Property("string", "The pool to join.", required=True, refers_to="octavia.pool"),
        "address": Property(
            "string",
            "The IP address that traffic is sent to.",
            required=True,
            constraints=[Custom("ip_addr")],
        ),
        "protocol_port": PORT.described("The port number that traffic is sent to."),
        "subnet": Property(
            "string",
            "The subnet through which the load balancer reaches `address`.",
            refers_to="neutron.subnet",
        ),
        "monitor_address": IP_ADDRESS.described("Where health probes go, if not to `address`."),
        "monitor_port": Property(
            "integer", "The port for health probes, if not `protocol_port`.", constraints=[Range(1, 65535)]
        ),
        "weight": Property(
            "integer",
            "Its share of traffic beside the other members; 0 sends it no new connections.",
            default=1,
            updatable=True,
            constraints=[Range(0, 256)],
        ),
        "admin_state_up": ON,
        "tags": Property("list", "Labels by which members can be filtered.", updatable=True),
    }
    path, envelope = "/lbaas/pools/{pool}/members", "member"
    belongs_to = ("pool", "pools")
    blanks = {"tags": []}

    def knows_attribute(self, name: str) -> bool:
        """A member of LBaaS v2 had two more, which a template that is mapped here may read."""
        return name in ("address", "pool_id") or super().knows_attribute(name)

    def attribute(self, state: State, name: str) -> Value:
        return state.properties["pool"] if name == "pool_id" else super().attribute(state, name)

    def delete_first(self, old: State, properties: Properties) -> bool:
        return may_stay(old, properties, "pool", "address", "protocol_port")

    async def found(self, project: Project, item: Json, plain: Found) -> Found | None:
        address = AddressOf(item["address"], item.get("subnet_id") or "")
        return replace(plain, properties=changed(plain, address=address))
