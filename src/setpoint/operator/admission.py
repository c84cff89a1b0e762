"""The queue for maintenance. A host is disabled only within the budget, and if the others have room."""

import math
from dataclasses import dataclass, replace

from setpoint.hosts import nova
from setpoint.hosts.capacity.forecast import forecast_in
from setpoint.hosts.capacity.survey import survey
from setpoint.hosts.conditions import Kind, Wait
from setpoint.hosts.spec import EvictionSpec, HostSpec
from setpoint.hosts.status import EvictionStatus, HostStatus
from setpoint.model.cloud import Cloud, CloudError
from setpoint.model.problems import first_few
from setpoint.operator.cluster import EVICTIONS, HYPERVISORS, Body, Cluster
from setpoint.operator.settings import Settings

FORCE = "setpoint/force"
"""With the value `true`, this annotation lets a host's maintenance pass the queue."""
_BUDGET = "Budget"


def is_waiting(spec: HostSpec, status: HostStatus) -> bool:
    """Such passes must run one at a time, until their status is stored, or two could take one place."""
    return spec.maintenance.empties_host and not status.admitted


async def running_evictions(cluster: Cluster) -> list[EvictionSpec]:
    """Each with the destinations that it has planned, which other plans must leave free."""
    found = {}
    for body in await cluster.listing(EVICTIONS):
        if not (status := EvictionStatus.load(body.get("status") or {})).over:
            destinations = {move.id: move.destination for move in status.moves if move.destination}
            found[body["spec"]["hypervisor"]] = EvictionSpec(
                body["spec"]["hypervisor"], destinations=destinations
            )
    return list(found.values())


@dataclass
class Admission:
    body: Body
    spec: HostSpec
    status: HostStatus
    cloud: Cloud
    cluster: Cluster
    settings: Settings

    async def run(self) -> Wait | None:
        if not is_waiting(self.spec, self.status):
            self.status.conditions.pop(Kind.QUEUED, None)
            return None
        try:
            refusal = await self._refusal()
        except CloudError as error:
            refusal = "Failed", f"Cannot check the capacity of the other hosts: {error}"
        if refusal:
            self.status.conditions.set(Kind.QUEUED, True, *refusal)
            return Wait(refusal[1], "blocker")
        self.status.conditions.pop(Kind.QUEUED, None)
        self.status.admitted = self.status.in_maintenance = True
        return Wait(f"Taking {self.spec.name} out of use", "store")

    async def _refusal(self) -> tuple[str, str] | None:
        """The reason and the message of the condition, if the host has to wait."""
        name, services = self.spec.name, await nova.services(self.cloud)
        service = services.get(name, {})
        if service and "id" not in service:
            return "Failed", f"The cell of {name} does not answer"
        if not service and not self.spec.terminating:
            return "Failed", f"Nova has no compute service on {name}"
        forced = self.body["metadata"].get("annotations", {}).get(FORCE) == "true"
        if forced or not nova.is_in_service(service):
            return None
        others = {
            each["metadata"]["name"]: HostStatus.load(each.get("status") or {})
            for each in await self.cluster.listing(HYPERVISORS)
            if each["metadata"]["name"] in services.keys() - {name}
        }
        out = sorted(host for host, status in others.items() if status.in_maintenance)
        return self._over_budget(out, others, len(services)) or await self._lack_of_room(out, others)

    def _over_budget(
        self, out: list[str], others: dict[str, HostStatus], hosts: int
    ) -> tuple[str, str] | None:
        def place(host: str, status: HostStatus) -> tuple[str, str]:
            queued = status.conditions.get(Kind.QUEUED)
            return queued.last_transition_time if queued else "never", host

        given = self.settings.max_unavailable
        budget = max(1, math.floor(int(given[:-1]) * hosts / 100)) if given.endswith("%") else int(given)
        ahead = sorted(
            host
            for host, status in others.items()
            if status.conditions.reason(Kind.QUEUED) == _BUDGET
            and place(host, status) < place(self.spec.name, self.status)
        )
        if len(out) + len(ahead) < budget:
            return None
        return _BUDGET, f"At most {budget} may be unavailable, and these go first: {first_few(out + ahead)}"

    async def _lack_of_room(self, out: list[str], others: dict[str, HostStatus]) -> tuple[str, str] | None:
        specs = {
            host: EvictionSpec(host) for host in out if others[host].admitted and not others[host].evicted
        }
        specs |= {spec.host: spec for spec in await running_evictions(self.cluster)}
        specs[self.spec.name] = replace(specs.get(self.spec.name, EvictionSpec("")), host=self.spec.name)
        fleet = await survey(self.cloud, specs)
        for host in fleet.hosts.keys() & out:  # It may not be disabled yet.
            fleet.hosts[host].enabled = False
        leaving = [spec for host, spec in specs.items() if host in fleet.hosts]
        leaving = [
            spec for spec in leaving if spec.host == self.spec.name or not fleet.hosts[spec.host].enabled
        ]
        refusals = forecast_in(fleet, leaving).refusals
        return (
            ("Capacity", f"{'. '.join(refusals)}. The annotation {FORCE}=true overrides this")
            if refusals
            else None
        )
