"""Failure is not a reason to destroy, and a lost request is not a reason for two."""

import sqlite3
import time

import pytest

from setpoint.store.errors import StoreError
from setpoint.store.store import Store
from tests.support.rig import actions
from tests.support.samples import network, port, ref, resource, server, volume

GROUPED = {
    "spread": resource("OS::Nova::ServerGroup", policies=["soft-anti-affinity"]),
    "server": server(scheduler_hints={"group": ref("spread")}),
}


def mark_failed(rig, name, verb="UPDATE"):
    with sqlite3.connect(rig.state) as database:
        database.execute("UPDATE instances SET status = 'FAILED', verb = ? WHERE name = ?", (verb, name))


def first(method, path, phase):
    return lambda request, at: (request.method, request.path, at) == (method, path, phase)


@pytest.mark.parametrize("verb", ["CREATE", "UPDATE", "DELETE", "CHECK"])
async def test_a_failed_server_group_that_nova_has_is_kept_with_its_servers(any_rig, verb):
    rig = any_rig
    await rig.up(GROUPED)
    before = rig.ids()
    mark_failed(rig, "spread", verb)
    rig.tap.requests.clear()

    assert actions(await rig.up(GROUPED)) == {"spread": "recover"}
    assert rig.states()["spread"].endswith("_COMPLETE")
    assert (rig.ids(), rig.tap.changes) == (before, [])


async def test_a_failed_server_group_that_nova_does_not_know_is_created_again(any_rig):
    rig = any_rig
    await rig.up({"spread": GROUPED["spread"]})
    old = rig.ids()["spread"]
    await rig.request("compute", "delete", f"/os-server-groups/{old}")
    mark_failed(rig, "spread")

    assert actions(await rig.up({"spread": GROUPED["spread"]})) == {"spread": "create"}
    assert list((await rig.inventory())["server_group"]) == [rig.ids()["spread"]] != [old]


async def test_a_failed_server_group_with_no_id_is_created(any_rig):
    rig = any_rig
    assert await rig.killed(rig.up(GROUPED), first("post", "/os-server-groups", "before"))
    assert rig.resources()["spread"]["resource_status"] == "CREATE_FAILED"
    assert actions(await rig.up(GROUPED)) == {"spread": "create", "server": "create"}
    assert (await rig.census())["server_group"] == 1


async def test_a_failed_read_stops_that_resource_alone(rig):
    await rig.up({"disk": volume()})
    disk = rig.ids()["disk"]
    mark_failed(rig, "disk")
    rig.sandbox.inject("error_before", "volume", "GET", f"*/volumes/{disk}", count=100, status=403)

    result = await rig.attempt({"disk": volume(), **network()})

    assert actions(rig.last_plan)["disk"] == "recover"
    assert list(result.failures) == ["disk"]
    assert rig.states() == {"disk": "UPDATE_FAILED", "net": "CREATE_COMPLETE", "subnet": "CREATE_COMPLETE"}
    assert list((await rig.inventory())["volume"]) == [disk]


async def test_a_failed_resource_is_replaced_only_if_it_is_broken(rig):
    await rig.up({"disk": volume()})
    mark_failed(rig, "disk")
    assert actions(await rig.plan({"disk": volume()})) == {"disk": "recover"}
    rig.sandbox.set_error(rig.ids()["disk"])
    [change] = (await rig.plan({"disk": volume()})).changes
    assert (change.action, change.data_loss) == ("replace", True)


async def test_a_cloud_error_names_the_resource_and_the_request(any_rig):
    result = await any_rig.attempt(network() | {"port": port(fixed_ips=[{"ip_address": "192.0.2.1"}])})
    assert result.reason.startswith("port: ")
    assert "192.0.2.1" in result.reason and "req-" in result.reason


@pytest.mark.parametrize(
    "fault", ["error_before", "error_after", "drop_before", "drop_after", "throttle", "expire_token"]
)
@pytest.mark.parametrize("path", ["/networks", "/ports", "/servers", "*/volumes"])
async def test_a_create_that_is_disturbed_happens_once(rig, fault, path):
    expected = await rig.census()
    expected.update(network=1, subnet=1, port=2, server=1, volume=1)
    injected = rig.sandbox.inject(fault, method="POST", path=path)
    await rig.up(network() | {"port": port(), "server": server(), "disk": volume()})
    assert injected.hits == 1
    assert await rig.census() == expected


@pytest.mark.parametrize("destroyed_first", [False, True])
async def test_a_duplicate_that_lands_late_is_a_planned_delete(rig, destroyed_first):
    rig.sandbox.inject("land_later", "volume", "POST", "*/volumes")
    await rig.up({"disk": volume()})
    ours = [] if destroyed_first else [rig.ids()["disk"]]
    if destroyed_first:
        await rig.destroy()
    rig.sandbox.land()
    rig.sandbox.settle()

    [change] = (await rig.up(None if destroyed_first else {"disk": volume()})).changes
    assert (change.resource, change.action) == ("disk", "delete")
    assert list((await rig.inventory())["volume"]) == ours


async def test_a_duplicate_that_spoils_the_boot_of_its_repeat_is_cleared_in_the_same_run(rig):
    sandbox = rig.sandbox
    sandbox.inject("land_later", "compute", "POST", "/servers")
    sandbox.fail_next("server.create")

    async def land_after_the_repeat(request, phase):
        if (request.method, request.path, phase) == ("post", "/servers", "after"):
            sandbox.land()

    rig.tap.watcher = land_after_the_repeat
    await rig.up({"server": server()})

    assert (
        len(
            [
                request
                for request in sandbox.requests
                if (request.method, request.path) == ("POST", "/servers")
            ]
        )
        == 3
    )
    assert [(each["id"], each["status"]) for each in sandbox.inventory()["server"]] == [
        (rig.ids()["server"], "ACTIVE")
    ]


async def test_a_duplicate_that_is_in_use_is_only_reported(rig):
    stack = network() | {"port": port()}
    rig.sandbox.inject("land_later", "network", "POST", "/ports")
    await rig.up(stack)
    before = set((await rig.inventory())["port"])
    rig.sandbox.land()
    [duplicate] = set((await rig.inventory())["port"]) - before
    rig.sandbox.set_fields(duplicate, device_id="someone-else", device_owner="compute:nova")

    plan = await rig.plan(stack)
    assert plan.changes == ()
    assert duplicate in plan.warnings[0]


def let_a_day_pass(rig):
    with sqlite3.connect(rig.state) as database:
        database.execute("UPDATE unconfirmed_creates SET expires_at = expires_at - 25 * 3600")


def tokens(rig):
    with sqlite3.connect(rig.state) as database:
        return database.execute("SELECT count(*) FROM unconfirmed_creates").fetchone()[0]


async def test_a_token_is_kept_until_its_object_has_been_sought(rig):
    before = set((await rig.inventory())["network"])
    rig.sandbox.inject("land_later", "network", "POST", "/networks")
    await rig.up(stack := {"net": network()["net"]})
    rig.sandbox.land()
    let_a_day_pass(rig)
    await rig.up({}, stack="other")

    assert actions(await rig.up(stack)) == {"net": "delete"}
    assert (set((await rig.inventory())["network"]) - before, tokens(rig)) == ({rig.ids()["net"]}, 0)


async def test_an_old_duplicate_that_may_hold_data_is_reported_until_it_is_gone(rig):
    rig.sandbox.inject("land_later", "volume", "POST", "*/volumes")
    await rig.up({"disk": volume()})
    rig.sandbox.land()
    rig.sandbox.settle()
    [duplicate] = set((await rig.inventory())["volume"]) - {rig.ids()["disk"]}
    let_a_day_pass(rig)

    await rig.destroy()

    assert duplicate in (await rig.plan(None)).warnings[0]
    assert list((await rig.inventory())["volume"]) == [duplicate]
    rig.store.upkeep.purge_stacks(time.time())
    assert tokens(rig) == 0


async def test_what_was_retained_is_never_taken_for_a_duplicate(rig):
    rig.sandbox.inject("drop_before", "network", "POST", "/networks")
    await rig.up({"net": network()["net"] | {"deletion_policy": "Retain"}})
    kept = rig.ids()["net"]
    await rig.destroy()
    await rig.destroy()
    assert kept in (await rig.inventory())["network"]


async def test_resume_finishes_a_killed_operation_without_the_template(rig):
    assert await rig.killed(rig.up(GROUPED), first("post", "/servers", "after"))
    assert (rig.status()["stack_status"], rig.status()["interrupted"]) == ("CREATE_FAILED", True)
    assert (await rig.call("resume")).succeeded
    assert (await rig.census())["server"] == 1
    assert await rig.call("resume") is None


async def test_a_locked_state_file_stops_the_run_before_the_next_change(rig):
    rig.store = Store(rig.state, busy_seconds=0.05)
    other = sqlite3.connect(rig.state, isolation_level=None)

    async def lock_after_the_network(request, phase):
        if (request.path, request.method, phase) == ("/networks", "post", "after"):
            other.execute("BEGIN IMMEDIATE")

    rig.tap.watcher = lock_after_the_network
    with pytest.raises(StoreError, match="locked"):
        await rig.attempt(network())
    assert [request.path for request in rig.sandbox.requests if request.changes] == ["/networks"]

    other.close()
    rig.tap.watcher = None
    await rig.up(network())
    assert (await rig.census())["network"] == 2  # With the seeded one.


async def test_a_full_disk_stops_the_run_before_the_next_change(rig):
    limits = pytest.importorskip("resource")
    allowed = limits.getrlimit(limits.RLIMIT_FSIZE)

    async def fill_after_the_network(request, phase):
        if (request.path, request.method, phase) == ("/networks", "post", "after"):
            limits.setrlimit(limits.RLIMIT_FSIZE, (1, allowed[1]))

    rig.tap.watcher = fill_after_the_network
    try:
        with pytest.raises(StoreError, match="Cannot write the state"):
            await rig.attempt(network())
    finally:
        limits.setrlimit(limits.RLIMIT_FSIZE, allowed)
    assert [request.path for request in rig.sandbox.requests if request.changes] == ["/networks"]
    rig.tap.watcher = None
    await rig.up(network())
    assert (await rig.census())["network"] == 2


async def test_a_delete_that_something_foreign_blocks_names_it_and_leaves_it(any_rig):
    rig = any_rig
    await rig.up(network())
    planned = await rig.propose(None)
    foreign = (await rig.request("network", "post", "/ports", {"port": {"network_id": rig.ids()["net"]}}))[
        "port"
    ]["id"]

    async with rig.stacks() as stacks:
        result = await stacks.apply(planned, None)

    assert result.state == "DELETE_FAILED" and foreign in result.reason
    assert foreign in (await rig.inventory())["port"]
    await rig.request("network", "delete", f"/ports/{foreign}")
    await rig.destroy()
