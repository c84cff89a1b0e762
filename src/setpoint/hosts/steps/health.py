"""Waiting for a host's daemons to report again, after work on it."""

from collections.abc import Collection
from typing import NamedTuple

from setpoint.hosts import nova
from setpoint.hosts.conditions import Wait
from setpoint.model.cloud import Cloud, CloudError


class Reports(NamedTuple):
    """When each daemon of a host last reported. One that is down is None, or absent."""

    compute: str | None
    agents: dict[str, str]
    """Neutron's agents, by the names of their programs."""


async def reports(cloud: Cloud, host: str) -> Reports:
    service = await nova.service(cloud, host)
    has_agents = cloud.offers("network") and await cloud.has_extension("agent")
    agents = await cloud.network.listing("/agents", "agents", {"host": host}) if has_agents else []
    return Reports(
        service["updated_at"] if service and (service["state"] == "up" or service["forced_down"]) else None,
        {
            each["binary"]: each["heartbeat_timestamp"]
            for each in agents
            if each["host"] == host and each["alive"] and each["admin_state_up"]
        },
    )


async def await_reports(host: str, agents: Collection[str], since: Reports, cloud: Cloud) -> Wait | None:
    """Only a report that is newer than `since` counts: a host that is rebooting shows as up for a minute."""
    try:
        now = await reports(cloud, host)
    except CloudError as error:
        return Wait(f"Cannot read the state of {host}: {error}", "blocker")
    silent = ["nova-compute"] if now.compute in (None, since.compute) else []
    silent += [name for name in agents if now.agents.get(name) in (None, since.agents.get(name))]
    return Wait(f"Waiting for {', '.join(silent)} on {host} to report") if silent else None
