"""An operation that only waits gives up its worker, and carries on as if it had kept it."""

import asyncio
from collections import Counter

import pytest

from setpoint.engine.guests.signals import SignalTarget
from setpoint.engine.state.tree import Tree
from setpoint.model.operations import InProgress, MarkUnhealthy, Phase, new_operation
from setpoint.model.records import Verb
from setpoint.service.worker import in_fair_order
from setpoint.store.operations import Due
from tests.support.rig import bundle, template
from tests.support.samples import ref, resource, value, volume
from tests.support.service import running_service, tenant, until


def waiting(timeout=3600, count=1):
    condition = resource("OS::Heat::WaitCondition", handle=ref("handle"), timeout=timeout, count=count)
    return {"handle": resource("OS::Heat::WaitConditionHandle"), "wait": condition}


def nested(resources, **more):
    return bundle({"inner": {"type": "inner.yaml"}, **more}, files={"inner.yaml": template(resources)})


async def parked(demo):
    def is_parked():
        first = demo.service.store.operations.queue(demo.root.key)[:1]
        return first and first[0].phase is Phase.WAITING and not demo.service.scheduler.worker.running

    await until(is_parked, 20)


async def send(demo, path, body=None, *, notify=True):
    service = demo.service
    instance = Tree(service.store.read_stack(demo.root)).at(path)[0]
    SignalTarget(service.store, service.context.catalog, demo.root, instance).receive(body or {})
    if notify:
        await service.scheduler.notify()


def story(demo, path):
    return [(each.state, each.reason) for each in demo.service.store.events(demo.root) if each.path == path]


@pytest.fixture(params=["sqlite", pytest.param("postgresql", marks=pytest.mark.slow)])
async def service(request, sandbox, tmp_path):
    is_shared = request.param == "postgresql"
    state = {"state": request.getfixturevalue("postgresql").new_database()} if is_shared else {}
    async with running_service(sandbox, tmp_path, operations=1, **state) as service:
        yield service


async def test_waiting_holds_no_worker_and_leaves_no_trace(service, demo, sandbox):
    operation = await demo.create(nested(waiting(count=2), after=volume() | {"depends_on": "inner"}))
    await parked(demo)
    other = await tenant(service, sandbox, "alt")
    await other.ends(other.create({"v": value(1)}), "CREATE_COMPLETE")
    assert (demo.root.state, demo.states()["inner/wait"]) == ("CREATE_IN_PROGRESS", "CREATE_IN_PROGRESS")

    await send(demo, "inner/handle", {"id": "1"})
    await until(lambda: service.store.operations.queue(demo.root.key)[0].signal_count == 1)
    await send(demo, "inner/handle", {"id": "2"}, notify=False)
    await demo.ends(operation, "CREATE_COMPLETE")
    assert story(demo, "inner/wait") == [("CREATE_IN_PROGRESS", "Creating"), ("CREATE_COMPLETE", "Created")]
    for path in ("", "inner", "after"):
        assert [state for state, _ in story(demo, path)] == ["CREATE_IN_PROGRESS", "CREATE_COMPLETE"]


async def test_a_hook_waits_without_a_worker(demo):
    environment = {"resource_registry": {"resources": {"disk": {"hooks": "pre-create"}}}}
    operation = await demo.create(bundle({"disk": volume()}, environment=environment))
    await parked(demo)
    await send(demo, "disk", {"unset_hook": "pre-create"})
    await demo.ends(operation, "CREATE_COMPLETE")
    assert sum("paused" in reason for _, reason in story(demo, "disk")) == 1


@pytest.mark.slow
async def test_a_time_wakes_it(demo):
    operation = await demo.create({"pause": resource("OS::Heat::Delay", min_wait=2)})
    await parked(demo)
    await demo.ends(operation, "CREATE_COMPLETE")


@pytest.mark.slow
@pytest.mark.parametrize(("seconds", "minutes"), [(2, None), (3600, 2 / 60)])
async def test_timeouts_run_on_while_it_waits_and_the_rollback_follows(demo, sandbox, seconds, minutes):
    operation = await demo.create(
        waiting(seconds) | {"disk": volume()}, rollback=True, timeout_minutes=minutes
    )
    await parked(demo)
    await demo.ends(operation, "ROLLBACK_COMPLETE")
    assert ("timed out" in demo.root.reason.lower(), sandbox.inventory()["volume"]) == (True, [])


async def test_nothing_is_deleted_while_an_update_waits_and_a_cancel_wakes_it(demo):
    await demo.ends(demo.create({"disk": volume()}))
    disk = demo.ids()["disk"]
    await demo.update(waiting())
    await parked(demo)
    assert demo.states()["disk"] == "CREATE_COMPLETE"
    await demo.ends(demo.cancel(rollback=True), "ROLLBACK_COMPLETE")
    assert demo.ids() == {"disk": disk}


async def test_a_deletion_supersedes_it(demo):
    await demo.create(nested(waiting()))
    await parked(demo)
    await demo.ends(demo.delete(), "DELETE_COMPLETE")


@pytest.mark.slow
async def test_a_rolling_update_keeps_its_batches_across_its_pauses(demo):
    def group(text):
        member = {"type": "OS::Heat::TestResource", "properties": {"value": text}}
        policy = {"rolling_update": {"max_batch_size": 1, "pause_time": 1}}
        return {
            "all": resource("OS::Heat::ResourceGroup", count=3, resource_def=member)
            | {"update_policy": policy}
        }

    await demo.ends(demo.create(group("a")))
    operation = await demo.update(group("b"))
    await parked(demo)
    await demo.ends(operation, "UPDATE_COMPLETE")
    batches = [reason.partition(":")[0] for _, reason in story(demo, "all") if reason.startswith("Batch")]
    assert batches == ["Batch 1 of 3", "Batch 2 of 3", "Batch 3 of 3"]


async def test_it_still_waits_after_a_restart(sandbox, tmp_path):
    async with running_service(sandbox, tmp_path) as service:
        operation = await (demo := await tenant(service, sandbox)).create(waiting())
        await parked(demo)
    async with running_service(sandbox, tmp_path) as service:
        demo = await tenant(service, sandbox)
        sandbox.requests.clear()
        await asyncio.sleep(0.1)
        assert not sandbox.requests
        await send(demo, "handle")
        await demo.ends(operation, "CREATE_COMPLETE")


def test_the_project_with_the_fewest_running_goes_first():
    ready = [Due(key, key[0], False) for key in ("a1", "a2", "a3", "b1", "b2", "c1")]
    busy, begun = Counter(a=1, c=3), []
    for each in in_fair_order(ready, busy, most=3):
        busy[each.project_id] += 1
        begun.append(each.key)
    assert begun == ["b1", "a1", "b2", "a2"]


@pytest.mark.slow
async def test_a_full_queue_can_still_be_emptied(service, demo):
    await demo.create(waiting())
    await parked(demo)
    for _ in range(99):
        service.store.operations.submit(
            demo.root, new_operation(demo.root, MarkUnhealthy(False, ""), Verb.CHECK, "gone")
        )
    with pytest.raises(InProgress):
        await demo.update({})
    await demo.ends(demo.delete(), "DELETE_COMPLETE")
