"""OS::Designate::RecordSet"""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from setpoint.model.capabilities import Naming
from setpoint.model.capture import Found, Project, UniqueName
from setpoint.model.schema import AllowedValues, Length, Property
from setpoint.model.steps import Context, ReadContext, State
from setpoint.model.values import Json, Properties, is_known
from setpoint.resources.designate.base import DESCRIPTION, TTL, DesignateType
from setpoint.resources.rest_capturing import changed
from setpoint.resources.rest_finders import ByUniqueKey, matching_ids
from setpoint.resources.rest_requests import segment

_TYPES = AllowedValues(
    ["A", "AAAA", "CAA", "CERT", "CNAME", "MX", "NAPTR", "NS", "PTR", "SOA", "SPF", "SRV", "SSHFP", "TXT"]
)


class RecordSet(DesignateType, Naming):
    """The records of one name and type in a zone. A name with no final dot is relative to the zone."""

    name = "OS::Designate::RecordSet"
    properties = {
        "zone": Property(
            "string", "The zone that holds the records.", required=True, refers_to="designate.zone"
        ),
        "name": Property(
            "string",
            "The records' DNS name, relative to the zone unless it ends in a dot.",
            constraints=[Length(max=255)],
        ),
        "type": Property("string", "The kind of DNS record.", required=True, constraints=[_TYPES]),
        "records": Property(
            "list", "The data of each record, as in a zone file.", required=True, updatable=True
        ),
        "ttl": TTL,
        "description": DESCRIPTION,
    }
    name_limit = 63
    path = "/zones/{zone}/recordsets"
    finder = ByUniqueKey("name", "type")
    blanks = {"ttl": None, "description": None}

    def body(self, state: State, properties: Properties) -> dict[str, Json]:
        body = super().body(state, properties)
        records = list(dict.fromkeys(map(str, properties["records"] or [])))
        return body | {"name": _in_full(state, body["name"]), "records": records}

    def delete_first(self, old: State, properties: Properties) -> bool:
        """A name has one set of each type, and nothing beside a CNAME."""
        zone, name, kind = (properties[key] for key in ("zone", "name", "type"))
        if not name or (is_known(zone) and zone != old.properties["zone"]):
            return False
        held = _in_full(old, old.properties["name"] or old.physical_name)
        same_name = not is_known(name) or _in_full(old, name).lower() == held.lower()
        kinds = {kind, old.properties["type"]}
        return same_name and (not is_known(kind) or len(kinds) == 1 or "CNAME" in kinds)

    async def prepare(self, context: Context) -> None:
        zone = await self.api(context.cloud).get(f"/zones/{segment(context.properties['zone'])}")
        context.save(zone_name=zone["name"])
        await super().prepare(context)

    async def identify(self, context: ReadContext) -> Sequence[str] | None:
        if not context.properties["name"]:
            return None
        zone = await self.api(context.cloud).get(f"/zones/{segment(context.properties['zone'])}")
        name = str(context.properties["name"])
        fields = {
            "name": name if name.endswith(".") else f"{name}.{zone['name']}",
            "type": context.properties["type"],
        }
        return await matching_ids(self, context, fields)

    async def parent_ids(self, project: Project, key: str) -> Iterable[str]:
        """A secondary zone has only copies."""
        return [each.id for each in await project.found("designate.zone") if "type" not in each.properties]

    async def found(self, project: Project, item: Json, plain: Found) -> Found | None:
        zone, is_apex = item["zone_name"], item["name"] == item["zone_name"]
        if (is_apex and item["type"] in ("SOA", "NS")) or item.get("action") == "DELETE":
            return None
        name = item["name"].removesuffix(f".{zone}")
        properties = changed(
            plain, name=UniqueName(zone) if is_apex else name, records=sorted(item["records"])
        )
        return replace(plain, name=f"{name} {item['type']}", properties=properties, data={"zone_name": zone})


def _in_full(state: State, name: str) -> str:
    zone = state.data.get("zone_name") or state.observed.get("zone_name")
    return name if name.endswith(".") else f"{name}.{zone}"
