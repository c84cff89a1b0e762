"""Waiting for a host to reboot and for its daemons to report again, after work on it."""

import re
import time
from collections.abc import Collection
from typing import NamedTuple

from setpoint.hosts import nova
from setpoint.hosts.conditions import Wait
from setpoint.model.cloud import Cloud, CloudError

_UPTIME = re.compile(r"\bup\s+(?:(\d+) days?,?\s+)?(?:(\d+):(\d+)|(\d+) min)")
_UPTIME_ERROR = 65
"""By how many seconds an uptime may be short: it is in whole minutes, and two clocks drift."""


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


def seconds_up(text: str) -> int | None:
    """From the output of `uptime`, which is what Nova gives."""
    if not (found := _UPTIME.search(text)):
        return None
    days, hours, minutes, only_minutes = (int(each or 0) for each in found.groups())
    return 60 * (60 * (24 * days + hours) + minutes + only_minutes)


async def _uptime(cloud: Cloud, host: str) -> int | None:
    """None if its driver does not tell. This call asks the host, whereas 2.88 shows a stored value."""
    if not (nodes := await nova.nodes(cloud, host)):
        raise CloudError(f"Nova has no hypervisor on {host}")
    try:
        answer = await cloud.compute.get(f"/os-hypervisors/{nodes[0]['id']}/uptime", version=nova.VERSION)
    except CloudError as error:
        if error.status == 501:
            return None
        raise
    return seconds_up(answer["hypervisor"]["uptime"] or "")


async def booted_at(cloud: Cloud, host: str) -> float | None:
    """The latest time at which the host can have booted, or None if its driver does not tell."""
    service = await nova.service(cloud, host)
    uptime = await _uptime(cloud, host) if service and service["state"] == "up" else 0
    return None if uptime is None else time.time() - uptime


async def await_reboot(host: str, booted: float, cloud: Cloud) -> Wait | None:
    asked_at = time.time()
    try:
        uptime = await _uptime(cloud, host)
    except CloudError as error:  # Nova cannot ask a host that is down.
        return Wait(f"Waiting for {host} to return ({error.message.rstrip('.')})")
    if uptime is None or asked_at - uptime - _UPTIME_ERROR > booted:
        return None
    return Wait(f"Waiting for {host} to reboot. If the hook reboots nothing, add --no-reboot")
