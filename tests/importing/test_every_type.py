"""Each scenario example is made by an orchestration service, imported, and then changed and destroyed here.

On the sandbox that service is Setpoint's own, which shows what a type misses of its private data. On the lab
it is Heat, whose physical ids differ too.
"""

import copy
import json
import uuid

import pytest

from tests.scenarios.test_scenarios import (
    EXAMPLES,
    assert_settled,
    lookups,
    needs_lab,
    skip_unless_served,
    version,
)
from tests.support.api import sandbox_client, wait_for
from tests.support.importing import import_stack
from tests.support.lab import lab_config
from tests.support.lab_api import HEAT, lab_client
from tests.support.rig import CATALOG, actions

OBJECTS = {
    name: example
    for name, example in EXAMPLES.items()
    if not (example.keys() & {"calls_back", "downloads", "files"})
    and not name.startswith(("swift_poll", "swift_signal"))  # Heat's container may stay.
    and CATALOG.get(example["resources"]["subject"]["type"]).service
}
WITH_OTHER_IDS = (
    "aws_subnet_route_table_association",
    "aws_vpc_gateway_attachment",
    "cinder_quota",
    "extra_route_set",
    "floating_ip_association",
    "keystone_user_role_assignment",
    "neutron_quota",
    "nova_quota",
)
ON_SANDBOX = [name for name, example in OBJECTS.items() if not needs_lab(example)]
BEYOND_HEAT = ("l2_gateway", "l2_gateway_connection", "tap_flow")
"""The lab's Heat cannot make these, since its client for Neutron lacks the calls."""
ON_LAB_ONLY = [name for name in OBJECTS if name not in (*ON_SANDBOX, *BEYOND_HEAT)]
IN_CI = {*WITH_OTHER_IDS, *ON_SANDBOX[::4]}


@pytest.fixture
def private_network(name):
    return "Instance" in json.dumps(EXAMPLES[name])


async def take_over_and_run(rig, heat, example, let_go=lambda stack: None):
    rig.listings, name = example.get("counts", {}), f"scenario-{uuid.uuid4().hex[:8]}"
    before = await rig.census()
    # So that nothing hangs on which edges Heat infers.
    subject = example["resources"]["subject"] | {"depends_on": list(lookups(example))}
    stack = heat.begin(example["resources"] | {"subject": subject}, name)
    try:
        heat.ends(stack, "CREATE_COMPLETE")
        rig.tap.requests.clear()
        await import_stack(rig, name)
        assert rig.tap.changes == []
        let_go(stack)
        await change(rig, example)
    finally:
        if rig.store.roots():
            await rig.destroy()
        else:
            heat.send("DELETE", stack)
            heat.ends(stack, "DELETE_COMPLETE")
    await rig.eventually(rig.census, before)


async def change(rig, example):
    await assert_settled(rig, version(example))
    if "Quota" in example["resources"]["subject"]["type"]:
        # Unless both have one id, deleting the old one resets the limits that its successor has set.
        await rig.up(version(example), replace=["subject"])
        await assert_settled(rig, version(example))
    if "update" in example:
        assert actions(await rig.up(version(example, "update")))["subject"] == "update"
        await assert_settled(rig, version(example, "update"))
    if "replace" in example:
        await rig.up(version(example, "update", "replace"))
        await assert_settled(rig, version(example, "update", "replace"))


@pytest.mark.parametrize(
    "name",
    [
        pytest.param(name, marks=pytest.mark.slow if name in IN_CI else pytest.mark.long)
        for name in ON_SANDBOX
    ],
)
async def test_from_the_service(rig, heat, address, sandbox, name):
    if OBJECTS[name].get("admin"):
        heat = sandbox_client(address, sandbox, "admin")
        rig.config = sandbox.cloud_config("admin") | {"orchestration_endpoint_override": heat.url}
    await take_over_and_run(rig, heat, OBJECTS[name])


@pytest.mark.lab
@pytest.mark.parametrize("name", [*WITH_OTHER_IDS, *ON_LAB_ONLY])
async def test_from_heat(lab_rig, name):
    await skip_unless_served(lab_rig, OBJECTS[name])
    # Heat lists Blazar's hosts before it takes a lease, which only an administrator may.
    if OBJECTS[name].get("admin") or name == "blazar_lease":
        lab_rig.config = lab_config("admin")
    heat = lab_client(HEAT, lab_rig.config)

    def abandon(stack):
        heat("DELETE", f"{stack}/abandon")
        heat.ends(stack, "DELETE_COMPLETE")
        wait_for(lambda: stack.split("/")[2] not in heat.names())  # Heat first deletes its guests' project.

    example = OBJECTS[name]
    if name == "aws_vpc_gateway_attachment":  # Heat fails at it once the VPC has a route table.
        example = example | {"resources": {k: v for k, v in example["resources"].items() if k != "table"}}
    if name == "trove_cluster":  # Trove fails on the form in which Heat sends a member's network.
        subject = example["resources"]["subject"]
        members = {"instances": [each | {"networks": []} for each in subject["properties"]["instances"]]}
        example = example | {
            "resources": {"subject": subject | {"properties": subject["properties"] | members}}
        }
    if name == "blazar_lease":  # Heat passes this property under a name that Blazar's client lacks.
        example = copy.deepcopy(example)
        del example["resources"]["subject"]["properties"]["before_end_date"]
    if name == "zaqar_queue":  # Heat fails to give metadata to a queue that has not been used.
        example = example | {"resources": {"subject": {"type": "OS::Zaqar::Queue"}}}
    await take_over_and_run(lab_rig, heat, example, abandon)
