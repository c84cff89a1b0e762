"""The contract that every resource type has. The optional parts are in `capabilities.py`.

A type holds no state. Its plain methods are pure; those marked "plan" may be given `Unknown` at any depth of
the properties, and then answer for the worst case. Its steps (the coroutines) may be stopped at any `await`
and run again from the top, so each checks the cloud before it acts. The engine owns storage, retries and
statuses.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from enum import IntEnum
from typing import ClassVar, Protocol

from setpoint.model.imported import HeatResource, ImportedState
from setpoint.model.retirement import Successor
from setpoint.model.schema import Attribute, Schema, Status
from setpoint.model.software import SoftwareTypes
from setpoint.model.steps import Context, ReadContext, State, Update
from setpoint.model.values import Json, Properties, Unknown, Value

REFERENCE = "OS::reference"
"""The key under which `predict` gives what `get_resource` will return."""
REMOTE_TEMPLATE = "OS::files"
"""The extra property in which a type that has a `remote_template_key` gets that template as a bundle."""


class Effect(IntEnum):
    """What changing one property takes, mildest first."""

    NONE = 0
    UPDATE = 1
    REBUILD = 2
    """An update in place that loses data."""
    REPLACE = 3
    REFUSE = 4


@dataclass(frozen=True)
class Objection:
    """Why a set of properties is refused. `path` leads to the offending value."""

    message: str
    path: tuple[str | int, ...] = ()
    code: tuple[str, ...] = ()
    """The kind of objection and its data, which a front door may word for itself."""


@dataclass(frozen=True)
class Sibling:
    """A resource of the same stack as the template declares it. Each reference in it is `Unknown`."""

    name: str
    kind: str
    properties: Properties
    reference: Unknown


class Siblings(Protocol):
    """Looks up the resources of one stack."""

    def target(self, value: Value) -> Sibling | None:
        """The sibling that this value is a `get_resource` of."""

    def named(self, name: str) -> Sibling | None: ...

    def of_kind(self, kind: str) -> Sequence[Sibling]: ...

    def where(self, kind: str, key: str, value: Value) -> Sequence[Sibling]:
        """Siblings of this type whose property `key` equals `value`."""


class ResourceType:
    """The base class of every resource type."""

    name: ClassVar[str]
    status: ClassVar[Status] = "supported"
    successor: ClassVar[Successor | None] = None
    """The type that took the place of a retired one."""
    service: ClassVar[str] = ""
    """The official type of the service that it needs. A plan is refused on a cloud that has none."""
    extension: ClassVar[str] = ""
    """The alias of the Neutron extension that it needs, which is checked likewise."""
    min_version: ClassVar[str] = ""
    """The oldest version of the service's API with which it works, which is checked likewise."""
    properties: ClassVar[Schema] = {}
    attributes: ClassVar[Mapping[str, Attribute]] = {}
    accepts_anything: ClassVar[bool] = False
    """Any property may be given and any attribute asked for."""
    local: ClassVar[bool] = False
    """The type makes nothing in the cloud, so a create that was cut short is simply repeated."""

    # Reading a template (plan).

    def check(self, properties: Properties) -> Iterable[Objection]:
        """Rules that span properties. Every key of the schema is present, None when it is not set."""
        return ()

    def unsupported(self, properties: Properties, update_policy: Properties) -> Iterable[Objection]:
        """What is valid but cannot be run here. `validate` warns of it and `plan` refuses it."""
        return ()

    def knows_attribute(self, name: str) -> bool:
        return self.accepts_anything or name == "show" or name in self.attributes

    # Planning a change (plan).

    def effect(self, key: str, before: Properties, after: Properties) -> Effect:
        """What changing this property takes. It is asked for each property that differs."""
        schema = self.properties.get(key)
        if schema is None or schema.updatable:
            return Effect.UPDATE
        if before.get(key) in (None, "", [], {}) and after.get(key) in (None, "", [], {}):
            return Effect.NONE
        return Effect.REFUSE if schema.immutable else Effect.REPLACE

    def delete_first(self, old: State, properties: Properties) -> bool:
        """Whether a successor with these properties cannot exist beside `old`, even after `release`."""
        return False

    def loses_data(self, state: State) -> str | None:
        """What a deletion loses that cannot be made again: a disk, a generated secret, a public address."""
        return None

    # Judging what exists.

    def reference(self, state: State) -> Value:
        """What `get_resource` returns."""
        return state.physical_id

    def attribute(self, state: State, name: str) -> Value:
        """What `get_attr` returns."""
        return dict(state.observed) if name == "show" else state.observed.get(name)

    def live_properties(self, state: State) -> Properties:
        """The drift: each property whose `observed` value is not the declared one, with that value."""
        return {}

    def carries_token(self, state: State) -> bool:
        """Whether `find` goes by something unique that `create` sent, rather than by a name or two ends."""
        return not self.local

    # Steps that only read.

    async def read(self, context: ReadContext, wanted: frozenset[str]) -> Mapping[str, Json] | None:
        """The object, or None if it is certainly gone.

        `wanted` names the live attributes to be served. It is empty for a check of health or drift.
        """
        return context.observed

    async def find(self, context: ReadContext) -> Sequence[str]:
        """The ids of what `create` made, oldest first, after its answer was lost. Raise if unsure."""
        return ()

    async def inherit(self, context: ReadContext, heat: HeatResource) -> ImportedState:
        """What a resource imported from Heat needs besides Heat's id. It runs before the first `read`."""
        issued = (name for name, each in self.attributes.items() if each.secret and not each.live)
        return ImportedState(attributes=await heat.attributes(*issued))

    # Steps that change the cloud.

    async def prepare(self, context: Context) -> None:
        """Before the first `create`: generate secrets, record what exists, `make` secondary objects."""

    async def create(self, context: Context) -> str:
        """Send the one request that cannot be repeated, and return the physical id."""
        raise NotImplementedError

    async def finish(self, context: Context) -> Mapping[str, Json]:
        """After `create`: wait until the object is ready, set what the request could not, and return it."""
        return {}

    async def update(self, context: Context, update: Update) -> Mapping[str, Json]:
        """Change only `update.keys`, and return the object. May raise `NeedsReplacement`."""
        return context.observed

    async def delete(self, context: Context) -> None:
        """Delete the object and its secondary ones, and wait. `physical_id` is None if none was made."""


class TypeCatalog(Protocol):
    @property
    def software(self) -> SoftwareTypes: ...

    def get(self, name: str) -> ResourceType | None: ...

    def names(self) -> Sequence[str]: ...

    def is_planned(self, name: str) -> bool:
        """Whether this is a type of Heat's that is not implemented."""
