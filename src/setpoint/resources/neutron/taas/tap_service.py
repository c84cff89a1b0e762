"""OS::Neutron::TaaS::TapService"""

from collections.abc import Sequence

from setpoint.model.removals import Cascaded
from setpoint.model.schema import Property
from setpoint.model.steps import ReadContext
from setpoint.resources.neutron.taas.base import LABELS, Tap, flows


class TapService(Tap):
    """A port that receives copies of other ports' traffic."""

    name = "OS::Neutron::TaaS::TapService"
    properties = {
        **LABELS,
        "port": Property("string", "The port that gets the copies.", required=True, refers_to="neutron.port"),
    }
    provides = "neutron.taas.tap_service"
    path, envelope = "/taas/tap_services", "tap_service"

    async def cascade(self, context: ReadContext) -> Sequence[Cascaded]:
        return await flows(context.cloud, tap_service_id=context.id)
