"""The cloud and the state that a command works on."""

import os
import shlex
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING

from setpoint.client.stacks_file import DEFAULT_NAME, StackEntry, StacksFile
from setpoint.model.problems import InvalidInput, Problem
from setpoint.store.files import data_folder

if TYPE_CHECKING:
    from setpoint.cloud.identity import Identity
    from setpoint.engine.runtime.pace import Pace
    from setpoint.model.cloud import Cloud, Login
    from setpoint.sandbox.server import Sandbox
    from setpoint.store.store import Store


@dataclass(frozen=True)
class Target:
    os_cloud: str | None = None
    sandbox: bool = False
    state: str | None = None
    stack: str | None = None
    """The stack that the command is about. Its region is used if the login names none."""
    lock_timeout: float = 0
    """Minutes to wait for a stack that another operation has."""
    supersede: bool = False
    policy_command: str | None = None
    stacks_file: StacksFile | None = None
    cloud_is_declared: bool = False
    """Whether `os_cloud` is from the stacks file, so that variables may only complete it."""
    default_cloud: str | None = None
    _begun: list["Identity"] = field(default_factory=list, init=False, compare=False)

    def __post_init__(self) -> None:
        if self.sandbox and self.os_cloud:
            raise InvalidInput("Choose either --sandbox or --os-cloud, not both.")

    @property
    def entry(self) -> StackEntry | None:
        """What the stacks file says of the stack."""
        return self.stacks_file.stacks.get(self.stack or "") if self.stacks_file else None

    @property
    def ignored_drift(self) -> Mapping[str, list[str]]:
        return self.entry.ignored_drift if self.entry else {}

    def for_stack(self, name: str) -> "Target":
        """The target of one stack, with the cloud that the stacks file gives it."""
        entry = (target := replace(self, stack=name)).entry
        if entry and entry.cloud and not self.sandbox:
            return replace(
                target, os_cloud=entry.cloud, cloud_is_declared=True, default_cloud=self.chosen_cloud
            )
        return replace(target, os_cloud=self.chosen_cloud, cloud_is_declared=False)

    def for_named_stack(self, name: str) -> "Target":
        """The same for a command about that stack alone, whose --os-cloud must not say otherwise."""
        target = self.for_stack(name)
        if target.entry and self.os_cloud and self.os_cloud != target.os_cloud:
            message = f"The stacks file gives stack {name} the cloud {target.os_cloud}, not {self.os_cloud}."
            raise InvalidInput(Problem(message, target.entry.position))
        return target

    @property
    def chosen_cloud(self) -> str | None:
        """The cloud that the user named, for the stacks to which the file gives none."""
        return self.default_cloud if self.cloud_is_declared else self.os_cloud

    @property
    def names_cloud(self) -> bool:
        """Whether the user has chosen a cloud, by an option or a variable."""
        return bool(self.sandbox or self.os_cloud or os.getenv("OS_CLOUD") or os.getenv("OS_AUTH_URL"))

    @property
    def state_url(self) -> str | None:
        """The state's database URL, or None for a file.

        The sandbox always uses a file, since it is one user's.
        """
        return self.state if self.state and "://" in self.state and not self.sandbox else None

    @property
    def has_state(self) -> bool:
        return bool(self.state_url) or self.state_file.exists()

    @property
    def has_lost_state(self) -> bool:
        """Whether the state file is missing although its key exists. `sandbox reset` does that on purpose."""
        return not self.sandbox and not self.has_state and Path(f"{self.state_file}.key").exists()

    @property
    def state_file(self) -> Path:
        return self._sandbox_folder / "state.db" if self.sandbox else self._real_state_file

    @property
    def sandbox_file(self) -> Path:
        """Where the simulated cloud keeps its contents."""
        return self._sandbox_folder / "cloud.db"

    @property
    def pace(self) -> "Pace":
        from setpoint.engine.runtime.pace import SANDBOX_PACE, Pace

        return SANDBOX_PACE if self.sandbox else Pace()

    def command(self, *words: str) -> str:
        """A command for the user to run next, on the same cloud and state."""
        cloud = ["--sandbox"] if self.sandbox else ["--os-cloud", self.os_cloud] if self.os_cloud else []
        shown = "URL" if self.state and "://" in self.state else self.state  # It may hold a password.
        state = ["--state", shown] if shown and self.state != os.getenv("SETPOINT_STATE") else []
        named = self.stacks_file and self.stacks_file.path != Path(DEFAULT_NAME)
        file = ["--stacks-file", str(self.stacks_file.path)] if self.stacks_file and named else []
        return shlex.join(["setpoint", *words, *cloud, *state, *file])

    def open_store(self) -> "Store":
        """Open the state. Use the result in a `with`, which closes it."""
        from setpoint.store.store import Store

        key_file = os.getenv("SETPOINT_KEY_FILE")
        return Store(self.state_url or self.state_file, Path(key_file).expanduser() if key_file else None)

    def open_sandbox(self, port: int = 0) -> "Sandbox":
        import sqlite3

        from setpoint.sandbox.server import Sandbox
        from setpoint.store.errors import StoreError

        try:
            return Sandbox(self.sandbox_file, port=port, keep_log=False)
        except (OSError, sqlite3.Error) as error:
            cause = getattr(error, "strerror", None) or error
            raise StoreError(f"Cannot use {self.sandbox_file} for the sandbox: {cause}.") from None

    def begin_login(self) -> None:
        """Start logging in on a thread, so that Keystone works while the engine is being imported."""
        from setpoint.cloud.connect import begin_login

        if not self.sandbox:
            # `connect` finds a mistake again, or asks for the password, once the template has been read.
            with suppress(InvalidInput):
                self._begun.append(begin_login(self.os_cloud, may_ask=False, strict=self.cloud_is_declared))

    @asynccontextmanager
    async def connect(self, sandbox_user: str = "demo") -> AsyncIterator["Cloud"]:
        """Log in. The sandbox is served by this process for as long as it is used."""
        from setpoint.cloud.connect import begin_login, connect, connect_as

        if not self.sandbox:
            identity = (
                self._begun.pop()
                if self._begun
                else begin_login(self.os_cloud, strict=self.cloud_is_declared)
            )
            async with connect_as(identity, None, self._region_of_stack) as cloud:
                if self.cloud_is_declared:
                    from setpoint.cloud.variables import require_agreement

                    require_agreement(cloud.login)
                yield cloud
            return

        from setpoint.model.cloud import SANDBOX_URL

        sandbox = self.open_sandbox()
        # A proxy could not reach this process's loopback address.
        direct = os.getenv("no_proxy") or os.getenv("NO_PROXY") or ""
        os.environ["no_proxy"] = direct if direct == "*" else f"{direct},127.0.0.1".lstrip(",")
        async with sandbox, connect(config=sandbox.cloud_config(sandbox_user), known_as=SANDBOX_URL) as cloud:
            yield cloud

    def _region_of_stack(self, login: "Login") -> str:
        from setpoint.engine.stack_keys import choose_region

        if not (self.stack and self.has_state):
            return login.region
        with self.open_store() as store:
            return choose_region(login, store.roots(project_id=login.project_id), self.stack)

    @property
    def _real_state_file(self) -> Path:
        if self.state and "://" not in self.state:
            return Path(self.state).expanduser()
        return data_folder() / "state.db"

    @property
    def _sandbox_folder(self) -> Path:
        return Path(f"{self._real_state_file}.sandbox")
