"""OS::Designate::Zone"""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from setpoint.model.capabilities import Naming
from setpoint.model.capture import Found, Project, UniqueName
from setpoint.model.removals import Cascaded
from setpoint.model.resource_type import Objection
from setpoint.model.schema import AllowedValues, Attribute, Length, Property
from setpoint.model.steps import ReadContext, State
from setpoint.model.values import Json, Properties
from setpoint.resources.designate.base import DESCRIPTION, TTL, DesignateType
from setpoint.resources.rest_capturing import changed
from setpoint.resources.rest_finders import ByUniqueKey

_NEEDS = {"PRIMARY": "email", "SECONDARY": "primaries"}


class Zone(DesignateType, Naming):
    """A DNS zone, kept here or copied from its primary servers."""

    name = "OS::Designate::Zone"
    properties = {
        "name": Property(
            "string", "The zone's domain, with its final dot.", required=True, constraints=[Length(max=255)]
        ),
        "type": Property(
            "string",
            "Whether the records are kept here, or copied from `primaries`.",
            default="PRIMARY",
            constraints=[AllowedValues([*_NEEDS])],
        ),
        "email": Property(
            "string",
            "The contact in the SOA record, which a `PRIMARY` zone needs.",
            updatable=True,
            no_effect="a SECONDARY zone takes it from its primaries",
            no_effect_if=lambda zone: zone["type"] == "SECONDARY",
        ),
        "ttl": TTL,
        "description": DESCRIPTION,
        "primaries": Property(
            "list",
            "The name servers from which a `SECONDARY` zone is copied.",
            updatable=True,
            no_effect="only a SECONDARY zone has primaries",
            no_effect_if=lambda zone: zone["type"] == "PRIMARY",
        ),
        "masters": Property(
            "list",
            "An old spelling of `primaries`.",
            updatable=True,
            status="deprecated",
            moves_to="primaries",
        ),
        "attributes": Property("map", "Hints by which Designate picks a pool of name servers."),
    }
    attributes = {
        "serial": Attribute(
            "string",
            "The present serial number in the SOA record.",
            live=True,
            follows=["email", "ttl", "description"],
        )
    }
    provides = "designate.zone"
    path, update_method = "/zones", "patch"
    finder = ByUniqueKey("name")
    renamed = {"primaries": "masters"}
    blanks = {"description": None}
    # ERROR means that name servers lack a change. Designate tries again, and the records are safe.
    survives_error = True

    def check(self, properties: Properties) -> Iterable[Objection]:
        if (key := _NEEDS.get(properties["type"])) and not properties[key]:
            yield Objection(f"A {properties['type']} zone needs '{key}'")

    def loses_data(self, state: State) -> str | None:
        return "every record in the zone" if state.properties["type"] == "PRIMARY" else None

    async def cascade(self, context: ReadContext) -> Sequence[Cascaded]:
        """The zone's record sets, except the two that Designate keeps. A secondary zone has only copies."""
        if context.properties["type"] != "PRIMARY" or not (zone := await self.fetch_or_none(context)):
            return ()
        if zone.get("action") == "DELETE":  # Designate no longer lists them.
            return ()
        sets = await self.api(context.cloud).listing(f"{self.url(context.id)}/recordsets", "recordsets")
        return [
            Cascaded("record set", each["id"], own=False, holds_data=True)
            for each in sets
            if each.get("action") != "DELETE"
            and not (each["name"] == zone["name"] and each["type"] in ("SOA", "NS"))
        ]

    def agrees(self, key: str, live: Json, wanted: Json) -> bool:
        if key == "primaries":  # Designate leaves out the usual port.
            wanted = [str(server).removesuffix(":53") for server in wanted]
        return super().agrees(key, live, wanted)

    async def found(self, project: Project, item: Json, plain: Found) -> Found | None:
        is_primary = item["type"] == "PRIMARY"
        copied = {} if is_primary else dict.fromkeys(("email", "ttl"))
        properties = changed(plain, name=UniqueName(item["name"]), attributes=None, **copied)
        return None if item.get("action") == "DELETE" else replace(plain, properties=properties)
