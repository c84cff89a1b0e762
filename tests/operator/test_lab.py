"""The operator on a real Nova and Placement. It needs both the lab and Kubernetes."""

import pytest

from tests.support.lab import environ, lab_config
from tests.support.lab_hosts import HOST, SHUNNED, bring_up, lent_host, take_down

pytestmark = [pytest.mark.lab, pytest.mark.kubernetes, pytest.mark.timeout(900)]


def test_a_host_is_drained_offboarded_restored_and_onboarded(cluster):
    def onboard():
        zone = {"topology.kubernetes.io/zone": SHUNNED}
        cluster.create(HOST, zone, aggregates=[SHUNNED], customTraits=["CUSTOM_SETPOINT_TEST"])
        cluster.reaches(HOST, "Ready", True, "Ready", seconds=180)
        assert (fleet.membership(HOST), "CUSTOM_SETPOINT_TEST" in fleet.traits(HOST)) == ({SHUNNED}, True)
        assert fleet.nova("GET", "/servers", name="^smoke-")["servers"] == []

    with (
        lent_host() as fleet,
        cluster.operator(environ(lab_config("admin")), "--poll", 1, "--retry", 2, "--resync", 15),
    ):
        onboard()
        states, provider = fleet.populate(HOST, "cmp1"), fleet.provider(HOST)
        cluster.change(HOST, maintenance="termination")
        cluster.reaches(
            HOST, "Offboarded", False, "Offboarding", "nova-compute is still running", seconds=300
        )
        take_down(fleet)
        cluster.reaches(HOST, "Offboarded", True, "Offboarded", seconds=120)
        fleet.assert_gone(HOST)
        fleet.assert_moved(states, HOST)

        cluster.clear()
        bring_up(fleet)
        onboard()
        assert cluster.status(HOST)["hypervisorId"] == fleet.provider(HOST) != provider
        cluster.clear()
