"""Listing and showing stacks."""

from urllib.parse import urlencode

from setpoint.api import policy
from setpoint.api.call import Call
from setpoint.api.discretion import about_stack
from setpoint.api.dispatch import STACK, Routes
from setpoint.api.errors import Refused
from setpoint.api.paging import Getter, filtered, in_state, paged
from setpoint.api.submission import files_of
from setpoint.api.views import stacks as views
from setpoint.api.views.stacks import Listed
from setpoint.api.wording import stack_reason
from setpoint.engine.observer import Observer
from setpoint.engine.operations.orders import Desk
from setpoint.engine.views.survey import Survey
from setpoint.model.values import Json

route = Routes()

_FILTERS: dict[str, Getter[Listed]] = {
    "id": lambda each: each.record.id,
    "name stack_name": lambda each: each.record.name,
    "tenant": lambda each: each.root.project_id,
    "username stack_owner": lambda each: each.root.owner,
    "owner_id parent": lambda each: getattr(each.record, "parent_id", None),
    "stack_status_reason": lambda each: stack_reason(each.record),
    "timeout_mins": lambda each: f"{each.root.timeout_minutes or 0:.0f}",
    "stack_user_project_id": lambda each: None,
}
_SORT_KEYS: dict[str, Getter[Listed]] = {
    "stack_name": lambda each: each.record.name.lower(),
    "stack_status": lambda each: each.record.status,
    "creation_time": lambda each: each.record.created_at,
    "updated_time": lambda each: views.updated_at(each.record) or 0,
}


@route("GET", "/stacks", "stacks:index")
def index(call: Call) -> Json:
    query = call.query
    if query.flag("global_tenant"):
        policy.enforce(call.caller, "stacks:global_index")
    query.flag("show_hidden")  # No tag hides a stack, as by default in Heat.
    matching = _matching(call)
    marker = call.find(call.reach, id=text) if (text := query.text("marker")) else None
    page = paged(call, matching, _SORT_KEYS, lambda each: each.record.created_at, marker and Listed(*marker))
    answer: dict[str, Json] = {"stacks": [views.stack_summary(call, *each) for each in page]}
    for shown, each in zip(answer["stacks"], page, strict=True) if call.is_admin else ():
        shown["project"] = each.root.project_id
    if page and len(page) == query.number("limit"):
        kept = [pair for pair in call.request.query_params.multi_items() if pair[0] != "marker"]
        following = urlencode([*kept, ("marker", page[-1].record.id)])
        href = f"{call.base_url}/v1/{call.caller.login.project_id}/stacks?{following}"
        answer["links"] = [{"rel": "next", "href": href}]
    return answer | ({"count": len(matching)} if query.flag("with_count") else {})


def _matching(call: Call) -> list[Listed]:
    query = call.query
    roots = call.service.roots(living=not query.flag("show_deleted"), project_id=call.reach)
    stacks = [Listed(root, root) for root in roots]
    if query.flag("show_nested"):
        by_id = {root.id: root for root in roots}
        nested = call.service.store.queries.nested_stacks(call.caller.login, call.reach)
        stacks += [Listed(by_id[root_id], each) for root_id, each in nested if root_id in by_id]
    passes = in_state(call, "status stack_status", "action stack_action")
    every, some, not_every, none = (
        set(query.tags(name)) for name in ("tags", "tags_any", "not_tags", "not_tags_any")
    )
    rollback = not query.flag("disable_rollback") if "disable_rollback" in query else None

    def is_wanted(each: Listed) -> bool:
        tags = set(each.root.tags if each.record is each.root else ())
        tagged = every <= tags and (not some or bool(some & tags))
        excluded = bool(none & tags) or (bool(not_every) and not_every <= tags)
        return (
            tagged and not excluded and passes(each.record.state) and rollback in (None, each.root.rollback)
        )

    return filtered(call, filter(is_wanted, stacks), _FILTERS)


@route("GET", "/stacks/detail", "stacks:detail")
def detail(call: Call) -> Json:
    shown = []
    for root in reversed(call.service.roots(living=True, project_id=call.reach)):
        setting = call.service.glance(call.caller, root)
        survey = Survey(Observer(setting), Desk(setting).latest_bundle())
        shown.append(views.stack_details(call, survey, with_outputs=False))
    return {"stacks": shown}


@route("GET", STACK, "stacks:show")
async def show(call: Call) -> Json:
    outputs = call.query.flag("resolve_outputs", True)
    return {
        "stack": await call.view(lambda it: views.stack_details(call, it, with_outputs=outputs), deleted=True)
    }


@route("GET", f"{STACK}/template", "stacks:template")
async def template(call: Call) -> Json:
    def show(survey: Survey) -> Json:
        return views.template_view(survey, about_stack(call, survey.setting), with_secrets_shown=False)

    return await call.view(show, deleted=True)


@route("GET", f"{STACK}/environment", "stacks:environment")
async def environment(call: Call) -> Json:
    def show(survey: Survey) -> dict[str, Json]:
        return views.environment_view(survey, about_stack(call, survey.setting))

    return await call.view(show, deleted=True) | {"encrypted_param_names": []}


@route("GET", f"{STACK}/files", "stacks:files")
async def files(call: Call) -> Json:
    def show(survey: Survey) -> Json:
        bundle = survey.bundle
        return about_stack(call, survey.setting).files(bundle, files_of(bundle)) if bundle else {}

    return await call.view(show, deleted=True)


@route("GET", f"{STACK}/outputs", "stacks:list_outputs")
async def outputs(call: Call) -> Json:
    return {
        "outputs": [views.output_heading(*each) for each in (await call.view(views.output_names)).items()]
    }


@route("GET", f"{STACK}/outputs/{{key:path}}", "stacks:show_output")
async def output(call: Call) -> Json:
    def read(survey: Survey) -> Json:
        if (key := call.path["key"]) not in views.output_names(survey):
            raise Refused(404, f"The stack has no output {key}.", "NotFound")
        return views.output_view(survey, key, about_stack(call, survey.setting))

    return {"output": await call.view(read)}
