"""OS::Barbican::GenericContainer"""

from setpoint.model.schema import Property
from setpoint.model.values import Properties, Value
from setpoint.resources.barbican.base import TEXT
from setpoint.resources.barbican.containers import Container

_ENTRY = {
    "name": Property("string", required=True),
    "ref": Property("string", required=True, refers_to="barbican.secret"),
}


class GenericContainer(Container):
    """Any secrets, each under a name."""

    name = "OS::Barbican::GenericContainer"
    properties = {"name": TEXT, "secrets": Property("list", items=Property("map", properties=_ENTRY))}
    container_type = "generic"

    def secrets(self, properties: Properties) -> list[tuple[Value, Value]]:
        entries = properties["secrets"] if isinstance(properties["secrets"], list) else []
        return [(entry["name"], entry["ref"]) for entry in entries if isinstance(entry, dict)]
