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
from setpoint.engine.views.survey import Survey
from setpoint.model.bundle import Bundle
from setpoint.model.operations import Checkpoint, Operation
from setpoint.model.values import Json, timestamp
from setpoint.template.library import Library

route = Routes()

_SNAPSHOT = f"{STACK}/snapshots/{{snapshot_id}}"
_MOST = 32


def _all(survey: Survey) -> Iterable[Checkpoint]:
    return [] if survey.parent else take_snapshot.snapshots_of(survey.setting)


def _named(call: Call, survey: Survey) -> Checkpoint:
    for checkpoint in _all(survey):
        if checkpoint.id == call.path["snapshot_id"]:
            return checkpoint
    raise not_found("Snapshot", call.path["snapshot_id"])


def _summary(checkpoint: Checkpoint) -> dict[str, Json]:
    return {
        "id": checkpoint.id,
        "name": checkpoint.name,
        "action": "CREATE",
        "status": checkpoint.status,
        "status_reason": checkpoint.reason,
        "creation_time": timestamp(checkpoint.created_at),
        "data": None,
    }


def _details(call: Call, survey: Survey, checkpoint: Checkpoint) -> dict[str, Json]:
    if checkpoint.bundle is None:
        return _summary(checkpoint)
    library = Library(bundle := checkpoint.bundle, survey.setting.catalog)
    discretion = about_stack(call, survey.setting)
    [text] = discretion.files(bundle, [bundle.template]).values()
    data = {
        "id": survey.root.id,
        "name": survey.root.name,
        "project_id": survey.root.project_id,
        "template": template_data(bundle.template, text, discretion),
        "files": discretion.files(bundle, files_of(bundle)),
        "environment": discretion.environment(masked(merged_environment(library), library), library),
        "resources": {
            path: {
                "name": path,
                "type": entry["kind"],
                "resource_data": discretion.value(entry.get("properties", {})),
            }
            for path, entry in checkpoint.resources.items()
        },
    }
    return _summary(checkpoint) | {"data": data}


@route("POST", f"{STACK}/snapshots", "stacks:snapshot")
async def create(call: Call) -> Json:
    def admit(survey: Survey) -> Operation:
        require_root(survey, "saved")
        if sum(1 for _ in _all(survey)) >= _MOST and not call.is_admin:
            raise over_limit(f"The stack has reached its limit of {_MOST} snapshots.")
        return take_snapshot.admit(survey.setting, call.body.text("name"))

    return _summary(take_snapshot.to_be_taken(await call.submit(admit)))


@route("GET", f"{STACK}/snapshots", "stacks:list_snapshots")
async def index(call: Call) -> Response:
    def answer(survey: Survey) -> Response:
        return listing(call, "snapshots", (_details(call, survey, each) for each in _all(survey)))

    return await call.view(answer)


@route("GET", _SNAPSHOT, "stacks:show_snapshot")
async def show(call: Call) -> Json:
    return {"snapshot": await call.view(lambda survey: _details(call, survey, _named(call, survey)))}


@route("DELETE", _SNAPSHOT, "stacks:delete_snapshot")
async def delete(call: Call) -> Response:
    await call.submit(lambda survey: delete_snapshot.admit(survey.setting, _named(call, survey)))
    return Response(status_code=204)


@route("POST", f"{_SNAPSHOT}/restore", "stacks:restore_snapshot")
async def restore(call: Call) -> Response:
    async def admit(survey: Survey) -> Operation:
        checkpoint = _named(call, survey)
        with explained(call, checkpoint.bundle or Bundle("", {})):
            return await restoring.admit(call.restricted(survey.setting), checkpoint)

    await call.submit(admit)
    return Response(status_code=202)
