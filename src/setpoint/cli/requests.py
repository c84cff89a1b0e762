"""From the options of `plan` and `up` to the engine's `Request`."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from setpoint.cli.output import remember_bundle
from setpoint.client.checking import check_offline
from setpoint.client.inputs import read_bundle
from setpoint.client.session import Session
from setpoint.engine.preflight.proposals import Request
from setpoint.engine.state.names import check_stack_name
from setpoint.model.bundle import Bundle
from setpoint.model.problems import InvalidInput, Problem


@dataclass(frozen=True)
class ChangeOptions:
    """What the user typed."""

    stack: str
    template: str | None
    environments: Sequence[str]
    parameters: Sequence[str]
    parameter_files: Sequence[str]
    existing: bool
    replace: Sequence[str]
    converge: bool
    rollback: str | None
    timeout: float | None
    ignore_existing: bool = False

    def read_files(self) -> None:
        """Check the name and read the files before logging in. `--existing` needs the state, so it waits."""
        check_stack_name(self.stack)
        if not (self.template or self.existing):
            advice = "Name one with -t FILE, or build on the stack's last one with --existing."
            raise InvalidInput(Problem("No template is given", suggestion=advice))
        if not self.existing:
            remember_bundle(self._bundle)

    def check_offline(self) -> None:
        """Validate without the engine, for when the cloud or the state cannot be reached."""
        if not self.existing:
            check_offline(self._bundle)

    def request(self, session: Session) -> Request:
        bundle = self._read(session.stacks.stored_bundle(self.stack)) if self.existing else self._bundle
        rollback, timeout = self.rollback or ("keep" if self.existing else "disabled"), self.timeout
        keeps = rollback == "keep" or (self.existing and timeout is None)
        if keeps and session.stacks.exists(self.stack) and (earlier := session.last_operation(self.stack)):
            rollback = "enabled" if rollback == "keep" and earlier.rollback else rollback
            timeout = timeout or (earlier.timeout_minutes if self.existing else None)
        return Request(
            self.stack,
            remember_bundle(bundle),
            self.replace,
            self.converge,
            rollback == "enabled",
            timeout or Request.timeout_minutes,
            ignore_existing=self.ignore_existing,
            stored_template=self.existing and not self.template,
        )

    @cached_property
    def _bundle(self) -> Bundle:
        return self._read(None)

    def _read(self, existing: Bundle | None) -> Bundle:
        return read_bundle(
            self.template, self.environments, self.parameters, self.parameter_files, existing=existing
        )
