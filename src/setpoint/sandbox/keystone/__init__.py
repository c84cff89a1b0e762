"""Identity v3. Importing a module registers its routes."""

from http import HTTPStatus

from setpoint.sandbox.core.api import Call, Refusal, Reply, Service
from setpoint.sandbox.core.store import Row
from setpoint.sandbox.keystone import trusts
from setpoint.sandbox.keystone.accounts import populate
from setpoint.sandbox.keystone.base import PASSWORD, PROJECTS, READERS, REGION, USERS, route
from setpoint.sandbox.keystone.credentials import add_credential
from setpoint.sandbox.keystone.tokens import authenticate, issue_token

__all__ = [
    "PASSWORD",
    "PROJECTS",
    "READERS",
    "REGION",
    "SERVICE",
    "USERS",
    "add_credential",
    "authenticate",
    "issue_token",
    "populate",
    "trusts",
]


def _version(root: str) -> Row:
    link = {"rel": "self", "href": f"{root}/"}
    return {"id": "v3.14", "status": "stable", "updated": "2020-04-07T00:00:00Z", "links": [link]}


@route("GET", "")
def show_version(call: Call) -> Row:
    return {"version": _version(call.root)}


def error_body(refusal: Refusal) -> Row:
    title = HTTPStatus(refusal.status).phrase
    return {"error": {"code": refusal.status, "title": title, "message": refusal.message}}


SERVICE = Service(
    name="identity",
    root="/v3",
    catalog={"identity": ("keystone", "/v3")},
    routes=route,
    versions=lambda root: Reply(300, {"versions": {"values": [_version(root)]}}),
    error_body=error_body,
)
