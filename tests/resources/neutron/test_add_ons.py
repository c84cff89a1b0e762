"""What goes with taps, service chains and L2 gateways. The sandbox has none of them."""

import pytest

from tests.scenarios.test_scenarios import EXAMPLES, skip_unless_served
from tests.support.extra_services import needing
from tests.support.lab import lab_config
from tests.support.rig import actions
from tests.support.samples import ref, resource

pytestmark = pytest.mark.lab


@pytest.fixture
def private_network():
    return False


@pytest.fixture
async def made(lab_rig, name):
    """The resources of a scenario's example, once they exist."""
    await skip_unless_served(lab_rig, example := EXAMPLES[name])
    lab_rig.config = lab_config("admin") if example.get("admin") else lab_rig.config
    async with needing(lab_rig, "network"):
        await lab_rig.up(example["resources"])
        yield example["resources"]


def without(resources, *names):
    return {name: each for name, each in resources.items() if name not in names}


def cascades(plan):
    return {change.resource: {each.id for each in change.cascade} for change in plan.changes}


@pytest.mark.parametrize("name", ["tap_flow"])
async def test_a_flow_goes_with_its_port_or_its_service_unless_it_is_retained(lab_rig, made):
    rig, ids = lab_rig, lab_rig.ids()
    await rig.up(made | {"subject": made["subject"] | {"deletion_policy": "Retain"}})
    for other in ("two", "monitor"):
        [blocker] = (await rig.plan(without(made, "subject", other))).blockers
        assert blocker.startswith(f"{other}: ")

    await rig.up(made)
    by_hand = {"tap_service_id": ids["monitor"], "source_port": ids["one"], "direction": "IN"}
    flow = (await rig.request("network", "post", "/taas/tap_flows", {"tap_flow": by_hand}))["tap_flow"]
    taken = cascades(await rig.destroy())
    assert flow["id"] in taken["monitor"] | taken["one"]
    assert await rig.request("network", "get", "/taas/tap_flows") == {"tap_flows": []}


@pytest.mark.parametrize("name", ["port_chain"])
async def test_a_classifier_goes_first_with_its_chain_only_if_its_successor_overlaps(lab_rig, made):
    def chained(**properties):
        chain = made["subject"]["properties"] | {"flow_classifiers": [ref("web")]}
        classifier = resource("OS::Neutron::FlowClassifier", **properties)
        return made | {"subject": made["subject"] | {"properties": chain}, "web": classifier}

    await lab_rig.up(chained(**made["web"]["properties"]))
    assert actions(await lab_rig.up(chained(protocol="udp"))) == {"web": "replace", "subject": "update"}
    narrower = chained(protocol="udp", source_ip_prefix="10.8.0.0/24")
    assert actions(await lab_rig.up(narrower)) == {"web": "replace", "subject": "replace"}
    assert actions(await lab_rig.plan(narrower, converge=True)) == {}


@pytest.mark.parametrize("name", ["l2_gateway_connection"])
async def test_a_connection_goes_with_its_network(lab_rig, made):
    ids = lab_rig.ids()
    await lab_rig.up(without(made, "subject"))
    ends = {"l2_gateway_id": ids["gateway"], "network_id": ids["net"], "segmentation_id": "12"}
    answer = await lab_rig.request(
        "network", "post", "/l2-gateway-connections", {"l2_gateway_connection": ends}
    )
    taken = cascades(await lab_rig.up(without(made, "subject", "net")))
    assert answer["l2_gateway_connection"]["id"] in taken["net"]
