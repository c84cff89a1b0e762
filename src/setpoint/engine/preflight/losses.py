"""What deleting an instance takes with it. The plan and the gate judge that in the same way."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field

from setpoint.engine.plan.ownership import holders
from setpoint.engine.plan.policies import is_retained
from setpoint.engine.refresh.reading import ReadingContext
from setpoint.engine.runtime.context import EngineContext
from setpoint.model.capabilities import Cascading
from setpoint.model.cloud import NotFound
from setpoint.model.problems import first_few
from setpoint.model.records import ResourceInstance
from setpoint.model.removals import Cascaded
from setpoint.model.steps import Busy

_MOST_NAMED = 5


async def data_held(engine: EngineContext, instance: ResourceInstance) -> str | None:
    """The data that an instance or its own cascade holds, whatever its deletion policy."""
    kind = engine.type_of(instance)
    if loses := kind.loses_data(instance):
        return loses
    cascade = await read_cascade(engine, instance)
    return next((f"the data of {each}" for each in cascade if each.own and each.holds_data), None)


async def read_cascade(engine: EngineContext, instance: ResourceInstance) -> Sequence[Cascaded]:
    """What the cloud deletes with an instance. After a 404, that is nothing only if the object is gone."""
    kind, looking = engine.type_of(instance), ReadingContext(engine, instance)
    try:
        return await Cascading.of(kind).cascade(looking) if instance.physical_id else ()
    except NotFound as error:
        observed = await kind.read(looking, frozenset())
        if observed is None:
            return ()
        raise Busy(str(error)) from None


@dataclass(frozen=True)
class Intent:
    """What else the operation does, which decides whether an object in a cascade is still needed."""

    deletes: Callable[[ResourceInstance], bool]
    uses: Callable[[Cascaded], bool]
    """Whether a resource that stays has this object's id in its properties."""
    destroys: bool = False
    """Whether the whole stack is destroyed, so that nothing has to be kept until the end."""
    destroyed_first: Collection[str] = ()
    """The names of other stacks that will be gone by then."""


@dataclass
class Verdict:
    """What happens to each object of a cascade. One that the stack deletes anyway may be in no list."""

    deleted: list[Cascaded] = field(default_factory=list)
    spared: dict[Cascaded, str] = field(default_factory=dict)
    """The objects to take out of the cascade before the deletion, each with the reason."""
    obstacles: dict[Cascaded, str] = field(default_factory=dict)
    """The objects that must survive but cannot be taken out of the cascade, each with the reason."""
    left_behind: list[Cascaded] = field(default_factory=list)
    pinned: list[str] = field(default_factory=list)
    """The paths of resources that are to be deleted, but cannot be once the snapshot is made of them."""

    @property
    def lost(self) -> list[Cascaded]:
        return [each for each in self.deleted if each.holds_data]

    @property
    def objection(self) -> str | None:
        if not self.obstacles:
            return None
        blocking = {each: why for each, why in self.obstacles.items() if each.blocks}
        named = [f"{each}, which {why}" for each, why in (blocking or self.obstacles).items()]
        problem = "It cannot be deleted while it has" if blocking else "Deleting it would also delete"
        return (
            f"{problem} {first_few(named, _MOST_NAMED, '; ')}. "
            "Delete that first, or give this resource the deletion policy Retain."
        )


def judge(
    engine: EngineContext,
    instance: ResourceInstance,
    cascade: Sequence[Cascaded],
    intent: Intent,
    *,
    snapshot: bool,
) -> Verdict:
    verdict = Verdict()
    for each in cascade:
        held = [(stack, holder) for stack, holder in holders(engine, each.id) if holder.id != instance.id]
        if held and all(stack in intent.destroyed_first for stack, _ in held):
            continue
        if copied := snapshot and each.in_snapshot:
            to_delete = (holder for stack, holder in held if not stack and intent.deletes(holder))
            verdict.pinned += map(engine.tree.path_of, to_delete)
        if each.stays:
            verdict.left_behind += [] if held else [each]
        elif why := _why_kept(engine, each, held, intent):
            (verdict.spared if each.can_spare else verdict.obstacles)[each] = why
        elif not held:
            (verdict.left_behind if copied else verdict.deleted).append(each)
        elif any(holder.deletion_policy == "Snapshot" for _, holder in held):
            (verdict.spared if each.can_spare else verdict.obstacles)[each] = "needs its snapshot first"
        elif each.can_spare and not intent.destroys:
            verdict.spared[each] = "is deleted last, as a resource of its own"
    return verdict


def _why_kept(
    engine: EngineContext, each: Cascaded, held: Sequence[tuple[str | None, ResourceInstance]], intent: Intent
) -> str | None:
    """Why an object of the cascade must survive the deletion, or None if it need not."""
    for stack, holder in held:
        if stack:
            return f"is {holder.name} of stack {stack}"
        if not intent.deletes(holder):
            fate = "is external" if holder.external else "is retained" if is_retained(holder) else "stays"
            return f"{fate} as {engine.tree.path_of(holder)}"
    if held:
        return None
    if engine.store.was_retained(each.id):
        return "was retained or forgotten"
    if not each.own:
        return "this stack did not make"
    return (
        "another resource still uses" if (each.can_spare or each.holds_data) and intent.uses(each) else None
    )
