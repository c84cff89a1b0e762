"""The events of a stack, or of one resource."""

from setpoint.api.call import Call
from setpoint.api.discretion import about_stack
from setpoint.api.dispatch import STACK, Routes
from setpoint.api.errors import Refused
from setpoint.api.paging import Getter, filtered, in_state, is_ascending, paged
from setpoint.api.routes.resources import RESOURCE
from setpoint.api.views.events import Shown, event_details, event_summary, place_of, shown_events
from setpoint.engine.views.survey import Survey
from setpoint.model.values import Json

route = Routes()

_FILTERS: dict[str, Getter[Shown]] = {
    "resource_name": lambda each: each.name,
    "resource_type": lambda each: each.type_name,
}
_SORT_KEYS: dict[str, Getter[Shown]] = {
    "event_time": lambda each: each.place,
    "resource_type": lambda each: each.type_name,
}


@route("GET", f"{STACK}/events", "events:index")
@route("GET", f"{RESOURCE}/events", "events:index")
async def index(call: Call) -> Json:
    depth, name = call.query.number("nested_depth") or 0, call.path.get("resource_name")
    passes = in_state(call, "resource_status", "resource_action")
    # A client that follows an operation asks again and again for what comes after its marker.
    is_following = is_ascending(call, _SORT_KEYS) and "resource_type" not in call.among("sort_keys")

    def listing(survey: Survey) -> list[Json]:
        place = place_of(call.query.text("marker") or "", survey.root.id)
        events = list(shown_events(list(survey.descend(depth)), place if place and is_following else 0))
        marker = next((each for each in events if each.place == place), None)
        wanted = (each for each in events if passes(each.event.state) and name in (None, each.name))
        page = paged(call, filtered(call, wanted, _FILTERS), _SORT_KEYS, lambda each: each.place, marker)
        discretion = about_stack(call, survey.setting)
        return [event_summary(call, each, discretion, survey if depth else None) for each in page]

    if not (shown := await call.view(listing, deleted=True)) and name:
        raise Refused(404, f"The resource {name} has no such events.")
    return {"events": shown}


@route("GET", f"{RESOURCE}/events/{{event_id}}", "events:show")
async def show(call: Call) -> Json:
    def find(survey: Survey) -> Json:
        place = place_of(call.path["event_id"], survey.root.id)
        for each in shown_events([survey], place) if place else ():
            if (each.place, each.name) == (place, call.path["resource_name"]):
                return event_details(call, each, about_stack(call, survey.setting))
        raise Refused(404, f"The resource has no event {call.path['event_id']}.")

    return {"event": await call.view(find, deleted=True)}
