"""Cancel, supersede and resume work alike, whichever front door began the operation."""

import asyncio

import pytest

from setpoint.engine.operations import abandon, check, mark_unhealthy, take_snapshot
from setpoint.engine.operations.queue import Locking, StackBusy
from setpoint.engine.views.history import history_report
from setpoint.engine.views.reports import stack_report
from setpoint.model.operations import InProgress, NotNow
from setpoint.model.problems import InvalidInput
from setpoint.model.reasons import ReasonCode
from setpoint.store.store import Store
from tests.service.test_waiting import parked, send, waiting
from tests.support.rig import Rig
from tests.support.samples import ref, resource, server, value, volume
from tests.support.service import until

BASE = {"disk": volume()}


@pytest.fixture
def command(sandbox, service, tmp_path):
    rig = Rig(sandbox.cloud_config(), tmp_path, sandbox)
    with rig.store:
        yield rig


async def building(sandbox, work):
    sandbox.delays.of["server.create"] = 3600
    task = asyncio.ensure_future(work)
    await until(lambda: sandbox.inventory()["server"])
    return task


async def test_the_api_cancels_a_command(demo, command, sandbox):
    await command.up(BASE)
    up = await building(sandbox, command.attempt(BASE | {"box": server()}))
    await demo.ends(demo.cancel(rollback=True), "ROLLBACK_COMPLETE")
    assert ((await up).state, sandbox.inventory()["server"]) == ("UPDATE_FAILED", [])


async def test_the_api_supersedes_a_command(demo, command, sandbox):
    up = await building(sandbox, command.attempt({"box": server()}))
    await demo.ends(demo.update(BASE), "UPDATE_COMPLETE")
    assert ((await up).reason_code, list(demo.ids())) == (ReasonCode.SUPERSEDED, ["disk"])


async def test_a_command_cancels_the_service(demo, command, sandbox):
    await demo.ends(demo.create(BASE))
    await building(sandbox, demo.update(BASE | {"box": server()}))
    assert (await command.call("cancel", rollback=True)).state == "ROLLBACK_COMPLETE"
    assert demo.service.store.operations.queue(demo.root.key) == []


async def test_a_command_supersedes_what_waits_and_does_not_edit_it(demo, command):
    await demo.create(BASE | waiting())
    await parked(demo)
    assert command.status()["stack_status"] == "CREATE_IN_PROGRESS"
    for refused in (command.edit("forget", "disk"), command.call("resume")):
        with pytest.raises(StackBusy):
            await refused
    await command.up(BASE | {"v": value(1)})
    assert (set(demo.ids()), demo.service.store.operations.queue(demo.root.key)) == ({"disk", "v"}, [])


async def test_no_worker_takes_what_a_command_submitted_even_once_it_has_died(demo, command, sandbox):
    await demo.ends(demo.create({}))
    assert await command.killed(command.up(BASE), lambda request, phase: request.method == "post")
    await asyncio.to_thread(demo.service.scheduler.worker.recover)
    await until(lambda: demo.root.state == "UPDATE_FAILED")
    assert (command.status()["interrupted"], sandbox.inventory()["volume"]) == (True, [])
    await demo.ends(demo.update({"v": value(1)}), "UPDATE_COMPLETE")
    assert (sandbox.inventory()["volume"], demo.service.store.operations.queue(demo.root.key)) == ([], [])


async def test_a_command_resumes_a_restore_that_failed(demo, command, sandbox):
    await demo.ends(demo.create({"box": server()}))
    await demo.ends(demo.submit(take_snapshot.admit, None), "SNAPSHOT_COMPLETE")
    [image] = sandbox.inventory()["image"]
    sandbox.inject("error_before", "compute", "POST", "*/action", status=400)
    await demo.ends(demo.restore(), "RESTORE_FAILED")
    await until(lambda: not demo.service.scheduler.worker.running)
    assert (await command.call("resume")).state == "RESTORE_COMPLETE"
    assert sandbox.inventory()["server"][0]["image_id"] == image["id"]


@pytest.mark.parametrize("rollback", [False, True])
async def test_a_dead_commands_operation_is_listed_without_the_key_and_can_be_cancelled(
    sandbox, tmp_path, rollback
):
    rig = Rig(sandbox.cloud_config(), tmp_path, sandbox)
    await rig.up({})
    assert await rig.killed(rig.up(BASE), lambda request, phase: (request.method, phase) == ("post", "after"))
    (wrong := tmp_path / "wrong.key").write_text("A" * 43 + "=")
    with Store(rig.state, wrong) as keyless:
        assert stack_report(keyless, keyless.roots()[0])["interrupted"]
    result = await rig.call("cancel", rollback=rollback)
    assert result.state == ("ROLLBACK_COMPLETE" if rollback else "UPDATE_FAILED")
    assert rig.store.operations.queue(rig.root().key) == []


async def test_resume_reports_no_success_after_a_failed_check(demo, command, sandbox):
    await demo.ends(demo.create(BASE))
    sandbox.set_error(demo.ids()["disk"])
    await demo.ends(demo.submit(check.admit), "CHECK_FAILED")
    with pytest.raises(InvalidInput, match="CHECK_FAILED, which cannot be resumed"):
        await command.call("resume")


@pytest.mark.parametrize("goal", [BASE, None])
async def test_a_command_with_nothing_to_change_still_supersedes_what_is_queued(demo, command, sandbox, goal):
    if goal:
        await demo.ends(demo.create(BASE))
    before = sandbox.inventory()["volume"]
    await asyncio.to_thread(demo.service.scheduler.worker.stop)
    await (demo.delete() if goal else demo.create(BASE))
    assert command.status()["stack_status"].endswith("IN_PROGRESS")
    assert "supersedes" in (await command.up(goal)).warnings[0]
    assert (sandbox.inventory()["volume"], demo.service.store.operations.queue(demo.root.key)) == (before, [])


async def test_an_update_waits_for_a_snapshot(demo, sandbox):
    await demo.ends(demo.create(BASE))
    sandbox.delays.of["backup.create"] = 0.3
    await demo.submit(take_snapshot.admit, None)
    await demo.ends(demo.update({}), "UPDATE_COMPLETE")
    assert [each.status for each in demo.service.store.listings.snapshots(demo.root.id)] == ["COMPLETE"]


async def test_there_is_no_rollback_once_the_final_deletions_have_begun(demo, command, sandbox):
    await demo.ends(demo.create(BASE))
    sandbox.delays.of["volume.delete"] = 3600
    await demo.update({"v": value(1)})
    await until(lambda: demo.states().get("disk") == "DELETE_IN_PROGRESS")
    for refused in (demo.cancel(rollback=True), command.call("cancel", rollback=True)):
        with pytest.raises(InvalidInput, match="final deletions"):
            await refused


async def test_the_template_of_an_unfinished_adoption_is_not_applied_without_its_objects(demo, command):
    await demo.ends(demo.create(BASE, {"disk": {"id": "wrong"}}), "ADOPT_FAILED")
    with pytest.raises(InvalidInput, match="adoption of stack test has not finished"):
        await command.plan(BASE, stored_template=True)
    assert "did not reach disk" in (await command.plan(BASE)).warnings[0]


def scalable(member):
    how = {"adjustment_type": "change_in_capacity", "scaling_adjustment": 1}
    return {
        "pool": resource("OS::Heat::AutoScalingGroup", min_size=0, max_size=2, resource=member),
        "grow": resource("OS::Heat::ScalingPolicy", auto_scaling_group_id=ref("pool"), **how),
    }


async def test_a_scaling_that_waits_counts_as_running(demo, command):
    await demo.ends(demo.create(BASE | scalable(resource("OS::Heat::Delay", min_wait=600))))
    await send(demo, "grow")
    await parked(demo)
    with pytest.raises(StackBusy):
        await command.edit("forget", "disk")
    with pytest.raises(InProgress):
        await demo.submit(abandon.admit)
    assert await command.call("cancel")
    assert (demo.states()["pool"], demo.service.store.operations.queue(demo.root.key)) == (
        "UPDATE_FAILED",
        [],
    )


async def test_a_rollback_does_not_undo_the_signals_and_marks_that_waited_behind_its_update(demo):
    stack = BASE | scalable(value(1))
    await demo.ends(demo.create(stack))
    await demo.update(stack | waiting())
    await parked(demo)
    await send(demo, "grow")
    mark = await demo.submit(mark_unhealthy.admit, "disk", unhealthy=True, reason="Why")
    await demo.cancel(rollback=True)
    await demo.ends(mark, "ROLLBACK_COMPLETE")
    assert (demo.states()["disk"], sum(path.startswith("pool/") for path in demo.ids())) == (
        "CHECK_FAILED",
        1,
    )


async def test_protection_and_history_hold_through_the_api(demo, command, sandbox):
    await demo.ends(demo.create(BASE))
    await command.edit("protect", "disk")
    for request in (demo.delete(), demo.update({})):
        with pytest.raises(NotNow, match="disk is protected"):
            await request
    entries = history_report(command.store, command.root())
    assert [(each["action"], each["user"]) for each in entries] == [("protect", "demo"), ("create", "demo")]
    assert (entries[1]["origin"], entries[1]["changes"]) == (
        "the API",
        [{"resource": "disk", "action": "create"}],
    )


async def test_a_command_refuses_a_stack_that_waits_in_the_service(demo, command):
    await demo.create(BASE | waiting())
    await parked(demo)
    command.locking = Locking()
    with pytest.raises(StackBusy, match="create by demo from the API, since"):
        await command.up(BASE)
