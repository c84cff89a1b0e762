"""The `setpoint` command in this process, since starting one for each step would take most of the time."""

import asyncio
import contextlib
import io
import json
import traceback
from dataclasses import dataclass, field
from http.client import HTTPConnection

import pytest

from setpoint.cli import operations, startup
from setpoint.cli.main import main
from setpoint.client.target import Target
from setpoint.cloud.pace import RequestPace
from setpoint.engine.runtime.pace import Pace
from setpoint.sandbox.server import DROP
from setpoint.store.errors import StoreError
from tests.support.logins import Logins

PACE = Pace(
    first_poll=0.004,
    slowest_poll=0.05,
    busy=0.3,
    blocked=0.05,
    late_landing=0,
    store_poll=0.2,
    after_failure=0.1,
)
CLOUD_PACE = RequestPace(timeout=20, backoff=0.001)


@dataclass
class Run:
    """What a user sees of one command."""

    status: int | None = None
    """None if it was killed."""
    out: str = ""
    err: str = ""
    plans: list = field(default_factory=list)
    """The JSON of each plan that the user was asked about, and agreed to."""
    crash: str = ""


class Terminal:
    def __init__(self, sandbox, user, state):
        self.sandbox, self.config, self.state = sandbox, sandbox.cloud_config(user), state
        self.kill_after = None
        """How many changes and answers to them the next command lives to see."""
        self.deaths = 0
        """How many of a service's workers have been killed."""
        self._logins, self._run, self._kill = Logins(), Run(), None

    @contextlib.contextmanager
    def attached(self):
        """Commands share one login, wait less, and tell what they ask the user to approve."""
        ask = operations.require_approval

        def asking(plans, *others):
            ask(plans, *others)
            reports = [operations.plan_report(plan) for plan in plans]
            self._run.plans += json.loads(json.dumps(reports, default=str))

        def connect(target, *_):
            self._aim()
            return self._logins.connect(self.config, CLOUD_PACE)

        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(operations, "require_approval", asking)
            patch.setattr(Target, "connect", connect)
            patch.setattr(Target, "begin_login", lambda target: None)
            patch.setattr(Target, "pace", PACE)
            patch.setattr(startup, "prepare_process", lambda: None)
            for name in ("SETPOINT_KEY_FILE", "SETPOINT_SIGNAL_URL", "OS_CLOUD", "OS_AUTH_URL"):
                patch.delenv(name, raising=False)
            yield self

    def __call__(self, *words):
        run = self._run = Run()
        self.sandbox.intercept = None if self.kill_after is None else self._count_down
        out, err = io.StringIO(), io.StringIO()
        try:
            with contextlib.redirect_stdout(out), contextlib.redirect_stderr(err):
                main([*map(str, words), "--state", str(self.state)], "setpoint")
        except SystemExit as end:
            run.status = end.code
        except asyncio.CancelledError:
            pass
        except Exception:
            run.status, run.crash = 1, traceback.format_exc()
        if run.status is None:
            self._drain()
        self.sandbox.intercept = self.kill_after = None
        run.out, run.err = out.getvalue(), err.getvalue()
        return run

    def as_administrator(self, *words, user="admin"):
        """An `admin` command, which logs in by itself, to the user's own project."""
        with pytest.MonkeyPatch.context() as patch:
            for name, value in self.sandbox.environ(user).items():
                patch.setenv(name, value)
            return self("admin", *words)

    async def mortal(self, work):
        """Await a service's work under the same countdown. Its death leaves the order to the next owner."""
        self._aim()
        self.sandbox.intercept = None if self.kill_after is None else self._count_down
        try:
            return await work
        except asyncio.CancelledError:
            self._drain()
            self.deaths += 1
            raise StoreError("killed") from None
        finally:
            self.sandbox.intercept = self.kill_after = None

    def _aim(self):
        loop, task = asyncio.get_running_loop(), asyncio.current_task()
        self._kill = lambda: loop.call_soon_threadsafe(task.cancel)

    def _drain(self):
        """Wait until the sandbox has dropped what the command had sent before it died."""
        for _ in range(3):
            connection = HTTPConnection(self.sandbox.url.removeprefix("http://"))
            with contextlib.closing(connection), contextlib.suppress(ConnectionError):
                connection.request("GET", "/identity")
                connection.getresponse()

    async def _count_down(self, request, phase):
        """Nothing that a killed command still sends reaches the cloud."""
        if self.kill_after is None:
            return None
        if self.kill_after >= 0 and request.changes:
            self.kill_after -= 1
            if self.kill_after < 0:
                self._kill()
        return DROP if self.kill_after < 0 else None
