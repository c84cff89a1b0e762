"""The registry lines that the command prints for retired types can be used as they are."""

import re

import pytest

import setpoint as python_api
from tests.support.command import Command
from tests.support.extra_services import needing
from tests.support.lab import environ
from tests.support.retired import TO_OCTAVIA
from tests.support.rig import template
from tests.support.samples import network, ref, resource
from tests.support.shared import THIRD_PARTY, needs_third_party

pytestmark = pytest.mark.slow

OLD = "OS::Neutron::LBaaS::LoadBalancer"
BALANCER = template(network() | {"lb": resource(OLD, vip_subnet=ref("subnet"))})


def printed_environments(output):
    return re.findall(r"(?m)^resource_registry:\n(?:  .*\n)+", output)


def test_the_command_prints_both_mappings(setpoint, sandbox):
    path = setpoint.write("main.yaml", BALANCER)
    assert setpoint.json("validate", "-t", path, "--offline")["valid"]
    refused = setpoint("up", "app", "-t", path, "--yes", status=1).stdout
    assert f"blocked: lb: {OLD} is retired" in refused
    assert setpoint.json("plan", "app", "-t", path, status=1)["resource_registry"] == {
        "successors": TO_OCTAVIA,
        "placeholders": dict.fromkeys(TO_OCTAVIA, "OS::Heat::None"),
    }

    successors, _ = printed_environments(refused)
    setpoint("up", "app", "-t", path, "-e", setpoint.write("octavia.yaml", successors), "--yes")
    assert [each["device_owner"] for each in sandbox.inventory()["port"]].count("Octavia") == 1


def test_the_python_api_gives_them_as_data(tmp_path):
    cloud = python_api.Cloud(sandbox=True, state=tmp_path / "state.db")
    plan = python_api.plan("app", Command(tmp_path).write("main.yaml", BALANCER), cloud=cloud)
    assert plan.resource_registry["successors"] == TO_OCTAVIA
    with pytest.raises(python_api.SetpointError, match="its successor OS::Octavia::LoadBalancer"):
        python_api.apply(plan)


@pytest.mark.lab
@needs_third_party
@pytest.mark.parametrize("private_network", [False])
async def test_a_real_template_makes_a_real_load_balancer(lab_rig, tmp_path):
    path = THIRD_PARTY / "repos/syseleven+heat-examples/two-regions-app-lb/balancer.yaml"
    values = "app_port=80 lb_port=80 public_network=public backend1=192.168.2.5 backend2=192.168.2.6"
    up = ["up", "app", "-t", path, "--yes", *(f"--parameter={each}" for each in values.split())]
    (folder := tmp_path / "command").mkdir()
    setpoint = Command(folder, environ(lab_rig.config))
    async with needing(lab_rig, "load-balancer") as octavia:
        successors, placeholders = printed_environments(setpoint(*up, status=1).stdout)
        try:
            setpoint(*up, "-e", setpoint.write("none.yaml", placeholders))
            assert await octavia.listing("/lbaas/loadbalancers", "loadbalancers") == []
            address = setpoint.ids("app")["floating_ip"]

            setpoint(*up, "-e", setpoint.write("octavia.yaml", successors))
            [balancer] = await octavia.listing("/lbaas/loadbalancers", "loadbalancers")
            [pool] = await octavia.listing("/lbaas/pools", "pools")
            bound = (await lab_rig.request("network", "get", f"/floatingips/{address}"))["floatingip"]
            assert (balancer["provisioning_status"], balancer["vip_port_id"]) == ("ACTIVE", bound["port_id"])
            assert (len(pool["members"]), bool(pool["healthmonitor_id"])) == (2, True)
        finally:
            setpoint("destroy", "app", "--yes")
        assert await octavia.listing("/lbaas/loadbalancers", "loadbalancers") == []
