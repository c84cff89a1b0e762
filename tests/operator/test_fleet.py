"""Adopting hosts that are in use, the queue for maintenance, and Nodes."""

import pytest
import yaml

from tests.support.fleet import until
from tests.support.kubernetes import HYPERVISORS

pytestmark = pytest.mark.kubernetes
NODES, ZONE = "/api/v1/nodes", "topology.kubernetes.io/zone"
HOLDS = (
    "/apis/policy/v1/namespaces/setpoint/poddisruptionbudgets",
    "/apis/apps/v1/namespaces/setpoint/deployments",
)


@pytest.fixture(scope="module")
def operator(start_operator):
    with start_operator("--max-unavailable", 2, "--from-nodes", "--hold-image", "pause") as process:
        yield process


def changes(sandbox):
    return [request for request in sandbox.requests if request.changes]


@pytest.mark.parametrize("sign", ["a server", "an aggregate", "a fault"])
def test_a_host_in_use_is_adopted_as_it_is(cluster, sandbox, fleet, host, operator, sign):
    if sign == "a server":
        fleet.boot("tenant", host)
    elif sign == "an aggregate":
        fleet.aggregate(f"theirs-{host}", hosts=[host], filter_tenant_id="x")
    else:
        fleet.change_service(host, status="disabled", disabled_reason="bad DIMM")
    path = f"/resource_providers/{fleet.provider(host)}/traits"
    fleet.placement("PUT", "/traits/CUSTOM_KEPT")
    fleet.placement("PUT", path, fleet.placement("GET", path) | {"traits": ["CUSTOM_KEPT"]})
    sandbox.requests.clear()
    cluster.create(host, {ZONE: "no-such-aggregate"})
    cluster.reaches(host, "Onboarding", False, "Succeeded", "adopted")
    cluster.reaches(
        host, "Ready", *((False, "Maintenance", "bad DIMM") if sign == "a fault" else (True, "Ready"))
    )
    assert changes(sandbox) == []


def test_the_end_of_maintenance_enables_no_host_that_is_down_or_faulty(cluster, sandbox, fleet, host, ready):
    ready(maintenance="")
    cluster.change(host, maintenance="auto")
    cluster.reaches(host, "Ready", False, "Evicted")
    sandbox.stop_host(host)
    cluster.change(host, maintenance="")
    cluster.reaches(host, "HypervisorDisabled", True, "Waiting", "is down")
    fleet.change_service(host, status="disabled", disabled_reason="bad DIMM")
    sandbox.start_host(host)
    cluster.reaches(host, "Ready", False, "Maintenance", "bad DIMM")
    fleet.change_service(host, status="enabled")
    cluster.reaches(host, "Ready", True, "Ready")


def test_maintenance_waits_for_the_budget(cluster, sandbox, fleet, host, operator):
    names = [sandbox.add("host", f"{host}-{letter}") for letter in "abcd"]
    for name in names:
        cluster.create(name, lifecycleEnabled=False, maintenance="auto")

    def queued():
        return [
            name for name in names if cluster.conditions(name).get("MaintenanceQueued", "  ")[1] == "Budget"
        ]

    def out():
        return sorted(fleet.disabled().keys() & names)

    until(lambda: len(queued()) == len(out()) == 2)
    first, waiting = out(), queued()
    cluster.change(first[0], maintenance="")
    until(lambda: len(queued()) == 1 and len(out()) == 2)
    assert first[0] not in out() and len({*waiting} & {*out()}) == 1


def test_maintenance_waits_for_room_unless_it_is_forced(cluster, sandbox, fleet, host, operator):
    a, b, c = names = [sandbox.add("host", f"{host}-{letter}", ram=1536) for letter in "abc"]
    fleet.aggregate(host, host, names)
    for name in names:
        fleet.boot(name, name, zone=host)
    for name in (a, b):
        cluster.create(name, lifecycleEnabled=False, maintenance="auto")
    [waiting] = until(lambda: [name for name in (a, b) if "MaintenanceQueued" in cluster.conditions(name)])
    cluster.reaches(a if waiting == b else b, "Ready", False, "Evicted")
    cluster.reaches(waiting, "MaintenanceQueued", True, "Capacity", "lack room")
    assert fleet.service(waiting)["status"] == "enabled"
    cluster.call(
        "PATCH", f"{HYPERVISORS}/{waiting}", {"metadata": {"annotations": {"setpoint/force": "true"}}}
    )
    cluster.reaches(waiting, "Evicting", True, "Running", "no host has room")
    assert fleet.counts([c]) == [2]


def test_a_labelled_node_gets_a_hypervisor_and_is_held_until_it_is_offboarded(
    cluster, sandbox, fleet, host, operator
):
    def holds():
        found = (each for path in HOLDS for each in cluster.call("GET", path)["items"])
        return [each for each in found if each["metadata"]["name"].startswith("hold-")]

    for name in ("az9", "gpu"):
        fleet.aggregate(name)
    labels = {"nova.openstack.cloud.sap/virt-driver": "kvm", ZONE: "az9"}
    annotations = {"nova.openstack.cloud.sap/aggregates": "gpu, "}
    cluster.call("POST", NODES, {"metadata": {"name": "plain"}})
    cluster.call("POST", NODES, {"metadata": {"name": host, "labels": labels, "annotations": annotations}})
    cluster.reaches(host, "Ready", True, "Ready")
    assert (fleet.membership(host), cluster.get(f"{HYPERVISORS}/plain")) == ({"az9", "gpu"}, None)
    traits = {"nova.openstack.cloud.sap/custom-traits": "CUSTOM_B"}
    cluster.call("PATCH", f"{NODES}/{host}", {"metadata": {"annotations": traits}})
    until(lambda: "CUSTOM_B" in fleet.traits(host))

    budget, deployment = holds()  # No controller runs here, so the test starts the Deployment's pod.
    pods, template = "/api/v1/namespaces/setpoint/pods", deployment["spec"]["template"]
    cluster.call("POST", pods, template | {"metadata": template["metadata"] | {"name": "hold"}})
    running = {"phase": "Running", "conditions": [{"type": "Ready", "status": "True"}]}
    cluster.call("PATCH", f"{pods}/hold/status", {"status": running})
    counted = {
        "observedGeneration": 1,
        "disruptionsAllowed": 0,
        "currentHealthy": 1,
        "desiredHealthy": 1,
        "expectedPods": 1,
    }
    cluster.call("PATCH", f"{HOLDS[0]}/{budget['metadata']['name']}/status", {"status": counted})
    eviction = {"apiVersion": "policy/v1", "kind": "Eviction", "metadata": {"name": "hold"}}
    assert cluster.send("POST", f"{pods}/hold/eviction", eviction).status_code == 429

    ending = {"conditions": [{"type": "Terminating", "status": "True"}]}
    cluster.call("PATCH", f"{NODES}/{host}/status", {"status": ending})
    cluster.reaches(host, "Offboarded", False, "Offboarding", "nova-compute is still running")
    assert len(holds()) == 2
    sandbox.stop_host(host)
    until(lambda: not holds())
    fleet.assert_gone(host)
    assert cluster.send("POST", f"{pods}/hold/eviction", eviction).ok
    cluster.call("DELETE", f"{NODES}/{host}")


def test_exported_hypervisors_change_nothing(cluster, sandbox, fleet, host, operator):
    fleet.aggregate(f"rack-{host}", hosts=[host])
    exported = cluster.command(sandbox.environ("admin"))(
        "hosts", "export", host, "cmp2", "--hypervisors"
    ).stdout
    sandbox.requests.clear()
    for resource in yaml.safe_load_all(exported):
        cluster.call("POST", HYPERVISORS, resource, fieldValidation="Strict")
        cluster.reaches(resource["metadata"]["name"], "Ready", True, "Ready")
    assert changes(sandbox) == []
