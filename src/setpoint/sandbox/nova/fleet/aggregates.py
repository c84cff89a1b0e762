"""Host aggregates. A host's zone follows from them."""

from setpoint.sandbox.core import checks
from setpoint.sandbox.core.api import Call, Refusal
from setpoint.sandbox.core.clock import NAIVE
from setpoint.sandbox.core.cloud import Cloud, new_id
from setpoint.sandbox.core.store import Row
from setpoint.sandbox.nova.base import NAME, route, section, since
from setpoint.sandbox.nova.fleet.hosts import DEFAULT_ZONE

ZONE = "availability_zone"
_FIELDS = {"name": NAME, ZONE: checks.optional(checks.text(shortest=1, pattern=r"[^:\s]([^:]*[^:\s])?"))}
_METADATA = checks.map_of(
    checks.text(shortest=1, pattern=r"[a-zA-Z0-9_:. -]+"), checks.optional(checks.text())
)


def add(cloud: Cloud, name: str, zone: str | None = None) -> Row:
    fields = {"name": name, "uuid": new_id(), "created_at": cloud.clock.stamp(NAIVE)}
    number = cloud.store.newest() + 1
    return cloud.aggregates.add({"id": str(number), "metadata": {ZONE: zone} if zone else {}, **fields})


def join(cloud: Cloud, aggregate: Row, host: Row) -> None:
    cloud.memberships.add(
        {"id": f"{aggregate['id']}/{host['id']}", "aggregate_id": aggregate["id"], "host": host["id"]}
    )
    _rezone(cloud, host["id"])


def _members(cloud: Cloud, aggregate: Row) -> list[str]:
    return [each["host"] for each in cloud.memberships.find("aggregate_id", aggregate["id"])]


def _zones(cloud: Cloud, host: str, but: str = "") -> set[str]:
    joined = [
        each["aggregate_id"] for each in cloud.memberships.find("host", host) if each["aggregate_id"] != but
    ]
    return {zone for id in joined if (zone := cloud.aggregates[id]["metadata"].get(ZONE))}


def _rezone(cloud: Cloud, host: str) -> None:
    cloud.hosts.save(cloud.hosts[host], zone=min(_zones(cloud, host), default=DEFAULT_ZONE))


def _get(call: Call, id: str) -> Row:
    call.require_admin("os_compute_api:os-aggregates")
    checks.checked("id", id, checks.integer())
    if (aggregate := call.cloud.aggregates.get(id)) is None:
        raise Refusal(404, f"Aggregate {id} could not be found.")
    return aggregate


def _view(call: Call, aggregate: Row) -> Row:
    shown = {name: aggregate[name] for name in ("name", "metadata", "created_at")}
    shown |= {
        "id": int(aggregate["id"]),
        "hosts": _members(call.cloud, aggregate),
        ZONE: shown["metadata"].get(ZONE),
    }
    shown |= {"updated_at": None, "deleted": False, "deleted_at": None}
    return shown | since(call, 41, {"uuid": aggregate["uuid"]})


def _require_free(call: Call, name: str, owner: str = "") -> None:
    if (taken := call.cloud.aggregates.first("name", name)) and taken["id"] != owner:
        raise Refusal(409, f"Aggregate {name} already exists.")


@route("GET", "/os-aggregates")
def list_aggregates(call: Call) -> Row:
    call.require_admin("os_compute_api:os-aggregates:index")
    return {"aggregates": [_view(call, each) for each in call.cloud.aggregates.all()]}


@route("POST", "/os-aggregates")
def create_aggregate(call: Call) -> Row:
    call.require_admin("os_compute_api:os-aggregates:create")
    given = section(call, "aggregate", _FIELDS, "name")
    _require_free(call, given["name"])
    shown = _view(call, add(call.cloud, given["name"], given.get(ZONE)))
    return {"aggregate": {name: value for name, value in shown.items() if name not in ("hosts", "metadata")}}


@route("GET", "/os-aggregates/{}")
def show_aggregate(call: Call, id: str) -> Row:
    return {"aggregate": _view(call, _get(call, id))}


@route("PUT", "/os-aggregates/{}")
def update_aggregate(call: Call, id: str) -> Row:
    aggregate, given = _get(call, id), section(call, "aggregate", _FIELDS)
    if name := given.pop("name", None):
        _require_free(call, name, id)
        call.cloud.aggregates.save(aggregate, name=name)
    _set_metadata(call.cloud, aggregate, given)
    return {"aggregate": _view(call, aggregate)}


@route("DELETE", "/os-aggregates/{}")
def delete_aggregate(call: Call, id: str) -> Row:
    if _members(call.cloud, aggregate := _get(call, id)):
        raise Refusal(400, f"Cannot delete aggregate {id}. Reason: Host aggregate is not empty.")
    call.cloud.aggregates.remove(aggregate)
    return {}


@route("POST", "/os-aggregates/{}/action")
def act(call: Call, id: str) -> Row:
    aggregate = _get(call, id)
    verb = next(iter(call.body), None) if isinstance(call.body, dict) else None
    if verb == "set_metadata":
        _set_metadata(
            call.cloud, aggregate, section(call, verb, {"metadata": _METADATA}, "metadata")["metadata"]
        )
    elif verb in ("add_host", "remove_host"):
        name = section(call, verb, {"host": checks.text(shortest=1, pattern="[a-zA-Z0-9._-]+")}, "host")[
            "host"
        ]
        if (host := call.cloud.hosts.get(name)) is None:
            raise Refusal(404, f"Compute host {name} could not be found.")
        (_add_host if verb == "add_host" else _remove_host)(call.cloud, aggregate, host)
    else:
        raise Refusal(400, f"There is no such action: {verb}")
    return {"aggregate": _view(call, aggregate)}


def _set_metadata(cloud: Cloud, aggregate: Row, given: Row) -> None:
    old, refused = aggregate["metadata"], f"Cannot update aggregate {aggregate['id']}. Reason:"
    members = _members(cloud, aggregate) if ZONE in given else []
    if ZONE in given and not given[ZONE]:
        raise Refusal(
            400, f"{refused} Aggregate {aggregate['name']} does not support empty named availability zone."
        )
    for host in members:
        if others := _zones(cloud, host, but=aggregate["id"]) - {given[ZONE]}:
            raise Refusal(
                400, f"{refused} One or more hosts already in availability zone(s) {sorted(others)}."
            )
        if given[ZONE] != old.get(ZONE) and cloud.servers.count("host", host):
            raise Refusal(400, f"{refused} One or more hosts contain instances in this zone.")
    spelled = {key.lower(): key for key in old}
    for key, value in given.items():
        if value is not None and spelled.setdefault(key.lower(), key) != key:
            raise Refusal(400, f"Aggregate {aggregate['id']} already has metadata key {key}.")
    cloud.aggregates.save(
        aggregate, metadata={key: value for key, value in (old | given).items() if value is not None}
    )
    for host in members:
        _rezone(cloud, host)


def _refuse_stranding(cloud: Cloud, aggregate: Row, host: str) -> None:
    zone = aggregate["metadata"].get(ZONE)
    if zone and zone not in _zones(cloud, host, but=aggregate["id"]) and cloud.servers.count("host", host):
        raise Refusal(
            409, f"The availability zone of {host} would change, but the host already has instances."
        )


def _add_host(cloud: Cloud, aggregate: Row, host: Row) -> None:
    name, zone = host["id"], aggregate["metadata"].get(ZONE)
    if cloud.memberships.get(f"{aggregate['id']}/{name}"):
        raise Refusal(409, f"Aggregate {aggregate['id']} already has host {name}.")
    if zone and (others := _zones(cloud, name) - {zone}):
        raise Refusal(409, f"One or more hosts already in availability zone(s) {sorted(others)}.")
    _refuse_stranding(cloud, aggregate, name)
    join(cloud, aggregate, host)


def _remove_host(cloud: Cloud, aggregate: Row, host: Row) -> None:
    if (membership := cloud.memberships.get(f"{aggregate['id']}/{host['id']}")) is None:
        raise Refusal(404, f"Cannot remove host {host['id']} in aggregate {aggregate['id']}")
    _refuse_stranding(cloud, aggregate, host["id"])
    cloud.memberships.remove(membership)
    _rezone(cloud, host["id"])
