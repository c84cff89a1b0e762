"""Server groups. The scheduler applies their policies."""

from setpoint.sandbox.core import checks
from setpoint.sandbox.core.api import Call, Refusal, Reply
from setpoint.sandbox.core.cloud import new_id
from setpoint.sandbox.core.paging import MAX_PAGE
from setpoint.sandbox.core.store import Row
from setpoint.sandbox.nova import limits
from setpoint.sandbox.nova.base import NAME, before, route, section, since


def _get(call: Call, id: str) -> Row:
    group = call.cloud.server_groups.get(id)
    if group is None or not call.owns(group):
        raise Refusal(404, f"Instance group {id} could not be found.")
    return group


def _view(call: Call, group: Row) -> Row:
    members = [server["id"] for server in call.cloud.servers.find("group_id", group["id"])]
    return (
        {"id": group["id"], "name": group["name"], "members": members}
        | since(call, 13, {"project_id": group["project_id"], "user_id": group["user_id"]})
        | before(call, 64, {"policies": [group["policy"]], "metadata": {}})
        | since(call, 64, {"policy": group["policy"], "rules": group["rules"]})
    )


@route("POST", "/os-server-groups")
def create_group(call: Call) -> Row:
    soft = ("soft-affinity", "soft-anti-affinity") if call.version >= 15 else ()
    policy = checks.one_of("affinity", "anti-affinity", *soft)
    if call.version >= 64:
        rules = checks.record({"max_server_per_host": checks.integer(1)})
        given = section(
            call, "server_group", {"name": NAME, "policy": policy, "rules": rules}, "name", "policy"
        )
    else:
        fields = {"name": NAME, "policies": checks.list_of(policy, longest=1)}
        given = section(call, "server_group", fields, *fields)
        given["policy"] = checks.checked("policies", next(iter(given.pop("policies")), None), policy)
    if given.get("rules") and given["policy"] != "anti-affinity":
        raise Refusal(400, "Only anti-affinity policy supports rules.")
    groups = call.cloud.server_groups
    held = groups.count("project_id", call.project_id)
    limits.check_count(call, "server_groups", held + 1, "too many server groups")
    owner = {"project_id": call.project_id, "user_id": call.user_id}
    return {"server_group": _view(call, groups.add({"id": new_id(), "rules": {}, **owner, **given}))}


@route("GET", "/os-server-groups")
def list_groups(call: Call) -> Row:
    """Paged by offset, with no link to the next page."""
    groups = call.cloud.server_groups
    rows = (
        groups.all()
        if call.admin and "all_projects" in call.query
        else groups.find("project_id", call.project_id)
    )
    rows = [row for row in rows if call.horizon is None or row["_seq"] <= call.horizon]
    start, limit = (
        checks.checked(key, call.param(key) or 0, checks.integer()) for key in ("offset", "limit")
    )
    end = start + min(filter(None, (limit, call.cloud.page_size, MAX_PAGE)))
    return {"server_groups": [_view(call, group) for group in rows[start:end]]}


@route("GET", "/os-server-groups/{}")
def show_group(call: Call, id: str) -> Row:
    return {"server_group": _view(call, _get(call, id))}


@route("DELETE", "/os-server-groups/{}")
def delete_group(call: Call, id: str) -> Reply:
    call.cloud.server_groups.remove(_get(call, id))
    return Reply(204)
