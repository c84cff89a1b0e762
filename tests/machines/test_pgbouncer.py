"""The state behind a real PgBouncer."""

import asyncio
from dataclasses import replace

import psycopg
import pytest

from setpoint.store.errors import ClaimLost
from setpoint.store.store import Store
from tests.service.test_workers import Workers
from tests.store.test_store import new_root
from tests.support.api import api_process, sandbox_client, wait_for
from tests.support.command import Command
from tests.support.middlemen import pgbouncer
from tests.support.rig import SANDBOX, template
from tests.support.samples import network, port, server, value
from tests.support.service import running_service, tenant

pytestmark = pytest.mark.slow
TRANSACTION = {"pool_mode": "transaction"}
ROUND_ROBIN = TRANSACTION | {"server_round_robin": 1, "min_pool_size": 3}


def variables(url, folder):
    return {"SETPOINT_STATE": url, "SETPOINT_KEY_FILE": str(folder / "state.db.key")}


def test_the_service_a_worker_and_a_command_share_a_state_in_session_mode(sandbox, tmp_path, postgresql):
    with pgbouncer(postgresql.new_database(), pool_mode="session") as url:
        state, workers = variables(url, tmp_path), Workers(sandbox, tmp_path, url)
        api = sandbox.environ("service") | state | {"SETPOINT_WORK": "false"}
        with api_process(tmp_path, api) as (address, _):
            try:
                asyncio.run(workers.start(2))
                demo = sandbox_client(address, sandbox)
                sandbox.delays.of["server.create"] = 3600
                stack = demo.begin({"box": server()})
                wait_for(lambda: sandbox.inventory()["server"])
                [owner] = workers.that_said("an operation begins")
                owner.kill()
                wait_for(lambda: workers.that_said("an operation is taken over"))
                sandbox.settle()
                demo.ends(stack, "CREATE_COMPLETE")
                assert len(sandbox.inventory()["server"]) == 1
                Command(tmp_path, sandbox.environ() | state)("destroy", "app", "--yes")
                assert (demo.names(), sandbox.inventory()["server"]) == ([], [])
            finally:
                workers.close()


async def test_a_worker_hears_of_work_through_listen(sandbox, tmp_path, postgresql):
    direct, unhurried = postgresql.new_database(), replace(SANDBOX, recovery=59)
    with pgbouncer(direct, pool_mode="session") as url, psycopg.connect(direct, autocommit=True) as observer:
        async with running_service(sandbox, tmp_path, unhurried, state=url) as service:
            listening = (
                "SELECT 1 FROM pg_stat_activity WHERE datname = current_database() AND query ^@ 'LISTEN'"
            )
            await asyncio.to_thread(wait_for, lambda: observer.execute(listening).fetchall())
            for name in ("one", "two"):  # A periodic search could find one of them in time, but not both.
                demo = await tenant(service, sandbox, name=name)
                assert await service.wait_for(await demo.create({"v": value(1)}), 20)


@pytest.mark.parametrize("settings", [TRANSACTION, ROUND_ROBIN], ids=["last used", "round robin"])
def test_the_service_refuses_transaction_mode(sandbox, tmp_path, postgresql, settings):
    with pgbouncer(postgresql.new_database(), **settings) as url:
        command = Command(tmp_path, sandbox.environ("service") | variables(url, tmp_path))
        assert "pool_mode to session" in command("worker", status=2).stderr


def test_the_command_line_works_in_transaction_mode(sandbox, tmp_path, postgresql):
    with pgbouncer(postgresql.new_database(), **ROUND_ROBIN) as url:
        command = Command(tmp_path, sandbox.environ() | variables(url, tmp_path))
        before = sandbox.inventory()
        command("up", "web", "-t", command.write("t.yaml", template(network() | {"port": port()})), "--yes")
        command("destroy", "web", "--yes")
        assert sandbox.inventory() == before


@pytest.mark.parametrize("settings", [{"pool_mode": "session"}, ROUND_ROBIN], ids=["session", "transaction"])
def test_locks_hold_and_no_setting_is_left_in_a_session(tmp_path, postgresql, settings):
    timeout = "SHOW idle_in_transaction_session_timeout"
    with (
        pgbouncer(postgresql.new_database(), **settings) as url,
        Store(url, tmp_path / "key") as one,
        Store(url, tmp_path / "key") as other,
        psycopg.connect(url, autocommit=True, prepare_threshold=None) as stranger,
    ):
        lease = one.lock("key")
        assert lease.acquire()
        for _ in range(12):  # psycopg would prepare a statement after five.
            assert not other.lock("key").acquire()
            assert stranger.execute(timeout).fetchall() == [("0",)]
            with one._database.transaction() as connection:
                assert connection.exec_driver_sql(timeout).scalar() == "30s"
        with one._database.alone():
            held = "SELECT count(*) FROM pg_locks WHERE locktype = 'advisory'"
            assert stranger.execute(held).fetchall() == [(1,)]
        assert stranger.execute(held).fetchall() == [(0,)]
        stale, _ = one.claim(new_root(), lease)
        other.claim(new_root())
        with pytest.raises(ClaimLost):
            stale.commit(stale.batch([], [], []))
