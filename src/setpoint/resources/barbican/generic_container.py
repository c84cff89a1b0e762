"""OS::Barbican::GenericContainer"""

from setpoint.model.schema import Property
from setpoint.model.values import Json, Properties, Value
from setpoint.resources.barbican.base import TEXT
from setpoint.resources.barbican.containers import Container
from setpoint.resources.capturing import set_only

_ENTRY = {
    "name": Property("string", "What the secret is called in this container.", required=True),
    "ref": Property("string", "The secret to include.", required=True, refers_to="barbican.secret"),
}


class GenericContainer(Container):
    """Any secrets, each under a name."""

    name = "OS::Barbican::GenericContainer"
    properties = {
        "name": TEXT.described("The container's name, generated if left out."),
        "secrets": Property("list", "The secrets that it holds.", items=Property("map", properties=_ENTRY)),
    }
    container_type = "generic"

    def secrets(self, properties: Properties) -> list[tuple[Value, Value]]:
        entries = properties["secrets"] if isinstance(properties["secrets"], list) else []
        return [(entry["name"], entry["ref"]) for entry in entries if isinstance(entry, dict)]

    def written(self, item: Json) -> dict[str, Value]:
        held = sorted(
            item.get("secret_refs") or (), key=lambda each: (each.get("name") or "", each["secret_ref"])
        )
        return set_only(
            name=item.get("name"),
            secrets=[{"name": each.get("name") or "", "ref": each["secret_ref"]} for each in held],
        )
