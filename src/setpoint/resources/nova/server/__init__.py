"""OS::Nova::Server."""

from collections.abc import Iterable

from setpoint.model.resource_type import Objection, ResourceType
from setpoint.model.values import Properties
from setpoint.resources.nova.server import rules, schema


class Server(ResourceType):
    name = "OS::Nova::Server"
    properties = schema.PROPERTIES
    attributes = schema.ATTRIBUTES
    provides = "nova.server"
    name_limit = 53
    can_snapshot = True

    def check(self, properties: Properties) -> Iterable[Objection]:
        return rules.check(properties)

    def unsupported(self, properties: Properties, update_policy: Properties) -> Iterable[Objection]:
        return rules.unsupported(properties)
