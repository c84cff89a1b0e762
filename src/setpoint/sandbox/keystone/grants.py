"""Who is in which group, and who has which role where."""

from functools import partial
from itertools import product

from setpoint.sandbox.core.api import Call, Refusal, Reply
from setpoint.sandbox.core.cloud import Cloud
from setpoint.sandbox.core.store import Row, Table
from setpoint.sandbox.keystone.base import Entities, listed, require, route
from setpoint.sandbox.keystone.directory import DOMAINS, GROUPS, PROJECTS, ROLES, USERS

STANDARD_ROLES = ("admin", "manager", "member", "reader")
"""Each implies those after it."""


def _links(cloud: Cloud) -> Table:
    """A membership has a user and a group. A grant has a role, one of those, and a project or a domain."""
    return cloud.table("identity_link", "ends")


def link(cloud: Cloud, **ends: str) -> None:
    if _links(cloud).get(id := "/".join(sorted(ends.values()))) is None:
        _links(cloud).add({"id": id, "ends": list(ends.values()), **ends})


def _groups_of(cloud: Cloud, user_id: str) -> list[str]:
    return [row["group"] for row in _links(cloud).find("ends", user_id) if "role" not in row]


def roles_in(cloud: Cloud, user_id: str, project_id: str) -> list[Row]:
    """What a token gets: the user's own roles, those of the user's groups, and those implied."""
    links = _links(cloud).find_any("ends", [user_id, *_groups_of(cloud, user_id)])
    roles = [ROLES.get(cloud, row["role"]) for row in links if row.get("project") == project_id]
    names = {role["name"] for role in roles if role["domain_id"] is None}
    strongest = min((STANDARD_ROLES.index(name) for name in names if name in STANDARD_ROLES), default=None)
    names |= set(() if strongest is None else STANDARD_ROLES[strongest:])
    found = (role for name in sorted(names) for role in ROLES.where(cloud, name=name, domain_id=None))
    return [{"id": role["id"], "name": role["name"]} for role in found]


def _change_link(kinds: tuple[Entities, ...], call: Call, *ids: str) -> Reply:
    require(call, "create_grant" if call.method == "PUT" else "revoke_grant")
    ends = {kind.kind: kind.get(call.cloud, id)["id"] for kind, id in zip(kinds, ids, strict=True)}
    if call.method == "PUT":
        link(call.cloud, **ends)
    elif row := _links(call.cloud).get("/".join(sorted(ids))):
        _links(call.cloud).remove(row)
    else:
        raise Refusal(404, "Could not find the role assignment or membership.")
    return Reply(204)


def _unlink(cloud: Cloud, end: Row) -> None:
    for row in _links(cloud).find("ends", end["id"]):
        _links(cloud).remove(row)


for _kinds in ((GROUPS, USERS), *product((PROJECTS, DOMAINS), (USERS, GROUPS), [ROLES])):
    for _method in ("PUT", "DELETE"):
        route(_method, "".join(f"/{each.kind}s/{{}}" for each in _kinds))(partial(_change_link, _kinds))
for _each in (DOMAINS, PROJECTS, USERS, GROUPS, ROLES):
    _each.on_delete.append(_unlink)


@route("GET", "/users/{}/groups")
def list_groups(call: Call, user_id: str) -> Row:
    require(call, "list_groups_for_user", user_id == call.user_id)
    ids = _groups_of(call.cloud, USERS.get(call.cloud, user_id)["id"])
    return listed(call, "groups", [GROUPS.view(call, GROUPS.get(call.cloud, id)) for id in ids])


@route("GET", "/groups/{}/users")
def list_members(call: Call, group_id: str) -> Row:
    require(call, "list_users_in_group")
    rows = _links(call.cloud).find("ends", GROUPS.get(call.cloud, group_id)["id"])
    users = [USERS.get(call.cloud, row["user"]) for row in rows if "role" not in row]
    return listed(call, "users", [USERS.view(call, user) for user in users])


@route("GET", "/role_assignments")
def list_assignments(call: Call) -> Row:
    require(call, "list_role_assignments")
    wanted = {name.split(".")[-2]: call.param(name) for name in call.query if name.endswith(".id")}

    def ends(row: Row, *kinds: str) -> Row:
        return {kind: {"id": row[kind]} for kind in kinds if kind in row}

    found = [
        ends(row, "role", "user", "group") | {"scope": ends(row, "project", "domain")}
        for row in _links(call.cloud).all()
        if "role" in row and wanted.items() <= row.items()
    ]
    return listed(call, "role_assignments", found)


@route("GET", "/auth/projects")
def own_projects(call: Call) -> Row:
    projects = PROJECTS.where(call.cloud, enabled=True)
    own = [each for each in projects if roles_in(call.cloud, call.user_id, each["id"])]
    return listed(call, "projects", [PROJECTS.view(call, each) for each in own])
