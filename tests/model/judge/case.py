"""All the evidence on one command."""

from dataclasses import dataclass, field

from tests.model.judge.cloud import Cloud
from tests.model.judge.ledger import Snapshot
from tests.model.terminal import Run

SETTLED = ("CREATE_COMPLETE", "UPDATE_COMPLETE", "RESTORE_COMPLETE")


@dataclass
class Operation:
    """It begins with a plan. `resume` and `cancel` carry it on, within what was approved for it."""

    declared: dict | None = None
    """What it is to reach, by path. None for a destroy."""
    existing: set = field(default_factory=set)
    """What exists and is not of its making."""
    made: set = field(default_factory=set)
    plans: list = field(default_factory=list)
    converge: bool = False
    replace: tuple = ()
    new_template: bool = False
    partial: bool = False
    """It leaves resources out, so its success says nothing of the whole."""
    looks_first: bool = False
    """It must stop at what a lost state left."""
    ignores_existing: bool = False
    within: str = ""
    """The path of the nested stack that it updates by itself. That one's status then counts."""
    goes_back_to: dict | None = None
    """What its rollback is to reach, where no stored template says that."""
    restores: Snapshot | None = None
    discards: Snapshot | None = None
    members: dict | None = None
    """The ids in each group when it began, by path. None if a rollback need not come back to them."""

    def changes(self, path, *actions):
        found = (each for plan in self.plans for each in plan["changes"] if each["resource"] == path)
        return [each for each in found if each["action"] in actions or not actions]

    def listing(self, key, id):
        """The changes that have this object in their `cascade`, or in `left_behind`."""
        changes = (each for plan in self.plans for each in plan["changes"])
        return [each for each in changes if any(other["id"] == id for other in each.get(key, ()))]

    def rolls(self, path):
        return any(path.startswith(f"{roll['group']}/") for plan in self.plans for roll in plan["rolls"])


@dataclass
class Moment:
    cloud: Cloud
    entries: dict
    makers: dict
    status: str
    rows: dict


@dataclass
class Case:
    stack: str
    verb: str
    run: Run
    operation: Operation
    before: Moment
    after: Moment
    lost: list
    requests: list
    declared: dict
    """What both the operation and any rollback of it declare."""
    stored: dict
    """What the stack's template declares afterwards."""
    disturbed: bool
    """A fault struck, or the command was killed."""
    hindered: bool
    """The command was set up to fail."""
    obstructed: bool
    """Something that the stack does not manage may be in its way."""
    drifted: bool
    """The cloud has been changed by hand since the stack last converged."""

    @property
    def reached(self):
        """Whether the command says that the stack is now as its template, or destroyed."""
        if self.operation.partial or (self.verb == "resume" and "ROLLBACK" in self.after.status):
            return False
        claims = self.verb in ("up", "destroy") or (self.verb == "resume" and "FAILED" in self.before.status)
        return claims and self.run.status == 0

    @property
    def stopped(self):
        """The words that name the objects at which it stopped, since its state does not know them."""
        if self.run.plans or not self.run.status:
            return ""
        said = " ".join(f"{self.run.out} {self.run.err}".split())
        return said.partition("state does not know:")[2].partition(". ")[0]

    @property
    def rolled_back(self):
        return self.after.status.startswith("ROLLBACK") and bool(
            self.run.plans or self.verb in ("resume", "cancel")
        )
