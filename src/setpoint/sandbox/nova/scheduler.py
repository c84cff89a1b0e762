"""Choosing a server's host."""

from collections.abc import Callable, Collection
from typing import TypeAlias

from setpoint.sandbox.core.cloud import Cloud
from setpoint.sandbox.core.store import Row
from setpoint.sandbox.nova import states, wiring
from setpoint.sandbox.nova.fleet import hosts as fleet

HostFilter: TypeAlias = Callable[[Cloud, Row, Row], bool]
"""Takes the cloud, a host and a server, and says whether the host can take the server."""

NO_HOST = "No valid host was found. There are not enough hosts available."
FILTERS: list[HostFilter] = []


def host_filter(accepts: HostFilter) -> HostFilter:
    FILTERS.append(accepts)
    return accepts


def pick_host(
    cloud: Cloud, server: Row, *, avoid: Collection[str] = (), only: str | None = None
) -> str | None:
    """Of the hosts that pass every filter, the best for a soft policy, and then the emptiest."""
    hosts = [
        host["id"]
        for host in cloud.hosts.all()
        if host["id"] not in avoid and only in (None, host["id"])
        if all(accepts(cloud, host, server) for accepts in FILTERS)
    ]
    group = cloud.server_groups.get(server["group_id"])
    pull = {"soft-affinity": -1, "soft-anti-affinity": 1}.get(group["policy"], 0) if group else 0

    def cost(host: str) -> tuple[int, int]:
        return pull and pull * _fellows(cloud, server, host), cloud.servers.count("host", host)

    return min(hosts, key=cost, default=None)


def place(cloud: Cloud, server: Row, host: str | None, **changes: object) -> Row:
    """Put the server and its ports on this host, or on none."""
    row = cloud.hosts.get(host)
    states.save(cloud, server, host=host, zone=row["zone"] if row else server["pinned_zone"], **changes)
    fleet.allocate(cloud, server)
    wiring.rebind(cloud, server)
    return server


host_filter(fleet.takes)


@host_filter
def _in_zone(cloud: Cloud, host: Row, server: Row) -> bool:
    return server["pinned_zone"] in (None, host["zone"])


@host_filter
def _suits_group(cloud: Cloud, host: Row, server: Row) -> bool:
    group = cloud.server_groups.get(server["group_id"])
    if group and group["policy"] == "anti-affinity":
        return _fellows(cloud, server, host["id"]) < int(group["rules"].get("max_server_per_host", 1))
    if group and group["policy"] == "affinity":
        # Nova counts the server itself, so not even the only member can leave its host.
        used = {each["host"] for each in cloud.servers.find("group_id", group["id"])} - {None}
        return not used or host["id"] in used
    return True


def _fellows(cloud: Cloud, server: Row, host: str) -> int:
    """How many other members of the server's group are on this host."""
    return cloud.servers.count("placed", f"{server['group_id']}/{host}") - int(server["host"] == host)
