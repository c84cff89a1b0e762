"""Domains, and the projects, users, groups and roles in them."""

from setpoint.sandbox.core import checks
from setpoint.sandbox.core.api import Refusal
from setpoint.sandbox.core.cloud import Cloud
from setpoint.sandbox.core.store import Row
from setpoint.sandbox.keystone.base import TEXT, Entities

_SHORT_NAME, _NAME = checks.text(64, 1), checks.text(255, 1)
_ENABLED = {"enabled": checks.one_of(True, False)}
_IN_DOMAIN = ("name", "domain_id")


def _revoke_tokens(cloud: Cloud, row: Row) -> None:
    for id, token in list(cloud.tokens.items()):
        if row["id"] in (token["user"], token["project"]):
            del cloud.tokens[id]


def _save_project(cloud: Cloud, project: Row) -> None:
    project["parent_id"] = project["parent_id"] or project["domain_id"]
    if project["parent_id"] != project["domain_id"]:
        parent = PROJECTS.get(cloud, project["parent_id"], 400)
        if parent["domain_id"] != project["domain_id"]:
            raise Refusal(400, "Cannot create project, since its parent is in another domain.")
    if not project["enabled"]:
        _revoke_tokens(cloud, project)


def _save_user(cloud: Cloud, user: Row) -> None:
    if "password" in user or not user["enabled"]:
        _revoke_tokens(cloud, user)
    user["_password"] = user.pop("password", user.get("_password"))


def _refuse_parent(cloud: Cloud, project: Row) -> None:
    if PROJECTS.where(cloud, parent_id=project["id"]):
        raise Refusal(
            403, f"Cannot delete the project {project['id']} since it is not a leaf in the hierarchy."
        )


def _empty_domain(cloud: Cloud, domain: Row) -> None:
    if domain["enabled"]:
        raise Refusal(403, "Cannot delete a domain that is enabled, please disable it first.")
    for entities in (PROJECTS, USERS, GROUPS, ROLES):
        for row in reversed(entities.where(cloud, domain_id=domain["id"])):
            entities.remove(cloud, row)


DOMAINS = Entities(
    "domain",
    {"name": _SHORT_NAME, **_ENABLED},
    ["name"],
    {"description": "", "enabled": True, "tags": [], "options": {}},
    unique=["name"],
    on_delete=[_empty_domain],
)
PROJECTS = Entities(
    "project",
    {"name": _SHORT_NAME, "tags": checks.list_of(checks.text(255, 1, "[^,/]*"), unique=True), **_ENABLED},
    ["name"],
    DOMAINS.defaults | {"domain_id": "default", "parent_id": None, "is_domain": False},
    filters=("name", "domain_id", "enabled", "parent_id"),
    unique=_IN_DOMAIN,
    fixed=("domain_id", "parent_id"),
    references={"domain_id": DOMAINS},
    on_save=_save_project,
    on_delete=[_refuse_parent, _revoke_tokens],
)
USERS = Entities(
    "user",
    {"name": _NAME, "password": TEXT, "default_project_id": TEXT, **_ENABLED},
    ["name"],
    {"domain_id": "default", "enabled": True, "password_expires_at": None, "options": {}},
    unique=_IN_DOMAIN,
    references={"domain_id": DOMAINS},
    on_save=_save_user,
    on_delete=[_revoke_tokens],
)
GROUPS = Entities(
    "group",
    {"name": _SHORT_NAME},
    ["name"],
    {"domain_id": "default", "description": ""},
    unique=_IN_DOMAIN,
    references={"domain_id": DOMAINS},
)
ROLES = Entities(
    "role",
    {"name": _NAME},
    ["name"],
    {"domain_id": None, "description": None, "options": {}},
    unique=_IN_DOMAIN,
    references={"domain_id": DOMAINS},
)
