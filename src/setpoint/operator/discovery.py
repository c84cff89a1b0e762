"""Keeps a `Hypervisor` for each Node that is labelled as a compute host."""

from setpoint.operator.cluster import GROUP, HYPERVISORS, VERSION, Body, Cluster

ZONE_LABEL = "topology.kubernetes.io/zone"
NODE_LABEL = "nova.openstack.cloud.sap/virt-driver"
_ANNOTATIONS = {
    "aggregates": "nova.openstack.cloud.sap/aggregates",
    "customTraits": "nova.openstack.cloud.sap/custom-traits",
}


async def follow_node(cluster: Cluster, node: Body) -> None:
    """Create the Node's `Hypervisor`, or bring into it what the Node declares. The rest is left to others."""
    metadata = node["metadata"]
    labels, name = metadata.get("labels", {}), metadata["name"]
    if NODE_LABEL not in labels:
        return
    zone, spec = {ZONE_LABEL: labels[ZONE_LABEL]} if ZONE_LABEL in labels else {}, _declared(node)
    if (old := await cluster.get(HYPERVISORS, name)) is None:
        owner = {"apiVersion": "v1", "kind": "Node", "name": name, "uid": metadata["uid"]}
        head = {"name": name, "labels": zone, "ownerReferences": [owner]}
        body = {"apiVersion": f"{GROUP}/{VERSION}", "kind": "Hypervisor", "metadata": head, "spec": spec}
        await cluster.create(HYPERVISORS, body)
    elif old["spec"].get("maintenance") != "termination":  # That freezes the spec.
        if old["spec"].get("maintenance") == "ha":  # The HA service has taken over from the termination.
            spec.pop("maintenance", None)
        if not (
            spec.items() <= old["spec"].items() and zone.items() <= old["metadata"].get("labels", {}).items()
        ):
            await cluster.change(HYPERVISORS, old, {"spec": spec, "metadata": {"labels": zone}})


def _declared(node: Body) -> Body:
    metadata, spec = node["metadata"], Body()
    for key, annotation in _ANNOTATIONS.items():
        if (text := metadata.get("annotations", {}).get(annotation)) is not None:
            zone = metadata["labels"].get(ZONE_LABEL, "") if key == "aggregates" else ""
            spec[key] = sorted({*map(str.strip, text.split(",")), zone} - {""})
    conditions = {each["type"]: each["status"] for each in node.get("status", {}).get("conditions", ())}
    if conditions.get("Terminating") == "True" or "deletionTimestamp" in metadata:
        spec["maintenance"] = "termination"
    return spec
