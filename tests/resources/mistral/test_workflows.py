"""What the scenarios do not show of Mistral's types. The sandbox has no Mistral."""

import json

import pytest

from setpoint.cloud.removals import removal_in
from setpoint.model.callbacks import SignalRefused
from setpoint.model.problems import InvalidInput
from setpoint.model.removals import DELETES
from tests.scenarios.test_scenarios import survive_every_kill
from tests.support.capturing import capture, text_of
from tests.support.extra_services import needing
from tests.support.rig import STACK, actions, bundle

IDLE = [{"name": "idle", "action": "std.noop"}]
AS_TEXT = {"Content-Type": "text/plain", "Accept": "*/*"}


@pytest.fixture
def private_network():
    return False


def workflow(**properties):
    return {"type": "OS::Mistral::Workflow", "properties": {"type": "direct", "tasks": IDLE} | properties}


def external(size, **properties):
    run = {"workflow": {"get_resource": "flow"}}
    given = {"actions": dict.fromkeys(("CREATE", "UPDATE", "DELETE"), run), "input": {"size": size}}
    output = {
        "resource_id": "thing",
        "before": "<% env().get(heat_extresource_data) %>",
        "size": "<% $.size %>",
    }
    return bundle(
        {
            "flow": workflow(input={"size": None}, output=output),
            "thing": {"type": "OS::Mistral::ExternalResource", "properties": given | properties},
        },
        outputs={
            "id": {"value": {"get_resource": "thing"}},
            "out": {"value": {"get_attr": ["thing", "output"]}},
        },
    )


async def signal(rig, path, body):
    async with rig.stacks() as stacks:
        return await stacks.scale(STACK, lambda: stacks.signal_target(STACK, path).receive(body))


async def executions(mistral):
    return await mistral.listing("/executions", "executions")


async def by_hand(mistral, method, name, task):
    text = json.dumps({"version": "2.0", name: {"tasks": {"only": task}}}).encode()
    await mistral.exchange(method, "/workflows", headers=AS_TEXT, body=text)


@pytest.mark.parametrize(
    ("properties", "message"),
    [
        ({"type": "reverse"}, "needs task_name"),
        ({"tasks": [{"name": "a"}]}, "either action or workflow"),
        ({"tasks": [IDLE[0] | {"requires": ["b"]}]}, "Only the tasks of a reverse"),
        ({"tasks": [IDLE[0] | {"concurrency": 2}]}, "concurrency needs with_items"),
        ({"tasks": [IDLE[0] | {"timeout": 1, "policies": {"timeout": 2}}]}, "timeout is given both"),
    ],
)
async def test_a_workflow_that_heat_refuses_is_refused(rig, properties, message):
    with pytest.raises(InvalidInput, match=message):
        await rig.plan({"flow": workflow(**properties)})


def test_an_execution_that_deletes_a_resource_is_a_removal():
    assert removal_in("workflow", "POST", "/executions", None, {"params": {DELETES: "a"}}).path[-1] == "a"
    assert removal_in("workflow", "POST", "/executions", None, {"params": {}}) is None


@pytest.mark.lab
async def test_a_signal_runs_a_workflow_once_even_after_a_kill(lab_rig):
    rig, flow = lab_rig, workflow(input={"a": 1, "b": 2}, output={"sum": "<% $.a + $.b %>"})
    async with needing(rig, "workflow") as mistral:
        await rig.up(
            bundle({"flow": flow}, outputs={"runs": {"value": {"get_attr": ["flow", "executions"]}}})
        )
        with pytest.raises(SignalRefused, match="does not declare"):
            await signal(rig, "flow", {"input": {"c": 1}})
        sending = signal(rig, "flow", {"input": {"b": 5}})
        assert await rig.killed(sending, lambda request, phase: request.changes and phase == "after")
        assert (await rig.call("scale", lambda: None)).succeeded

        async def results():
            return [each["output"] for each in (await rig.outputs())["runs"]]

        await rig.eventually(results, [{"sum": 6}])
        assert len(await executions(mistral)) == 1
        assert rig.states() == {"flow": "CREATE_COMPLETE"}
        [change] = (await rig.destroy()).changes
        assert change.loses == "the results of its executions"
        assert await executions(mistral) == []


@pytest.mark.lab
async def test_a_definition_that_was_changed_by_hand_is_put_back(lab_rig):
    rig, source = lab_rig, {"flow": workflow(name="flow")}
    async with needing(rig, "workflow") as mistral:
        await rig.up(source)
        await by_hand(mistral, "PUT", "flow", {"action": "std.fail"})
        [drift] = await rig.call("drift")
        assert [each.property for each in drift.differences] == ["tasks"]
        assert actions(await rig.up(source, converge=True)) == {"flow": "update"}
        assert await rig.call("drift") == []


@pytest.mark.lab
async def test_a_workflow_made_by_hand_is_not_taken_nor_its_secret_captured(lab_rig):
    rig = lab_rig
    async with needing(rig, "workflow") as mistral:
        await by_hand(mistral, "POST", "plain", {"action": "std.noop"})
        await by_hand(
            mistral, "POST", "hush", {"action": "std.echo", "input": {"output": {"password": "s3cr3t"}}}
        )
        found = await capture(rig, stack="found", dry_run=True)
        assert "plain" in text_of(found)
        assert "s3cr3t" not in text_of(found)
        assert not (await rig.attempt({"flow": workflow(name="plain")})).succeeded
        await rig.destroy()
        for name in ("plain", "hush"):
            await mistral.get(f"/workflows/{name}")
            await mistral.delete(f"/workflows/{name}")


@pytest.mark.lab
async def test_each_workflow_of_an_external_resource_runs_once_whatever_is_killed(lab_rig):
    rig = lab_rig
    async with needing(rig, "workflow") as mistral:
        for count, source in enumerate((external(1), external(2)), 1):
            await survive_every_kill(rig, source)
            assert len(await executions(mistral)) == count
        outputs = await rig.outputs()
        assert (outputs["id"], outputs["out"]["size"], outputs["out"]["before"]["size"]) == ("thing", 2, 1)
        assert "DELETE workflow" in str([each.loses for each in (await rig.plan(None)).changes])
        await survive_every_kill(rig, None)
        assert len(await executions(mistral)) == 3


@pytest.mark.lab
async def test_always_update_runs_the_workflow_at_each_up(lab_rig):
    rig, source = lab_rig, external(1, always_update=True)
    async with needing(rig, "workflow") as mistral:
        await rig.up(source)
        for count in (2, 3):
            [change] = (await rig.up(source)).changes
            assert (change.action, change.reason) == ("update", "always_update is set")
            assert len(await executions(mistral)) == count


@pytest.mark.lab
async def test_a_workflow_that_fails_fails_its_external_resource(lab_rig):
    properties = {"actions": {"CREATE": {"workflow": {"get_resource": "flow"}}}}
    source = {
        "flow": workflow(tasks=[{"name": "fail", "action": "std.fail"}]),
        "thing": {"type": "OS::Mistral::ExternalResource", "properties": properties},
    }
    async with needing(lab_rig, "workflow"):
        assert "CREATE workflow went to ERROR" in (await lab_rig.attempt(source)).failures["thing"]
        assert actions(await lab_rig.plan(source)) == {"thing": "replace"}
