"""The contract of a resource type.

A type holds no state. Its plain methods are pure; those marked "plan" may be given `Unknown` at any depth of
the properties, and then answer for the worst case. Its steps (the coroutines) may be stopped at any `await`
and run again from the top, so each looks before it acts. The engine owns storage, retries and statuses.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from enum import IntEnum
from typing import ClassVar, Protocol

from setpoint.model.callbacks import GuestFacts, Receipt, SignalRefused, Venue
from setpoint.model.cloud import Cloud
from setpoint.model.legacy import HeatResource, Legacy
from setpoint.model.marks import Listed
from setpoint.model.plans import Action, Disruption
from setpoint.model.removals import Allocation, Cascaded, Link, Usage
from setpoint.model.schema import Attribute, Schema, Status
from setpoint.model.steps import Context, State, Update
from setpoint.model.values import Json, Properties, Unknown, Value

REFERENCE = "OS::reference"
"""The key under which `predict` gives what `get_resource` will return."""
ENCLOSED = "OS::files"
"""The key under which a type that `encloses` a template finds it, as the fields of a `Bundle`."""


class Effect(IntEnum):
    """What changing one property takes, mildest first."""

    NONE = 0
    UPDATE = 1
    REBUILD = 2
    """In place, but data is lost."""
    REPLACE = 3
    REFUSE = 4


@dataclass(frozen=True)
class Objection:
    """Why a set of properties is refused. `path` leads to the offending value."""

    message: str
    path: tuple[str | int, ...] = ()
    code: tuple[str, ...] = ()
    """As for a `Problem`."""


@dataclass(frozen=True)
class Sibling:
    """A resource of the same stack, before anything exists: each reference in it is `Unknown`."""

    name: str
    kind: str
    properties: Properties
    reference: Unknown


class Siblings(Protocol):
    def target(self, value: Value) -> Sibling | None:
        """The sibling that this value is a `get_resource` of."""

    def named(self, name: str) -> Sibling | None: ...

    def of_kind(self, kind: str) -> Sequence[Sibling]: ...

    def where(self, kind: str, key: str, value: Value) -> Sequence[Sibling]:
        """Siblings of this type whose property `key` equals `value`."""


class ResourceType:
    name: ClassVar[str]
    twin_of: ClassVar[str | None] = None
    """For an `AWS::` type, the `OS::` type that makes the same objects."""
    status: ClassVar[Status] = "supported"
    service: ClassVar[str] = ""
    """The official type of the service that it needs. A plan is refused on a cloud that has none."""
    extension: ClassVar[str] = ""
    """Likewise, the alias of a Neutron extension."""
    properties: ClassVar[Schema] = {}
    attributes: ClassVar[Mapping[str, Attribute]] = {}
    update_policy: ClassVar[Schema] = {}
    accepts_anything: ClassVar[bool] = False
    """Any property may be given and any attribute asked for."""
    local: ClassVar[bool] = False
    """It makes nothing in the cloud, so a create that was cut short is simply made again."""
    provides: ClassVar[str | None] = None
    """The `refers_to` kind that its objects are of, so that others may name one before it exists."""
    completes: ClassVar[str | None] = None
    """A property that names what this makes usable. Siblings that mention the same value wait for it."""
    administrative: ClassVar[bool] = False
    """It is for administrators, so the names in its properties are looked up in every project."""
    survives_error: ClassVar[bool] = False
    """Once it has been in service, being `broken` is reported, and is no reason to replace it."""
    restorable: ClassVar[bool] = False
    """Where it has to be deleted first, `release` does that, and `reclaim` makes it again just as it was."""
    name_limit: ClassVar[int] = 255
    can_snapshot: ClassVar[bool] = False
    """It implements `snapshot`, and so takes `deletion_policy: Snapshot`."""
    can_capture: ClassVar[bool] = False
    """It implements `capture` and `discard`, and so has a part in its stack's checkpoints."""
    has_pass: ClassVar[bool] = False
    """It is given credentials even when it does not call back."""
    url_attributes: ClassVar[frozenset[str]] = frozenset()
    """The attributes, and `REFERENCE`, that need the callback app only if something refers to them."""
    always_listens: ClassVar[bool] = False
    """It takes signals while it is suspended or being deleted, too."""
    acts_later: ClassVar[bool] = False
    """A signal makes it change the cloud, when no user is there to log in."""
    reads_siblings: ClassVar[bool] = False
    """It implements `may_read`."""
    encloses: ClassVar[str | None] = None
    """A property whose text is a template for another orchestrator."""
    internal: ClassVar[bool] = False
    """It is only another type's `variant`, so it is not listed."""

    # Reading a template (plan).

    def translate(self, properties: dict[str, Value]) -> dict[str, Value]:
        """Rewrite old spellings that `moves_to` cannot express. Runs before values are checked."""
        return properties

    def check(self, properties: Properties) -> Iterable[Objection]:
        """Heat's rules across properties. Every key of the schema is present, None when it is not set."""
        return ()

    def unsupported(self, properties: Properties, update_policy: Properties) -> Iterable[Objection]:
        """What is valid but cannot be run here. `validate` warns of it and `plan` refuses it."""
        return ()

    def check_among(self, me: Sibling, siblings: Siblings) -> Iterable[Objection]:
        """Heat's rules across resources."""
        return ()

    def variant(self, properties: Callable[[], Properties], region: str) -> "ResourceType":
        """The type that does the work, in a stack of this region. Whatever refers to a sibling is unknown."""
        return self

    def knows_attribute(self, name: str) -> bool:
        return self.accepts_anything or name == "show" or name in self.attributes

    def implicit_edges(self, me: Sibling, siblings: Siblings) -> Iterable[Sibling]:
        """What the cloud needs first, although the template does not say so."""
        return ()

    # Planning a change (plan).

    def effect(self, key: str, before: Properties, after: Properties) -> Effect:
        """Called for each property that differs."""
        schema = self.properties.get(key)
        if schema is None or schema.updatable:
            return Effect.UPDATE
        if before.get(key) in (None, "", [], {}) and after.get(key) in (None, "", [], {}):
            return Effect.NONE
        return Effect.REFUSE if schema.immutable else Effect.REPLACE

    def refusal(self, key: str, before: Properties, after: Properties) -> str:
        """Why `effect` refuses this change. It must not quote the values, which may be secret."""
        return f"{key} cannot be changed"

    def always_replaced(self, properties: Properties) -> str | None:
        """The reason, if the template asks for a new one at every update."""
        return None

    def outgrown(self, state: State, properties: Properties, metadata: Value) -> str | None:
        """The reason, if this very instance cannot be kept, although `effect` sees nothing against it."""
        return None

    def delete_first(self, old: State, properties: Properties) -> bool:
        """Whether a successor with these properties cannot exist beside `old`, even after `release`."""
        return False

    def loses_data(self, state: State) -> str | None:
        """What deleting it loses that cannot be made again: a disk, a generated secret, a public address."""
        return None

    def disruption(self, action: Action, old: State, changed: Properties) -> Disruption | None:
        """What its users will notice of an update, a replacement or a deletion. `changed` has new values."""
        return None

    def predict(self, properties: Properties) -> Mapping[str, Value]:
        """The attributes, and `REFERENCE`, that follow from the properties alone."""
        return {}

    async def demand(self, cloud: Cloud, properties: Properties) -> Mapping[str, int]:
        """How much of each quota one of these takes."""
        return {}

    async def preflight(self, cloud: Cloud, properties: Properties, venue: Venue) -> Objection | None:
        """What only the cloud can tell, asked before it is created or changed."""
        return None

    # Guests.

    def calls_back(self, properties: Properties) -> str | None:
        """Why it needs the callback app, such as "waits for a guest's signal" (plan)."""
        return None

    def calls_back_when_deleted(self, state: State) -> bool:
        return False

    def guest(self, properties: Properties) -> str | None:
        """The id of the server in whose metadata it appears."""
        return None

    def signal(self, state: State, body: Json, round_id: str) -> Receipt:
        """Judge a signal as it arrives, without the claim. `round_id` is that of its signed URL, if any."""
        raise SignalRefused(f"A resource of type {self.name} takes no signals.")

    def guest_metadata(self, state: State, facts: GuestFacts) -> Json:
        return state.metadata or {}

    def may_read(self, state: State, resource: str, siblings: Mapping[str, State]) -> bool:
        """Whether its pass opens the metadata of this other resource of its stack."""
        return False

    # Judging what exists.

    def reference(self, state: State) -> Value:
        """What `get_resource` returns."""
        return state.physical_id

    def identity(self, state: State) -> str | None:
        """Equal for two instances of this type only if they stand for the same thing in the cloud."""
        return state.physical_id

    def attribute(self, state: State, name: str) -> Value:
        return dict(state.observed) if name == "show" else state.observed.get(name)

    def broken(self, state: State) -> str | None:
        """The reason, if what was just read is beyond repair."""
        return None

    def in_use(self, state: State) -> bool:
        """Whether something is attached to it. A late twin that is in use is reported, not deleted."""
        return False

    def links(self, state: State) -> Iterable[Link]:
        """The links that its properties declare. None is removed while another resource declares it."""
        return ()

    def link_loss(self, state: State, link: Link) -> str | None:
        """What removing this link of its own loses that cannot be made again, such as a gateway's address."""
        return None

    async def cascade(self, context: Context) -> Sequence[Cascaded]:
        """What the cloud would delete with it, or leave behind, as read now. It only looks.

        It is asked for the plan, and again just before the request that deletes the object.
        """
        return ()

    async def usages(self, context: Context) -> Sequence[Usage] | None:
        """What has to go before it can be deleted first, as read now. None means all that refers to it."""
        return None

    async def allocations(self, context: Context) -> Sequence[Allocation]:
        """What the context's properties ask for that another object has now (plan). It only looks."""
        return ()

    def live_properties(self, state: State) -> Properties:
        """The properties whose value in the cloud (`observed`) differs from `properties`, with that value."""
        return {}

    def actual_properties(self, state: State) -> Properties:
        """Every property that can be read back from `observed`, for `adopt` to compare. It may be fewer."""
        return self.live_properties(state)

    def carries_token(self, state: State) -> bool:
        """Whether `find` goes by something unique that `create` sent, rather than by a name or two ends."""
        return not self.local

    async def inherit(self, context: Context, heat: HeatResource) -> Legacy:
        """On import, before `read`: what it needs besides Heat's id. It may only look, and may raise."""
        issued = (name for name, each in self.attributes.items() if each.secret and not each.live)
        return Legacy(attributes=await heat.attributes(*issued))

    # Steps.

    async def prepare(self, context: Context) -> None:
        """Before the first `create`: generate secrets, record what exists, `make` secondary objects."""

    async def create(self, context: Context) -> str:
        """Send the one request that cannot be repeated, and return the physical id."""
        raise NotImplementedError

    async def existing(self, cloud: Cloud) -> Sequence[Listed]:
        """The project's objects of this kind, among which a lost state may have left some. It only looks."""
        return ()

    async def unlisted_token(self, cloud: Cloud, physical_id: str) -> str | None:
        """A token that `existing` does not show. It is asked only of objects with a name that is declared."""
        return None

    async def find(self, context: Context) -> Sequence[str]:
        """The ids of what `create` made, oldest first, after its answer was lost. Raise if unsure."""
        return ()

    async def finish(self, context: Context) -> Mapping[str, Json]:
        """After `create`: wait until it is ready, set what the request could not, and return it."""
        return {}

    async def read(self, context: Context, wanted: frozenset[str]) -> Mapping[str, Json] | None:
        """The object, or None if it is certainly gone.

        `wanted` names the live attributes to be served. It is empty for a check of health or drift.
        """
        return context.observed

    async def update(self, context: Context, update: Update) -> Mapping[str, Json]:
        """Change only `update.keys`, and return the object. May raise `NeedsReplacement`."""
        return context.observed

    async def release(self, context: Context, successor: Properties) -> None:
        """Give up what a successor with these properties needs: an address, a name, ports."""

    async def reclaim(self, context: Context) -> None:
        """Take back what `release` gave up, even if that was cut short."""

    async def unlink(self, context: Context, links: Sequence[Link]) -> None:
        """Drop these links, which `update` kept for another resource, now that the template is reached."""
        raise NotImplementedError

    async def spare(self, context: Context, ids: Sequence[str]) -> None:
        """Make these objects of its `cascade`, which said that they can be spared, outlive it."""
        raise NotImplementedError

    async def snapshot(self, context: Context) -> None:
        """Keep a copy, of all that `loses_data` names, that outlives `delete`."""
        raise NotImplementedError

    async def suspend(self, context: Context) -> None:
        """Stop whatever runs, and keep its state."""

    async def resume(self, context: Context) -> None:
        """Undo `suspend`."""

    async def capture(self, context: Context, token: str) -> Properties:
        """Copy its data, unless a copy with this token exists. Return the properties that bring it back."""
        raise NotImplementedError

    async def unusable_copy(self, cloud: Cloud, captured: Properties) -> str | None:
        """Why the copy that `capture` returned cannot bring the data back now. It only looks."""
        raise NotImplementedError

    async def discard(self, cloud: Cloud, token: str) -> None:
        """Delete every copy with this token."""
        raise NotImplementedError

    async def delete(self, context: Context) -> None:
        """Delete it and its secondary objects, and wait. `physical_id` is None if `create` made nothing."""


class TypeCatalog(Protocol):
    def get(self, name: str) -> ResourceType | None: ...

    def names(self) -> Sequence[str]: ...

    def is_planned(self, name: str) -> bool:
        """Whether this is a type of Heat's that is not implemented."""
