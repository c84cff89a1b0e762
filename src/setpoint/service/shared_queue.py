"""The queue of several processes, on PostgreSQL, through Procrastinate.

Procrastinate wakes one worker for each nudge. It has no fencing and does not retry a dead worker's job, so
the lease and the epoch give exclusion, and the sweep gives take-over.
"""

import asyncio
import contextlib
import re
from importlib.metadata import version

import procrastinate
import psycopg
import structlog
from procrastinate.exceptions import AlreadyEnqueued, ProcrastinateException
from procrastinate.jobs import Status
from procrastinate.schema import SchemaManager
from psycopg_pool import AsyncConnectionPool

from setpoint.service.queue import SWEEP_SECONDS, Queue
from setpoint.service.site import Site
from setpoint.store.errors import StoreError
from setpoint.store.postgresql import connection_options

log = structlog.get_logger(__name__)

# Jobs are only nudges, so each version has tables of its own instead of migrations.
_SCHEMA = "setpoint_queue_" + re.sub(r"\W", "_", version("procrastinate"))
_TROUBLE = (ProcrastinateException, psycopg.Error, TimeoutError)
_NUDGE_SECONDS = 2


class SharedQueue(Queue):
    def __init__(self, site: Site) -> None:
        super().__init__(site)
        self._options = connection_options(site.settings.state)
        self._options["options"] = f"{self._options.get('options', '')} -c search_path={_SCHEMA}"
        self._app = procrastinate.App(connector=procrastinate.PsycopgConnector())
        self._task = self._app.task(name="attend")(self._attend)
        try:
            self._create_schema()
        except psycopg.Error as error:
            cause = str(error).strip().partition("\n")[0].rstrip(".")
            raise StoreError(f"Cannot make the queue's schema, {_SCHEMA}: {cause}.") from None

    def _create_schema(self) -> None:
        with psycopg.connect(**self._options) as connection:
            connection.execute("SELECT pg_advisory_xact_lock(hashtext(%s))", [_SCHEMA])
            if connection.execute("SELECT to_regnamespace(%s) IS NULL", [_SCHEMA]).fetchall()[0][0]:
                connection.execute(f"CREATE SCHEMA {_SCHEMA}")
                connection.execute(SchemaManager.get_schema())

    async def nudge(self, key: str) -> None:
        with contextlib.suppress(AlreadyEnqueued, *_TROUBLE):
            async with asyncio.timeout(_NUDGE_SECONDS):
                await self._task.configure(queueing_lock=key).defer_async(key=key)

    async def _attend(self, key: str) -> None:
        if done := self.attendant.attend(key):
            await asyncio.wrap_future(done)

    async def run(self) -> None:
        # Procrastinate's own pool would give up for good if its first connection did not come in time.
        pool = AsyncConnectionPool(
            kwargs=self._options,
            min_size=1,
            max_size=4,
            open=False,
            check=AsyncConnectionPool.check_connection,
        )
        async with pool, self._app.open_async(pool), asyncio.TaskGroup() as tasks:
            if self._site.settings.work:
                tasks.create_task(self._keep_working())
            await super().run()

    async def _keep_working(self) -> None:
        settings = self._site.settings
        while True:
            try:
                await self._app.run_worker_async(
                    concurrency=settings.operations,
                    delete_jobs="always",
                    install_signal_handlers=False,
                    shutdown_graceful_timeout=0,  # The attendant's threads outlive their jobs.
                    fetch_job_polling_interval=SWEEP_SECONDS,
                )
            except _TROUBLE as error:
                log.warning("the queue is out of reach", reason=type(error).__name__)
            except Exception:
                log.exception("the queue's worker failed")
            await asyncio.sleep(SWEEP_SECONDS)

    async def _sweep(self) -> None:
        await super()._sweep()
        jobs = self._app.job_manager
        with contextlib.suppress(*_TROUBLE):
            for job in await jobs.get_stalled_jobs():
                await jobs.finish_job(job, Status.FAILED, delete_job=True)
