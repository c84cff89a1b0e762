"""What a resource type's steps are given, and the ways in which they can end."""

from collections.abc import Awaitable, Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Protocol

from setpoint.model.callbacks import CallbackConfig, GuestCredentials, Signal
from setpoint.model.cloud import Cloud
from setpoint.model.links import ChangingLinks, Links
from setpoint.model.problems import SetpointError
from setpoint.model.values import Json, Properties


class Failed(SetpointError):
    """The step cannot succeed. A `CloudError` that escapes a step means the same."""

    kind = ""
    """The name of the exception that Heat reports for this failure, if its clients look for one."""


class Busy(Failed):
    """The object is locked or in mid-change. The step is repeated for a bounded time, then fails."""


class Blocked(Failed):
    """Something that the step needs is missing, such as a subnet, or is taken, such as an address.

    The step is repeated while the operation has other work that may clear the way, then fails.
    """


class NeedsReplacement(SetpointError):
    """`update` found that the change cannot be made in place. The message says why."""


class State(Protocol):
    """One stored instance of a resource. Its properties have defaults filled in and names resolved."""

    @property
    def kind(self) -> str:
        """The name of its type."""

    @property
    def physical_id(self) -> str | None: ...
    @property
    def physical_name(self) -> str:
        """The generated name, `STACK-RESOURCE-SUFFIX`, for when the template gives none."""

    @property
    def properties(self) -> Properties: ...
    @property
    def data(self) -> Mapping[str, Json]:
        """What the type saved. It is stored encrypted."""

    @property
    def observed(self) -> Mapping[str, Json]:
        """What `finish`, `update` or `read` last returned."""

    @property
    def parts(self) -> Mapping[str, str | None]:
        """The secondary objects: the id for each key given to `make`, or None while it is not known."""

    @property
    def made(self) -> bool:
        """Whether its creation was ever completed."""

    @property
    def metadata(self) -> Json:
        """The resource's `metadata` section."""

    @property
    def inherited(self) -> Mapping[str, Json]:
        """For a resource that Heat made, the attributes that keep the values which Heat gave them."""

    @property
    def callback(self) -> GuestCredentials | None:
        """The credentials with which a guest calls back, if the type asks for them."""


@dataclass(frozen=True)
class Watch:
    """How the shared waiter polls one kind of object.

    `one` gives None for an object that is gone. `many` maps ids to objects with one listing; an id that it
    leaves out is asked for with `one`, since listings can lag.
    """

    one: Callable[[Cloud, str], Awaitable[Json]]
    many: Callable[[Cloud, Sequence[str]], Awaitable[Mapping[str, Json]]] | None = None


@dataclass(frozen=True)
class Update:
    """What `update` has to change. The wanted values are the context's properties."""

    keys: frozenset[str]
    before: Properties
    """The properties that were last applied in full."""
    attempts: Sequence[Properties] = ()
    """Other properties that the cloud may hold, even in part: unfinished updates, and drift to be undone."""
    restoring: bool = False
    """A stack snapshot is being restored: write the copy even if the object was made from that copy."""

    def earlier(self, key: str) -> list[Json]:
        """Every value that this property may have left in the cloud."""
        return [properties.get(key) for properties in (self.before, *self.attempts)]


class ReadContext(State, Protocol):
    """What a step that only reads is given. It cannot save anything, or wait."""

    @property
    def id(self) -> str:
        """The physical id, in steps that only run once there is one."""

    @property
    def cloud(self) -> Cloud: ...
    @property
    def resource_name(self) -> str: ...
    @property
    def stack_name(self) -> str: ...
    @property
    def stack_id(self) -> str: ...
    @property
    def callback_config(self) -> CallbackConfig: ...
    @property
    def links(self) -> Links: ...

    @property
    def token(self) -> str:
        """The idempotency key that `create` sends and `find` looks for.

        It is unique to this instance, starts with `setpoint`, and has at most 32 characters.
        """

    def signals(self, of: GuestCredentials, topic: str = "") -> Sequence[Signal]:
        """The signals that were sent with these credentials, oldest first."""

    def quoted(self, text: Json) -> str:
        """A guest's text made safe for a message: short, without secrets, control characters escaped."""

    async def lookup(self, reference_id: str) -> State | None:
        """The resource in this project's stacks that has this physical id, such as a software config."""


class Context(ReadContext, Protocol):
    """What a step that changes the cloud is given. During `update`, `properties` are the new ones."""

    @property
    def links(self) -> ChangingLinks: ...

    def save(self, **data: Json) -> None:
        """Merge into `data`; None removes a key. It is durable before the next change is sent."""

    def is_first_of_kind(self) -> bool:
        """Whether no other instance of this type has asked in this operation."""

    def change_id(self, physical_id: str) -> None:
        """Record a new physical id, as when `update` moves a link whose id is made of its ends."""

    async def make(
        self,
        key: str,
        send: Callable[[str], Awaitable[str]],
        find: Callable[[str], Awaitable[Sequence[str]]],
        kind: str | None = None,
    ) -> str:
        """Create a secondary object exactly once, and return its id; a repeat returns the same id.

        `send` and `find` are given the object's own token, which starts with this instance's. `kind` names a
        type whose `find` knows the object by that token, so that a duplicate which appears late is deleted.
        """

    async def unmake(
        self,
        key: str,
        delete: Callable[[str], Awaitable[None]],
        find: Callable[[str], Awaitable[Sequence[str]]],
        kind: str | None = None,
    ) -> None:
        """Call `delete` with the id of all that `make` made or may have made for `key`, then forget it."""

    async def until(self, watch: Watch, object_id: str, ready: Callable[[Json], bool], reason: str) -> Json:
        """Wait until `ready` accepts the object (None once it is gone), and return it. `ready` may raise."""

    async def other_work(self, reason: str) -> bool:
        """Wait until the operation has finished another step. False if it has run out of other work.

        Use it to wait for something optional. For something that the step needs, raise `Blocked`.
        """

    async def sleep_until(self, moment: float, reason: str) -> None:
        """Wait until this time. `save` the time first, so that a restart does not begin the wait again."""

    async def until_signals(
        self,
        of: GuestCredentials,
        topic: str,
        enough: Callable[[Sequence[Signal]], bool],
        reason: str,
        deadline: float | None = None,
    ) -> Sequence[Signal] | None:
        """Wait until `enough` accepts the signals, and return them, or None at the deadline.

        Raises `GaveUp` if the operation times out, or has failed elsewhere.
        """

    def discard(self, signals: Iterable[Signal]) -> None:
        """Delete these signals, in the same transaction as a `save` that is not parted from it by `await`."""
