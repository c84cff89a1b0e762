"""Reads a `Fleet` from the cloud.

The hosts to be surveyed cost a few requests each. All the others cost one request for each kind of server,
in which Placement says which of them are candidates.
"""

import asyncio
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import suppress

from setpoint.hosts import disabling, moves, nova, placement, server_groups
from setpoint.hosts.capacity.fleet import Allocation, Fleet, Group, Host, Provider, Request, Server
from setpoint.hosts.capacity.rules import request_of
from setpoint.hosts.inventory import memberships
from setpoint.hosts.nova import HOST, Record
from setpoint.model.cloud import Cloud, CloudError, NoAnswer
from setpoint.resources.nova import aggregates
from setpoint.resources.nova.aggregate_rules import Aggregate

_PINNED_ZONE = "2.96"
_PORT_FIELDS = ["id", "device_id", "binding:vnic_type"]
_GROUPS_A_SERVER = 20
"""Listing this many server groups costs Nova about as much as showing one server, which names its group."""


async def survey(
    cloud: Cloud,
    names: Collection[str],
    planned: Mapping[str, Aggregate] | None = None,
    *,
    in_maintenance: bool = False,
) -> Fleet:
    """The fleet, with the servers of these hosts, and if `in_maintenance` of all that Setpoint has disabled.

    `planned` stands in for the cloud's aggregates.
    """
    services, nodes, summaries = await asyncio.gather(
        nova.services(cloud), nova.all_nodes(cloud), placement.summaries(cloud)
    )
    joined = memberships(await aggregates.read_all(cloud.compute) if planned is None else planned)
    trees: dict[str, list[Provider]] = defaultdict(list)
    for provider_id, summary in sorted(
        summaries.items(), key=lambda item: bool(item[1]["parent_provider_uuid"])
    ):
        trees[summary["root_provider_uuid"]].append(_summarised(provider_id, summary))
    fleet = Fleet(
        {name: _host(each, joined[name]) for name, each in sorted(services.items()) if "id" in each}
    )
    for host in fleet.hosts.values():
        host.trees = [trees[node["id"]] for node in nodes.get(host.name, ()) if node["id"] in trees]
    draining = (
        name for name, host in fleet.hosts.items() if in_maintenance and host.in_maintenance and host.up
    )
    chosen = [fleet.hosts[name] for name in dict.fromkeys((*names, *draining)) if name in fleet.hosts]
    version = _PINNED_ZONE if await cloud.compute.supports(_PINNED_ZONE) else nova.VERSION
    found = await asyncio.gather(*(_read(cloud, host, nodes.get(host.name, ()), version) for host in chosen))
    images = await _images(cloud, (record for pairs in found for record, _ in pairs))
    images |= await _boot_volume_images(cloud, (record for pairs in found for record, _ in pairs))
    with_devices = await _with_port_devices(
        cloud, [host.name for host, pairs in zip(chosen, found, strict=True) if pairs]
    )
    isolated = {project for host in fleet.hosts.values() for project in host.projects}
    for host, pairs in zip(chosen, found, strict=True):
        for record, held in pairs:
            image = images[record["image"]["id"] if record["image"] else record["id"]]
            request, unchecked = request_of(record, host, held, image, isolated)
            unchecked += ("its ports",) * (with_devices is None or record["id"] in with_devices)
            leaving = host.up and not held and moves.is_moving(record)
            host.servers[record["id"]] = Server(
                record["id"], record, host.name, request, held, unchecked=unchecked, leaving=leaving
            )
    servers = {id: server for host in chosen for id, server in host.servers.items()}
    await _add_groups(cloud, servers)
    if any(host.in_service and not host.surveyed for host in fleet.hosts.values()):
        owners = {node["id"]: name for name, own in nodes.items() for node in own}
        fleet.candidates = await _candidates(cloud, {each.request for each in servers.values()}, owners)
    return fleet


def _host(service: Record, joined: Sequence[Aggregate]) -> Host:
    metadata: dict[str, set[str]] = defaultdict(set)
    for aggregate in joined:
        for key, value in aggregate.metadata.items():
            metadata[key].update(map(str.strip, value.split(",")))
    return Host(
        service["host"],
        next((each.zone for each in joined if each.zone), service["zone"]),
        up=service["state"] == "up",
        enabled=service["status"] == "enabled",
        in_maintenance=disabling.by_setpoint(service),
        metadata=dict(metadata),
        projects=frozenset(
            id for key, ids in metadata.items() if key.startswith("filter_tenant_id") for id in ids
        ),
        isolated_for=frozenset(
            key[6:] for key, values in metadata.items() if key.startswith("trait:") and "required" in values
        ),
    )


def _summarised(provider_id: str, summary: Record) -> Provider:
    resources = summary["resources"].items()
    total, used = ({name: each[key] for name, each in resources} for key in ("capacity", "used"))
    return Provider(provider_id, total, Counter(used), frozenset(summary["traits"]))


async def _read(
    cloud: Cloud, host: Host, nodes: Sequence[Record], version: str
) -> list[tuple[Record, Allocation]]:
    """Fill in the host's inventories, and return its servers with what each holds."""
    summarised = {tree[0].id for tree in host.trees}
    for root in (node["id"] for node in nodes if node["id"] not in summarised):  # Full hosts have no summary.
        tree = sorted(await placement.providers(cloud, in_tree=root), key=lambda each: each["uuid"] != root)
        traits = await asyncio.gather(*(placement.traits(cloud, each["uuid"]) for each in tree))
        providers = [
            Provider(each["uuid"], traits=frozenset(own)) for each, own in zip(tree, traits, strict=True)
        ]
        host.trees += [providers] if providers else []
    host.surveyed, held = True, defaultdict[str, Allocation](list)
    for provider in (each for providers in host.trees for each in providers):
        for name, stock in (await placement.inventories(cloud, provider.id)).items():
            provider.total[name] = placement.capacity_of(stock)
            provider.units[name] = stock["min_unit"], stock["max_unit"], stock["step_size"]
        provider.used.clear()
        for consumer, resources in (await placement.consumers(cloud, [{"uuid": provider.id}])).items():
            provider.used.update(resources)
            held[consumer] += [(provider, name, amount) for name, amount in resources.items()]
    records = await nova.servers(cloud, host.name, version)
    for consumer in held.keys() - records.keys():  # Listings leave out soft-deleted servers.
        if (record := await nova.server(cloud, consumer, version)) and record[HOST] == host.name:
            records[consumer] = record
    return [(record, held[id]) for id, record in records.items()]


async def _images(cloud: Cloud, records: Iterable[Record]) -> dict[str, Record | None]:
    """The servers' images by id. One that is deleted or unreadable is None."""

    async def read(image_id: str) -> Record | None:
        try:
            return dict(await cloud.image.get(f"/images/{image_id}"))
        except CloudError:
            return None

    ids = list({record["image"]["id"] for record in records if record["image"]})
    return dict(zip(ids, await asyncio.gather(*map(read, ids)), strict=True))


async def _boot_volume_images(cloud: Cloud, records: Iterable[Record]) -> dict[str, Record | None]:
    """The image properties of the servers that boot from a volume, by the server's id. None if unreadable."""

    async def read(record: Record) -> Record | None:
        with suppress(CloudError):
            attached = record["os-extended-volumes:volumes_attached"]
            for each in attached:
                volume = (await cloud.volume.get(f"/volumes/{each['id']}"))["volume"]
                devices = {one["device"] for one in volume["attachments"] if one["server_id"] == record["id"]}
                if len(attached) == 1 or record.get("OS-EXT-SRV-ATTR:root_device_name") in devices:
                    return dict(volume.get("volume_image_metadata") or {})
        return None

    booted = [record for record in records if not record["image"]]
    return dict(zip((each["id"] for each in booted), await asyncio.gather(*map(read, booted)), strict=True))


async def _with_port_devices(cloud: Cloud, hosts: Sequence[str]) -> set[str] | None:
    """The servers with a port that needs a device of its host, as with SR-IOV. None if that is unreadable."""
    try:
        found = await asyncio.gather(
            *(
                cloud.network.listing("/ports", "ports", {"binding:host_id": host, "fields": _PORT_FIELDS})
                for host in (hosts if cloud.offers("network") else ())
            )
        )
    except CloudError:
        return None
    ports = (port for listed in found for port in listed)
    return {port["device_id"] for port in ports if port.get("binding:vnic_type", "normal") != "normal"}


async def _add_groups(cloud: Cloud, servers: Mapping[str, Server]) -> None:
    listed: Sequence[Record | None] | None = await server_groups.fetch_all(
        cloud, _GROUPS_A_SERVER * len(servers)
    )
    if listed is None:
        ids = set(await asyncio.gather(*(server_groups.id_for(cloud, id) for id in servers))) - {""}
        listed = await asyncio.gather(*(server_groups.fetch(cloud, id) for id in ids))

    async def add(found: Record) -> None:
        group = Group(
            found["policy"], int((found["rules"] or {}).get("max_server_per_host", 1)), id=found["id"]
        )
        others = await asyncio.gather(
            *(nova.server(cloud, id) for id in found["members"] if id not in servers)
        )
        group.members.update(each[HOST] for each in others if each and each[HOST])
        for server in (servers[id] for id in found["members"] if id in servers):
            server.group = group
            group.members[server.host] += 1

    await asyncio.gather(*(add(each) for each in listed if each and servers.keys() & each["members"]))


async def _candidates(
    cloud: Cloud, requests: Collection[Request], owners: Mapping[str, str]
) -> dict[Request, frozenset[str]]:
    """Ask Placement for each request's candidates. Of two amounts of one class, it gets the larger."""

    async def ask(question: Request) -> frozenset[str]:
        traits = [*sorted(question.required), *(f"!{trait}" for trait in sorted(question.forbidden))]
        try:
            found = await placement.summaries(cloud, dict(question.amounts), traits)
        except CloudError as error:
            if isinstance(error, NoAnswer) or error.status != 400:  # A trait or a class that no host has.
                raise
            return frozenset()
        return frozenset(owners[id] for id in found if id in owners)

    questions = {each: Request(each.amounts, each.required, each.forbidden) for each in requests}
    distinct = list(set(questions.values()))
    answers = dict(zip(distinct, await asyncio.gather(*map(ask, distinct)), strict=True))
    return {request: answers[question] for request, question in questions.items()}
