"""Keystone's trusts, of the impersonating kind."""

import secrets

from setpoint.sandbox.core.api import Call, Refusal, Reply
from setpoint.sandbox.keystone.base import route
from setpoint.sandbox.keystone.directory import PROJECTS, USERS
from setpoint.sandbox.keystone.tokens import authenticate


@route("POST", "/OS-TRUST/trusts")
def create_trust(call: Call) -> Reply:
    given, token = call.section("trust"), authenticate(call, scoped=False)
    if "credential" in token or "trust" in token:
        raise Refusal(403, "This token may not be used to make a trust.")
    if (given.get("trustor_user_id"), given.get("project_id")) != (call.user_id, call.project_id):
        raise Refusal(403, "A trust can be made only by its trustor, in a project of theirs.")
    if given.get("impersonation") is not True or not isinstance(given.get("trustee_user_id"), str):
        raise Refusal(400, "The sandbox has only trusts with a trustee that impersonates the trustor.")
    trust = {"id": secrets.token_hex(16), "user": token["user"]}
    call.cloud.trusts.add(trust | {key: given[key] for key in ("trustee_user_id", "project_id")})
    return Reply(201, {"trust": given | {"id": trust["id"]}})


@route("DELETE", "/OS-TRUST/trusts/{}")
def delete_trust(call: Call, id: str) -> Reply:
    if (trust := call.cloud.trusts.get(id)) is None:
        raise Refusal(404, f"Could not find trust: {id}.")
    if trust["user"] != authenticate(call, scoped=False)["user"] and not call.admin:
        raise Refusal(403, "A trust can be deleted only by its trustor.")
    call.cloud.trusts.remove(trust)
    return Reply(204)


@route("GET", "/OS-TRUST/trusts/{}")
def show_trust(call: Call, id: str) -> Reply:
    """As in Keystone, a trust goes with its trustor and with its project."""
    user_id, trust = authenticate(call, scoped=False)["user"], call.cloud.trusts.get(id)
    if trust is None or not (
        USERS.table(call.cloud).get(trust["user"]) and PROJECTS.table(call.cloud).get(trust["project_id"])
    ):
        raise Refusal(404, f"Could not find trust: {id}.")
    if user_id not in (trust["user"], trust["trustee_user_id"]) and not call.admin:
        raise Refusal(403, "A trust is shown only to its trustor and its trustee.")
    shown = {key: trust[key] for key in ("id", "trustee_user_id", "project_id")}
    return Reply(200, {"trust": shown | {"trustor_user_id": trust["user"], "impersonation": True}})
