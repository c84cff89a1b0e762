"""A service's operations, from admission to the cloud."""

import asyncio

import pytest

from setpoint.engine.guests.signals import SignalTarget
from setpoint.engine.operations import (
    abandon,
    apply,
    check,
    delete,
    mark_unhealthy,
    resume,
    suspend,
    take_snapshot,
)
from setpoint.model.callbacks import SignalRefused
from setpoint.model.operations import InProgress, NotNow, StackExists, StackOptions
from tests.support.rig import bundle, template
from tests.support.samples import group, network, port, resource, server, value, volume
from tests.support.service import running_service, tenant, until

pytestmark = pytest.mark.slow

SLOW = {"box": server(), "after": volume() | {"depends_on": "box"}}


async def building(sandbox, submitting):
    sandbox.delays.of["server.create"] = 3600
    operation = await submitting
    await until(lambda: sandbox.inventory()["server"])
    return operation


def stack_events(demo):
    return [event.state for event in demo.service.store.events(demo.root) if not event.path]


async def test_a_stack_is_in_progress_as_soon_as_it_is_submitted_and_leaves_nothing(demo, sandbox):
    before = sandbox.inventory()
    operation = await building(sandbox, demo.create(SLOW, tags=["a"], owner="demo"))
    assert (demo.root.state, demo.root.tags) == ("CREATE_IN_PROGRESS", ["a"])
    with pytest.raises(InProgress):
        await demo.submit(suspend.admit)
    sandbox.settle()
    await demo.ends(operation, "CREATE_COMPLETE")
    assert sandbox.inventory()["server"][0]["user_id"] == sandbox.user_id("demo")

    await demo.ends(demo.delete(), "DELETE_COMPLETE")
    assert sandbox.inventory() == before
    await until(
        lambda: any(each.method == "DELETE" and "/OS-TRUST" in each.path for each in sandbox.requests)
    )
    assert len([each for each in sandbox.requests if each.path == "/OS-TRUST/trusts"]) == 1


async def test_of_two_creates_with_one_name_one_is_refused(demo):
    outcomes = await asyncio.gather(*(demo.create({"v": value(1)}) for _ in range(4)), return_exceptions=True)
    assert sum(isinstance(each, StackExists) for each in outcomes) == 3


async def test_an_update_supersedes_and_the_stack_never_shows_a_failure(demo, sandbox):
    await building(sandbox, demo.create(SLOW))
    await demo.ends(demo.update(network() | {"port": port()}), "UPDATE_COMPLETE")
    assert stack_events(demo) == ["CREATE_IN_PROGRESS", "UPDATE_IN_PROGRESS", "UPDATE_COMPLETE"]
    assert sandbox.inventory()["server"] == []


async def test_cancel_without_rollback_lets_what_has_begun_finish(demo, sandbox):
    await building(sandbox, demo.create(SLOW, rollback=True))
    operation = await demo.cancel(rollback=False)
    assert demo.root.state == "CREATE_FAILED"
    await asyncio.sleep(0.2)
    sandbox.settle()
    await demo.ends(operation, "CREATE_FAILED")
    assert demo.states() == {"box": "CREATE_COMPLETE"}


async def test_cancel_with_rollback(demo, sandbox):
    await demo.ends(demo.create(network()))
    with pytest.raises(NotNow):
        await demo.cancel(rollback=True)
    await building(sandbox, demo.update(network() | SLOW))
    await demo.ends(demo.cancel(rollback=True), "ROLLBACK_COMPLETE")
    assert (set(demo.states()), sandbox.inventory()["server"]) == ({"net", "subnet"}, [])


async def test_a_failed_update_of_a_stack_that_was_never_complete_deletes_nothing(demo):
    failing = {"disk": volume(), "box": server(metadata={"lab:fail": "spawn"}) | {"depends_on": "disk"}}
    await demo.ends(demo.create(failing), "CREATE_FAILED")
    disk = demo.ids()["disk"]
    await demo.ends(demo.update(failing, rollback=True), "UPDATE_FAILED")
    assert demo.ids()["disk"] == disk


async def test_suspend_resume_and_check_reach_nested_stacks(demo, sandbox):
    await demo.ends(demo.create({"boxes": group(1, server()), "disk": volume()}))
    for action, verb, status in ((suspend, "SUSPEND", "SUSPENDED"), (resume, "RESUME", "ACTIVE")):
        await demo.ends(demo.submit(action.admit), f"{verb}_COMPLETE")
        assert set(demo.states().values()) == {f"{verb}_COMPLETE"}
        assert sandbox.inventory()["server"][0]["status"] == status

    sandbox.set_error(demo.ids()["disk"])
    await demo.ends(demo.submit(check.admit), "CHECK_FAILED")
    assert demo.states() == {"boxes": "CHECK_COMPLETE", "boxes/0": "CHECK_COMPLETE", "disk": "CHECK_FAILED"}


async def test_only_what_stays_marked_unhealthy_is_replaced(demo):
    stack = {"one": volume(), "two": volume()}
    await demo.ends(demo.create(stack))
    before = demo.ids()
    for path, unhealthy in (("one", True), ("two", True), ("two", False)):
        await demo.ends(demo.submit(mark_unhealthy.admit, path, unhealthy=unhealthy, reason="Why"))
    assert demo.states() == {"one": "CHECK_FAILED", "two": "CHECK_COMPLETE"}
    await demo.ends(demo.update(stack), "UPDATE_COMPLETE")
    assert [name for name in stack if demo.ids()[name] != before[name]] == ["one"]


async def test_a_restore_brings_back_the_copies_and_a_later_update_keeps_them(demo, sandbox):
    stack = {"box": server(), "disk": volume()}
    await demo.ends(demo.create(stack))
    await demo.ends(demo.submit(take_snapshot.admit, "before"), "SNAPSHOT_COMPLETE")
    [image], [backup] = (sandbox.inventory()[kind] for kind in ("image", "backup"))
    await demo.ends(demo.update({"box": server()}))

    await demo.ends(demo.restore(), "RESTORE_COMPLETE")
    restores = [
        each.body["volume"] for each in sandbox.requests if (each.method, each.path) == ("POST", "/volumes")
    ]
    assert (sandbox.inventory()["server"][0]["image_id"], restores[-1]["backup_id"]) == (
        image["id"],
        backup["id"],
    )

    sandbox.requests.clear()
    await demo.ends(demo.update(stack, converge=True), "UPDATE_COMPLETE")
    assert not any(each.changes for each in sandbox.requests)
    await demo.ends(demo.delete(), "DELETE_COMPLETE")
    sandbox.settle()
    assert (sandbox.inventory()["image"], sandbox.inventory()["backup"]) == ([], [])


async def test_what_is_abandoned_can_be_adopted(demo, sandbox):
    stack = {"disks": group(1, volume()), "secret": resource("OS::Heat::RandomString")}
    await demo.ends(demo.create(stack))
    disk = demo.ids()["disks/0"]
    await demo.ends(demo.submit(abandon.admit), "DELETE_COMPLETE")

    given = {"disks/0": {"id": disk}, "secret": {"id": "any", "data": {"value": "kept"}}}
    await demo.ends(demo.create(stack, given), "ADOPT_COMPLETE")

    instances = demo.service.store.read_stack(demo.root).instances
    assert [each.data["value"] for each in instances if each.name == "secret"] == ["kept"]
    assert [each["id"] for each in sandbox.inventory()["volume"]] == [demo.ids()["disks/0"]] == [disk]


async def test_a_nested_stack_is_deleted_under_its_root_and_made_again(demo, sandbox):
    stack = bundle({"inner": {"type": "inner.yaml"}}, files={"inner.yaml": template({"disk": volume()})})
    await demo.ends(demo.create(stack))
    await demo.ends(demo.delete("inner"), "CREATE_COMPLETE")
    assert (demo.states(), sandbox.inventory()["volume"]) == ({}, [])
    await demo.ends(demo.update(stack), "UPDATE_COMPLETE")
    assert len(sandbox.inventory()["volume"]) == 1


async def test_a_shutdown_leaves_the_operation_for_the_next_start(sandbox, tmp_path):
    async with running_service(sandbox, tmp_path) as service:
        operation = await building(sandbox, (await tenant(service, sandbox)).create(SLOW, rollback=True))
    sandbox.settle()
    async with running_service(sandbox, tmp_path) as service:
        demo = await tenant(service, sandbox)
        await demo.ends(operation, "CREATE_COMPLETE")
        assert stack_events(demo).count("CREATE_FAILED") == 0
    assert len(sandbox.inventory()["server"]) == 1


async def test_with_no_trust_the_token_is_used_and_its_end_is_a_failure_that_can_be_resumed(service, sandbox):
    sandbox.inject("error_before", "identity", "POST", "/OS-TRUST/trusts", status=403)
    demo = await tenant(service, sandbox)
    operation = await building(sandbox, demo.create(SLOW))
    sandbox.expire_tokens()
    await demo.ends(operation, "CREATE_FAILED")
    assert "token has expired" in demo.root.reason

    sandbox.settle()
    await (demo := await tenant(service, sandbox)).ends(demo.update(SLOW), "UPDATE_COMPLETE")
    assert len(sandbox.inventory()["server"]) == 1


async def test_an_administrator_acts_as_the_stacks_own_user(demo, service, sandbox):
    await demo.ends(demo.create({}))
    admin = await tenant(service, sandbox, "admin")
    await demo.ends(
        service.submit(
            admin.caller, demo.root, lambda it: apply.admit_update(it, bundle(SLOW), StackOptions())
        )
    )
    assert (len(sandbox.inventory()["server"]), sandbox.inventory("admin")["server"]) == (1, [])


async def test_an_update_that_a_deletion_overtakes_while_it_is_planned_is_refused(demo, service):
    await demo.ends(demo.create({"v": value(1)}), "CREATE_COMPLETE")

    async def overtaken(engine):
        update = await apply.admit_update(engine, bundle({"v": value(2)}), StackOptions())
        service.store.operations.submit(demo.root, await delete.admit(engine))
        return update

    with pytest.raises(NotNow, match="being deleted"):
        await demo.submit(overtaken)


async def test_a_signals_event_hides_an_id_that_is_a_secret(demo, service):
    key = {"key": resource("OS::Nova::KeyPair", name={"get_param": "name"})}
    hidden = {"name": {"type": "string", "hidden": True}}
    await demo.ends(demo.create(bundle(key, parameters=hidden, values={"name": "zebra-crossing"})))
    await demo.ends(demo.submit(suspend.admit))
    [instance] = service.store.read_stack(demo.root).instances
    with pytest.raises(SignalRefused):
        SignalTarget(service.store, service.context.catalog, demo.root, instance).receive({})
    events = service.store.events(demo.root)
    assert ("Cannot signal" in events[-1].reason, "zebra" in str(events)) == (True, False)


async def test_after_a_restart_an_action_passes_over_the_resources_that_it_had_finished(sandbox, tmp_path):
    async with running_service(sandbox, tmp_path) as service:
        demo = await tenant(service, sandbox)
        await demo.ends(demo.create({"v": value(1), "disk": volume()}))
        sandbox.delays.of["backup.create"] = 3600
        operation = await demo.submit(take_snapshot.admit, None)
        await until(lambda: sandbox.inventory()["backup"] and demo.states()["v"] == "SNAPSHOT_COMPLETE")
    sandbox.settle()
    async with running_service(sandbox, tmp_path) as service:
        await (demo := await tenant(service, sandbox)).ends(operation, "SNAPSHOT_COMPLETE")
        states = [each.state for each in service.store.events(demo.root) if each.path == "v"]
    assert (states.count("SNAPSHOT_IN_PROGRESS"), len(sandbox.inventory()["backup"])) == (1, 1)
