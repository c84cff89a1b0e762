"""Logging in, and the tokens that it gives. A token keeps the roles that it was issued with."""

import secrets

from setpoint.sandbox.core.api import Call, Refusal, Reply
from setpoint.sandbox.core.clock import stamp
from setpoint.sandbox.core.cloud import Cloud
from setpoint.sandbox.core.store import Row
from setpoint.sandbox.keystone import base, catalog, factors, policy
from setpoint.sandbox.keystone.base import Entities, require, route, unauthorized
from setpoint.sandbox.keystone.directory import DOMAINS, PROJECTS, USERS
from setpoint.sandbox.keystone.grants import roles_in

_TIME = "%Y-%m-%dT%H:%M:%S.000000Z"


def valid_token(cloud: Cloud, id: object) -> Row | None:
    token = cloud.tokens.get(str(id))
    if token and "trust" in token and cloud.trusts.get(token["trust"]) is None:
        return None
    return token if token and token["expires"] > cloud.clock.now() else None


def authenticate(call: Call, *, scoped: bool) -> Row:
    """Fill in who makes the call, and give their token."""
    token = valid_token(call.cloud, call.headers.get("x-auth-token"))
    if token is None or (scoped and not token["project"]):
        raise unauthorized()
    call.user_id, call.project_id = token["user"], token["project"] or ""
    call.admin = any(role["name"] == "admin" for role in token["roles"])
    if scoped:
        policy.enforce(call)
    return token


def issue_token(cloud: Cloud, user_id: str, project_id: str | None, **details: object) -> str:
    roles = roles_in(cloud, user_id, project_id) if project_id else []
    if project_id and not roles:
        raise unauthorized()
    id, now = secrets.token_urlsafe(32), cloud.clock.now()
    lifetime = {"issued": now, "expires": now + cloud.token_seconds}
    holder = {"user": user_id, "project": project_id, "roles": roles}
    cloud.tokens[id] = {**holder, "methods": ["password"], **lifetime, **details}
    return id


@route("POST", "/auth/tokens")
def log_in(call: Call) -> Reply:
    auth, cloud = call.section("auth"), call.cloud
    try:
        methods = auth["identity"]["methods"]
        user, details = _prove(cloud, methods[0], auth["identity"][methods[0]])
        if any(_prove(cloud, each, auth["identity"][each])[0] != user for each in methods[1:]):
            raise unauthorized()
        if demand := factors.demand_for_more(cloud, USERS.get(cloud, user), methods):
            return demand
        scope, project = auth.get("scope"), details.pop("project_id", None)
        if project and scope:
            raise Refusal(401, "Application credentials cannot request a scope.")
        if isinstance(scope, dict) and "OS-TRUST:trust" in scope:
            trust = cloud.trusts.get(scope["OS-TRUST:trust"]["id"])
            if trust is None or trust["trustee_user_id"] != user:
                raise unauthorized()
            user, project, details = trust["user"], trust["project_id"], details | {"trust": trust["id"]}
        elif scope not in (None, "unscoped"):
            project = _named(cloud, PROJECTS, scope.get("project"))["id"]
        elif scope is None and not project:
            project = _default_project(cloud, user)
    except (LookupError, TypeError, AttributeError):
        raise Refusal(400, "Invalid input for field auth: a part is missing or of the wrong type.") from None
    id = issue_token(cloud, user, project, methods=methods, **details)
    return Reply(201, _token_body(call, cloud.tokens[id]), {"X-Subject-Token": id})


def _prove(cloud: Cloud, method: str, proof: Row) -> tuple[str, Row]:
    if method == "password":
        password, user = proof["user"]["password"], _named(cloud, USERS, proof["user"])
        if password and password == user["_password"]:
            return user["id"], {}
    if method == "totp":
        user = _named(cloud, USERS, proof["user"])
        if factors.is_passcode(cloud, user["id"], proof["user"]["passcode"]):
            return user["id"], {}
    if method == "token":
        if (token := valid_token(cloud, proof["id"])) is None:
            raise Refusal(404, "Failed to validate token")
        return token["user"], {"expires": token["expires"]}
    if method == "application_credential":
        if "id" in proof:
            found = cloud.credentials.get(proof["id"])
        else:
            owned = cloud.credentials.find("user_id", _named(cloud, USERS, proof["user"])["id"])
            found = next((row for row in owned if row["name"] == proof["name"]), None)
        if found is None:
            raise Refusal(404, "Could not find Application Credential.")
        if found["_secret"] == proof["secret"]:
            summary = {"id": found["id"], "name": found["name"], "restricted": not found["unrestricted"]}
            user = _named(cloud, USERS, {"id": found["user_id"]})
            return user["id"], {"credential": summary, "project_id": found["project_id"]}
    raise unauthorized()


def _default_project(cloud: Cloud, user_id: str) -> str | None:
    project: str | None = USERS.get(cloud, user_id).get("default_project_id")
    return project if project and roles_in(cloud, user_id, project) else None


def _named(cloud: Cloud, entities: Entities, reference: Row | None) -> Row:
    """The enabled user, project or domain that a login means."""
    if reference is None:
        raise unauthorized()
    if "id" in reference:
        found = entities.table(cloud).find_any("id", [reference["id"]])
    else:
        within = (
            {} if entities is DOMAINS else {"domain_id": _named(cloud, DOMAINS, reference["domain"])["id"]}
        )
        found = entities.where(cloud, name=reference["name"], **within)
    if not found or not found[0]["enabled"]:
        raise unauthorized()
    return found[0]


def _summary(cloud: Cloud, entities: Entities, id: str) -> Row:
    row = entities.get(cloud, id)
    domain = {"id": row["domain_id"], "name": DOMAINS.get(cloud, row["domain_id"])["name"]}
    return {"domain": domain, "id": id, "name": row["name"]}


def _token_body(call: Call, token: Row) -> Row:
    body = {
        "methods": token["methods"],
        "user": _summary(call.cloud, USERS, token["user"]) | {"password_expires_at": None},
        "audit_ids": [secrets.token_urlsafe(16)],
        "expires_at": stamp(token["expires"], _TIME),
        "issued_at": stamp(token["issued"], _TIME),
    }
    if project_id := token["project"]:
        body |= {
            "project": _summary(call.cloud, PROJECTS, project_id),
            "is_domain": False,
            "roles": token["roles"],
            "catalog": catalog.for_token(call, project_id),
        }
    if "credential" in token:
        body["application_credential"] = token["credential"]
    return {"token": body}


def _subject(call: Call) -> Row:
    if (token := valid_token(call.cloud, call.headers.get("x-subject-token"))) is None:
        raise Refusal(404, "Failed to validate token")
    own = token["user"] == call.user_id and "trust" not in token
    require(call, "validate_token", own or call.user_id == base.USERS["service"])
    return token


@route("GET", "/auth/tokens")
def validate_token(call: Call) -> Reply:
    return Reply(200, _token_body(call, _subject(call)), {"X-Subject-Token": call.headers["x-subject-token"]})


@route("DELETE", "/auth/tokens")
def revoke_token(call: Call) -> Reply:
    _subject(call)
    del call.cloud.tokens[call.headers["x-subject-token"]]
    return Reply(204)
