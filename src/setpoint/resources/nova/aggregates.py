"""Reading and editing aggregates, for `OS::Nova::HostAggregate` and for hosts alike."""

from collections.abc import Collection, Mapping, Sequence

from setpoint.model.cloud import CloudError, Conflict, NoAnswer, NotFound, Service
from setpoint.model.values import Json
from setpoint.resources.nova import aggregate_rules as rules
from setpoint.resources.nova.aggregate_rules import ZONE_KEY, Aggregate, Edit, Refusal, Wanted

PATH = "/os-aggregates"
VERSION = "2.53"
"""Aggregates have a UUID, and hypervisors can list their servers."""
_TRIES = 3


def from_api(found: Mapping[str, Json]) -> Aggregate:
    """The answer to a create has neither hosts nor metadata."""
    metadata = {key: value for key, value in (found.get("metadata") or {}).items() if key != ZONE_KEY}
    hosts = frozenset(found.get("hosts") or ())
    return Aggregate(found["name"], found["id"], found["uuid"], found["availability_zone"], metadata, hosts)


async def read_all(compute: Service) -> dict[str, Aggregate]:
    found = await compute.listing(PATH, "aggregates", version=VERSION)
    return {each["name"]: from_api(each) for each in found}


async def occupied_among(compute: Service, hosts: Collection[str]) -> set[str]:
    """The hosts that hold servers, by one listing however many they are."""
    if not hosts:
        return set()
    if len(hosts) == 1:
        query = {"all_tenants": "1", "host": next(iter(hosts)), "limit": "1"}
        return set(hosts) if (await compute.get("/servers", query))["servers"] else set()
    nodes = await compute.listing(
        "/os-hypervisors/detail", "hypervisors", {"with_servers": "true"}, version=VERSION
    )
    return {node["service"]["host"] for node in nodes if node.get("servers")}


async def plan_edits(
    compute: Service, present: Mapping[str, Aggregate], wanted: Sequence[Wanted]
) -> tuple[list[Edit], list[Refusal]]:
    """The edits may be made only if there is no refusal."""
    if conflicts := list(rules.hosts_in_two_zones(present, wanted)):
        return [], conflicts
    edits = rules.differences(present, wanted)
    return rules.in_order(present, edits, await occupied_among(compute, rules.hosts_at_stake(present, edits)))


async def make_edit(compute: Service, edit: Edit, known: dict[str, Aggregate]) -> None:
    """Send one edit; one that is made already is no error. `known` gives the ids, and is kept current."""
    for tries_left in reversed(range(_TRIES)):
        try:
            answer = await _send(compute, edit, known)
        except (Conflict, NotFound, NoAnswer) as error:
            # Nova gives one status for "that is so already" and for real refusals, so only a look tells.
            known.update(fresh := await read_all(compute))
            if _is_made(edit, fresh.get(edit.aggregate)):
                return
            if tries_left and isinstance(error, NoAnswer):
                continue
            raise _explained(edit, error) from None
        except CloudError as error:
            raise _explained(edit, error) from None
        if answer:
            known[edit.aggregate] = from_api(answer["aggregate"])
        return


async def _send(compute: Service, edit: Edit, known: Mapping[str, Aggregate]) -> Json:
    if edit.verb == "create":
        body = {"name": edit.aggregate} | ({ZONE_KEY: edit.value} if edit.value else {})
        return await compute.post(PATH, {"aggregate": body}, version=VERSION)
    path = f"{PATH}/{known[edit.aggregate].id}"
    if edit.verb == "delete":
        return await compute.delete(path)
    action = {
        "metadata": {"set_metadata": {"metadata": dict(edit.metadata)}},
        "zone": {"set_metadata": {"metadata": {ZONE_KEY: edit.value}}},
        "join": {"add_host": {"host": edit.value}},
        "leave": {"remove_host": {"host": edit.value}},
    }[edit.verb]
    return await compute.post(f"{path}/action", action, version=VERSION)


def _is_made(edit: Edit, now: Aggregate | None) -> bool:
    if now is None:
        return edit.verb in ("leave", "delete")
    return {
        "create": (now.zone or "") == edit.value,
        "zone": now.zone == edit.value,
        "metadata": all(now.metadata.get(key) == value for key, value in edit.metadata),
        "join": edit.value in now.hosts,
        "leave": edit.value not in now.hosts,
        "delete": False,
    }[edit.verb]


def describe(edit: Edit) -> str:
    return {
        "create": "create aggregate {name}",
        "metadata": "set the metadata of aggregate {name}",
        "zone": "put aggregate {name} in zone {value}",
        "join": "add {value} to aggregate {name}",
        "leave": "remove {value} from aggregate {name}",
        "delete": "delete aggregate {name}",
    }[edit.verb].format(name=edit.aggregate, value=edit.value)


def _explained(edit: Edit, error: CloudError) -> CloudError:
    return type(error)(
        f"Cannot {describe(edit)}: {error.message}", error.status, error.kind, error.request_id
    )
