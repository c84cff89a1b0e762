"""The events of a stack, or of one resource."""

from itertools import chain

from starlette.responses import Response

from setpoint.api.call import Call
from setpoint.api.discretion import about_stack
from setpoint.api.dispatch import STACK, Routes
from setpoint.api.errors import Refused
from setpoint.api.paging import States, limited, listing, page_of, sort_keys
from setpoint.api.routes.resources import RESOURCE
from setpoint.api.views.events import EventFilter, StackEvents, event_details, event_summary, place_of
from setpoint.engine.views.stack_view import StackView
from setpoint.model.values import Json

route = Routes()


@route("GET", f"{STACK}/events", "events:index")
@route("GET", f"{RESOURCE}/events", "events:index")
async def index(call: Call) -> Response:
    depth, name = call.query.number("nested_depth") or 0, call.path.get("resource_name")
    keys = sort_keys(call, ("event_time", "resource_type"))
    page, names = page_of(call, ascending=bool(keys)), set(call.among("resource_name"))
    wanted = EventFilter(
        {name} if name else names,
        set(call.among("resource_type")),
        States.asked(call, "resource_status", "resource_action"),
    )

    def answer(stack_view: StackView) -> Response:
        marker = place_of(call.query.text("marker") or "", stack_view)
        events = StackEvents(list(stack_view.descend(depth)))
        found = limited(events.listed(wanted, page, marker, by_type=keys[:1] == ["resource_type"]), page)
        if name:
            if (names and name not in names) or (first := next(found, None)) is None:
                raise Refused(404, f"The resource {name} has no such events.")
            found = chain([first], found)
        discretion, asked_of = about_stack(call, stack_view.engine), stack_view if depth else None
        return listing(call, "events", (event_summary(call, each, discretion, asked_of) for each in found))

    return await call.view(answer, deleted=True)


@route("GET", f"{RESOURCE}/events/{{event_id}}", "events:show")
async def show(call: Call) -> Json:
    def find(stack_view: StackView) -> Json:
        place = place_of(call.path["event_id"], stack_view)
        shown = StackEvents([stack_view]).at(place) if place else None
        if shown is None or shown.name != call.path["resource_name"]:
            raise Refused(404, f"The resource has no event {call.path['event_id']}.")
        return event_details(call, shown, about_stack(call, stack_view.engine))

    return {"event": await call.view(find, deleted=True)}
