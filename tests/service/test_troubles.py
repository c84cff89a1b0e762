"""The service while what it depends on is slow, broken or oddly set up."""

import asyncio
import threading

import psycopg
import pytest

from setpoint.store.errors import StoreError
from setpoint.store.postgresql import connection_options
from setpoint.store.sqlite import locks_folder
from tests.support.samples import value
from tests.support.service import running_service, tenant, until


async def test_tokens_that_keystone_is_slow_to_check_hold_up_nothing_else(service, demo, sandbox):
    released = threading.Event()

    async def stall(request, _moment):
        if (request.service, request.method, request.path) == ("identity", "GET", "/auth/tokens"):
            await until(released.is_set)

    sandbox.intercept = stall
    checks = [asyncio.create_task(service.identify(f"token{number}")) for number in range(40)]
    try:
        async with asyncio.timeout(20):
            await demo.ends(demo.create({"v": value(1)}), "CREATE_COMPLETE")
        assert not any(check.done() for check in checks)
    finally:
        released.set()
    assert await asyncio.gather(*checks) == [None] * 40


@pytest.mark.slow
async def test_the_periodic_recovery_outlives_an_error_of_the_system(demo, tmp_path, caplog, capsys):
    await demo.ends(demo.create({"v": value(1)}))
    await until(lambda: not demo.service.scheduler.worker.running)
    (lock := locks_folder(tmp_path / "state.db") / demo.root.key).unlink()
    lock.mkdir()
    operation = await demo.update({"v": value(2)})
    await until(lambda: "dispatching failed" in caplog.text + capsys.readouterr().out, 20)
    lock.rmdir()
    await demo.ends(operation, "UPDATE_COMPLETE")


@pytest.mark.slow
async def test_the_queue_reads_the_url_as_the_store_does(sandbox, tmp_path, postgresql):
    url = postgresql.new_database().replace("setpoint@", "setpoint:two%20words%2B@")
    url += "&options=-c%20application_name%3Dours&keepalives_idle=7"
    async with running_service(sandbox, tmp_path, state=url) as service:
        demo = await tenant(service, sandbox)
        await demo.ends(demo.create({"v": value(1)}), "CREATE_COMPLETE")
        with psycopg.connect(**connection_options(url)) as connection:
            others = "SELECT application_name FROM pg_stat_activity WHERE datname = current_database()"
            assert set(connection.execute(f"{others} AND backend_type = 'client backend'")) == {("ours",)}
            given = connection.info.get_parameters()
    assert (given["keepalives_idle"], given["tcp_user_timeout"]) == ("7", "30000")


async def test_a_role_that_cannot_make_the_queues_schema_is_told_so(sandbox, tmp_path, postgresql):
    with psycopg.connect(url := postgresql.new_database()) as connection:
        role = f"user_of_{connection.info.dbname}"
        connection.execute(f"CREATE ROLE {role} LOGIN; GRANT ALL ON SCHEMA public TO {role}")
    with pytest.raises(StoreError, match=r"Cannot make the queue's schema.*permission denied"):
        async with running_service(sandbox, tmp_path, state=url.replace("setpoint@", f"{role}@")):
            pass
