"""One pass over a `Hypervisor`: its spec through each step in turn, with an `Eviction` for maintenance."""

import time
from dataclasses import dataclass
from datetime import datetime

from setpoint.hosts import nova
from setpoint.hosts.conditions import Kind, Wait
from setpoint.hosts.spec import HostSpec, Maintenance
from setpoint.hosts.status import EvictionStatus, HostStatus
from setpoint.hosts.steps.aggregates import update_aggregates
from setpoint.hosts.steps.maintenance import judge_eviction, maintain
from setpoint.hosts.steps.offboard import offboard
from setpoint.hosts.steps.onboard import onboard
from setpoint.hosts.steps.readiness import sum_up
from setpoint.hosts.steps.traits import update_traits
from setpoint.model.cloud import Cloud, CloudError
from setpoint.operator import nodes
from setpoint.operator.admission import Admission
from setpoint.operator.cluster import EVICTIONS, Body, Cluster
from setpoint.operator.discovery import ZONE_LABEL
from setpoint.operator.settings import Settings

_FOR_OTHERS = (
    *("version", "reboot", "evacuateOnReboot", "groups", "allowedProjects", "overcommit"),
    *("installCertificate", "createCertManagerCertificate"),
)


def spec_of(body: Body, settings: Settings) -> HostSpec:
    """The `HostSpec` of a `Hypervisor`. Kubernetes has filled in the defaults from the CRD."""
    spec = body["spec"]
    return HostSpec(
        body["metadata"]["name"],
        lifecycle=spec["lifecycleEnabled"],
        test=None if spec["skipTests"] else settings.test,
        zone_aggregate=body["metadata"].get("labels", {}).get(ZONE_LABEL),
        aggregates=frozenset(spec["aggregates"]) if "aggregates" in spec else None,
        traits=frozenset(spec["customTraits"]) if "customTraits" in spec else None,
        awaits_ha=settings.wait_for_ha and spec["highAvailability"],
        maintenance=Maintenance(spec.get("maintenance", "")),
        reason=spec.get("maintenanceReason", ""),
        adopts=True,
    )


def is_dormant(spec: HostSpec, status: HostStatus) -> bool:
    """Whether to leave a host alone: it is offboarded, or was never managed and asks for nothing now."""
    wanted = spec.lifecycle or spec.maintenance in (Maintenance.MANUAL, Maintenance.AUTO)
    return status.conditions.is_true(Kind.OFFBOARDED) or not (
        wanted or status.service_id or status.conditions
    )


@dataclass
class HypervisorPass:
    body: Body
    spec: HostSpec
    status: HostStatus
    cloud: Cloud
    cluster: Cluster
    settings: Settings

    async def run(self) -> list[Wait]:
        """Run each step.

        A blocked step does not stop the rest, but one that must store its status first does.
        """
        waits: list[Wait] = []
        for step in (self._onboard, self._maintain, self._node, self._converge, self._offboard):
            if wait := await step():
                waits.append(wait)
                if wait.on == "store":
                    break
        managers = [each.get("manager", "") for each in self.body["metadata"].get("managedFields", ())]
        edited = any(manager.startswith("kubectl") for manager in managers)
        message = "It was edited with kubectl" if edited else "It was not edited with kubectl"
        self.status.conditions.set(Kind.TAINTED, edited, "Kubectl" if edited else "NoKubectl", message)
        self._name_ignored_fields()
        sum_up(self.spec, self.status)
        return waits

    def _name_ignored_fields(self) -> None:
        if names := [name for name in _FOR_OTHERS if self.body["spec"].get(name)]:
            message = f"Setpoint does not act on {', '.join(names)}. Only another component can"
            self.status.conditions.set(Kind.IGNORED, True, "ForOtherComponents", message)
        else:
            self.status.conditions.pop(Kind.IGNORED, None)

    async def _onboard(self) -> Wait | None:
        return await onboard(self.spec, self.status, self.cloud)

    async def _converge(self) -> Wait | None:
        """Update traits and aggregates, unless the onboarding step is in charge of them."""
        if self.status.conditions.is_true(Kind.ONBOARDING) and not self.spec.terminating:
            return None
        traits = await update_traits(self.spec, self.status, self.cloud)
        return await update_aggregates(self.spec, self.status, self.cloud) or traits

    async def _offboard(self) -> Wait | None:
        return await offboard(self.spec, self.status, self.cloud)

    async def _node(self) -> Wait | None:
        if node := await self.cluster.get(nodes.NODES, self.spec.name):
            self.status.internal_ip = nodes.internal_ip(node) or self.status.internal_ip
        if node and self.spec.terminating and self.spec.lifecycle:
            await nodes.evict_agents(self.cluster, node, self.status)
        else:
            self.status.conditions.pop(Kind.AGENT_PODS, None)
        return None

    async def _maintain(self) -> Wait | None:
        spec, status = self.spec, self.status
        if wait := await Admission(self.body, spec, status, self.cloud, self.cluster, self.settings).run():
            return wait
        if wait := await maintain(spec, status, self.cloud):
            if wait.on != "store":
                reason = "Failed" if wait.blocked else "Waiting"
                status.conditions.set(
                    Kind.DISABLED, status.conditions.is_true(Kind.DISABLED), reason, wait.reason
                )
            return wait
        eviction = await self.cluster.get(EVICTIONS, spec.name)
        if not spec.maintenance.empties_host:
            return await self._dismiss(eviction) if eviction else None
        try:
            if spec.terminating and await nova.service(self.cloud, spec.name) is None:
                return await judge_eviction(spec, status, self.cloud, None)
        except CloudError as error:
            return Wait(str(error), "blocker")
        return await self._follow(eviction or await self.cluster.create(EVICTIONS, self._new_eviction()))

    async def _follow(self, eviction: Body) -> Wait | None:
        progress = EvictionStatus.load(eviction.get("status") or {})
        if eviction["spec"]["hypervisor"] != self.spec.name:
            message = f"The Eviction {self.spec.name} is for another host. Delete it"
            self.status.conditions.set(Kind.EVICTING, True, "Running", message)
            return Wait(message, "blocker")
        wait = await judge_eviction(self.spec, self.status, self.cloud, progress)
        if wait and progress.over and await self._worth_another_try(progress):
            await self.cluster.delete(EVICTIONS, eviction)
        return wait

    async def _worth_another_try(self, progress: EvictionStatus) -> bool:
        """Whether to repeat a finished eviction: a server has arrived, a stuck one has gone, or time has
        passed.
        """
        if progress.succeeded:
            return self.status.conditions.is_true(Kind.EVICTING)
        ended = datetime.fromisoformat(progress.conditions[Kind.EVICTING].last_transition_time).timestamp()
        try:
            emptied = not await nova.occupants(self.cloud, self.spec.name)
        except CloudError:
            return False
        return time.time() - ended > (self.settings.retry if emptied else self.settings.resync)

    async def _dismiss(self, eviction: Body) -> Wait | None:
        owners = [each["uid"] for each in eviction["metadata"].get("ownerReferences", ())]
        if self.body["metadata"]["uid"] not in owners:
            return None
        # Deleting it now would leave a cold migration unconfirmed.
        if any(move.in_flight for move in EvictionStatus.load(eviction.get("status") or {}).moves):
            return Wait("Waiting for the moves that are under way")
        await self.cluster.delete(EVICTIONS, eviction)
        return None

    def _new_eviction(self) -> Body:
        spec, kind = self.spec, {"apiVersion": self.body["apiVersion"]}
        owner = kind | {
            "kind": "Hypervisor",
            "name": spec.name,
            "uid": self.body["metadata"]["uid"],
            "controller": True,
        }
        return kind | {
            "kind": "Eviction",
            "metadata": {"name": spec.name, "ownerReferences": [owner]},
            "spec": {"hypervisor": spec.name, "reason": spec.reason or f"{spec.maintenance} maintenance"},
        }
