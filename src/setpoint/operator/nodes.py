"""A hypervisor that is also a Kubernetes node: its address, and the taint that removes its daemons."""

from setpoint.hosts.conditions import Kind
from setpoint.hosts.status import HostStatus
from setpoint.model.problems import first_few
from setpoint.operator.cluster import Body, Cluster

NODES = "/api/v1/nodes"
TAINT = {"key": "kvm.cloud.sap/offboarding", "effect": "NoExecute"}


def internal_ip(node: Body) -> str | None:
    addresses = node.get("status", {}).get("addresses", ())
    return next((each["address"] for each in addresses if each["type"] == "InternalIP"), None)


async def evict_agents(cluster: Cluster, node: Body, status: HostStatus) -> None:
    """Taint the node to remove its daemons, but only once it is empty: they are needed to move servers."""
    taints = node.get("spec", {}).get("taints", [])
    if status.evicted and not any(TAINT.items() <= taint.items() for taint in taints):
        await cluster.change(NODES, node, {"spec": {"taints": [*taints, TAINT]}})
    pods = await cluster.listing("/api/v1/pods", fieldSelector=f"spec.nodeName={node['metadata']['name']}")
    if names := sorted(
        f"{pod['metadata']['namespace']}/{pod['metadata']['name']}" for pod in pods if _must_go(pod)
    ):
        status.conditions.set(
            Kind.AGENT_PODS, False, "AgentPodsRunning", f"Still running: {first_few(names)}"
        )
    else:
        status.conditions.set(Kind.AGENT_PODS, True, "NoAgentPods", "No agent pods are running")


def _must_go(pod: Body) -> bool:
    """Whether the taint will evict this pod. It does not evict static pods, which belong to the kubelet."""
    static = "kubernetes.io/config.mirror" in pod["metadata"].get("annotations", {})
    ended = pod.get("status", {}).get("phase") in ("Succeeded", "Failed")
    return not (static or ended or any(map(_tolerates_for_good, pod["spec"].get("tolerations", ()))))


def _tolerates_for_good(toleration: Body) -> bool:
    return (
        toleration.get("key", "") in ("", TAINT["key"])
        and toleration.get("effect", "") in ("", TAINT["effect"])
        and (toleration.get("operator") == "Exists" or not toleration.get("value"))
        and "tolerationSeconds" not in toleration
    )
