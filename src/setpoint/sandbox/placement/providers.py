"""Resource providers, with their inventories and traits."""

from setpoint.sandbox.core import checks
from setpoint.sandbox.core.api import Call, Refusal, Reply
from setpoint.sandbox.core.cloud import new_id
from setpoint.sandbox.core.store import Row
from setpoint.sandbox.placement import ledger
from setpoint.sandbox.placement.base import change, provider, route, with_generation

_GENERATION = "resource_provider_generation"


def _view(call: Call, found: Row) -> Row:
    shown = {"uuid": found["id"], "name": found["name"], "generation": found["generation"]}
    tree = {"parent_provider_uuid": found["parent"], "root_provider_uuid": found["root"]}
    return shown | (tree if call.version >= 14 else {})


@route("GET", "/resource_providers")
def list_providers(call: Call) -> Row:
    table, name = call.cloud.providers, call.param("name")
    if unknown := call.query.keys() - {"name", "in_tree"}:
        raise Refusal(400, f"The sandbox cannot filter providers by {min(unknown)}.")
    if member := call.param("in_tree"):
        found = table.get(member)
        rows = table.find("root", found["root"]) if found else []
    else:
        rows = table.find("name", name) if name else table.all()
    return {"resource_providers": [_view(call, row) for row in rows if name in (None, row["name"])]}


@route("POST", "/resource_providers")
def create_provider(call: Call) -> Reply:
    fields = {"name": checks.text(200), "uuid": checks.identifier, "parent_provider_uuid": checks.identifier}
    given = checks.checked("provider", call.body, checks.record(fields, ["name"]))
    if call.cloud.providers.first("name", given["name"]) or call.cloud.providers.get(given.get("uuid")):
        raise Refusal(409, f"Conflicting resource provider name: {given['name']}", "placement.duplicate_name")
    parent = call.cloud.providers.get(given.get("parent_provider_uuid"))
    if "parent_provider_uuid" in given and parent is None:
        raise Refusal(400, "parent provider UUID does not exist.")
    made = ledger.add_provider(call.cloud, given.get("uuid") or new_id(), given["name"], parent)
    return Reply(200, _view(call, made)) if call.version >= 20 else Reply(201)


@route("GET", "/resource_providers/{}")
def show_provider(call: Call, id: str) -> Row:
    return _view(call, provider(call, id))


@route("DELETE", "/resource_providers/{}")
def delete_provider(call: Call, id: str) -> Reply:
    found = provider(call, id)
    if obstacle := ledger.obstacle_to_deletion(call.cloud, found):
        raise Refusal(409, f"Unable to delete resource provider {id}: {obstacle[0]}", obstacle[1])
    call.cloud.providers.remove(found)
    return Reply(204)


@route("GET", "/resource_providers/{}/inventories")
def show_inventories(call: Call, id: str) -> Row:
    found = provider(call, id)
    return with_generation(found, inventories=found["inventories"])


@route("PUT", "/resource_providers/{}/inventories")
def set_inventories(call: Call, id: str) -> Row:
    stock = checks.record(
        {"reserved": checks.integer(), "allocation_ratio": float}
        | dict.fromkeys(("total", "min_unit", "max_unit", "step_size"), checks.integer(1)),
        ["total"],
    )
    fields = {"inventories": checks.map_of(checks.text(), stock), _GENERATION: checks.integer()}
    given = checks.checked("inventories", call.body, checks.record(fields, list(fields)))
    inventories = {name: ledger.inventory(**each) for name, each in given["inventories"].items()}
    change(call, provider(call, id), given[_GENERATION], inventories=inventories)
    return with_generation(provider(call, id), inventories=inventories)


@route("GET", "/resource_providers/{}/usages")
def show_usages(call: Call, id: str) -> Row:
    found = provider(call, id)
    return with_generation(found, usages={name: found["used"].get(name, 0) for name in found["inventories"]})


@route("GET", "/resource_providers/{}/traits")
def show_traits(call: Call, id: str) -> Row:
    found = provider(call, id)
    return with_generation(found, traits=found["traits"])


@route("PUT", "/resource_providers/{}/traits")
def set_traits(call: Call, id: str) -> Row:
    fields = {"traits": checks.list_of(checks.text()), _GENERATION: checks.integer()}
    given = checks.checked("traits", call.body, checks.record(fields, list(fields)))
    for trait in given["traits"]:
        if trait.startswith("CUSTOM_") and not call.cloud.traits.get(trait):
            raise Refusal(400, f"No such trait {trait}")
    change(call, provider(call, id), given[_GENERATION], traits=given["traits"])
    return with_generation(provider(call, id), traits=given["traits"])


@route("PUT", "/traits/{}")
def create_trait(call: Call, name: str) -> Reply:
    checks.checked("trait", name, checks.text(pattern="CUSTOM_[A-Z0-9_]+"))
    if call.cloud.traits.get(name):
        return Reply(204)
    call.cloud.traits.add({"id": name})
    return Reply(201)
