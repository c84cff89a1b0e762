"""What tap services and tap flows have in common."""

import asyncio

from setpoint.model.capabilities import Naming
from setpoint.model.cloud import Cloud
from setpoint.model.removals import Cascaded
from setpoint.model.schema import Property
from setpoint.model.steps import State
from setpoint.model.values import Json, Properties
from setpoint.resources.neutron.base import NeutronType
from setpoint.resources.neutron.lookups import Lookup

LABELS = {
    "name": Property("string", "Its name in Neutron, generated if empty.", default="", updatable=True),
    "description": Property("string", "A note that Neutron keeps with it.", default="", updatable=True),
}
_FLOWS = Lookup("/taas/tap_flows", "tap_flows", "source_port")
_SERVICES = Lookup("/taas/tap_services", "tap_services", "port_id")


async def flows(cloud: Cloud, **query: str) -> list[Cascaded]:
    found = await cloud.network.listing("/taas/tap_flows", "tap_flows", query)
    return [Cascaded("tap flow", each["id"]) for each in found]


async def taps_of_port(cloud: Cloud, port: str) -> list[Cascaded]:
    """What Neutron deletes with a port: the flows from it, and the services on it with their flows."""
    if not await cloud.has_extension("taas"):
        return []
    outgoing, services = await asyncio.gather(_FLOWS.find(cloud, port), _SERVICES.find(cloud, port))
    found = [Cascaded("tap flow", each["id"]) for each in outgoing]
    for service in services:
        found += [Cascaded("tap service", service["id"]), *await flows(cloud, tap_service_id=service["id"])]
    return list(dict.fromkeys(found))


class Tap(NeutronType, Naming):
    """It is `DOWN` until the agent of its port's host has set it up, and `INACTIVE` if that failed."""

    extension, deletes_slowly = "taas", True
    pending, failed = frozenset({"DOWN"}), frozenset({"ERROR", "INACTIVE"})

    def body(self, state: State, properties: Properties) -> dict[str, Json]:
        """It takes no tags, so a generated name may be all that shows its stack."""
        return super().body(state, {**properties, "name": properties["name"] or None})
