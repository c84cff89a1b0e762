"""Flavors: their extra specs, and who may use them."""

from setpoint.sandbox.core import checks
from setpoint.sandbox.core.api import Call, Refusal, Reply, links
from setpoint.sandbox.core.cloud import Cloud, new_id
from setpoint.sandbox.core.paging import listing, page
from setpoint.sandbox.core.store import Row, public
from setpoint.sandbox.nova.base import NAME, route, section, since

_EPHEMERAL = "OS-FLV-EXT-DATA:ephemeral"
_PUBLIC = "os-flavor-access:is_public"
_DESCRIPTION = {"description": checks.optional(checks.text(65535))}


def add(cloud: Cloud, name: str, **fields: object) -> Row:
    size = {"vcpus": 1, "ram": 2048, "disk": 20, "ephemeral": 0, "swap": 0}
    defaults: Row = {"id": new_id(), "name": name, **size, "description": None, "extra_specs": {}}
    return cloud.flavors.add(defaults | {"rxtx_factor": 1.0, "is_public": True, "_projects": []} | fields)


def reference(value: object) -> str:
    """An id, which may be given as a number or at the end of a URL."""
    return str(checks.text(shortest=1)(str(value) if isinstance(value, int) else value)).rpartition("/")[2]


def _is_offered(call: Call, flavor: Row) -> bool:
    return flavor["is_public"] or call.project_id in flavor["_projects"]


def get(call: Call, id: str, status: int = 404) -> Row:
    flavor = call.cloud.flavors.get(id)
    if flavor is None or not (call.admin or _is_offered(call, flavor)):
        raise Refusal(status, f"Flavor {id} could not be found.")
    return flavor


def named_in_request(call: Call, id: str) -> Row:
    """A copy for a server to keep, whatever happens to the flavor."""
    return public(get(call, id, 400))


def _view(call: Call, flavor: Row) -> Row:
    shown = {"id": flavor["id"], "name": flavor["name"], "links": links(call, f"/flavors/{flavor['id']}")}
    shown |= since(call, 55, {"description": flavor["description"]})
    if (call.method, call.path) == ("GET", "/flavors"):
        return shown
    return shown | {
        **{name: flavor[name] for name in ("vcpus", "ram", "disk")},
        "swap": flavor["swap"] or (0 if call.version >= 75 else ""),
        _EPHEMERAL: flavor["ephemeral"],
        "OS-FLV-DISABLED:disabled": False,
        _PUBLIC: flavor["is_public"],
        "rxtx_factor": flavor["rxtx_factor"],
        **since(call, 61, {"extra_specs": flavor["extra_specs"]}),
    }


@route("GET", "/flavors")
@route("GET", "/flavors/detail")
def list_flavors(call: Call) -> Row:
    ram, disk = (checks.checked(key, call.param(key) or 0, checks.integer()) for key in ("minRam", "minDisk"))
    rows = [flavor for flavor in call.cloud.flavors.all() if flavor["ram"] >= ram and flavor["disk"] >= disk]
    if not (call.admin and (call.param("is_public") or "").lower() == "none"):
        rows = [flavor for flavor in rows if _is_offered(call, flavor)]
    found = page(call, rows, call.cloud.flavors.get, order=("id", "asc"))
    return listing(call, "flavors", found, lambda flavor: _view(call, flavor))


@route("GET", "/flavors/{}")
def show_flavor(call: Call, id: str) -> Row:
    return {"flavor": _view(call, get(call, id))}


@route("GET", "/flavors/{}/os-extra_specs")
def list_extra_specs(call: Call, id: str) -> Row:
    return {"extra_specs": get(call, id)["extra_specs"]}


@route("POST", "/flavors")
def create_flavor(call: Call) -> Row:
    call.require_admin("os_compute_api:os-flavor-manage:create")
    fields = {
        "name": NAME,
        "id": checks.optional(reference),
        _PUBLIC: checks.boolean,
        "rxtx_factor": lambda value: float(checks.text(pattern=r"\d+(\.\d+)?")(str(value))),
        **dict.fromkeys(("vcpus", "ram"), checks.integer(1)),
        **dict.fromkeys(("disk", "swap", _EPHEMERAL), checks.integer()),
        **since(call, 55, _DESCRIPTION),
    }
    given = section(call, "flavor", fields, "name", "vcpus", "ram", "disk")
    if call.cloud.flavors.first("name", given["name"]) or call.cloud.flavors.get(given.get("id")):
        raise Refusal(409, f"Flavor with name {given['name']}, or with its ID, already exists.")
    given |= {"id": given.get("id") or new_id(), "ephemeral": given.pop(_EPHEMERAL, 0)}
    given["is_public"] = given.pop(_PUBLIC, True)
    return {"flavor": _view(call, add(call.cloud, **given))}


@route("DELETE", "/flavors/{}")
def delete_flavor(call: Call, id: str) -> Reply:
    call.cloud.flavors.remove(_managed(call, id))
    return Reply(202)


def _managed(call: Call, id: str) -> Row:
    call.require_admin("os_compute_api:os-flavor-manage")
    return get(call, id)


@route("PUT", "/flavors/{}")
def update_flavor(call: Call, id: str) -> Row:
    if call.version < 55:
        raise Refusal(404, "The resource could not be found.")
    given = section(call, "flavor", _DESCRIPTION, "description")
    return {"flavor": _view(call, call.cloud.flavors.save(_managed(call, id), **given))}


@route("POST", "/flavors/{}/os-extra_specs")
def set_extra_specs(call: Call, id: str) -> Row:
    flavor, shape = _managed(call, id), checks.map_of(checks.text(pattern="[a-zA-Z0-9_:. -]+"), checks.text())
    given = checks.checked("extra_specs", call.section("extra_specs"), shape)
    call.cloud.flavors.save(flavor, extra_specs=flavor["extra_specs"] | given)
    return {"extra_specs": given}


@route("DELETE", "/flavors/{}/os-extra_specs/{}")
def delete_extra_spec(call: Call, id: str, key: str) -> Reply:
    flavor = _managed(call, id)
    if flavor["extra_specs"].pop(key, None) is None:
        raise Refusal(404, f"Flavor {id} has no extra specs with key {key}.")
    call.cloud.flavors.save(flavor)
    return Reply(200)


@route("GET", "/flavors/{}/os-flavor-access")
def list_access(call: Call, id: str) -> Row:
    if (flavor := _managed(call, id))["is_public"]:
        raise Refusal(404, "Access list not available for public flavors.")
    return {"flavor_access": [{"flavor_id": id, "tenant_id": each} for each in flavor["_projects"]]}


@route("POST", "/flavors/{}/action")
def change_access(call: Call, id: str) -> Reply | Row:
    flavor, adding = _managed(call, id), "addTenantAccess" in (call.body or ())
    action = "addTenantAccess" if adding else "removeTenantAccess"
    project = section(call, action, {"tenant": checks.text(shortest=1)}, "tenant")["tenant"]
    if adding and flavor["is_public"]:
        raise Refusal(409, "Can not add access to a public flavor.")
    if adding == (project in flavor["_projects"]):
        state = "already exists" if adding else "not found"
        raise Refusal(409 if adding else 404, f"Flavor access {state} for flavor {id} and project {project}.")
    call.cloud.flavors.save(flavor, _projects=sorted({*flavor["_projects"]} ^ {project}))
    return list_access(call, id)
