"""Creating, adopting, updating, previewing, deleting and abandoning stacks."""

from contextlib import suppress

from starlette.responses import Response

from setpoint.api.bodies import JsonResponse
from setpoint.api.call import Call
from setpoint.api.dispatch import STACK, Routes
from setpoint.api.errors import not_supported
from setpoint.api.fields import Fields
from setpoint.api.nested_bundles import read_nested_bundle
from setpoint.api.submission import enforce_patch, read_bundle, read_map, read_options
from setpoint.api.views.export import adopted_resources, export_view
from setpoint.api.views.previews import stack_preview, update_preview
from setpoint.api.views.stacks import options_of
from setpoint.api.wording import explained
from setpoint.engine.operations import abandon as abandoning
from setpoint.engine.operations import apply, update_nested
from setpoint.engine.operations import delete as deleting
from setpoint.engine.preflight.own_templates import propose_own_template
from setpoint.engine.preflight.previews import Preview, preview
from setpoint.engine.refresh.observer import Observer
from setpoint.engine.runtime.context import EngineContext
from setpoint.engine.state.names import check_stack_name
from setpoint.engine.views.stack_view import StackView
from setpoint.model.bundle import Bundle
from setpoint.model.operations import InProgress, Operation, StackOptions
from setpoint.model.records import Verb
from setpoint.model.values import Json

route = Routes()


def require_root(stack_view: StackView, what: str) -> None:
    if stack_view.parent:
        root = stack_view.root
        raise not_supported(
            f"A nested stack cannot be {what} by itself. Use its root, {root.name} ({root.id})."
        )


def _require_enabled(enabled: bool, feature: str) -> None:
    if not enabled:
        raise not_supported(f"Stack {feature} is not supported.")


async def _new_name(call: Call) -> str:
    check_stack_name(name := await call.run_in_pool(lambda: call.body.required("stack_name")))
    return name


@route("POST", "/stacks", "stacks:create")
async def create(call: Call) -> Response:
    url = ""

    async def admit(engine: EngineContext) -> Operation:
        nonlocal url
        url = call.stack_url(engine.tree.root, engine.tree.root)
        body, adopted = _read_adoption(call)
        options, bundle = read_options(call), await read_bundle(call, body)
        with explained(call, bundle):
            return await apply.admit_create(call.restricted(engine), bundle, options, adopted)

    operation = await call.service.submit(call.caller, await _new_name(call), admit)
    stack = {"id": operation.root_id, "links": [{"href": url, "rel": "self"}]}
    return JsonResponse({"stack": stack}, 201, {"Location": url})


def _read_adoption(call: Call) -> tuple[Fields, dict[str, Json] | None]:
    """The request as `adopt_stack_data` completes it, and by path what is to be taken over."""
    if not (body := call.body).values.get("adopt_stack_data"):
        return body, None
    _require_enabled(call.service.settings.enable_stack_adopt, "Adopt")
    data = Fields(read_map(body, "adopt_stack_data"))
    return _with_exported(body, data), dict(adopted_resources(data))


def _with_exported(body: Fields, data: Fields) -> Fields:
    """The exported template, with the exported files and environment wherever the request has none."""
    exported, given = Fields(read_map(data, "environment")), Fields(read_map(body, "environment"))
    environment: dict[str, Json] = {
        section: (exported.get(section, dict) or {}) | (given.get(section, dict) or {})
        for section in ("parameters", "parameter_defaults", "resource_registry")
    }
    environment |= {
        "event_sinks": given.values.get("event_sinks") or exported.values.get("event_sinks") or []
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
    async def show(engine: EngineContext) -> Json:
        body, adopted = _read_adoption(call)
        options, bundle = read_options(call), await read_bundle(call, body)
        with explained(call, bundle):
            apply.check_new(engine, adopted or {})
            planned = await preview(call.restricted(engine), bundle, adopted=adopted)
            return stack_preview(call, planned, options, adopted or {})

    return {"stack": await call.service.with_stack(call.caller, await _new_name(call), show)}


async def _read_update(call: Call, stack_view: StackView) -> tuple[Bundle, StackOptions]:
    patch = call.request.method == "PATCH" or call.body.flag("existing")
    options = read_options(call, options_of(stack_view), patch=patch)
    if stack_view.holder:
        await update_nested.check_updatable(stack_view.engine, stack_view.holder)
        return await read_nested_bundle(call, await stack_view.resolved(), patch=patch), options
    return await read_bundle(call, call.body, stack_view.bundle if patch else None), options


@route("PUT", STACK, "stacks:update")
@route("PATCH", STACK, "stacks:update_patch")
async def update(call: Call) -> Response:
    await call.run_in_pool(lambda: enforce_patch(call))

    async def admit(stack_view: StackView) -> Operation:
        bundle, options = await _read_update(call, stack_view)
        with explained(call, bundle):
            if stack_view.parent:
                engine = call.restricted(stack_view.engine)
                return await update_nested.admit(engine, stack_view.path, bundle, options)
            stored = "template" not in call.body and "template_url" not in call.body
            return await apply.admit_update(
                call.restricted(stack_view.engine), bundle, options, stored_template=stored
            )

    await call.submit(admit)
    return Response(status_code=202)


@route("PUT", f"{STACK}/preview", "stacks:preview_update")
@route("PATCH", f"{STACK}/preview", "stacks:preview_update_patch")
async def preview_update(call: Call) -> Json:
    async def show(engine: EngineContext) -> Json:
        stack_view = call.stack_view(Observer(engine))
        nested = call.query.flag("show_nested", call.body.flag("show_nested"))
        bundle, options = await _read_update(call, stack_view)
        with explained(call, bundle):
            if stack_view.parent:
                proposal = await propose_own_template(
                    call.restricted(engine), stack_view.path, bundle, options
                )
                planned = Preview(proposal.scope, proposal.plan)
            else:
                planned = await preview(call.restricted(engine), bundle, converge=options.converge)
            return update_preview(planned, stack_view, nested=nested)

    return {
        "resource_changes": await call.service.with_stack(
            call.caller, await call.run_in_pool(call.root), show
        )
    }


class _BeingDeleted(Exception):
    pass


@route("DELETE", STACK, "stacks:delete")
async def delete(call: Call) -> Response:
    async def admit(stack_view: StackView) -> Operation:
        call.enforce_types(stack_view.engine)
        try:
            return await deleting.admit(stack_view.engine, stack_view.path)
        except InProgress:
            if stack_view.root.verb is Verb.DELETE:
                raise _BeingDeleted from None
            raise

    with suppress(_BeingDeleted):
        await call.submit(admit)
    return Response(status_code=204)


@route("GET", f"{STACK}/export", "stacks:export")
async def export(call: Call) -> Json:
    _require_enabled(call.service.settings.enable_stack_abandon, "Abandon")
    return await call.view(export_view)


@route("DELETE", f"{STACK}/abandon", "stacks:abandon")
async def abandon(call: Call) -> Json:
    _require_enabled(call.service.settings.enable_stack_abandon, "Abandon")
    exported = {}

    def admit(stack_view: StackView) -> Operation:
        require_root(stack_view, "abandoned")
        exported.update(export_view(stack_view))
        return abandoning.admit(stack_view.engine)

    # A client may adopt under the same name at once.
    await call.service.wait_for(await call.submit(admit), 10)
    return exported
