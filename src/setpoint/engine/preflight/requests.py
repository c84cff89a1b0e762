"""What a user asks for, and the proposal that planning makes of it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from setpoint.engine.plan.desired import DesiredState
from setpoint.engine.plan.planner import Draft
from setpoint.model.bundle import Bundle
from setpoint.model.declarations import Declarations
from setpoint.model.operations import DEFAULT_TIMEOUT_MINUTES, Operation
from setpoint.model.plans import Plan
from setpoint.model.problems import Problem
from setpoint.model.records import RootStack, Verb
from setpoint.model.values import Json, Properties, Value
from setpoint.store.store import StoredStack


@dataclass(frozen=True)
class Request:
    stack: str
    bundle: Bundle | None
    """None destroys the stack."""
    replace: Sequence[str] = ()
    converge: bool = False
    rollback: bool = False
    timeout_minutes: float = DEFAULT_TIMEOUT_MINUTES
    ignore_existing: bool = False
    """Go on although the project has objects that look like the stack's own."""
    stored_template: bool = False
    """Whether the template is the one that the stack was last given."""
    rolling_back: bool = False
    """Plan a rollback of the stack's unfinished operation. Such a plan is only shown."""
    restored: Mapping[str, Properties] = field(default_factory=dict)
    """By path, the properties that name a snapshot's copies."""
    generated: Mapping[str, Json] = field(default_factory=dict)
    """The generated secrets to bring back, as `StackSnapshot` has them."""
    refresh: bool = False
    """Read every object, and make again those that are gone."""
    targets: Sequence[str] = ()
    excluded: Sequence[str] = ()
    declared: Declarations = field(default_factory=Declarations)
    revision: int | None = None
    """The number of the earlier revision to which this goes back."""
    together_with: Sequence[str] = ()
    """The keys of the stacks that are planned with it; for a destroy, of those that are destroyed first."""


@dataclass(frozen=True)
class Proposal:
    request: Request
    plan: Plan
    operation: Operation = field(repr=False)
    """The operation that would carry the plan out. It is not stored until the plan is applied."""
    basis: tuple[str, int] | None
    """The id and version of the stack that was planned against, if there was one."""
    needed: bool
    """False if applying would change nothing at all, not even the stored template."""
    problems: Sequence[Problem] = ()
    """Warnings about the template."""
    description: str = ""
    creates: Sequence[DesiredState] = field(default=(), repr=False)
    """The resources for which it makes a new object."""
    refusals: Sequence[str] = ()
    """The blockers for which Heat's API refuses the request itself."""
    ignored: Sequence[str] = ()
    """The ids of the leftovers that it passes over. They are recorded, so no later plan stops at them."""
    draft: Draft = field(default_factory=Draft, repr=False)
    outputs: Mapping[str, Value] | None = field(default=None, repr=False)
    """The outputs as they will be, if the plan changes anything."""
    has_edits: bool = False
    """Whether declared moves or adoptions have to be recorded before the operation."""
    stored_revision_id: str | None = None
    """The revision that the stack had been given when it was planned."""
    stored: StoredStack | None = field(default=None, repr=False, compare=False)
    """The stack as it was read, unless planning changed that. The operation then need not read it again."""

    def undoes_update_since(self, earlier: "Proposal") -> bool:
        """Whether the stack has been given another template since the earlier plan, which this replaces."""
        return self.stored_revision_id not in (earlier.stored_revision_id, self.operation.revision_id)


def basis_of(root: RootStack) -> tuple[str, int] | None:
    return None if root.verb is Verb.INIT else (root.id, root.version)
