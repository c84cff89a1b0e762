"""A template as the engine sees it: parameters bound, conditions decided, types resolved.

`template/` implements these. Whatever evaluates raises `InvalidInput` with a position, and never quotes a
secret in it.
"""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal, Protocol, TypeAlias

from setpoint.model.bundle import Bundle
from setpoint.model.groups import Facts, Member
from setpoint.model.problems import Problem
from setpoint.model.resource_type import ResourceType
from setpoint.model.values import Value

DeletionPolicy: TypeAlias = Literal["Delete", "Retain", "Snapshot"]


@dataclass(frozen=True, slots=True)
class StackIdentity:
    """The source of the pseudo parameters. A plan has `Unknown` for a stack that does not exist yet."""

    name: Value
    id: Value
    project_id: str
    region: str = ""

    @property
    def arn(self) -> Value:
        known = isinstance(self.id, str)
        return f"arn:openstack:heat::{self.project_id}:stacks/{self.name}/{self.id}" if known else self.id


@dataclass(frozen=True, slots=True)
class NameCheck:
    """A name that must be looked up in the cloud. `problem` has its position, and says what it is for."""

    kind: str
    text: str
    problem: Problem
    secret: bool = False

    @property
    def digest(self) -> str:
        return hashlib.sha256(f"{self.kind}:{self.text}".encode()).hexdigest()[:32]


@dataclass(frozen=True, slots=True)
class Inclusion:
    """A nested template that a property gives: as its URL, or else as its text."""

    key: str
    is_url: bool
    value: str
    parameters: Mapping[str, Value]
    inherited: Mapping[str, str] = field(default_factory=dict)
    """Parameters that take the value of one of the parent stack's, where it has one of the given name."""


class ResourceDefinition(Protocol):
    @property
    def name(self) -> str: ...
    @property
    def type_name(self) -> str:
        """The type as the template spells it; for a nested template, its URL."""

    @property
    def type(self) -> ResourceType | None:
        """The type that the registry resolves `type_name` to. None for a nested template."""

    @property
    def certain(self) -> bool:
        """False when its condition is unknown."""

    @property
    def depends_on(self) -> frozenset[str]:
        """The siblings that it refers to or names in `depends_on`."""

    @property
    def deletion_policy(self) -> DeletionPolicy: ...
    @property
    def external_id(self) -> Value: ...
    @property
    def restricted_actions(self) -> frozenset[str]: ...
    @property
    def hooks(self) -> frozenset[str]: ...

    def properties(self, facts: Facts) -> dict[str, Value]:
        """The properties, evaluated, translated, coerced and checked (also by `check`). Unknowns pass.

        Every key of the type's schema is present, at every depth, with its default or None, except old
        spellings that were moved. For a nested template these are the parameters that the parent gives.
        """

    def metadata(self, facts: Facts) -> Value: ...

    def update_policy(self, facts: Facts) -> dict[str, Value]: ...

    def inputs(self, facts: Facts) -> list[Value]:
        """All that the template says of it, evaluated but not checked."""

    def sources_digest(self, files: tuple[str, ...]) -> str:
        """A digest of these files, of the environment, and of Setpoint's version."""

    def enclosed(self, text: str) -> Bundle:
        """A template for another orchestrator, with the files and registry that it takes from here."""

    def problem(self, message: str, path: Sequence[str | int] = (), suggestion: str | None = None) -> Problem:
        """A problem placed at this resource, or as far along this path into its properties as is written."""


class StackDefinition(Protocol):
    @property
    def description(self) -> str: ...
    @property
    def parameters(self) -> Mapping[str, Value]:
        """The parameters' values, without pseudo parameters. Hidden ones are `Secret`."""

    @property
    def immutable_parameters(self) -> frozenset[str]: ...
    @property
    def defaulted_parameters(self) -> frozenset[str]:
        """For a root stack, the parameters that take the template's own default."""

    @property
    def name_checks(self) -> Sequence[NameCheck]:
        """The lookups for parameters that have a known value and a custom constraint that needs the cloud."""

    @property
    def resources(self) -> Mapping[str, ResourceDefinition]:
        """The resources whose condition is not false."""

    @property
    def switched_off(self) -> Mapping[str, ResourceDefinition]:
        """The resources whose condition is false. Only their and their members' deletion policies count."""

    @property
    def outputs(self) -> Mapping[str, str | None]:
        """Each output's description."""

    def output(self, name: str, facts: Facts) -> Value: ...

    @property
    def files_read(self) -> set[str]:
        """The URLs of its template and of the files that its expressions have read so far."""

    @property
    def is_repeatable(self) -> bool:
        """False once an expression has used the clock or chance."""

    def as_recorded(
        self, resource: str, properties: Mapping[str, Value], metadata: Value
    ) -> "StackDefinition":
        """A stack of only this resource, with these values in place of the template's expressions."""

    def nested(
        self, resource: str, properties: Mapping[str, Value], facts: Facts, identity: StackIdentity
    ) -> "StackDefinition":
        """The stack of a nested template. `facts` are this stack's, for `resource_facade`."""

    def included(self, resource: str, inclusion: Inclusion, identity: StackIdentity) -> "StackDefinition":
        """The stack of a resource whose properties give its template."""

    def group(self, resource: str, members: Sequence[Member], identity: StackIdentity) -> "StackDefinition":
        """The stack of a group's members."""
