"""The scheduler of several processes, on PostgreSQL, through Procrastinate.

Procrastinate gives each job to one worker. It has no fencing and does not retry a dead worker's job, so the
lease and the epoch give exclusion, and the periodic recovery gives take-over.
"""

import asyncio
import contextlib
import math
import re
from datetime import UTC, datetime
from importlib.metadata import version
from typing import Any

import procrastinate
import psycopg
import structlog
from procrastinate.exceptions import AlreadyEnqueued, ProcrastinateException
from procrastinate.jobs import Status
from procrastinate.schema import SchemaManager
from psycopg_pool import AsyncConnectionPool

from setpoint.model.problems import InvalidInput, Problem
from setpoint.service.context import ServiceContext
from setpoint.service.scheduler import Scheduler
from setpoint.store.errors import StoreError
from setpoint.store.postgresql import connection_options, is_pooled, server_process

log = structlog.get_logger(__name__)

# Jobs hold no state, so each version has tables of its own instead of migrations.
_SCHEMA = "setpoint_queue_" + re.sub(r"\W", "_", version("procrastinate"))
_TROUBLE = (ProcrastinateException, psycopg.Error, TimeoutError)
_DEFER_SECONDS = 2
_NEVER = 24 * 3600
_PROBES = 10
# A statement, since PgBouncer refuses the startup parameter `options`.
_USE_SCHEMA = f"SELECT set_config('search_path', '{_SCHEMA}, ' || current_setting('search_path'), false)"


class PostgresqlScheduler(Scheduler):
    def __init__(self, context: ServiceContext) -> None:
        super().__init__(context)
        self._options = connection_options(context.settings.state)
        self._app = procrastinate.App(connector=procrastinate.PsycopgConnector())
        self._dispatching = self._app.task(name="dispatch")(self._dispatch)
        every = f"* * * * * */{math.ceil(context.pace.recovery)}"  # The sixth field is seconds.
        self._app.periodic(cron=every)(self._app.task(name="recover", queueing_lock="recover")(self._recover))
        try:
            self._require_sessions()
            self._create_schema()
        except psycopg.Error as error:
            cause = str(error).strip().partition("\n")[0].rstrip(".")
            raise StoreError(f"Cannot make the queue's schema, {_SCHEMA}: {cause}.") from None

    def _require_sessions(self) -> None:
        """Refuse a pooler that shares sessions between its clients, through which LISTEN hears nothing."""
        with psycopg.connect(**self._options) as one:
            if not is_pooled(one):
                return
            with psycopg.connect(**self._options) as other:
                shared = _share_sessions(one, other)
        if shared:
            raise InvalidInput(
                Problem(
                    "The state is behind a pooler in transaction mode, but the service needs LISTEN.",
                    None,
                    "Set PgBouncer's pool_mode to session, or connect to PostgreSQL directly.",
                )
            )

    def _create_schema(self) -> None:
        with psycopg.connect(**self._options) as connection:
            connection.execute("SELECT pg_advisory_xact_lock(hashtext(%s))", [_SCHEMA])
            if connection.execute("SELECT to_regnamespace(%s) IS NULL", [_SCHEMA]).fetchall()[0][0]:
                connection.execute(f"CREATE SCHEMA {_SCHEMA}")
                connection.execute(f"SET LOCAL search_path = {_SCHEMA}")
                connection.execute(SchemaManager.get_schema())

    async def notify(self) -> None:
        await self._defer(queueing_lock="dispatch")

    async def wake_at(self, key: str, moment: float) -> None:
        await self._defer(schedule_at=datetime.fromtimestamp(moment, UTC))

    async def _defer(self, **options: Any) -> None:
        with contextlib.suppress(AlreadyEnqueued, *_TROUBLE):
            async with asyncio.timeout(_DEFER_SECONDS):
                await self._dispatching.configure(**options).defer_async()

    async def _dispatch(self) -> None:
        await self._call(self.worker.dispatch)
        if self.worker.running >= self._context.settings.operations:  # Another worker may have room.
            await self._defer(queueing_lock="overflow", schedule_in={"seconds": 1})

    async def _recover(self, timestamp: int) -> None:
        await self._call(self.worker.recover)
        jobs = self._app.job_manager
        for job in await jobs.get_stalled_jobs():
            await jobs.finish_job(job, Status.FAILED, delete_job=True)

    async def run(self) -> None:
        # Procrastinate's own pool would give up for good if its first connection did not come in time.
        pool = AsyncConnectionPool(
            kwargs=self._options,
            min_size=1,
            max_size=4,
            open=False,
            configure=_use_schema,
            check=AsyncConnectionPool.check_connection,
        )
        async with pool, self._app.open_async(pool):
            await (self._keep_working() if self._context.settings.work else asyncio.Future())

    async def _keep_working(self) -> None:
        interval = self._context.pace.recovery
        while True:
            await self._call(self.worker.recover)
            try:
                await self._app.run_worker_async(
                    delete_jobs="always",
                    install_signal_handlers=False,
                    shutdown_graceful_timeout=0,
                    fetch_job_polling_interval=interval,
                    abort_job_polling_interval=_NEVER,
                )
            except _TROUBLE as error:
                log.warning("the queue is out of reach", reason=type(error).__name__)
            except Exception:
                log.exception("the queue's worker failed")
            await asyncio.sleep(interval)


async def _use_schema(connection: psycopg.AsyncConnection[Any]) -> None:
    await connection.execute(_USE_SCHEMA)
    await connection.commit()


def _share_sessions(one: psycopg.Connection[Any], other: psycopg.Connection[Any]) -> bool:
    """Whether either connection changes its server process, or both get the same one."""
    seen: set[tuple[int, int]] = set()
    one.commit()
    for _ in range(_PROBES):
        for connection in (
            one,
            other,
            other,
            one,
        ):  # In strict turns, each of two sessions could keep to one.
            seen.add((id(connection), server_process(connection)))
            connection.commit()
    return len(seen) != 2 or len({process for _, process in seen}) != 2
