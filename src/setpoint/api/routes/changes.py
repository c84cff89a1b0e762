"""Creating, adopting, updating, previewing, deleting and abandoning stacks."""

from contextlib import suppress

from starlette.responses import Response

from setpoint.api.bodies import JsonResponse
from setpoint.api.call import Call
from setpoint.api.dispatch import STACK, Routes
from setpoint.api.errors import not_supported
from setpoint.api.fields import Fields
from setpoint.api.submission import read_bundle, read_map, read_terms
from setpoint.api.views.export import adopted_resources, export_view
from setpoint.api.views.previews import stack_preview, update_preview
from setpoint.api.wording import explained
from setpoint.engine.names import check_stack_name
from setpoint.engine.observer import Observer
from setpoint.engine.operations.orders import Desk, Terms
from setpoint.engine.planning.previews import preview
from setpoint.engine.reading import Setting
from setpoint.engine.views.survey import Survey
from setpoint.model.bundle import Bundle
from setpoint.model.orders import InProgress, Order, StackExists
from setpoint.model.records import Verb
from setpoint.model.values import Json

route = Routes()


def require_root(survey: Survey, what: str) -> None:
    if survey.parent:
        root = survey.root
        raise not_supported(
            f"A nested stack cannot be {what} by itself. Use its root, {root.name} ({root.id})."
        )


async def _new_name(call: Call) -> str:
    check_stack_name(name := await call.aside(lambda: call.body.required("stack_name")))
    return name


@route("POST", "/stacks", "stacks:create")
async def create(call: Call) -> Response:
    url = ""

    async def ask(desk: Desk) -> Order:
        nonlocal url
        url = call.stack_url(desk.setting.tree.root, desk.setting.tree.root)
        body, adopted = _read_adoption(call.body)
        terms, bundle = read_terms(call), await read_bundle(call, body)
        with explained(call, bundle):
            return await Desk(call.restricted(desk.setting)).create(bundle, terms, adopted)

    order = await call.service.order(call.caller, await _new_name(call), ask)
    stack = {"id": order.root_id, "links": [{"href": url, "rel": "self"}]}
    return JsonResponse({"stack": stack}, 201, {"Location": url})


def _read_adoption(body: Fields) -> tuple[Fields, dict[str, Json] | None]:
    """The request as `adopt_stack_data` completes it, and by path what is to be taken over."""
    if not body.values.get("adopt_stack_data"):
        return body, None
    data = Fields(read_map(body, "adopt_stack_data"))
    return _with_exported(body, data), dict(adopted_resources(data))


def _with_exported(body: Fields, data: Fields) -> Fields:
    """The exported template, with the exported files and environment wherever the request has none."""
    exported, given = Fields(read_map(data, "environment")), Fields(read_map(body, "environment"))
    environment = {
        section: (exported.get(section, dict) or {}) | (given.get(section, dict) or {})
        for section in ("parameters", "parameter_defaults", "resource_registry")
    }
    merged = {
        "template": data.values.get("template"),
        "files": (data.get("files", dict) or {}) | (body.get("files", dict) or {}),
        "environment": {**given.values, **environment},
    }
    if body.texts("environment_files"):  # Then `environment` is not read.
        merged["parameters"] = (exported.get("parameters", dict) or {}) | (body.get("parameters", dict) or {})
    return Fields({**body.values, **merged})


@route("POST", "/stacks/preview", "stacks:preview")
async def preview_create(call: Call) -> Json:
    async def look(setting: Setting) -> Json:
        if setting.tree.root.verb is not Verb.INIT:
            raise StackExists(f"There is a stack named {setting.tree.root.name} already.")
        body, adopted = _read_adoption(call.body)
        terms, bundle = read_terms(call), await read_bundle(call, body)
        with explained(call, bundle):
            Desk(setting).check_free(adopted or {})
            planned = await preview(call.restricted(setting), bundle, adopted=adopted)
            return stack_preview(call, planned, terms, adopted or {})

    return {"stack": await call.service.look(call.caller, await _new_name(call), look)}


async def _read_update(call: Call, survey: Survey) -> tuple[Bundle, Terms]:
    require_root(survey, "updated")
    patch = call.request.method == "PATCH" or call.body.flag("existing")
    terms = read_terms(call, Desk(survey.setting).latest_terms(), patch=patch)
    return await read_bundle(call, call.body, survey.bundle if patch else None), terms


@route("PUT", STACK, "stacks:update")
@route("PATCH", STACK, "stacks:update_patch")
async def update(call: Call) -> Response:
    async def ask(desk: Desk, survey: Survey) -> Order:
        bundle, terms = await _read_update(call, survey)
        with explained(call, bundle):
            stored = "template" not in call.body and "template_url" not in call.body
            return await Desk(call.restricted(desk.setting)).update(bundle, terms, stored_template=stored)

    await call.order(ask)
    return Response(status_code=202)


@route("PUT", f"{STACK}/preview", "stacks:preview_update")
@route("PATCH", f"{STACK}/preview", "stacks:preview_update_patch")
async def preview_update(call: Call) -> Json:
    async def look(setting: Setting) -> Json:
        survey = call.survey(Observer(setting))
        nested = call.query.flag("show_nested", call.body.flag("show_nested"))
        bundle, terms = await _read_update(call, survey)
        with explained(call, bundle):
            planned = await preview(call.restricted(setting), bundle, converge=terms.converge)
            return update_preview(planned, survey, nested=nested)

    return {"resource_changes": await call.service.look(call.caller, await call.aside(call.root), look)}


class _BeingDeleted(Exception):
    pass


@route("DELETE", STACK, "stacks:delete")
async def delete(call: Call) -> Response:
    async def ask(desk: Desk, survey: Survey) -> Order:
        call.enforce_types(desk.setting)
        try:
            return await desk.delete(survey.path)
        except InProgress:
            if survey.root.verb is Verb.DELETE:
                raise _BeingDeleted from None
            raise

    with suppress(_BeingDeleted):
        await call.order(ask)
    return Response(status_code=204)


@route("GET", f"{STACK}/export", "stacks:export")
async def export(call: Call) -> Json:
    return await call.view(export_view)


@route("DELETE", f"{STACK}/abandon", "stacks:abandon")
async def abandon(call: Call) -> Json:
    exported = {}

    def ask(desk: Desk, survey: Survey) -> Order:
        require_root(survey, "abandoned")
        exported.update(export_view(survey))
        return desk.abandon()

    # A client may adopt under the same name at once.
    await call.service.settled(await call.order(ask), 10)
    return exported
