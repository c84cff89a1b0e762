"""Application credentials."""

import secrets
from typing import Any

from setpoint.sandbox.core import checks
from setpoint.sandbox.core.api import Call, Refusal, Reply
from setpoint.sandbox.core.cloud import Cloud
from setpoint.sandbox.core.store import Row, public
from setpoint.sandbox.keystone.base import require, route


def add_credential(cloud: Cloud, user_id: str, project_id: str, name: str, **given: Any) -> Row:
    if any(row["name"] == name for row in cloud.credentials.find("user_id", user_id)):
        raise Refusal(409, f"Duplicate entry found with name {name}.")
    secret = given.pop("secret", None) or secrets.token_urlsafe(48)
    row = {"id": secrets.token_hex(16), "name": name, "description": None, "unrestricted": False, **given}
    cloud.credentials.add(row | {"user_id": user_id, "project_id": project_id, "_secret": secret})
    return row | {"project_id": project_id, "secret": secret}


@route("POST", "/users/{}/application_credentials")
def create_credential(call: Call, user_id: str) -> Reply:
    if user_id != call.user_id:
        raise Refusal(403, "An application credential can be made only by its own user.")
    words = checks.optional(checks.text())
    fields = {"name": checks.text(shortest=1), "description": words, "secret": words}
    shape = checks.record(fields | {"unrestricted": checks.boolean}, ["name"])
    given = checks.checked("application_credential", call.section("application_credential"), shape)
    made = add_credential(call.cloud, user_id, call.project_id, **given)
    return Reply(201, {"application_credential": made})


@route("GET", "/users/{}/application_credentials")
def list_credentials(call: Call, user_id: str) -> Row:
    require(call, "list_application_credentials", user_id == call.user_id)
    return {
        "application_credentials": [public(row) for row in call.cloud.credentials.find("user_id", user_id)]
    }


@route("DELETE", "/users/{}/application_credentials/{}")
def delete_credential(call: Call, user_id: str, id: str) -> Reply:
    require(call, "delete_application_credential", user_id == call.user_id)
    row = call.cloud.credentials.get(id)
    if row is None or row["user_id"] != user_id:
        raise Refusal(404, f"Could not find Application Credential: {id}.")
    call.cloud.credentials.remove(row)
    return Reply(204)
