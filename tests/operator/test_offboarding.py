"""The offboarding scenarios of the Go operator, by outcome. The sandbox gives the faults."""

import time

import pytest

from tests.support.fleet import until
from tests.support.kubernetes import EVICTIONS, HYPERVISORS

pytestmark = pytest.mark.kubernetes
LASTING = {"count": 10**6, "status": 500}


def blocked(cluster, host, text=""):
    cluster.reaches(host, "Offboarded", False, "Offboarding", text)


def offboarded(cluster, fleet, host):
    cluster.reaches(host, "Offboarded", True, "Offboarded", "Offboarding successful")
    fleet.assert_gone(host)


def terminate(cluster, sandbox, host):
    sandbox.stop_host(host)
    cluster.change(host, maintenance="termination")


def test_the_first_pass_only_announces_it(cluster, sandbox, fleet, host, ready):
    ready()
    cluster.change(host, maintenance="auto")
    cluster.reaches(host, "Ready", False, "Evicted")
    terminate(cluster, sandbox, host)
    offboarded(cluster, fleet, host)
    told = until(lambda: [each for each in cluster.events(host) if each.startswith("Offboarded=")])
    assert told[0] == "Offboarded=False: Hypervisor is being offboarded, removing host from nova"


def test_an_empty_provider_is_removed(cluster, sandbox, fleet, host, ready):
    ready()
    provider = fleet.provider(host)
    sandbox.requests.clear()
    terminate(cluster, sandbox, host)
    offboarded(cluster, fleet, host)
    assert any(request.path == "/os-hypervisors/detail" for request in sandbox.requests)
    assert cluster.status(host)["providerIds"] == [provider]
    assert cluster.conditions(host)["Ready"][:2] == ("False", "Offboarded")


def test_aggregates_are_cleared_and_stay_so(cluster, sandbox, fleet, host, ready):
    for name in ("one", "two"):
        fleet.aggregate(name)
    ready(aggregates=["one", "two"])
    assert [each["name"] for each in cluster.status(host)["aggregates"]] == ["one", "two"]
    terminate(cluster, sandbox, host)
    offboarded(cluster, fleet, host)
    assert cluster.status(host)["aggregates"] == []
    assert cluster.conditions(host)["AggregatesUpdated"][:2] == ("False", "Terminating")


def test_with_the_lifecycle_disabled_nothing_happens(cluster, sandbox, host, operator):
    time.sleep(0.3)
    sandbox.requests.clear()
    cluster.create(host, lifecycleEnabled=False, maintenance="termination")
    time.sleep(2.5)  # Longer than any pause between passes.
    assert (cluster.status(host), sandbox.requests, cluster.get(f"{EVICTIONS}/{host}")) == ({}, [], None)


def test_manual_maintenance_does_not_offboard(cluster, sandbox, fleet, host, ready):
    ready()
    sandbox.stop_host(host)
    cluster.change(host, maintenance="manual", maintenanceReason="disk swap")
    cluster.reaches(host, "Ready", False, "Evicted")
    time.sleep(0.5)
    assert "Offboarded" not in cluster.conditions(host)
    assert fleet.service(host) and fleet.provider(host)


def test_running_servers_block_it(cluster, sandbox, fleet, host, ready):
    ready()
    servers = [fleet.boot(name, host) for name in ("one", "two")]
    assert (
        fleet.nova("GET", "/os-hypervisors/detail", hypervisor_hostname_pattern=host)["hypervisors"][0][
            "running_vms"
        ]
        == 2
    )
    terminate(cluster, sandbox, host)
    blocked(cluster, host, "still has 2 running VMs")
    cluster.reaches(host, "Evicting", True, "Running", "evacuate it instead")
    for server in servers:
        fleet.nova("DELETE", f"/servers/{server}")
    offboarded(cluster, fleet, host)


def test_remaining_aggregates_block_it(cluster, sandbox, fleet, host, ready):
    fleet.aggregate("sticky")
    ready(aggregates=["sticky"])
    sandbox.inject("error_before", "compute", "POST", "/os-aggregates/*", **LASTING)
    terminate(cluster, sandbox, host)
    blocked(cluster, host, "Waiting for aggregates to be removed")
    assert fleet.service(host) and cluster.status(host)["aggregates"]
    sandbox.faults.clear()
    offboarded(cluster, fleet, host)


@pytest.mark.parametrize(
    ("failing", "text"),
    [
        (("compute", "GET", "/os-hypervisors*"), "answered 500"),
        (("compute", "DELETE", "/os-services/*"), "cannot delete service"),
        (("placement", "GET", "/resource_providers/*"), "cannot get resource provider"),
        (("placement", "DELETE", "/resource_providers/*"), "cannot clean up resource provider"),
    ],
    ids=["hypervisor listing", "service deletion", "provider read", "provider deletion"],
)
def test_a_500_blocks_it_until_it_passes(cluster, sandbox, fleet, host, ready, failing, text):
    ready()
    sandbox.fail_next("provider.cleanup")
    sandbox.inject("error_before", *failing, **LASTING)
    terminate(cluster, sandbox, host)
    blocked(cluster, host, text)
    assert fleet.provider(host)
    sandbox.faults.clear()
    offboarded(cluster, fleet, host)


def test_a_running_service_and_agent_pods_block_it(cluster, sandbox, fleet, host, ready):
    pods, for_good = "/api/v1/namespaces/default/pods", [{"operator": "Exists"}]
    cluster.call("POST", "/api/v1/nodes", {"metadata": {"name": host}})
    for name, tolerations in {"nova-compute": [], "network": for_good}.items():
        spec = {
            "nodeName": host,
            "tolerations": tolerations,
            "containers": [{"name": "main", "image": "none"}],
        }
        cluster.call("POST", pods, {"metadata": {"name": name}, "spec": spec})
    ready()
    cluster.change(host, maintenance="termination")
    blocked(cluster, host, "Waiting for agent pods to be evicted. Still running: default/nova-compute")
    assert {"key": "kvm.cloud.sap/offboarding", "effect": "NoExecute"} in cluster.get(
        f"/api/v1/nodes/{host}"
    )["spec"]["taints"]
    cluster.call("DELETE", f"{pods}/nova-compute", gracePeriodSeconds=0)
    cluster.reaches(host, "AgentPodsEvicted", True, "NoAgentPods")
    blocked(cluster, host, "nova-compute is still running")
    sandbox.stop_host(host)
    offboarded(cluster, fleet, host)


def test_termination_freezes_the_spec(cluster, host):
    cluster.create(host, lifecycleEnabled=False, maintenance="termination")
    for change in ({"maintenance": None}, {"maintenance": "auto"}, {"aggregates": ["a"]}):
        assert "frozen" in cluster.send("PATCH", f"{HYPERVISORS}/{host}", {"spec": change}).text
    assert cluster.send("PATCH", f"{HYPERVISORS}/{host}", {"spec": None}).status_code == 422
    cluster.change(host, maintenance="ha")
