"""OS::Blazar::Lease"""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from setpoint.model.capture import Found, Project
from setpoint.model.cloud import Cloud, CloudError
from setpoint.model.marks import Listed
from setpoint.model.removals import Cascaded
from setpoint.model.schema import AllowedPattern, Attribute, Property
from setpoint.model.steps import Blocked, Context, ReadContext, State
from setpoint.model.values import Json, Properties, Value
from setpoint.resources.blazar import reservations
from setpoint.resources.capturing import without_defaults
from setpoint.resources.rest import RestType
from setpoint.resources.rest_capturing import changed
from setpoint.resources.rest_fields import satisfies
from setpoint.resources.rest_finders import AmongNewcomers

_DATE = [AllowedPattern(r"\d{4}-\d{2}-\d{2}\s\d{2}:\d{2}")]
_OWN_EVENTS = ("start_lease", "before_end_lease", "end_lease")
_EVENT = {
    "event_type": Property("string", "The name of the event.", required=True),
    "time": Property("string", "When it happens, in UTC, as `2030-01-31 18:00`.", required=True),
}


class Lease(RestType):
    """Hosts, or room for servers, reserved for a time. When that ends, Blazar deletes the servers."""

    name = "OS::Blazar::Lease"
    properties = {
        "name": Property("string", "The lease's name.", required=True),
        "start_date": Property(
            "string", "When it starts, in UTC, as `2030-01-31 18:00`.", required=True, constraints=_DATE
        ),
        "end_date": Property(
            "string", "When it ends, and its servers are deleted.", required=True, constraints=_DATE
        ),
        "before_end_date": Property(
            "string", "When each reservation's `before_end` is done.", constraints=_DATE
        ),
        "reservations": Property(
            "list", "What is reserved.", required=True, items=Property("map", properties=reservations.SCHEMA)
        ),
        "events": Property(
            "list",
            "Events besides those that Blazar adds.",
            default=[],
            items=Property("map", properties=_EVENT),
        ),
    }
    attributes = {
        "name": Attribute("string", "The lease's name."),
        "start_date": Attribute("string", "When it starts.", live=True),
        "end_date": Attribute("string", "When it ends.", live=True),
        "created_at": Attribute("string", "When it was made."),
        "updated_at": Attribute("string", "When it last changed.", live=True),
        "status": Attribute("string", "Such as `PENDING`, `ACTIVE` or `TERMINATED`.", live=True),
        "degraded": Attribute(
            "boolean", "Whether some of what it reserved has failed or been swapped.", live=True
        ),
        "user_id": Attribute("string", "The user who made it."),
        "project_id": Attribute("string", "The project that owns it."),
        "trust_id": Attribute("string", "The trust with which Blazar acts for that user."),
        "reservations": Attribute(
            "list", "Each reservation with its id, in the template's order.", live=True
        ),
        "events": Attribute("list", "Each event with its time and status.", live=True),
    }
    service, path, envelope = "reservation", "/leases", "lease"
    finder = AmongNewcomers("name")
    pending = frozenset({"CREATING", "STARTING", "UPDATING", "TERMINATING", "DELETING"})
    survives_error = True

    def wrapped(self, body: Json) -> Json:
        """Only answers have an envelope."""
        return body

    def body(self, state: State, properties: Properties) -> dict[str, Json]:
        wanted = [reservations.requested(each) for each in properties["reservations"]]
        return {**super().body(state, properties), "reservations": wanted}

    def loses_data(self, state: State) -> str | None:
        """Others may take what was reserved, and Blazar makes no lease that starts in the past."""
        is_held = state.physical_id and state.observed.get("status") != "TERMINATED"
        return "what it has reserved" if is_held else None

    def agrees(self, key: str, live: Json, wanted: Json) -> bool:
        if key == "events":
            live = _added_events(live)
        return super().agrees(key, _minute(live) if key.endswith("_date") else live, wanted)

    def attribute(self, state: State, name: str) -> Value:
        if name != "reservations":
            return super().attribute(state, name)
        # Blazar lists them in no particular order, and templates pick one by its index.
        left, ordered = sorted(state.observed.get(name) or (), key=lambda each: each["id"]), []
        for wanted in map(reservations.requested, state.properties[name]):
            if match := next((each for each in left if satisfies(each, wanted)), None):
                left.remove(match)
                ordered.append(match)
        return [*ordered, *left]

    async def candidates(self, context: ReadContext, filters: Mapping[str, Json]) -> list[Json]:
        return await self._of_project(context.cloud)

    async def existing(self, cloud: Cloud) -> Sequence[Listed]:
        return [Listed(each["id"], each["name"]) for each in await self._of_project(cloud)]

    async def _of_project(self, cloud: Cloud) -> list[Json]:
        """Blazar has no filters, and lists every project's leases to an administrator."""
        return [each for each in await self.listing(cloud) if each["project_id"] == cloud.login.project_id]

    async def cascade(self, context: ReadContext) -> Sequence[Cascaded]:
        lease = await self.fetch_or_none(context)
        servers = await reservations.servers_on(context.cloud, lease) if lease else ()
        return [Cascaded("server", each, own=False, holds_data=True) for each in servers]

    async def found(self, project: Project, item: Json, plain: Found) -> Found | None:
        start = _minute(item["start_date"])
        times = [_minute(each["time"]) for each in item["events"] if each["event_type"] == "before_end_lease"]
        live = sorted(item["reservations"], key=lambda each: (str(reservations.requested(each)), each["id"]))
        wanted = [reservations.requested(each) for each in live]
        # Blazar makes these for a reservation, and deletes them with it.
        parts = {
            each[key]: ["reservations", index, key]
            for index, each in enumerate(live)
            for key in ("flavor_id", "server_group_id")
            if each.get(key)
        }
        properties = changed(
            plain,
            start_date=start,
            end_date=_minute(item["end_date"]),
            before_end_date=next((each for each in times if each > start), None),
            reservations=without_defaults(self.properties["reservations"], wanted),
            events=_added_events(item["events"]) or None,
        )
        is_over = item["status"] == "TERMINATED"
        return None if is_over else replace(plain, properties=properties, attributes=parts)

    async def meaning(self, context: Context, error: CloudError, deleting: bool) -> Exception:
        """Blazar gives this refusal the status 500."""
        return Blocked(str(error)) if "Not enough hosts available" in error.message else error

    async def delete(self, context: Context) -> None:
        """A server is never left to Blazar, which would not spare its volumes or take its snapshot."""

        def is_still(lease: Json) -> bool:
            return lease is None or lease["status"] not in self.pending

        lease = await self.fetch_or_none(context) if context.physical_id else None
        if not is_still(lease):
            lease = await self.wait_for(context, is_still, "ready for deletion")
        if lease and (servers := await reservations.servers_on(context.cloud, lease)):
            raise Blocked(f"Blazar would delete the servers that still run on it: {', '.join(servers)}")
        await super().delete(context)


def _minute(moment: Json) -> str:
    """A time as a template writes it."""
    return str(moment)[:16].replace("T", " ")


def _added_events(events: Sequence[Json]) -> list[Json]:
    added = (each for each in events if each["event_type"] not in _OWN_EVENTS)
    return sorted(
        ({"event_type": each["event_type"], "time": _minute(each["time"])} for each in added), key=str
    )
