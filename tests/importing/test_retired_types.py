"""Stacks that already hold a retired type, as Heat and the API make them."""

import json

import pytest

from tests.support.importing import census, import_stack
from tests.support.retired import LBAAS, TO_OCTAVIA, balanced, member
from tests.support.rig import STACK, actions, bundle, template
from tests.support.samples import resource, value

pytestmark = pytest.mark.slow


def made_by_heat(heat, resources, files):
    heat.create(resources, STACK, files={f"file:///{name}": json.dumps(each) for name, each in files.items()})


async def test_such_a_stack_is_imported_updated_and_destroyed(rig, heat):
    old = resource("OS::Heat::HARestarter", InstanceId="one")
    heat.create({"old": old}, STACK)
    await import_stack(rig)

    changed = {"old": resource("OS::Heat::HARestarter", InstanceId="two"), "new": value(1)}
    assert actions(await rig.up(changed)) == {"new": "create"}
    assert actions(await rig.up(changed, replace=["old"])) == {"old": "replace"}
    [blocker] = (await rig.plan(changed | {"second": old})).blockers
    assert blocker.startswith("second: OS::Heat::HARestarter is retired")
    assert set(actions(await rig.destroy()).values()) == {"delete"}


async def test_its_group_rolls_with_a_spare_but_does_not_grow(rig, heat):
    def group(size, word):
        inner = resource("file:///inner.yaml", word=word)
        rolling = {"rolling_update": {"min_in_service": size, "max_batch_size": 1}}
        return {
            "all": resource("OS::Heat::ResourceGroup", count=size, resource_def=inner)
            | {"update_policy": rolling}
        }

    files = {
        "inner.yaml": template(
            {"old": resource(f"{LBAAS}::PoolMember"), "said": value({"get_param": "word"})},
            parameters={"word": {"type": "string"}},
        )
    }
    made_by_heat(heat, group(1, "one"), files)
    await import_stack(rig)

    [roll] = (await rig.up(bundle(group(1, "two"), files=files))).rolls
    assert roll.surge_members
    assert "all/1/old: " in (await rig.plan(bundle(group(2, "two"), files=files))).blockers[0]


async def test_the_mapping_turns_its_placeholders_into_a_load_balancer(rig, heat, sandbox):
    before, files = census(sandbox), {"member.yaml": member()}
    made_by_heat(heat, balanced(), files)
    await import_stack(rig)
    kept = rig.ids()["address"]

    mapped = bundle(balanced(), files=files, environment={"resource_registry": TO_OCTAVIA})
    plan = await rig.up(mapped)

    assert not any(change.data_loss for change in plan.changes)
    ids = rig.ids()
    balancer = (await rig.request("load-balancer", "get", f"/lbaas/loadbalancers/{ids['lb']}"))[
        "loadbalancer"
    ]
    address = (await rig.request("network", "get", f"/floatingips/{kept}"))["floatingip"]
    members = await rig.request("load-balancer", "get", f"/lbaas/pools/{ids['pool']}/members")
    assert address["port_id"] == balancer["vip_port_id"]
    assert [each["address"] for each in members["members"]] == ["10.9.0.20"]
    assert actions(await rig.plan(mapped, converge=True)) == {}
    await rig.destroy()
    assert census(sandbox) == before
