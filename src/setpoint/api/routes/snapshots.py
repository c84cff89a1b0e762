"""Stack snapshots."""

from collections.abc import Iterable

from starlette.responses import Response

from setpoint.api.call import Call
from setpoint.api.discretion import about_stack
from setpoint.api.dispatch import STACK, Routes
from setpoint.api.environments import masked, merged_environment
from setpoint.api.errors import not_found, over_limit
from setpoint.api.paging import listing
from setpoint.api.routes.changes import require_root
from setpoint.api.submission import files_of
from setpoint.api.views.stacks import template_data
from setpoint.api.wording import explained
from setpoint.engine.operations import delete_snapshot, take_snapshot
from setpoint.engine.operations import restore as restoring
from setpoint.engine.views.stack_view import StackView
from setpoint.model.bundle import Bundle
from setpoint.model.operations import Operation, StackSnapshot
from setpoint.model.values import Json, timestamp
from setpoint.template.library import Library

route = Routes()

_SNAPSHOT = f"{STACK}/snapshots/{{snapshot_id}}"
_MOST = 32


def _all(stack_view: StackView) -> Iterable[StackSnapshot]:
    return [] if stack_view.parent else take_snapshot.snapshots_of(stack_view.engine)


def _named(call: Call, stack_view: StackView) -> StackSnapshot:
    for snapshot in _all(stack_view):
        if snapshot.id == call.path["snapshot_id"]:
            return snapshot
    raise not_found("Snapshot", call.path["snapshot_id"])


def _summary(snapshot: StackSnapshot) -> dict[str, Json]:
    return {
        "id": snapshot.id,
        "name": snapshot.name,
        "action": "CREATE",
        "status": snapshot.status,
        "status_reason": snapshot.reason,
        "creation_time": timestamp(snapshot.created_at),
        "data": None,
    }


def _details(call: Call, stack_view: StackView, snapshot: StackSnapshot) -> dict[str, Json]:
    if snapshot.bundle is None:
        return _summary(snapshot)
    library = Library(bundle := snapshot.bundle, stack_view.engine.catalog)
    discretion = about_stack(call, stack_view.engine)
    [text] = discretion.files(bundle, [bundle.template]).values()
    data = {
        "id": stack_view.root.id,
        "name": stack_view.root.name,
        "project_id": stack_view.root.project_id,
        "template": template_data(bundle.template, text, discretion),
        "files": discretion.files(bundle, files_of(bundle)),
        "environment": discretion.environment(masked(merged_environment(library), library), library),
        "resources": {
            path: {
                "name": path,
                "type": entry["kind"],
                "resource_data": discretion.value(entry.get("properties", {})),
            }
            for path, entry in snapshot.resources.items()
        },
    }
    return _summary(snapshot) | {"data": data}


@route("POST", f"{STACK}/snapshots", "stacks:snapshot")
async def create(call: Call) -> Json:
    def admit(stack_view: StackView) -> Operation:
        require_root(stack_view, "saved")
        if sum(1 for _ in _all(stack_view)) >= _MOST and not call.is_admin:
            raise over_limit(f"The stack has reached its limit of {_MOST} snapshots.")
        return take_snapshot.admit(stack_view.engine, call.body.text("name"))

    return _summary(take_snapshot.to_be_taken(await call.submit(admit)))


@route("GET", f"{STACK}/snapshots", "stacks:list_snapshots")
async def index(call: Call) -> Response:
    def answer(stack_view: StackView) -> Response:
        return listing(call, "snapshots", (_details(call, stack_view, each) for each in _all(stack_view)))

    return await call.view(answer)


@route("GET", _SNAPSHOT, "stacks:show_snapshot")
async def show(call: Call) -> Json:
    return {
        "snapshot": await call.view(lambda stack_view: _details(call, stack_view, _named(call, stack_view)))
    }


@route("DELETE", _SNAPSHOT, "stacks:delete_snapshot")
async def delete(call: Call) -> Response:
    await call.submit(lambda stack_view: delete_snapshot.admit(stack_view.engine, _named(call, stack_view)))
    return Response(status_code=204)


@route("POST", f"{_SNAPSHOT}/restore", "stacks:restore_snapshot")
async def restore(call: Call) -> Response:
    async def admit(stack_view: StackView) -> Operation:
        snapshot = _named(call, stack_view)
        with explained(call, snapshot.bundle or Bundle("", {})):
            return await restoring.admit(call.restricted(stack_view.engine), snapshot)

    await call.submit(admit)
    return Response(status_code=202)
