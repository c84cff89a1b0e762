"""OS::Neutron::Segment"""

from collections.abc import Iterable, Sequence

from setpoint.model.capabilities import Naming
from setpoint.model.removals import Usage
from setpoint.model.resource_type import Objection
from setpoint.model.schema import Property, Range
from setpoint.model.steps import ReadContext, State
from setpoint.model.values import Properties
from setpoint.resources.neutron import carriers
from setpoint.resources.neutron.base import DESCRIPTION, NAME, NeutronType
from setpoint.resources.rest_finders import InDescription

_HIGHEST_VLAN = 4094


class Segment(NeutronType, Naming):
    """A further layer-2 part of a network."""

    name = "OS::Neutron::Segment"
    extension = "segment"
    administrative = True
    properties = {
        "network": Property(
            "string", "The network that the segment is part of.", required=True, refers_to="neutron.network"
        ),
        "network_type": Property(
            "string",
            "How the traffic is carried, such as `flat` or `vlan`.",
            required=True,
            constraints=carriers.NETWORK_TYPES,
        ),
        "physical_network": Property(
            "string", "The site's name for the wiring that a flat or VLAN segment uses."
        ),
        "segmentation_id": Property("integer", "The VLAN tag or tunnel id.", constraints=[Range(min=1)]),
        "name": NAME,
        "description": DESCRIPTION,
    }
    provides = "neutron.segment"
    path, envelope = "/segments", "segment"
    carries_traffic = True
    finder = InDescription()
    blanks = {"description": ""}

    def check(self, properties: Properties) -> Iterable[Objection]:
        yield from carriers.check(properties, without_wire=carriers.TUNNELS)
        kind, number = properties["network_type"], properties["segmentation_id"]
        if kind in ("flat", "vlan") and properties["physical_network"] is None:
            yield Objection(f"A {kind} segment needs 'physical_network'")
        if kind == "vlan" and number is None:
            yield Objection("A vlan segment needs 'segmentation_id'")
        if kind == "vlan" and isinstance(number, int) and number > _HIGHEST_VLAN:
            yield Objection(f"A VLAN's number is at most {_HIGHEST_VLAN}", ("segmentation_id",))

    def delete_first(self, old: State, properties: Properties) -> bool:
        return carriers.may_clash(old.properties, properties)

    async def usages(self, context: ReadContext) -> Sequence[Usage]:
        query = {"network_id": context.properties["network"]}
        subnets = await context.cloud.network.listing("/subnets", "subnets", query)
        return [
            Usage(f"subnet {each['id']}", (each["id"],))
            for each in subnets
            if each.get("segment_id") == context.id
        ]
