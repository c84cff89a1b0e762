"""The optional parts of the type contract, as mixins for a `ResourceType`.

Methods marked "plan" may be given `Unknown` at any depth of the properties, and then answer for the worst
case. A member with a body has a safe default, and an abstract one must be defined.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence, Set
from functools import cache
from typing import ClassVar, Self

from setpoint.model.callbacks import CallbackConfig, GuestFacts, PolledCopy, SignalRefused, SignalResult
from setpoint.model.capture import Found, Project
from setpoint.model.cloud import Cloud
from setpoint.model.marks import Clues, Listed
from setpoint.model.plans import Action, Disruption
from setpoint.model.prefetch import Prefetched
from setpoint.model.removals import Allocation, Cascaded, Link, Usage
from setpoint.model.requirements import Requirement
from setpoint.model.resource_type import Objection, ResourceType, Sibling, Siblings
from setpoint.model.schema import Schema
from setpoint.model.steps import Context, Failed, ReadContext, State
from setpoint.model.values import Json, Properties, Value


class Capability:
    @classmethod
    def of(cls, resource_type: ResourceType) -> Self:
        """The type itself if it has this capability, or else the capability's defaults.

        An abstract capability has no defaults: test for it with `isinstance`.
        """
        # `isinstance` is slow for abstract classes, and this is asked many times for each resource.
        return resource_type if cls in type(resource_type).__mro__ else cls._defaults()  # type: ignore[return-value]

    @classmethod
    @cache
    def _defaults(cls) -> Self:
        return cls()


@cache
def with_capabilities(declared: type[ResourceType]) -> type[ResourceType]:
    """The class with every capability of which it defines a member, so that a plug-in need not list them."""
    missing = [
        each
        for each in Capability.__subclasses__()
        if each.__module__ == __name__
        and not issubclass(declared, each)
        and any(hasattr(declared, member) for member in vars(each) if not member.startswith("_"))
    ]
    if not missing:
        return declared
    namespace = {"__doc__": declared.__doc__, "__module__": declared.__module__}
    return type(declared.__name__, (declared, *missing), namespace)


# Reading a template.


class CustomSyntax(Capability):
    """Parts of a resource's definition that a schema of properties cannot express."""

    update_policy: ClassVar[Schema] = {}
    remote_template_key: ClassVar[str | None] = None
    """The property whose text is a template for another orchestrator."""
    internal: ClassVar[bool] = False
    """The type is only another type's `variant`, so it is not listed."""

    def translate(self, properties: dict[str, Value]) -> dict[str, Value]:
        """Rewrite old spellings that `moves_to` cannot express, before values are checked (plan)."""
        return properties

    def variant(self, properties: Callable[[], Properties], region: str) -> ResourceType | None:
        """Another type that does the work, in a stack of this region. References to siblings are unknown."""
        return None


class SiblingChecks(Capability, ABC):
    """Validation that involves other resources of the same stack."""

    @abstractmethod
    def check_among(self, me: Sibling, siblings: Siblings) -> Iterable[Objection]: ...


class ImplicitDependencies(Capability):
    """Dependencies that the cloud has although the template does not state them."""

    completes: ClassVar[str | None] = None
    """The property that names what this makes usable. Siblings that mention the same value wait for it."""
    sibling_attributes: ClassVar[Mapping[str, str]] = {}
    """List properties in which a sibling's name stands for one of its attributes, with that attribute."""

    def implicit_edges(self, me: Sibling, siblings: Siblings) -> Iterable[Sibling]:
        """The siblings that must be created first (plan)."""
        return ()


class Naming(Capability):
    """How the type's objects are named, looked up and told apart."""

    provides: ClassVar[str | None] = None
    """The `refers_to` kind of its objects, so that others may name one before it exists."""
    administrative: ClassVar[bool] = False
    """The type is for administrators, so the names in its properties are looked up in every project."""
    name_limit: ClassVar[int] = 255
    """The longest name that may be generated."""
    alias_of: ClassVar[str | None] = None
    """For an `AWS::` type, the `OS::` type that makes the same objects."""

    def identity(self, state: State) -> str | None:
        """A key that two instances share only if they stand for the same thing in the cloud."""
        return state.physical_id


# Planning.


class ChangeRules(Capability):
    """Why a change is refused or replaces a resource, and what it loses, beyond what `effect` says (plan)."""

    def refusal(self, key: str, before: Properties, after: Properties) -> str:
        """Why `effect` refuses this change. It must not quote the values, which may be secret."""
        return f"{key} cannot be changed"

    def update_loss(self, key: str, before: Properties, after: Properties) -> str | None:
        """What is lost, where the `REBUILD` that `effect` gives takes only a part of the object."""
        return None

    def actual_loss(self, state: State, key: str, before: Properties, after: Properties) -> str | None:
        """`update_loss` for this very object, which may lack a part or have one that is not the stack's."""
        return self.update_loss(key, before, after)

    def always_replaced(self, properties: Properties) -> str | None:
        """The reason, if the template asks for a replacement at every update. A rollback does not ask."""
        return None

    def always_updated(self, properties: Properties) -> str | None:
        """The property, if one asks for `update` at every update of the stack. A rollback does not ask."""
        return None

    def requires_replacement(self, state: State, properties: Properties, metadata: Value) -> str | None:
        """The reason, if this instance's stored state rules out an update in place."""
        return None


class Forecast(Capability):
    """What a plan can tell before anything is changed (plan)."""

    def disruption(self, action: Action, old: State, changed: Properties) -> Disruption | None:
        """What users will notice of an update, a replacement or a deletion. `changed` has the new values."""
        return None

    def also_sets(self, changed: Set[str]) -> Iterable[str]:
        """The other properties that an update of these sets anew, so undoing changes by hand to them."""
        return ()

    def overwrites(self, old: State, changed: Properties) -> Mapping[str, str]:
        """By property, what an update overwrites that was made by hand, and is no drift."""
        return {}

    def merges(self, key: str) -> bool:
        """Whether an update of this property keeps the entries that others have added."""
        return False

    def predict(self, properties: Properties) -> Mapping[str, Value]:
        """The attributes, and `REFERENCE`, that follow from the properties alone."""
        return {}

    async def demand(self, cloud: Cloud, properties: Properties) -> Mapping[str, int]:
        """How much of each quota one resource takes."""
        return {}

    def requirements(self, action: Action, old: State | None, changed: Properties) -> Iterable[Requirement]:
        """What the cloud must offer for this create, update or replacement, beyond what the schema says.

        `changed` has the new values, which for a new object are all.
        """
        return ()

    async def preflight(
        self, cloud: Cloud, properties: Properties, callback_config: CallbackConfig
    ) -> Objection | None:
        """Why the cloud cannot take these properties. It is asked before a create or an update."""
        return None


# Judging what exists.


class HealthChecks(Capability):
    """The condition of an object that has just been read."""

    survives_error: ClassVar[bool] = False
    """An object that has been in service is not replaced for being `broken`. That is only reported."""

    def broken(self, state: State) -> str | None:
        """The reason, if the object is beyond repair."""
        return None

    def remedy(self, state: State) -> str | None:
        """What the user can do in the cloud for a `broken` object, which then is not replaced."""
        return None

    def in_use(self, state: State) -> bool:
        """Whether something is attached to it. A duplicate that is in use is reported, not deleted."""
        return False


class Prefetching(Capability):
    """Lists a stack's objects together, so that a refresh does not take a request for each."""

    async def prefetch(self, cloud: Cloud, contexts: Sequence[ReadContext]) -> Iterable[Prefetched]:
        """The answers to the requests that `read` will make for these. Any other request is sent as usual."""
        return ()


class Discoverable(Capability):
    """Lists objects, so that those which a lost state left behind are noticed and not made twice."""

    async def existing(self, cloud: Cloud) -> Sequence[Listed]:
        """The project's objects of this kind."""
        return ()

    async def narrowed(self, cloud: Cloud, clues: Clues) -> Sequence[Listed]:
        """Those of `existing` that fit the clues, or more, at a cost that does not grow with the project.

        If one is `marked` and was not made from this state, `existing` is asked as well.
        """
        return await self.existing(cloud)

    async def unlisted_token(self, cloud: Cloud, physical_id: str) -> str | None:
        """The token that `existing` does not show. It is asked only of objects with a declared name."""
        return None

    async def identify(self, context: ReadContext) -> Sequence[str] | None:
        """The ids that an object with these properties must have, such as a link between two ends.

        They need not exist. None means that the properties do not tell, so `existing` is searched.
        """
        return None


class Capturable(Capability):
    """Describes a project's objects as resources, for `capture` and `unmanaged`."""

    unreadable: ClassVar[Sequence[str]] = ()
    """The properties that the cloud does not show. Giving them later replaces nothing."""
    is_link: ClassVar[bool] = False
    """Its id is that of another type's object, as an attachment has its volume's."""
    belongs_to_user: ClassVar[bool] = False
    """All of a user's projects share the object, as they do a key pair."""

    def is_captured(self) -> bool:
        return type(self).describe is not Capturable.describe

    async def describe(self, project: Project) -> Sequence[Found]:
        """Every object of the project's, except what the cloud makes by itself."""
        return ()


class Adoptable(Capability, ABC):
    """Lets `adopt` compare more of an object than `live_properties` does."""

    @abstractmethod
    def actual_properties(self, state: State) -> Properties:
        """Every property that can be read back from `observed`, whether or not it can be updated."""


# Deleting and replacing.


class Cascading(Capability):
    """The other objects that a deletion takes along, or that stand in its way."""

    async def cascade(self, context: ReadContext) -> Sequence[Cascaded]:
        """What the cloud would delete with the object, or leave behind, as read now.

        It is asked for the plan, and again just before the request that deletes the object.
        """
        return ()

    async def spare(self, context: Context, ids: Sequence[str]) -> None:
        """Make these objects, which `cascade` marked `can_spare`, outlive the deletion."""
        raise Failed(f"{context.kind} says that {', '.join(ids)} can be kept, but does not define `spare`.")

    async def usages(self, context: ReadContext) -> Sequence[Usage] | None:
        """What has to go before the object can be deleted, as read now. None means all that refers to it."""
        return None

    async def users(self, context: ReadContext) -> Sequence[Usage]:
        """The usages that are sure to make its deletion fail, unless the same plan removes them (plan).

        A plan asks about all that it deletes at the same moment, so that they can share a listing.
        """
        return ()


class Handover(Capability):
    """Passes something exclusive, such as an address or a name, from an object to its replacement."""

    restorable: ClassVar[bool] = False
    """Where the object has to be deleted first, `release` does that, and `reclaim` recreates it exactly."""

    async def allocations(self, context: ReadContext) -> Sequence[Allocation]:
        """What the context's properties ask for that another object has now (plan)."""
        return ()

    async def release(self, context: Context, successor: Properties) -> None:
        """Give up what a successor with these properties needs."""

    async def reclaim(self, context: Context) -> None:
        """Take back what was given up, even if `release` was cut short."""


class Linking(Capability):
    """Makes links, such as grants or routes, which several resources may declare."""

    def links(self, state: State) -> Iterable[Link]:
        """The links that the properties declare. None is removed while another resource declares it."""
        return ()

    def link_loss(self, state: State, link: Link) -> str | None:
        """What removing this link loses that cannot be made again, such as a gateway's address."""
        return None

    async def unlink(self, context: Context, links: Sequence[Link]) -> None:
        """Remove these links, which `update` had kept in case another resource took them over."""
        raise Failed(f"{context.kind} kept a link for another resource, but does not define `unlink`.")


class FinalSnapshot(Capability, ABC):
    """Supports `deletion_policy: Snapshot`."""

    @abstractmethod
    async def snapshot(self, context: Context) -> None:
        """Make a copy, which outlives `delete`, of all that `loses_data` names."""


# Stack actions.


class StackSnapshots(Capability, ABC):
    """Has data to save in a snapshot of its stack."""

    @abstractmethod
    async def capture(self, context: Context, token: str) -> Properties:
        """Copy the data, unless a copy with this token exists. Return the properties that restore it."""

    @abstractmethod
    async def unusable_copy(self, cloud: Cloud, captured: Properties) -> str | None:
        """Why the copy that `capture` returned cannot be restored now."""

    @abstractmethod
    async def discard(self, cloud: Cloud, token: str) -> None:
        """Delete every copy with this token."""

    def inherit_copy(self, state: State | None, data: Mapping[str, Json]) -> tuple[str, Properties] | None:
        """The token and the properties of the copy that a snapshot of Heat's has in its private data."""
        return None


class GeneratedSecrets(Capability):
    """Generates a secret that disks may hold, so that a snapshot of its stack has to bring it back."""

    def generated(self, state: State) -> Mapping[str, Json]:
        """The entries of `data` that hold it. A restore's instance has them before `prepare` is called."""
        return {}


class Suspendable(Capability, ABC):
    """Has something to stop when its stack is suspended."""

    @abstractmethod
    async def suspend(self, context: Context) -> None:
        """Stop whatever runs, and keep its state."""

    @abstractmethod
    async def resume(self, context: Context) -> None:
        """Undo `suspend`."""


# Guests.


class Callbacks(Capability):
    """Takes signals, or gives a guest the credentials with which it calls back."""

    has_credentials: ClassVar[bool] = False
    """An instance is given credentials even when `calls_back` gives None."""
    url_attributes: ClassVar[frozenset[str]] = frozenset()
    """The attributes, and `REFERENCE`, that need the callback app only if something refers to them."""
    always_listens: ClassVar[bool] = False
    """Signals are taken during a suspension or a deletion, too."""
    acts_later: ClassVar[bool] = False
    """A signal changes the cloud, so the service needs a trust: no user is there to log in."""

    def calls_back(self, properties: Properties) -> str | None:
        """Why the resource needs the callback app, such as "waits for a guest's signal" (plan)."""
        return None

    def calls_back_when_deleted(self, state: State) -> bool:
        return False

    def signal(self, state: State, body: Json, round_id: str) -> SignalResult:
        """Judge a signal as it arrives, outside any operation. `round_id` is that of its signed URL."""
        raise SignalRefused(f"A resource of type {state.kind} takes no signals.")

    async def act(self, context: Context, body: Json, signal_id: str) -> str:
        """Do what a signal with `acts` asks, and say what was done. A repeat has the same `signal_id`."""
        raise Failed(f"{context.kind} says that it acts on a signal, but does not define `act`.")


class GuestMetadata(Capability):
    """Serves metadata to a guest, or adds to that of a server."""

    def guest_metadata(self, state: State, facts: GuestFacts) -> Json:
        return state.metadata or {}

    def polled_copy(self, state: State, *, released: bool) -> PolledCopy | None:
        """Where the engine must write the metadata, if the guest does not poll the callback app."""
        return None

    def guest(self, properties: Properties) -> str | None:
        """The id of the server in whose metadata this resource appears."""
        return None


class SiblingAccess(Capability, ABC):
    """Has credentials that open the metadata of other resources of its stack."""

    @abstractmethod
    def may_read(self, state: State, resource: str, siblings: Mapping[str, State]) -> bool: ...
