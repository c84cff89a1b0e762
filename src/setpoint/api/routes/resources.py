"""Listing and showing resources, and marking one unhealthy."""

from setpoint.api.call import Call
from setpoint.api.discretion import about_stack
from setpoint.api.dispatch import STACK, Routes
from setpoint.api.errors import Refused, bad_request
from setpoint.api.paging import Getter, States, filtered
from setpoint.api.views.resources import resource_details, resource_summary, state_of
from setpoint.engine.operations import mark_unhealthy
from setpoint.engine.state.names import join
from setpoint.engine.state.redaction import shown_id
from setpoint.engine.views.stack_view import Entry, StackView
from setpoint.model.operations import NotNow, Operation
from setpoint.model.records import Status
from setpoint.model.values import Json

route = Routes()

RESOURCE = f"{STACK}/resources/{{resource_name}}"

_FILTERS: dict[str, Getter[Entry]] = {
    "name": lambda entry: entry.name,
    "id": lambda entry: entry.instance and entry.instance.id,
    "physical_resource_id": lambda entry: entry.instance and shown_id(entry.instance),
}
_MARK_SECONDS = 5


def named_entry(call: Call, stack_view: StackView) -> Entry:
    """The resource that the path names."""
    if entry := stack_view.entries.get(name := call.path["resource_name"]):
        return entry
    raise Refused(
        404,
        f"The Resource ({name}) could not be found in Stack {stack_view.record.name}.",
        "ResourceNotFound",
    )


@route("GET", f"{STACK}/resources", "resource:index")
async def index(call: Call) -> Json:
    known = {*_FILTERS, "type", "status", "action", "nested_depth", "with_detail"}
    if unknown := call.query.values.keys() - known:
        raise bad_request(f"Resources cannot be filtered by {', '.join(sorted(unknown))}.")
    show = resource_details if call.query.flag("with_detail") else resource_summary
    depth, types = call.query.number("nested_depth") or 0, call.among("type") or [""]
    passes = States.asked(call, "status", "action").passes

    def listing(top: StackView) -> list[Json]:
        discretion = about_stack(call, top.engine)
        return [
            show(call, stack_view, entry, discretion)
            for stack_view in top.descend(depth)
            for entry in filtered(call, stack_view.entries.values(), _FILTERS)
            if passes(state_of(entry)) and any(part in entry.type_name for part in types)
        ]

    return {"resources": await call.view(listing, deleted=True)}


@route("GET", RESOURCE, "resource:show")
async def show(call: Call) -> Json:
    def details(stack_view: StackView) -> Json:
        entry, discretion = named_entry(call, stack_view), about_stack(call, stack_view.engine)
        return resource_details(call, stack_view, entry, discretion, call.among("with_attr"))

    return {"resource": await call.view(details)}


@route("PATCH", RESOURCE, "resource:mark_unhealthy")
async def mark(call: Call) -> None:
    is_busy = False

    def admit(stack_view: StackView) -> Operation:
        nonlocal is_busy
        body, is_busy = call.body, stack_view.root.status is Status.IN_PROGRESS
        if "mark_unhealthy" not in body or body.values.keys() - {"mark_unhealthy", "resource_status_reason"}:
            raise bad_request("The body must have mark_unhealthy, and may have resource_status_reason.")
        held = (
            each
            for each in stack_view.tree.holders(call.path["resource_name"])
            if each.stack_id == stack_view.record.id
        )
        instance = next(held, None) or named_entry(call, stack_view).instance
        if instance is None:
            raise NotNow("The resource has not been created.")
        reason = body.text("resource_status_reason", 65_535) or "Marked by a user"
        return mark_unhealthy.admit(
            stack_view.engine,
            join(stack_view.path, instance.name),
            unhealthy=body.flag("mark_unhealthy"),
            reason=reason,
        )

    operation = await call.submit(admit)
    if not is_busy:  # Otherwise the mark waits for the running operation, and the caller need not.
        await call.service.wait_for(operation, _MARK_SECONDS)
