"""What is stored about a stack. Times are seconds since the epoch."""

from dataclasses import dataclass, field
from enum import StrEnum
from typing import NamedTuple

from setpoint.model.callbacks import GuestCredentials, HeatCredentials
from setpoint.model.definitions import DeletionPolicy
from setpoint.model.reasons import CANCELLED, STARTED, Reason, ReasonCode
from setpoint.model.values import Json


class Verb(StrEnum):
    """The first half of a status such as `CREATE_COMPLETE`, which Heat calls the action."""

    INIT = "INIT"
    CREATE = "CREATE"
    UPDATE = "UPDATE"
    DELETE = "DELETE"
    ROLLBACK = "ROLLBACK"
    ADOPT = "ADOPT"
    CHECK = "CHECK"
    SUSPEND = "SUSPEND"
    RESUME = "RESUME"
    SNAPSHOT = "SNAPSHOT"
    RESTORE = "RESTORE"


class Status(StrEnum):
    IN_PROGRESS = "IN_PROGRESS"
    COMPLETE = "COMPLETE"
    FAILED = "FAILED"


@dataclass(slots=True, kw_only=True, eq=False)
class Progress:
    verb: Verb = Verb.INIT
    status: Status = Status.COMPLETE
    reason: str = ""
    reason_code: ReasonCode | None = None
    reason_data: dict[str, str] = field(default_factory=dict)
    created_at: float
    updated_at: float | None = None
    stays_suspended: bool = False
    """It was suspended before its check or snapshot, which resumes nothing."""

    @property
    def is_suspended(self) -> bool:
        return self.verb is Verb.SUSPEND or self.stays_suspended

    def set_state(self, verb: Verb, status: Status) -> None:
        self.stays_suspended = self.is_suspended and verb in (Verb.CHECK, Verb.SNAPSHOT)
        self.verb, self.status = verb, status

    @property
    def state(self) -> str:
        """The verb and the status as Heat spells them: `CREATE_COMPLETE`."""
        return f"{self.verb}_{self.status}"

    def show(self, pending: str | None) -> None:
        """Take on a queued operation's `pending_status`, if any. Only for a record that is not saved."""
        if pending:
            verb, _, status = pending.partition("_")
            self.set_state(Verb(verb), Status(status))
            self.set_reason(STARTED if self.status is Status.IN_PROGRESS else CANCELLED)

    def set_reason(self, reason: Reason) -> None:
        self.reason, self.reason_code, self.reason_data = reason.message, reason.code, reason.data


@dataclass(slots=True, kw_only=True)
class RootStack(Progress):
    id: str
    key: str
    """Identifies its lock, queue and unconfirmed creates. It is fixed, and a later namesake inherits it."""
    name: str
    auth_url: str
    """The Keystone URL through which it was last changed. This is no part of the stack's identity."""
    region: str
    project_id: str
    project_name: str
    description: str = ""
    revision_id: str | None = None
    """The revision that the latest operation was asked to reach."""
    good_revision_id: str | None = None
    """The revision that was last reached in full, to which a rollback returns."""
    validated_names: list[str] = field(default_factory=list)
    """Digests of the parameter values that the cloud has confirmed, which are not checked again."""
    epoch: int = 0
    """Raised by each claim. A write from an earlier epoch is refused."""
    version: int = 0
    """Raised by each commit, so that a stale plan can be told."""
    committed_at: float = 0
    deleted_at: float | None = None
    edits: list[dict[str, str]] = field(default_factory=list)
    """Each `move`, `adopt` or `forget` that a stored template does not agree with."""
    protected: list[str] = field(default_factory=list)
    """The paths at and below which nothing may be deleted, replaced or rebuilt. Empty text is the stack."""
    unprotected: list[str] = field(default_factory=list)
    """The paths that `unprotect` has lifted. A stacks file protects them again after the next update."""
    partly_applied: bool = False
    """An update has left some resources out since the last full one, so no template describes the stack."""
    imported_from: dict[str, Json] | None = None
    """From an import to its release: a `digest` of the stack in Heat, and its nested `stacks`' ids."""
    stack_user_project_id: str | None = None
    """For a stack that was taken over, the project in which Heat made the users of its guests."""
    # What Heat's API was last told. The command line leaves these alone.
    owner: str = ""
    tags: list[str] = field(default_factory=list)
    timeout_minutes: float | None = None
    rollback: bool = False

    @property
    def long_name(self) -> str:
        """The name with the start of the id, which tells apart stacks of the same name."""
        return f"{self.name}.{self.id[:8]}"

    def revision_of(self, instance: "ResourceInstance") -> str | None:
        """The latest revision, or the last good one if an update failed before it reached the instance."""
        reached = instance.revision_id == self.revision_id
        return self.revision_id if reached else self.good_revision_id or self.revision_id


class LastApplied(NamedTuple):
    """What a nested stack was brought to. While that is still what it is given, it is skipped."""

    inputs: str
    """A digest of its resource's definition, with the functions evaluated."""
    sources: str
    """A digest of the `files` and the environment."""
    files: tuple[str, ...]
    """The URLs of all that was read for it, at all depths."""
    names: tuple[tuple[str, str], ...]
    """The kind and name of each object that it uses by name. One that the stack makes would take over."""
    size: int
    """How many resources it has, at all depths. A plan takes one out for another stack without a write."""
    weight: int
    """What its properties count towards the stack's limit."""
    outputs: dict[str, Json]
    """Those that can be given without building the stack."""


@dataclass(slots=True, kw_only=True)
class NestedStack(Progress):
    id: str
    parent_id: str
    name: str
    own: Json = None
    """The fields of its `OwnTemplate`, if it has been updated by itself."""
    good_own: list[Json] = field(default_factory=list)
    """Until a change of `own` has succeeded, this has one item: the `own` to which a rollback returns."""
    last_applied: LastApplied | None = None
    """None once anything in it has been written."""


@dataclass(slots=True, kw_only=True, eq=False)
class ResourceInstance(Progress):
    """One object made for a resource. A resource has several while it is being replaced."""

    id: str
    stack_id: str
    name: str
    kind: str
    type_name: str
    rank: int = 0
    """Among a resource's instances, the one with the highest rank is current."""
    physical_id: str | None = None
    physical_name: str
    reference: Json = None
    """What `get_resource` gave for a nested template, which cannot be told without the template."""
    token: str
    revision_id: str | None = None
    updated_by: str | None = None
    """For a type that is `always_updated`, the `origin_id` of the operation that last updated it."""
    operation_id: str | None = None
    """The `origin_id` of the operation that made it."""
    command_id: str | None = None
    """The id of the operation that brought it into service, whose rollback may delete it."""
    rebuilt_by: str | None = None
    """The id of the last operation that rebuilt it, whose rollback may rebuild it again."""
    deletion_policy: DeletionPolicy = "Delete"
    external: bool = False
    requires: list[str] = field(default_factory=list)
    """Ids of the instances that must outlive it."""

    properties: dict[str, Json] = field(default_factory=dict)
    secret_keys: list[str] = field(default_factory=list)
    masked: dict[str, Json] = field(default_factory=dict)
    """The properties of `secret_keys` as they may be shown. One that is not here is masked whole."""
    secrets: list[str] = field(default_factory=list)
    """The secret texts inside its properties, metadata and id."""
    pins: dict[str, dict[str, str]] = field(default_factory=dict)
    """By kind, the id that each name resolved to."""
    metadata: Json = None
    data: dict[str, Json] = field(default_factory=dict)
    observed: dict[str, Json] = field(default_factory=dict)
    inherited: dict[str, Json] = field(default_factory=dict)
    """The attributes, and the reference, that keep the values which Heat gave them."""

    unread: list[str] = field(default_factory=list)
    """The properties that could not be read back when it was captured."""
    implicit: dict[str, Json] = field(default_factory=dict)
    """The values that it was captured with, of the properties that the template left out."""
    lacks: dict[str, Json] = field(default_factory=dict)
    """The properties that a capture could not write in full and a successor needs, as they were written."""

    made: bool = False
    released: bool = False
    released_to: str | None = None
    """The id of the instance for which it was released."""
    unhealthy: bool = False
    """A user has marked it unhealthy, so the next update replaces it."""
    restored: dict[str, list[Json]] = field(default_factory=dict)
    """By property, what the template says and what a restore put in its place."""
    restored_by: str | None = None
    """The last operation that restored it."""
    attempts: list[dict[str, Json]] = field(default_factory=list)
    """The properties of each update that was begun and not finished."""
    refusal: dict[str, Json] | None = None
    """`properties` that `update` said it cannot reach in place, and its `reason`."""
    parts: dict[str, str | None] = field(default_factory=dict)
    unanswered: dict[str, float] = field(default_factory=dict)
    """When each create that has no answer yet was sent, by part. The object itself has the empty key."""
    unconfirmed_parts: list[str] = field(default_factory=list)
    """The parts for which a lost request may still land."""

    credentials: dict[str, str] = field(default_factory=dict)
    """The fields of its `GuestCredentials`, or empty if it has none."""
    heat_credentials: dict[str, Json] = field(default_factory=dict)
    """The fields of its `HeatCredentials`, or empty if it has none."""
    guest: str | None = None
    """For a deployment, the id of its server."""
    hooks: list[str] = field(default_factory=list)
    pauses: dict[str, list[str]] = field(default_factory=dict)
    """For each hook, its stage and the `origin_id` of the operation that set it."""
    pause_until: float | None = None
    """For a group in a rolling update, when the next batch may begin. It is 0 while a batch runs."""
    scaled_by: str | None = None
    """For a group, the last scaling operation that changed its size."""

    @property
    def callback(self) -> GuestCredentials | None:
        return GuestCredentials(**self.credentials) if self.credentials else None

    @property
    def heat_callback(self) -> HeatCredentials:
        return HeatCredentials(**self.heat_credentials)


@dataclass(slots=True, kw_only=True)
class Retained:
    """An object that has left its stack and stays in the cloud: retained, forgotten or abandoned.

    One that `--ignore-existing` passed over counts too.
    """

    id: str
    """The id of the object's last instance."""
    physical_id: str

    @classmethod
    def of(cls, instance: ResourceInstance) -> "Retained":
        assert instance.physical_id
        return cls(id=instance.id, physical_id=instance.physical_id)


@dataclass(slots=True, kw_only=True)
class StackInput:
    """An output of another stack that a stack takes as a parameter."""

    id: str
    source_key: str
    output: str


@dataclass(slots=True, kw_only=True)
class UnconfirmedCreate:
    """An unanswered create whose object was not found, but may appear. It outlives instance and stack."""

    id: str
    path: str
    instance: ResourceInstance
    expires_at: float
    """When its request can no longer land. It is dropped once a later search has found nothing."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Event:
    """A change of a stack's or a resource's status. `path` is empty for the root stack itself."""

    number: int | None = None
    """Set once the event is stored. Later events of a root stack have higher numbers."""
    time: float
    stack_id: str
    path: str
    type_name: str
    physical_id: str | None
    state: str
    reason: str
    reason_code: ReasonCode | None = None
    reason_data: dict[str, str] = field(default_factory=dict)
    heat_id: str = ""
    """For an event that was taken over from Heat, its id there."""
    is_stacks_own: bool | None = None
    """Heat has one event for a nested stack and one for its resource. With None, this stands for both."""
