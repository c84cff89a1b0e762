"""Flavors. All are public."""

from setpoint.sandbox.core import checks
from setpoint.sandbox.core.api import Call, Refusal, Reply, links
from setpoint.sandbox.core.cloud import Cloud, new_id
from setpoint.sandbox.core.paging import listing, page
from setpoint.sandbox.core.store import Row, public
from setpoint.sandbox.nova.base import NAME, route, section, since

_EPHEMERAL = "OS-FLV-EXT-DATA:ephemeral"


def add(cloud: Cloud, name: str, **fields: object) -> Row:
    size = {"vcpus": 1, "ram": 2048, "disk": 20, "ephemeral": 0, "swap": 0}
    defaults: Row = {"id": new_id(), "name": name, **size, "description": None, "extra_specs": {}}
    return cloud.flavors.add(defaults | fields)


def reference(value: object) -> str:
    """An id, which may be given as a number or at the end of a URL."""
    return str(checks.text(shortest=1)(str(value) if isinstance(value, int) else value)).rpartition("/")[2]


def get(call: Call, id: str, status: int = 404) -> Row:
    if (flavor := call.cloud.flavors.get(id)) is None:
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
        "os-flavor-access:is_public": True,
        "rxtx_factor": 1.0,
        **since(call, 61, {"extra_specs": flavor["extra_specs"]}),
    }


@route("GET", "/flavors")
@route("GET", "/flavors/detail")
def list_flavors(call: Call) -> Row:
    ram, disk = (checks.checked(key, call.param(key) or 0, checks.integer()) for key in ("minRam", "minDisk"))
    rows = [flavor for flavor in call.cloud.flavors.all() if flavor["ram"] >= ram and flavor["disk"] >= disk]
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
        "os-flavor-access:is_public": checks.one_of(True),
        "rxtx_factor": checks.one_of(1),
        **dict.fromkeys(("vcpus", "ram"), checks.integer(1)),
        **dict.fromkeys(("disk", "swap", _EPHEMERAL), checks.integer()),
        **since(call, 55, {"description": checks.optional(checks.text(65535))}),
    }
    given = section(call, "flavor", fields, "name", "vcpus", "ram", "disk")
    if call.cloud.flavors.first("name", given["name"]) or call.cloud.flavors.get(given.get("id")):
        raise Refusal(409, f"Flavor with name {given['name']}, or with its ID, already exists.")
    given |= {"id": given.get("id") or new_id(), "ephemeral": given.pop(_EPHEMERAL, 0)}
    return {"flavor": _view(call, add(call.cloud, **given))}


@route("DELETE", "/flavors/{}")
def delete_flavor(call: Call, id: str) -> Reply:
    call.require_admin("os_compute_api:os-flavor-manage:delete")
    call.cloud.flavors.remove(get(call, id))
    return Reply(202)
