"""From the options of `plan` and `up`, and the stacks file, to the engine's `Request`."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

from setpoint.client.checking import check_offline
from setpoint.client.inputs import check_link, read_bundle, to_path, to_url
from setpoint.client.session import Session
from setpoint.client.stack_inputs import PlannedOutputs, check_names, local_values, output_values
from setpoint.client.target import Target
from setpoint.engine.preflight.requests import Request
from setpoint.engine.state.names import check_stack_name
from setpoint.model.bundle import Bundle
from setpoint.model.declarations import Declarations
from setpoint.model.problems import InvalidInput, Problem, did_you_mean
from setpoint.model.values import Json, Unknown, has_secret, reveal


@dataclass(frozen=True)
class ChangeOptions:
    """What the user gave for the target's stack."""

    target: Target
    template: str | None = None
    environments: Sequence[str] = ()
    parameters: Sequence[str] = ()
    parameter_files: Sequence[str] = ()
    existing: bool = False
    replace: Sequence[str] = ()
    converge: bool = False
    rollback: str | None = None
    timeout: float | None = None
    ignore_existing: bool = False
    no_refresh: bool = False
    targets: Sequence[str] = ()
    excluded: Sequence[str] = ()
    revision: int | None = None
    values: Mapping[str, Json] = field(default_factory=dict, repr=False)
    """Parameters that need no parsing."""
    on_read: Callable[[Bundle], object] = lambda _bundle: None
    """Is given the files, so that later errors can quote them."""

    @property
    def stack(self) -> str:
        assert self.target.stack
        return self.target.stack

    @property
    def _builds_on_stored(self) -> bool:
        return self.existing or self.revision is not None

    def read_files(self) -> None:
        """Check the name and read the files before logging in. A stored template is read later."""
        check_stack_name(self.stack)
        if self.revision is not None and (self.template or self.existing):
            raise InvalidInput(
                "A revision is the whole template, so give neither another nor the existing one."
            )
        if not (self.template or self._builds_on_stored or self.target.entry):
            file = self.target.stacks_file
            advice = "Name one with -t FILE, or build on the stack's last one with --existing."
            missing = f", and {file.path} has no stack {self.stack}" if file else ""
            hint = did_you_mean(self.stack, file.stacks) if file else None
            raise InvalidInput(Problem(f"No template is given{missing}", suggestion=hint or advice))
        if not self._builds_on_stored:
            self.on_read(self._bundle)

    def check_offline(self) -> None:
        """Validate without the engine, for when the cloud or the state cannot be reached."""
        if not self._builds_on_stored:
            check_offline(self._bundle)

    async def request(self, session: Session, planned: PlannedOutputs | None = None) -> Request:
        """`planned` has the outputs that other stacks will have, once their plans are applied."""
        declared = self._declarations()
        if self._builds_on_stored:
            bundle = self._read(session.stacks.stored_bundle(self.stack, self.revision))
        elif entry := self.target.entry:
            bundle = self._bundle
            wanted = {
                name: entry.inputs[name]
                for name, value in bundle.parameters.items()
                if isinstance(value, Unknown)
            }
            values, inputs = await output_values(session, wanted, planned or {})
            hidden = sorted({*bundle.hidden, *(name for name, value in values.items() if has_secret(value))})
            bundle = replace(bundle, parameters={**bundle.parameters, **reveal(values)}, hidden=hidden)
            moves = (
                [each for each in self.target.stacks_file.moves if self.stack in (each.source, each.target)]
                if self.target.stacks_file
                else []
            )
            declared = replace(declared, moves=moves, adoptions=dict(entry.adoptions), inputs=inputs)
        else:
            bundle = self._bundle
        self.on_read(bundle)
        rollback, timeout = self.rollback or ("keep" if self.existing else "disabled"), self.timeout
        keeps = rollback == "keep" or (self.existing and timeout is None)
        if keeps and session.stacks.exists(self.stack) and (earlier := session.last_operation(self.stack)):
            rollback = "enabled" if rollback == "keep" and earlier.rollback else rollback
            timeout = timeout or (earlier.timeout_minutes if self.existing else None)
        return Request(
            self.stack,
            bundle,
            self.replace,
            self.converge,
            rollback == "enabled",
            timeout or Request.timeout_minutes,
            ignore_existing=self.ignore_existing,
            stored_template=self.existing and not self.template,
            refresh=not self.no_refresh,
            targets=self.targets,
            excluded=self.excluded,
            declared=declared,
            revision=self.revision,
        )

    def destroy_request(self) -> Request:
        timeout = self.timeout or Request.timeout_minutes
        return Request(
            self.stack,
            None,
            timeout_minutes=timeout,
            ignore_existing=self.ignore_existing,
            declared=self._declarations(),
        )

    def _declarations(self) -> Declarations:
        if not (self.target.stacks_file and (entry := self.target.entry)):
            return Declarations()
        return Declarations(
            departures=[
                each for each in self.target.stacks_file.moves if each.source == self.stack != each.target
            ],
            protects=list(entry.protects),
            ignored_drift=dict(entry.ignored_drift),
        )

    @cached_property
    def _bundle(self) -> Bundle:
        """The files and values. An input from another stack's output is still unknown."""
        if (entry := self.target.entry) is None:
            return self._read(None)
        assert self.target.stacks_file
        for url in [*([] if self.template else [entry.template]), *entry.environments]:
            try:
                check_link(url, to_url(str(self.target.stacks_file.path)))
            except InvalidInput as error:
                message = f"{self.target.stacks_file.path}: Cannot read {to_path(url)}: {error}"
                raise InvalidInput(replace(error.problems[0], message=message)) from None
        template, environments = self.template or entry.template, [*entry.environments, *self.environments]
        bundle = read_bundle(
            template, environments, self.parameters, self.parameter_files, values=self.values
        )
        check_names(entry, bundle)
        values = local_values(entry, overridden=bundle.parameters.keys())
        hidden = sorted(name for name, each in entry.inputs.items() if each.kind != "output")
        return replace(bundle, parameters={**values, **bundle.parameters}, hidden=hidden)

    def _read(self, existing: Bundle | None) -> Bundle:
        files = self.template, self.environments, self.parameters, self.parameter_files
        return read_bundle(*files, existing=existing, values=self.values)
