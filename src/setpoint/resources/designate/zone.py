"""OS::Designate::Zone"""

from collections.abc import Iterable

from setpoint.model.resource_type import Objection
from setpoint.model.schema import AllowedValues, Attribute, Length, Property
from setpoint.model.steps import State
from setpoint.model.values import Json, Properties
from setpoint.resources.designate.base import DESCRIPTION, TTL, DesignateType
from setpoint.resources.rest_finders import ByUniqueKey

_NEEDS = {"PRIMARY": "email", "SECONDARY": "primaries"}


class Zone(DesignateType):
    """A DNS zone, kept here or copied from its primary servers."""

    name = "OS::Designate::Zone"
    properties = {
        "name": Property("string", required=True, constraints=[Length(max=255)]),
        "type": Property("string", default="PRIMARY", constraints=[AllowedValues([*_NEEDS])]),
        "email": Property("string", updatable=True),
        "ttl": TTL,
        "description": DESCRIPTION,
        "primaries": Property("list", updatable=True),
        "masters": Property("list", updatable=True, status="deprecated", moves_to="primaries"),
        "attributes": Property("map"),
    }
    attributes = {"serial": Attribute("string", live=True, follows=["email", "ttl", "description"])}
    provides = "designate.zone"
    path, update_method = "/zones", "patch"
    finder = ByUniqueKey("name")
    renamed = {"primaries": "masters"}
    blanks = {"description": None}

    def check(self, properties: Properties) -> Iterable[Objection]:
        if (key := _NEEDS.get(properties["type"])) and not properties[key]:
            yield Objection(f"A {properties['type']} zone needs '{key}'")

    def loses_data(self, state: State) -> str | None:
        return "every record in the zone" if state.properties["type"] == "PRIMARY" else None

    def broken(self, state: State) -> str | None:
        """ERROR means that name servers lack a change. Designate tries again, and the records are safe."""
        return None if state.made else super().broken(state)

    def agrees(self, key: str, live: Json, wanted: Json) -> bool:
        if key == "primaries":  # Designate leaves out the usual port.
            wanted = [str(server).removesuffix(":53") for server in wanted]
        return super().agrees(key, live, wanted)
