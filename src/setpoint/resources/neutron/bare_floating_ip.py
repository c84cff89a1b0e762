"""A floating IP as Nova and EC2 once handed them out: an address, with nothing else to set."""

from setpoint.model.capabilities import Naming
from setpoint.model.steps import Context, State
from setpoint.model.values import Json, Properties
from setpoint.resources.neutron import gateways
from setpoint.resources.neutron.floating_base import FloatingIPType
from setpoint.resources.neutron.floating_ip import FloatingIP


class BareFloatingIP(FloatingIPType, Naming):
    alias_of = FloatingIP.name

    def body(self, state: State, properties: Properties) -> dict[str, Json]:
        return {}

    def in_use(self, state: State) -> bool:
        return bool(state.observed.get("port_id"))

    async def post(self, context: Context, body: Json) -> str:
        network = context.properties.get("pool") or await gateways.sole_external_network(context.cloud)
        return await super().post(context, {**body, "floating_network_id": network})
