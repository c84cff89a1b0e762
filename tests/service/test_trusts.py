"""No trust outlives its use, whichever front door ends that."""

import asyncio
from dataclasses import replace

import pytest

from tests.service.test_waiting import parked, waiting
from tests.support.rig import Rig
from tests.support.samples import value
from tests.support.service import running_service, tenant, until

pytestmark = pytest.mark.slow


@pytest.fixture
def command(sandbox, tmp_path):
    rig = Rig(sandbox.cloud_config(), tmp_path, sandbox)
    with rig.store:
        yield rig


def standing(sandbox):
    """How many trusts were made and not deleted."""
    answered = [(each.method, each.status) for each in sandbox.requests if "/OS-TRUST/trusts" in each.path]
    return answered.count(("POST", 201)) - answered.count(("DELETE", 204))


async def settled(service):
    async with asyncio.timeout(60):
        while service.store.operations.released_trusts():
            await asyncio.to_thread(service.scheduler.worker.recover)
            await asyncio.sleep(0.02)


async def test_a_command_destroys_what_the_service_made_while_that_is_down(sandbox, tmp_path, command):
    async with running_service(sandbox, tmp_path) as service:
        demo = await tenant(service, sandbox)
        await demo.ends(demo.create({"v": value(1)}), "CREATE_COMPLETE")
        await settled(service)
    assert standing(sandbox) == 1
    await command.destroy()
    async with running_service(sandbox, tmp_path):
        await until(lambda: standing(sandbox) == 0)


async def test_a_command_closes_queued_operations_and_the_stack_keeps_the_last_trust(
    sandbox, tmp_path, command
):
    async with running_service(sandbox, tmp_path) as service:
        demo = await tenant(service, sandbox)
        await demo.create(waiting())
        await parked(demo)
        service.scheduler.worker.stop()
        # With other roles than the stack's trust has, each operation gets a trust of its own.
        demo.caller = replace(demo.caller, login=replace(demo.caller.login, roles=frozenset({"member", "x"})))
        await demo.update({"v": value(1)})
        last = await demo.update({"v": value(2)})
        assert standing(sandbox) == 3
        await command.up({"v": value(3)})
        await settled(service)
        assert (standing(sandbox), service.store.operations.trust(demo.root.id)) == (1, last.trust)


async def test_a_command_closes_a_deletion_that_has_a_trust_of_its_own(sandbox, tmp_path, command):
    await command.up({"v": value(1)})
    async with running_service(sandbox, tmp_path) as service:
        service.scheduler.worker.stop()
        await (await tenant(service, sandbox)).delete()
        assert standing(sandbox) == 1
        await command.destroy()
        await settled(service)
    assert standing(sandbox) == 0


async def test_a_trust_is_revoked_once_keystone_is_back(demo, service, sandbox):
    await demo.ends(demo.create({"v": value(1)}))
    sandbox.inject("error_before", "identity", "DELETE", "/OS-TRUST/trusts/*", status=503)
    await demo.ends(demo.delete(), "DELETE_COMPLETE")
    await settled(service)
    assert [each.status for each in sandbox.requests if each.method == "DELETE"][:2] == [503, 204]


async def test_the_services_refused_password_is_not_sent_for_each_request(sandbox, tmp_path):
    async with running_service(sandbox, tmp_path) as service:
        stacks = [await tenant(service, sandbox, name=f"stack{number}") for number in range(4)]
        admin = Rig(sandbox.cloud_config("admin"), tmp_path / "admin", sandbox)
        user = f"/users/{service.context.tenants.own.user_id}"
        await admin.request("identity", "patch", user, {"user": {"password": "rotated"}})
        for each in stacks:
            await each.ends(each.create({"v": value(1)}), "CREATE_FAILED")
            assert "the service's own password" in each.root.reason
    assert sum(each.status == 401 and each.method == "POST" for each in sandbox.requests) == 2
