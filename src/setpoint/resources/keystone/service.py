"""OS::Keystone::Service"""

from collections.abc import Sequence

from setpoint.model.removals import Cascaded
from setpoint.model.schema import Property
from setpoint.model.steps import ReadContext
from setpoint.resources.keystone.base import ENABLED, TEXT, KeystoneType


class Service(KeystoneType):
    """A service in the catalog."""

    name = "OS::Keystone::Service"
    properties = {
        "name": TEXT.described("The service's name, such as `nova`, generated if left out."),
        "description": TEXT.described("A note on the service."),
        "type": Property(
            "string", "What clients look the service up by, such as `compute`.", required=True, updatable=True
        ),
        "enabled": ENABLED.described("Whether the catalog shows the service and its endpoints."),
    }
    provides = "keystone.service"
    path, envelope = "/services", "service"

    async def cascade(self, context: ReadContext) -> Sequence[Cascaded]:
        endpoints = await self.api(context.cloud).listing(
            "/endpoints", "endpoints", {"service_id": context.id}
        )
        return [Cascaded("endpoint", each["id"], own=False) for each in endpoints]
