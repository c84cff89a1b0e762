"""Allocations, as from version 1.28, and the providers that could take a new one."""

from setpoint.sandbox.core import checks
from setpoint.sandbox.core.api import Call, Refusal, Reply
from setpoint.sandbox.core.store import Row
from setpoint.sandbox.placement import ledger
from setpoint.sandbox.placement.base import STALE, provider, route, with_generation


@route("GET", "/resource_providers/{}/allocations")
def list_on_provider(call: Call, id: str) -> Row:
    held = {
        each["id"]: {"resources": each["allocations"][id], "consumer_generation": each["generation"]}
        for each in call.cloud.consumers.find("provider", id)
    }
    return with_generation(provider(call, id), allocations=held)


@route("GET", "/allocations/{}")
def show_allocations(call: Call, id: str) -> Row:
    consumer = call.cloud.consumers.get(id)
    if consumer is None:
        return {"allocations": {}}
    held = {
        uuid: {"resources": resources, "generation": provider(call, uuid)["generation"]}
        for uuid, resources in consumer["allocations"].items()
    }
    owner = {name: consumer[name] for name in ("project_id", "user_id")}
    return {"allocations": held, "consumer_generation": consumer["generation"], **owner}


@route("PUT", "/allocations/{}")
def set_allocations(call: Call, id: str) -> Reply:
    amounts = checks.record(
        {"resources": checks.map_of(checks.text(), checks.integer(1))}, ["resources"], closed=False
    )
    fields = {
        "allocations": checks.map_of(checks.identifier, amounts),
        "consumer_generation": checks.optional(checks.integer()),
        **dict.fromkeys(("project_id", "user_id"), checks.text()),
    }
    given = checks.checked("allocations", call.body, checks.record(fields, list(fields)))
    old = call.cloud.consumers.get(id)
    if given["consumer_generation"] != (old and old["generation"]):
        raise Refusal(409, "consumer generation conflict", STALE)
    wanted = {uuid: each["resources"] for uuid, each in given["allocations"].items()}
    for uuid, resources in wanted.items():
        if call.cloud.providers.get(uuid) is None:
            raise Refusal(400, f"Allocation for resource provider '{uuid}' that does not exist.")
        if resources != ledger.held_by(call.cloud, id).get(uuid) and not ledger.fits(
            provider(call, uuid), resources
        ):
            raise Refusal(409, f"Unable to allocate inventory on resource provider '{uuid}'.")
    ledger.assign(call.cloud, id, wanted, given)
    return Reply(204)


@route("DELETE", "/allocations/{}")
def delete_allocations(call: Call, id: str) -> Reply:
    if call.cloud.consumers.get(id) is None:
        raise Refusal(404, f"No allocations for consumer '{id}'")
    ledger.assign(call.cloud, id, {}, {})
    return Reply(204)


def _demand(text: str) -> dict[str, int]:
    return {name: int(amount) for name, _, amount in (part.partition(":") for part in text.split(","))}


@route("GET", "/allocation_candidates")
def list_candidates(call: Call) -> Row:
    """One candidate for each provider tree that has any. There are no sharing providers."""
    if unknown := call.query.keys() - {"resources", "required"}:
        raise Refusal(400, f"The sandbox cannot filter candidates by {min(unknown)}.")
    demand, providers = (
        checks.checked("resources", call.param("resources") or "", _demand),
        call.cloud.providers.all(),
    )
    traits = [each for each in (call.param("required") or "").split(",") if each]
    roots = (each["id"] for each in providers if not each["parent"])
    offers = {root: offer for root in roots if (offer := ledger.offer(call.cloud, root, demand, traits))}
    return {
        "allocation_requests": [
            {"allocations": {id: {"resources": amounts} for id, amounts in offer.items()}}
            for offer in offers.values()
        ],
        "provider_summaries": {each["id"]: _summary(each) for each in providers if each["root"] in offers},
    }


def _summary(found: Row) -> Row:
    resources = {
        name: {"capacity": ledger.capacity(stock), "used": found["used"].get(name, 0)}
        for name, stock in found["inventories"].items()
    }
    tree = {"parent_provider_uuid": found["parent"], "root_provider_uuid": found["root"]}
    return {"resources": resources, "traits": found["traits"], **tree}
