"""A stack as Heat's database has it, decrypted, and the record of its takeover.

Times are seconds since the epoch.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from setpoint.model.bundle import Bundle
from setpoint.model.callbacks import HeatCredentials
from setpoint.model.imported import HeatRecords
from setpoint.model.records import Event, Progress, Status, Verb
from setpoint.model.values import Json


@dataclass(kw_only=True, eq=False)
class HeatRow(Progress):
    """One object of a resource, which has several while Heat replaces it. Implements `HeatResource`."""

    id: int
    name: str
    physical_id: str | None
    physical_name: str
    """The name that Heat generates for it, before that is cut to the type's limit."""
    template_id: int
    """The template that Heat last applied to it."""
    properties: Mapping[str, Json] | None
    """What Heat last applied, with the functions evaluated."""
    requires: Sequence[int] = ()
    records: HeatRecords
    known_attributes: Mapping[str, Json] = field(default_factory=dict)
    credentials: HeatCredentials | None = None
    secrets: Sequence[str] = ()
    software: Mapping[str, Json] = field(default_factory=dict)
    """The configs and the deployment that it is or uses, by id."""
    nested: "HeatStack | None" = None

    @property
    def members(self) -> Sequence[str]:
        return list(self.nested.resources) if self.nested else []

    @property
    def exists(self) -> bool:
        """False for a resource that Heat has not reached."""
        return self.verb is not Verb.INIT

    async def attributes(self, *names: str) -> dict[str, Json]:
        return {name: self.known_attributes.get(name) for name in names}

    async def software_config(self, config_id: str) -> Json:
        return self.software.get(config_id)

    async def software_deployment(self, deployment_id: str) -> Json:
        return self.software.get(deployment_id)

    async def applied(self) -> Json:
        return self.properties


@dataclass(kw_only=True, eq=False)
class HeatSnapshot:
    id: str
    name: str | None
    status: str
    reason: str
    created_at: float
    bundle: Callable[[], Bundle] | None
    resources: Mapping[str, tuple[str, Mapping[str, Json]]]
    """By name, each resource's type and private data, which has the id of its copy."""


@dataclass(kw_only=True, eq=False)
class HeatStack(Progress):
    id: str
    name: str
    project_id: str
    project_name: str = ""
    owner: str = ""
    tags: Sequence[str] = ()
    timeout_minutes: float | None = None
    rollback: bool = False
    user_project_id: str | None = None
    """The project in which Heat made the users of its guests."""
    trust: Json = None
    template_id: int
    is_settled: bool = True
    """Whether the last create or update succeeded."""
    is_updated_alone: bool = False
    """For a nested stack, whether it has been updated or scaled since its parent last updated it."""
    templates: Mapping[int, Callable[[], Bundle]] = field(default_factory=dict)
    """Its own template, and those of its rows. Few of them are needed, so each is read when called."""
    rows: Sequence[HeatRow] = ()
    resources: Mapping[str, HeatRow] = field(default_factory=dict)
    """The row that stands for each resource, oldest first."""
    events: Sequence[Event] = ()
    """Their paths are only the names of their resources."""
    snapshots: Sequence[HeatSnapshot] = ()

    @property
    def is_complete(self) -> bool:
        return all(
            each.status is Status.COMPLETE and each.verb not in (Verb.INIT, Verb.DELETE)
            for _, stack in self.walk()
            for each in (stack, *stack.rows)
        )

    def walk(self, path: str = "") -> Iterator[tuple[str, "HeatStack"]]:
        """This stack and all beneath it, each with its path."""
        yield path, self
        for row in self.rows:
            if row.nested:
                yield from row.nested.walk(f"{path}/{row.name}" if path else row.name)


@dataclass(slots=True, kw_only=True)
class Takeover:
    """The record that a stack was taken over from Heat. It has the root stack's id, and outlives a purge."""

    id: str
    name: str
    project_id: str
    region: str
    heat_digest: str
    """A digest of the stack in Heat at the time, which tells whether Heat has changed it since."""
    own_digest: str
    """The same for the stack here."""
    stacks: dict[str, str | None]
    """When Heat had last changed the stack and each one beneath it, as its API says that, by id."""
    is_stale: bool = False
    """A later takeover has found that Heat changed it, and could not read it anew."""
    is_released: bool = False
    """Heat has let go of it since."""
    is_forced: bool = False
    """It was released while Heat could not be asked. The records here count, and Heat may still have it."""
    leftovers: list[Json] = field(default_factory=list)
    """Heat's users, projects and further trusts, which the service deletes once the stack is deleted."""

    def is_called(self, text: str) -> bool:
        """Whether this is the stack's id, its name, or its name with the start of its id."""
        return text in (self.id, self.name, f"{self.name}.{self.id[:8]}")
