"""Identity v3: users, each in the project of its name, and the ways they log in."""

import secrets
from http import HTTPStatus
from typing import Any

from setpoint.sandbox.core import checks
from setpoint.sandbox.core.api import Call, Refusal, Reply, Routes, Service
from setpoint.sandbox.core.clock import stamp
from setpoint.sandbox.core.cloud import Cloud, stable_id
from setpoint.sandbox.core.store import Row, public

TENANTS = [f"tenant{number}" for number in range(1, 21)]
PROJECTS = {name: stable_id("project", name).hex for name in ("admin", "demo", "alt", "service", *TENANTS)}
READERS = {"auditor": "demo"}
"""Users who have only the reader role, in someone else's project."""
USERS = {name: stable_id("user", name).hex for name in (*PROJECTS, *READERS)}
PASSWORD = "sandbox-password"
REGION = "RegionOne"
DOMAIN = {"id": "default", "name": "Default"}
TIME = "%Y-%m-%dT%H:%M:%S.000000Z"
route = Routes()


def unauthorized() -> Refusal:
    return Refusal(401, "The request you have made requires authentication.")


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
    call.user_id, call.project_id = USERS[token["user"]], PROJECTS.get(token["project"], "")
    call.admin = token["project"] == "admin"
    return token


def issue_token(cloud: Cloud, user: str, project: str | None, **details: object) -> str:
    id, now = secrets.token_urlsafe(32), cloud.clock.now()
    lifetime = {"issued": now, "expires": now + cloud.token_seconds}
    cloud.tokens[id] = {"user": user, "project": project, "methods": ["password"], **lifetime, **details}
    return id


@route("POST", "/auth/tokens")
def log_in(call: Call) -> Reply:
    auth = call.section("auth")
    try:
        methods = auth["identity"]["methods"]
        user, details = _prove(call.cloud, methods[0], auth["identity"][methods[0]])
        scope = auth.get("scope")
        if isinstance(scope, dict) and "OS-TRUST:trust" in scope:
            trust = call.cloud.trusts.get(scope["OS-TRUST:trust"]["id"])
            if trust is None or trust["trustee_user_id"] != USERS[user]:
                raise unauthorized()
            user, project, details = trust["user"], trust["project"], details | {"trust": trust["id"]}
        else:
            project = None if scope in (None, "unscoped") else _named(scope.get("project"), PROJECTS)
    except (LookupError, TypeError, AttributeError):
        raise Refusal(400, "Invalid input for field auth: a part is missing or of the wrong type.") from None
    if "credential" in details:
        if scope:
            raise Refusal(401, "Application credentials cannot request a scope.")
        project = user
    if project not in (None, READERS.get(user, user)):
        raise unauthorized()
    id = issue_token(call.cloud, user, project, methods=methods, **details)
    return Reply(201, _token_body(call, call.cloud.tokens[id]), {"X-Subject-Token": id})


def _prove(cloud: Cloud, method: str, proof: Row) -> tuple[str, Row]:
    if method == "password" and proof["user"]["password"] == PASSWORD:
        return _named(proof["user"], USERS), {}
    if method == "token":
        if (token := valid_token(cloud, proof["id"])) is None:
            raise Refusal(404, "Failed to validate token")
        return token["user"], {"expires": token["expires"]}
    if method == "application_credential":
        if "id" in proof:
            found = cloud.credentials.get(proof["id"])
        else:
            owned = cloud.credentials.find("user_id", USERS[_named(proof["user"], USERS)])
            found = next((row for row in owned if row["name"] == proof["name"]), None)
        if found is None:
            raise Refusal(404, "Could not find Application Credential.")
        if found["_secret"] == proof["secret"]:
            summary = {"id": found["id"], "name": found["name"], "restricted": not found["unrestricted"]}
            return _named({"id": found["user_id"]}, USERS), {"credential": summary}
    raise unauthorized()


def _named(reference: Row | None, known: dict[str, str]) -> str:
    if reference is None:
        raise unauthorized()
    if "id" in reference:
        name = next((name for name, id in known.items() if id == reference["id"]), None)
    else:
        domain = reference["domain"]
        name = reference["name"] if (domain.get("id") or domain["name"]).lower() == "default" else None
    if name is None or name not in known:
        raise unauthorized()
    return name


def _token_body(call: Call, token: Row) -> Row:
    user, project = token["user"], token["project"]
    body = {
        "methods": token["methods"],
        "user": {"domain": DOMAIN, "id": USERS[user], "name": user, "password_expires_at": None},
        "audit_ids": [secrets.token_urlsafe(16)],
        "expires_at": stamp(token["expires"], TIME),
        "issued_at": stamp(token["issued"], TIME),
    }
    if project:
        roles = ["admin", "manager", "member", "reader"] if project == "admin" else ["member", "reader"]
        roles = ["reader"] if user in READERS else roles
        body |= {
            "project": {"domain": DOMAIN, "id": PROJECTS[project], "name": project},
            "is_domain": False,
            "roles": [{"id": stable_id("role", name).hex, "name": name} for name in roles],
            "catalog": _catalog(call, PROJECTS[project]),
        }
    if "credential" in token:
        body["application_credential"] = token["credential"]
    return {"token": body}


def _catalog(call: Call, project_id: str) -> list[Row]:
    def endpoint(kind: str, interface: str, url: str) -> Row:
        where = {"region_id": REGION, "region": REGION, "url": url.format(project_id=project_id)}
        return {"id": stable_id(kind, interface).hex, "interface": interface, **where}

    return [
        {
            "id": stable_id("service", kind).hex,
            "type": kind,
            "name": name,
            "endpoints": [
                endpoint(kind, interface, f"{call.origin}/{service.name}{suffix}")
                for interface in ("public", "internal", "admin")
            ],
        }
        for service in call.catalog
        for kind, (name, suffix) in service.catalog.items()
        if kind not in call.cloud.withheld
    ]


def _subject(call: Call) -> Row:
    if (token := valid_token(call.cloud, call.headers.get("x-subject-token"))) is None:
        raise Refusal(404, "Failed to validate token")
    own = USERS[token["user"]] == call.user_id and "trust" not in token
    _require(call, own or call.user_id == USERS["service"], "validate_token")
    return token


def _require(call: Call, allowed: bool, action: str) -> None:
    if not (allowed or call.admin):
        raise Refusal(403, f"You are not authorized to perform the requested action: identity:{action}.")


@route("GET", "/auth/tokens")
def validate_token(call: Call) -> Reply:
    return Reply(200, _token_body(call, _subject(call)), {"X-Subject-Token": call.headers["x-subject-token"]})


@route("DELETE", "/auth/tokens")
def revoke_token(call: Call) -> Reply:
    _subject(call)
    del call.cloud.tokens[call.headers["x-subject-token"]]
    return Reply(204)


@route("GET", "/auth/projects")
def own_projects(call: Call) -> Row:
    user = _named({"id": call.user_id}, USERS)
    name = READERS.get(user, user)
    return {"projects": [{"id": PROJECTS[name], "name": name, "domain_id": "default", "enabled": True}]}


def _serve_directory(kind: str, known: dict[str, str]) -> None:
    entries = {
        id: {"id": id, "name": name, "domain_id": "default", "enabled": True} for name, id in known.items()
    }

    @route("GET", f"/{kind}s")
    def index(call: Call) -> Row:
        _require(call, False, f"list_{kind}s")
        found = [entry for entry in entries.values() if call.param("name") in (None, entry["name"])]
        return {f"{kind}s": found, "links": {"self": call.root + call.path, "next": None, "previous": None}}

    @route("GET", f"/{kind}s/{{}}")
    def show(call: Call, id: str) -> Row:
        _require(call, id in (call.user_id, call.project_id), f"get_{kind}")
        if id not in entries:
            raise Refusal(404, f"Could not find {kind}: {id}.")
        return {kind: entries[id]}


_serve_directory("user", USERS)
_serve_directory("project", PROJECTS)


def add_credential(cloud: Cloud, user: str, name: str, **given: Any) -> Row:
    if any(row["name"] == name for row in cloud.credentials.find("user_id", USERS[user])):
        raise Refusal(409, f"Duplicate entry found with name {name}.")
    secret = given.pop("secret", None) or secrets.token_urlsafe(48)
    row = {"id": secrets.token_hex(16), "name": name, "description": None, "unrestricted": False, **given}
    cloud.credentials.add(row | {"user_id": USERS[user], "project_id": PROJECTS[user], "_secret": secret})
    return row | {"project_id": PROJECTS[user], "secret": secret}


@route("POST", "/users/{}/application_credentials")
def create_credential(call: Call, user_id: str) -> Reply:
    if user_id != call.user_id:
        raise Refusal(403, "An application credential can be made only by its own user.")
    words = checks.optional(checks.text())
    fields = {"name": checks.text(shortest=1), "description": words, "secret": words}
    shape = checks.record(fields | {"unrestricted": checks.boolean}, ["name"])
    given = checks.checked("application_credential", call.section("application_credential"), shape)
    made = add_credential(call.cloud, _named({"id": user_id}, USERS), **given)
    return Reply(201, {"application_credential": made})


@route("GET", "/users/{}/application_credentials")
def list_credentials(call: Call, user_id: str) -> Row:
    _require(call, user_id == call.user_id, "list_application_credentials")
    return {
        "application_credentials": [public(row) for row in call.cloud.credentials.find("user_id", user_id)]
    }


@route("DELETE", "/users/{}/application_credentials/{}")
def delete_credential(call: Call, user_id: str, id: str) -> Reply:
    _require(call, user_id == call.user_id, "delete_application_credential")
    row = call.cloud.credentials.get(id)
    if row is None or row["user_id"] != user_id:
        raise Refusal(404, f"Could not find Application Credential: {id}.")
    call.cloud.credentials.remove(row)
    return Reply(204)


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
