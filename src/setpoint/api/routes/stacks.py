"""Listing and showing stacks."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import starmap
from urllib.parse import urlencode

from starlette.responses import Response

from setpoint.api.call import Call
from setpoint.api.discretion import about_stack
from setpoint.api.dispatch import STACK, Routes
from setpoint.api.errors import Refused
from setpoint.api.paging import States, limited, listing, page_of, sort_keys
from setpoint.api.submission import files_of
from setpoint.api.views import stacks as views
from setpoint.api.views.stacks import Listed
from setpoint.engine.operations.admission import latest_bundle
from setpoint.engine.refresh.observer import Observer
from setpoint.engine.state.heat_reasons import stack_reason
from setpoint.engine.views.stack_view import StackView
from setpoint.model.records import RootStack
from setpoint.model.values import Json
from setpoint.store.listings import StackQuery, StackSort
from setpoint.store.paging import Page

route = Routes()

_COLUMNS = {
    "id": ["id"],
    "name": ["name", "stack_name"],
    "project_id": ["tenant"],
    "owner": ["username", "stack_owner"],
    "parent_id": ["owner_id", "parent"],
}
"""For each column, the query parameters that filter by it. Any of their values may match."""
_COMPUTED: dict[str, Callable[[Listed], str | None]] = {
    "stack_status_reason": lambda each: stack_reason(each.record),
    "timeout_mins": lambda each: f"{each.root.timeout_minutes or 0:.0f}",
    "stack_user_project_id": lambda each: each.root.stack_user_project_id,
}
_TAG_FILTERS = ("tags", "tags_any", "not_tags", "not_tags_any")
_SORT_KEYS: dict[str, StackSort] = {
    "stack_name": "name",
    "stack_status": "status",
    "creation_time": "created_at",
    "updated_time": "updated_at",
}


@route("GET", "/stacks", "stacks:index")
def index(call: Call) -> Response:
    call.reach_all_if_asked("stacks:global_index")
    call.query.flag("show_hidden")  # No tag hides a stack, as by default in Heat.
    query, is_wanted, with_count = _query(call), _further_filter(call), call.query.flag("with_count")
    page, listings = page_of(call, ascending=bool(query.sort)), call.service.store.listings
    count, last = 0, ""

    def matching(page: Page, marker: str | None = None) -> Iterator[Listed]:
        return filter(is_wanted, starmap(Listed, listings.stacks(query, page, marker)))

    def summaries() -> Iterator[Json]:
        nonlocal count, last
        for each in limited(matching(page, call.query.text("marker")), page):
            count, last = count + 1, each.record.id
            yield views.stack_summary(call, *each) | (
                {"project": each.root.project_id} if call.reach is None else {}
            )

    def ending() -> dict[str, Json]:
        fields: dict[str, Json] = {}
        if count and count == page.limit:
            kept = [pair for pair in call.request.query_params.multi_items() if pair[0] != "marker"]
            following = urlencode([*kept, ("marker", last)])
            href = f"{call.base_url}/v1/{call.caller.login.project_id}/stacks?{following}"
            fields["links"] = [{"rel": "next", "href": href}]
        if with_count:
            fields["count"] = sum(1 for _ in matching(Page())) if is_wanted else listings.count_stacks(query)
        return fields

    return listing(call, "stacks", summaries(), ending)


def _every_stack(call: Call) -> StackQuery:
    shown = call.service.store.operations.pending_statuses()
    pending = {root_id: state for (root_id, target), state in shown.items() if not target}
    return StackQuery(cloud=call.service.context.tenants.own, project_id=call.reach, pending=pending)


def _query(call: Call) -> StackQuery:
    query, states = call.query, States.asked(call, "status stack_status", "action stack_action")
    among = {column: set(call.among(*names)) for column, names in _COLUMNS.items()}
    return replace(
        _every_stack(call),
        deleted=query.flag("show_deleted"),
        nested=query.flag("show_nested"),
        among=among | {"verb": states.verbs, "status": states.statuses},
        rollback=not query.flag("disable_rollback") if "disable_rollback" in query else None,
        sort=[_SORT_KEYS[key] for key in sort_keys(call, _SORT_KEYS)],
    )


def _further_filter(call: Call) -> Callable[[Listed], bool] | None:
    """The filter for what SQL cannot test, such as tags. None if the query asks for no such thing."""
    every, some, not_every, none = tag_sets = [set(call.query.tags(name)) for name in _TAG_FILTERS]
    computed = [(get, wanted) for name, get in _COMPUTED.items() if (wanted := set(call.among(name)))]

    def is_wanted(each: Listed) -> bool:
        tags = set(each.root.tags if each.record is each.root else ())
        tagged = every <= tags and (not some or bool(some & tags))
        excluded = bool(none & tags) or (bool(not_every) and not_every <= tags)
        return tagged and not excluded and all(get(each) in wanted for get, wanted in computed)

    return is_wanted if computed or any(tag_sets) else None


@route("GET", "/stacks/detail", "stacks:detail")
def detail(call: Call) -> Response:
    def details(root: RootStack) -> Json:
        with call.service.store.one_moment():
            engine = call.service.read_stored(call.caller, root)
            stack_view = StackView(Observer(engine), latest_bundle(engine))
        return views.stack_details(call, stack_view, with_outputs=False)

    found = call.service.store.listings.stacks(_every_stack(call), Page(ascending=False))
    return listing(call, "stacks", (details(root) for root, _ in found))


@route("GET", STACK, "stacks:show")
async def show(call: Call) -> Json:
    outputs = call.query.flag("resolve_outputs", True)
    return {
        "stack": await call.view(lambda it: views.stack_details(call, it, with_outputs=outputs), deleted=True)
    }


@route("GET", f"{STACK}/template", "stacks:template")
async def template(call: Call) -> Json:
    def show(stack_view: StackView) -> Json:
        return views.template_view(stack_view, about_stack(call, stack_view.engine), with_secrets_shown=False)

    return await call.view(show, deleted=True)


@route("GET", f"{STACK}/environment", "stacks:environment")
async def environment(call: Call) -> Json:
    def show(stack_view: StackView) -> dict[str, Json]:
        return views.environment_view(stack_view, about_stack(call, stack_view.engine))

    return await call.view(show, deleted=True) | {"encrypted_param_names": []}


@route("GET", f"{STACK}/files", "stacks:files")
async def files(call: Call) -> Json:
    def show(stack_view: StackView) -> Json:
        bundle = stack_view.bundle
        return about_stack(call, stack_view.engine).files(bundle, files_of(bundle)) if bundle else {}

    return await call.view(show, deleted=True)


@route("GET", f"{STACK}/outputs", "stacks:list_outputs")
async def outputs(call: Call) -> Json:
    return {
        "outputs": [views.output_heading(*each) for each in (await call.view(views.output_names)).items()]
    }


@route("GET", f"{STACK}/outputs/{{key:path}}", "stacks:show_output")
async def output(call: Call) -> Json:
    def read(stack_view: StackView) -> Json:
        if (key := call.path["key"]) not in views.output_names(stack_view):
            raise Refused(404, f"The stack has no output {key}.", "NotFound")
        return views.output_view(stack_view, key, about_stack(call, stack_view.engine))

    return {"output": await call.view(read)}
