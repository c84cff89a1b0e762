"""Holds a host's Node against `kubectl drain` and its like, until the host is offboarded.

Kubernetes knows nothing of the servers on a Node. So a pod that does nothing is pinned there, and a
PodDisruptionBudget forbids evicting it.
"""

import hashlib

from setpoint.operator.cluster import Body, Cluster
from setpoint.operator.nodes import NODES
from setpoint.operator.settings import Settings


async def hold_node(cluster: Cluster, hypervisor: Body, settings: Settings, *, held: bool) -> None:
    host = hypervisor["metadata"]["name"]
    # A label's value has at most 63 characters.
    name = f"hold-{host.replace('.', '-')[:40]}-{hashlib.sha256(host.encode()).hexdigest()[:8]}"
    held = held and await cluster.get(NODES, host) is not None
    owner = {key: hypervisor[key] for key in ("apiVersion", "kind")} | {
        "name": host,
        "uid": hypervisor["metadata"]["uid"],
    }
    for (version, kind), spec in _specs(name, host, settings.hold_image or "").items():
        collection = f"/apis/{version}/namespaces/{settings.namespace}/{kind.lower()}s"
        old = await cluster.get(collection, name)
        if held and old is None:
            metadata = {"name": name, "ownerReferences": [owner]}
            await cluster.create(
                collection, {"apiVersion": version, "kind": kind, "metadata": metadata, "spec": spec}
            )
        elif held and old and kind == "Deployment" and _image(old["spec"]) != _image(spec):
            await cluster.change(collection, old, {"spec": spec})
        elif old and not held:
            await cluster.delete(collection, old)


def _image(deployment: Body) -> str:
    return str(deployment["template"]["spec"]["containers"][0]["image"])


def _specs(name: str, host: str, image: str) -> dict[tuple[str, str], Body]:
    labels = {"setpoint/hold": name}
    container = {
        "name": "hold",
        "image": image,
        "securityContext": {"allowPrivilegeEscalation": False, "capabilities": {"drop": ["ALL"]}},
    }
    pod = {
        "nodeName": host,
        "tolerations": [{"operator": "Exists"}],  # It must outlast the taint that removes the host's daemons.
        "automountServiceAccountToken": False,
        "securityContext": {
            "runAsNonRoot": True,
            "runAsUser": 65532,
            "seccompProfile": {"type": "RuntimeDefault"},
        },
        "containers": [container],
    }
    selector = {"selector": {"matchLabels": labels}}
    return {
        ("policy/v1", "PodDisruptionBudget"): selector | {"minAvailable": 1},
        ("apps/v1", "Deployment"): selector
        | {"replicas": 1, "template": {"metadata": {"labels": labels}, "spec": pod}},
    }
