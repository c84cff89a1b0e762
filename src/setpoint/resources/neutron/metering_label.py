"""OS::Neutron::MeteringLabel"""

from collections.abc import Sequence

from setpoint.model.capabilities import Naming
from setpoint.model.removals import Cascaded
from setpoint.model.schema import Attribute, Property
from setpoint.model.steps import ReadContext
from setpoint.resources.neutron.base import NeutronType
from setpoint.resources.rest_finders import InDescriptionForGood


class MeteringLabel(NeutronType, Naming):
    """A counter of routed traffic. It can never be changed, so the token stays in its description."""

    name = "OS::Neutron::MeteringLabel"
    administrative = True
    extension = "metering"
    properties = {
        "name": Property("string", "The label's name, generated if left out."),
        "description": Property("string", "A note on the label."),
        "shared": Property("boolean", "Whether it counts on the routers of every project.", default=False),
    }
    attributes = {
        "name": Attribute("string", "Its name in Neutron."),
        "description": Attribute("string", "Its description in Neutron."),
        "shared": Attribute("string", "Whether it counts for every project."),
    }
    path, envelope = "/metering/metering-labels", "metering_label"
    finder = InDescriptionForGood(by_project=True)

    async def cascade(self, context: ReadContext) -> Sequence[Cascaded]:
        path, query = "/metering/metering-label-rules", {"metering_label_id": context.id}
        rules = await context.cloud.network.listing(path, "metering_label_rules", query)
        return [Cascaded("metering rule", rule["id"]) for rule in rules]

    def is_captured(self) -> bool:
        return True
