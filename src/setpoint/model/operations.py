"""An operation: one request to act on a stack, from any front door. It is stored until it has been run."""

import time
import uuid
from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from typing import ClassVar, TypeAlias

import msgspec

from setpoint.model.bundle import Bundle
from setpoint.model.callbacks import Adjustment
from setpoint.model.history import HistoryEntry
from setpoint.model.plans import Approval
from setpoint.model.problems import SetpointError
from setpoint.model.records import RootStack, Status, Verb
from setpoint.model.values import Json

DEFAULT_TIMEOUT_MINUTES = 60


@dataclass(frozen=True)
class StackOptions:
    """The options of a create or an update in Heat's API. The stack remembers all but `converge`."""

    owner: str = ""
    tags: Sequence[str] = ()
    timeout_minutes: float | None = None
    rollback: bool = False
    converge: bool = False

    def note_on(self, root: RootStack) -> None:
        root.owner, root.tags = root.owner or self.owner, list(self.tags)
        root.timeout_minutes, root.rollback = self.timeout_minutes, self.rollback

    @classmethod
    def of(cls, root: RootStack) -> "StackOptions":
        return cls(root.owner, root.tags, root.timeout_minutes, root.rollback)


@dataclass(frozen=True)
class OwnTemplate:
    """What a nested stack was given by itself. It holds until an update of a stack above reaches it."""

    bundle: Bundle
    members: list[str]
    """The names of the resources that it declares."""
    options: StackOptions
    group_properties: dict[str, Json]
    """For a group's stack, the properties that the group had then."""
    whole: bool = True
    """False once a scaling group has been resized or updated. It then declares only `members`."""


class BaseAction(msgspec.Struct):
    """The arguments of an action. Its file in `engine/operations/` has its rules and its work.

    A subclass's `tag` is stored, and labels the service's metrics and logs.
    """

    interrupts: ClassVar[bool] = False
    """Whether queuing this action for a root stack stops the operations before it."""
    in_history: ClassVar[bool] = True
    """False for what machines ask for again and again, which would crowd out the rest."""


class Apply(BaseAction, tag="change"):
    """Bring the stack to a template: a create, an update, an adoption or a restore."""

    interrupts = True
    bundle: Bundle | None = None
    """The input to apply. None once only the stored revision is needed."""
    validated_names: Sequence[str] = ()
    options: StackOptions | None = None
    acts_later: bool = False
    """A signal will be able to change the cloud, with no user there to log in."""
    snapshot_id: str | None = None
    """The snapshot to restore, if this is a restore."""


class UpdateNested(BaseAction, tag="update_nested"):
    """Bring the nested stack that is the operation's target to a template of its own."""

    interrupts = True
    stack_id: str
    template: OwnTemplate


class Delete(BaseAction, tag="delete"):
    interrupts = True
    refusal: str = ""
    """Why it fails before anything is deleted. Heat accepts such a request, so the API does too."""


class Abandon(BaseAction, tag="abandon"):
    interrupts = True


class Cancel(BaseAction, tag="cancel"):
    interrupts = True
    rollback: bool | None = None
    """Whether to roll back. None follows the setting of the operation that is cancelled."""
    drain: bool = False
    """The resources that have begun may finish."""
    cancelled_id: str = ""
    """For a nested stack, the update whose work a rollback may undo."""


class Suspend(BaseAction, tag="suspend"):
    pass


class Resume(BaseAction, tag="resume"):
    """Undo `Suspend`. The command `resume` is no action: it runs an unfinished operation again."""


class Check(BaseAction, tag="check"):
    in_history = False


class TakeSnapshot(BaseAction, tag="checkpoint"):
    id: str
    name: str | None


class DeleteSnapshot(BaseAction, tag="discard"):
    id: str


class MarkUnhealthy(BaseAction, tag="mark"):
    unhealthy: bool
    reason: str


class Scale(BaseAction, tag="scale"):
    """Apply the scaling policy that is the operation's target."""

    in_history = False
    adjustment: Adjustment


class Act(BaseAction, tag="act"):
    """Do what a signal asks of the resource that is the operation's target."""

    in_history = False
    body: Json


StackAction: TypeAlias = (
    Apply
    | UpdateNested
    | Delete
    | Abandon
    | Cancel
    | Suspend
    | Resume
    | Check
    | TakeSnapshot
    | DeleteSnapshot
    | MarkUnhealthy
    | Scale
    | Act
)


_TITLES: dict[type, str] = {
    Abandon: "abandon",
    Act: "signal",
    Cancel: "cancel",
    DeleteSnapshot: "delete snapshot",
    MarkUnhealthy: "mark unhealthy",
    Scale: "scale",
    UpdateNested: "update nested stack",
}
"""The actions that their verb does not name."""


class Phase(StrEnum):
    QUEUED = "queued"
    RUNNING = "running"
    WAITING = "waiting"
    """The operation waits for a signal or a time, and has given up its worker."""
    ENDED = "ended"
    """Only a stack's `current` operation is kept after its end."""


@dataclass(slots=True, kw_only=True)
class Operation:
    """One request. With the stored instances, it has all that is needed to begin or resume the work."""

    id: str = field(default_factory=lambda: uuid.uuid4().hex)
    origin_id: str = ""
    """Its own id, or that of an unfinished operation with the same goal, whose cleared hooks still count."""
    root_id: str
    stack_key: str
    action: StackAction
    target: str = ""
    """The path of the resource or nested stack that it is addressed to. Empty for the root."""
    overtakes: bool = False
    """Although it has a target, it stops that nested stack's updates before it."""
    created_at: float = field(default_factory=time.time)

    # What it does.
    verb: Verb
    """The verb that the stack's status shows. It becomes `ROLLBACK` when a rollback begins."""
    revision_id: str | None = None
    """The template to reach. None deletes everything."""
    approval: Approval = field(default_factory=Approval)
    unattended: bool = False
    """No user has reviewed the plan."""
    replace: dict[str, str] = field(default_factory=dict)
    """By path, the id of each instance whose replacement was asked for."""
    adopted: dict[str, Json] | None = None
    """By path, the `id` and `data` of existing objects, which are taken over instead of made."""
    restored: dict[str, dict[str, Json]] = field(default_factory=dict)
    """By path, the properties that name a snapshot's copies."""
    generated: dict[str, Json] = field(default_factory=dict)
    """The generated secrets to bring back, as `StackSnapshot` has them."""
    missing: list[str] = field(default_factory=list)
    """The ids of the instances whose objects the plan found to be gone."""
    held: dict[str, list[str]] = field(default_factory=dict)
    """By the path of each stack, the resources that a partial update leaves as they are."""
    ignored_drift: dict[str, list[str]] = field(default_factory=dict)
    """By a pattern of paths, the properties that `converge` leaves alone."""
    protects: list[str] = field(default_factory=list)
    """The paths that a stacks file protects."""
    inputs: list[tuple[str, str]] | None = None
    """The key and the output of each stack whose value it uses. None leaves those that are recorded."""
    converge: bool = False
    rollback: bool = False
    timeout_minutes: float = DEFAULT_TIMEOUT_MINUTES

    # Who runs it.
    entry: HistoryEntry = field(default_factory=HistoryEntry)
    """Who asked for it, and what its plan had."""
    by_command: bool = False
    """The command that submitted it is its only worker."""
    trust: Json = None
    """The trust by which the service acts as the submitter. With none, the stack's own is used."""
    user_id: str = ""
    """The id of the user whom `entry` names."""
    forbidden_types: list[str] = field(default_factory=list)
    """The types that the site keeps from that user. A member's type may be known only while applying."""
    request_id: str = ""
    signal_url: str = ""
    """Where guests reach the service that accepted the operation."""

    # How far it has come.
    number: int | None = None
    """Its place in the queue, once it is stored."""
    phase: Phase = Phase.QUEUED
    pending_status: str | None = None
    """The status that its stack shows until it has begun, such as `UPDATE_IN_PROGRESS`."""
    starts: int = 0
    """How many workers have begun it, less those that released it cleanly."""
    current: bool = False
    """It is the last apply or delete that has begun, and so the one to resume or roll back."""
    began_at: float | None = None
    is_deleting: bool = False
    """Its final deletions have begun, so there is no way back."""
    succeeded: bool = False
    failure: str = ""
    """The failure that caused the rollback."""
    wake_at: float | None = None
    signal_count: int | None = None
    """How many signals its stack had when it began to wait. One more wakes it."""
    deadline: float | None = None
    """When it times out. This and `batches_done` carry over from one wake-up to the next."""
    batches_done: dict[str, int] = field(default_factory=dict)
    """How many batches are done, by the path of each group in a rolling update."""

    def __post_init__(self) -> None:
        self.origin_id = self.origin_id or self.id

    @property
    def interrupts(self) -> bool:
        return self.action.interrupts and (self.overtakes or not self.target)

    @property
    def follows_template(self) -> bool:
        """Whether it brings resources to just what the template says, as a rollback or a restore may not."""
        restores = self.restored or self.generated
        return self.verb in (Verb.CREATE, Verb.UPDATE) and not restores and self.adopted is None

    @property
    def title(self) -> str:
        """What users call it, such as `update` or `cancel`."""
        return self.entry.action or _TITLES.get(type(self.action)) or self.verb.lower()

    @property
    def action_name(self) -> str:
        return str(self.action.__struct_config__.tag)


def new_operation(root: RootStack, action: StackAction, verb: Verb, target: str = "") -> Operation:
    """An operation with no reviewed plan. The request itself approves every destructive step."""
    return Operation(
        root_id=root.id,
        stack_key=root.key,
        action=action,
        target=target,
        verb=verb,
        approval=Approval.of_everything(),
        unattended=True,
        timeout_minutes=root.timeout_minutes or DEFAULT_TIMEOUT_MINUTES,
        pending_status=f"{verb}_{Status.IN_PROGRESS}",
    )


def finished_adoption(root: RootStack, revision_id: str) -> Operation:
    """The record of an import or a capture, which is stored in one commit and so is never queued."""
    return Operation(
        root_id=root.id,
        stack_key=root.key,
        action=Apply(),
        phase=Phase.ENDED,
        succeeded=True,
        by_command=True,
        verb=Verb.ADOPT,
        revision_id=revision_id,
    )


@dataclass(slots=True, kw_only=True)
class StackTrust:
    """The trust of whoever last gave a stack its template. Its id is the root stack's.

    With another id, it is a trust that the stack or an operation has released, for the service to revoke.
    The users that Heat made for a stack's guests are released in the same way.
    """

    id: str
    trust: Json


@dataclass(slots=True, kw_only=True)
class StackSnapshot:
    """A stack's template, with copies of the data of its servers and volumes."""

    id: str
    name: str | None
    status: str = "IN_PROGRESS"
    reason: str = ""
    created_at: float
    bundle: Bundle | None = None
    resources: dict[str, Json] = field(default_factory=dict)
    """By path: the `kind`, the `token` of the copy and, once it is made, the `properties` to restore."""
    generated: dict[str, Json] = field(default_factory=dict)
    """By path: the `data` of a generated secret, and the `kind` and `properties` that it was made for."""


class StackExists(SetpointError):
    pass


class TooManyStacks(SetpointError):
    pass


class InProgress(SetpointError):
    """The operation is refused until the one that the stack is running has ended."""


class NotNow(SetpointError):
    """The operation makes no sense in the stack's present state."""
