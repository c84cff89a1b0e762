"""Onboarding, maintenance and evictions, through the operator."""

import pytest

from tests.support.fleet import until
from tests.support.kubernetes import EVICTIONS, HYPERVISORS

pytestmark = pytest.mark.kubernetes
HA = {
    "type": "HaEnabled",
    "status": "True",
    "reason": "Set",
    "message": "",
    "lastTransitionTime": "2026-01-01T00:00:00Z",
}


def eviction(name, **spec):
    return {"apiVersion": "kvm.cloud.sap/v1", "kind": "Eviction", "metadata": {"name": name}, "spec": spec}


def test_onboarding_from_discovery_to_ready(cluster, sandbox, fleet, host, operator):
    fleet.aggregate("az1", "az1")
    fleet.aggregate("tenant_filter_tests")
    sandbox.set_fields(host, mapped=False)
    sandbox.fail_next("server.create")
    zone = {"topology.kubernetes.io/zone": "az1"}
    cluster.create(host, zone, aggregates=["az1", "fast"], customTraits=["CUSTOM_NVME"])
    cluster.reaches(host, "Onboarding", True, "Initial", "Waiting for Nova to list")
    sandbox.set_fields(host, mapped=True)
    cluster.reaches(host, "AggregatesUpdated", False, "Failed", "no aggregate named fast")
    assert fleet.membership(host) == {"az1", "tenant_filter_tests"}
    assert any("The smoke test failed" in message for message in cluster.events(host))
    fleet.aggregate("fast")
    cluster.reaches(host, "Onboarding", True, "Handover", "HaEnabled")

    theirs = {"conditions": [*cluster.status(host)["conditions"], HA], "kernel": "6.1"}
    cluster.call("PATCH", f"{HYPERVISORS}/{host}/status", {"status": theirs})
    cluster.reaches(host, "Ready", True, "Ready")
    assert {kind: found[:2] for kind, found in cluster.conditions(host).items()} == {
        "Onboarding": ("False", "Succeeded"),
        "TraitsUpdated": ("True", "Succeeded"),
        "AggregatesUpdated": ("True", "Succeeded"),
        "Tainted": ("False", "NoKubectl"),
        "Ready": ("True", "Ready"),
        "HaEnabled": ("True", "Set"),
    }
    status = cluster.status(host)
    assert (status["hypervisorId"], status["serviceId"]) == (fleet.provider(host), fleet.service(host)["id"])
    assert (status["kernel"], set(status["traits"])) == ("6.1", fleet.traits(host))
    assert (fleet.membership(host), fleet.servers_on(host)) == ({"az1", "fast"}, set())


def test_drift_is_undone_and_a_hand_edit_is_marked(cluster, fleet, host, ready):
    ready(aggregates=[])
    fleet.aggregate("stray", hosts=[host])
    until(lambda: not fleet.membership(host))
    cluster.call(
        "PATCH",
        f"{HYPERVISORS}/{host}",
        {"spec": {"customTraits": ["CUSTOM_A"]}},
        fieldManager="kubectl-edit",
    )
    cluster.reaches(host, "Tainted", True, "Kubectl")
    assert "CUSTOM_A" in fleet.traits(host)


def test_maintenance_evicts_and_clearing_it_enables(cluster, fleet, host, ready):
    ready()
    states = fleet.populate(host, "cmp1")
    cluster.change(host, maintenance="manual", maintenanceReason="disk swap")
    cluster.reaches(host, "Ready", False, "Evicted")
    fleet.assert_moved(states, host)
    assert {kind: found[:2] for kind, found in cluster.conditions(host, EVICTIONS).items()} == {
        "PreflightChecksSucceeded": ("True", "Succeeded"),
        "MigratingInstance": ("False", "Succeeded"),
        "Evicting": ("False", "Succeeded"),
    }
    assert (fleet.service(host)["disabled_reason"], cluster.status(host)["evicted"]) == (
        "Setpoint: disk swap",
        True,
    )

    fleet.change_service(host, forced_down=True)
    cluster.change(host, maintenance="")
    cluster.reaches(host, "Ready", True, "Ready")
    assert (fleet.service(host)["status"], fleet.service(host)["forced_down"]) == ("enabled", False)
    assert cluster.get(f"{EVICTIONS}/{host}") is None


def test_a_failed_eviction_is_not_evicted_and_is_tried_again(cluster, fleet, host, ready):
    ready()
    asleep, running = fleet.boot("asleep", host, "SUSPENDED"), fleet.boot("running", host)
    cluster.change(host, maintenance="auto")
    cluster.reaches(host, "Ready", False, "Evicting", f"asleep ({asleep}): it is SUSPENDED")
    assert (cluster.status(host)["evicted"], fleet.where(running)[0] != host) == (False, True)
    fleet.act(asleep, {"resume": None})
    cluster.reaches(host, "Ready", False, "Evicted")


def test_maintenance_needs_no_lifecycle(cluster, fleet, host, operator):
    fleet.aggregate("unmanaged", hosts=[host])
    cluster.create(host, lifecycleEnabled=False, maintenance="auto")
    cluster.reaches(host, "Ready", False, "Evicted")
    assert (fleet.service(host)["status"], fleet.membership(host)) == ("disabled", {"unmanaged"})


def test_a_host_that_someone_else_disabled_stays_so(cluster, fleet, host, ready):
    ready()
    fleet.change_service(host, status="disabled")
    cluster.change(host, customTraits=["CUSTOM_A"])
    until(lambda: "CUSTOM_A" in cluster.status(host)["traits"])
    assert fleet.service(host)["status"] == "disabled"


def test_an_eviction_alone_waits_until_its_host_is_disabled(cluster, fleet, host, operator):
    server = fleet.boot("tenant", host, flavor="2")
    cluster.call("POST", EVICTIONS, eviction("mine", hypervisor=host, reason="test"))
    cluster.call("POST", EVICTIONS, eviction("typo", hypervisor=host[:-1], reason="test"))
    cluster.reaches("typo", "Evicting", False, "Failed", "no compute service", EVICTIONS)
    cluster.reaches("mine", "PreflightChecksSucceeded", False, "Failed", "not disabled", EVICTIONS)
    status = cluster.status("mine", EVICTIONS)
    assert (status["outstandingInstances"], status["outstandingRamMb"]) == ([server], 2048)
    fleet.change_service(host, status="disabled")
    cluster.reaches("mine", "Evicting", False, "Succeeded", collection=EVICTIONS)
    assert "immutable" in cluster.send("PATCH", f"{EVICTIONS}/mine", {"spec": {"hypervisor": "other"}}).text


def test_the_definitions_refuse_bad_specs(cluster, host):
    cluster.create(host, lifecycleEnabled=False)
    for spec in ({"maintenance": "manual"}, {"maintenance": "soon"}, {"customTraits": ["NVME"]}):
        assert cluster.send("PATCH", f"{HYPERVISORS}/{host}", {"spec": spec}).status_code == 422
    assert cluster.send("POST", EVICTIONS, eviction("bare", hypervisor=host)).status_code == 422


def test_fields_that_it_does_not_act_on_are_named(cluster, host, operator):
    cluster.create(host, skipTests=True, allowedProjects=["demo"], reboot=False)
    cluster.reaches(host, "FieldsIgnored", True, "ForOtherComponents", "act on allowedProjects. Only")
