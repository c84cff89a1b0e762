"""Judging one stored instance against what is wanted: is it there, is it sound, what would it take?"""

import math
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from enum import Enum, auto

from setpoint.engine.plan.desired import Wanted
from setpoint.engine.plan.pins import Pins, Resolver, pin
from setpoint.engine.refresh.observer import Observer
from setpoint.engine.state.containers import is_container
from setpoint.engine.state.transitions import is_ready
from setpoint.model.capabilities import ChangeRules, HealthChecks
from setpoint.model.operations import Operation
from setpoint.model.records import Instance, Verb
from setpoint.model.resource_type import Effect
from setpoint.model.values import Json, Properties, Value, is_known, same


@dataclass(frozen=True)
class Wishes:
    """What planning needs to know of an operation, beyond its template. The fields are `Operation`'s."""

    replace: Collection[str] = ()
    """Instance ids."""
    converge: bool = False
    origin_id: str | None = None
    operation_id: str = ""
    rolling_back: bool = False
    adopted: Mapping[str, Json] | None = None
    restored: Mapping[str, Properties] = field(default_factory=dict)
    timeout_minutes: float = math.inf
    displaced: Mapping[str, str] = field(default_factory=dict)
    """By id, the instances that go before another which is deleted first, with the path of that one."""

    @classmethod
    def of(cls, operation: Operation) -> "Wishes":
        return cls(
            frozenset(operation.replace.values()),
            operation.converge,
            operation.origin_id,
            operation.id,
            operation.verb is Verb.ROLLBACK,
            operation.adopted,
            operation.restored,
            operation.timeout_minutes,
        )

    def made(self, instance: Instance) -> bool:
        """Whether this operation made the instance. Those of version 0.1 have no `command_id`."""
        return (instance.command_id or instance.operation_id) == self.operation_id


class Health(Enum):
    SOUND = auto()
    BROKEN = auto()
    GONE = auto()
    UNREADABLE = auto()


@dataclass(slots=True)
class Candidate:
    instance: Instance
    seen: Instance
    """With the id and the object that were just read, if it was read."""
    health: Health = Health.SOUND
    unfit: str | None = None
    """Why it cannot be kept, whatever its properties."""
    properties: dict[str, Value] = field(default_factory=dict)
    """The wanted ones, under this instance's pins."""
    pins: Pins = field(default_factory=dict)
    effects: dict[str, Effect] = field(default_factory=dict)
    drift: Properties = field(default_factory=dict)
    not_undone: list[str] = field(default_factory=list)
    """The properties that a rollback leaves as they are."""
    restoring: bool = False

    @property
    def effect(self) -> Effect:
        return max(self.effects.values(), default=Effect.NONE)

    @property
    def usable(self) -> bool:
        return self.health is Health.SOUND and not self.unfit and self.effect <= Effect.REBUILD


def assess(
    instance: Instance, wanted: Wanted, observer: Observer, names: Resolver, wishes: Wishes, *, alone: bool
) -> Candidate:
    candidate = Candidate(instance, instance)
    if instance.kind != wanted.type.name:
        candidate.unfit = f"its type changes from {instance.kind} to {wanted.type.name}"
    else:
        candidate.properties, candidate.pins = pin(
            wanted.type.properties, wanted.properties, names.standing(instance.pins), names.resolve
        )
        candidate.effects = _effects(instance, wanted, candidate.properties)
        _add_restore(candidate, wanted, wishes)
        candidate.unfit = _ordered_replacement(candidate, wanted, wishes)

    # An external object was never made to match the template, so it is compared before it is managed.
    compare = wishes.converge or instance.external
    suspect = compare or not is_ready(instance) or not alone
    if (suspect or candidate.effects or candidate.unfit) and not is_container(
        observer.setting.type_of(instance)
    ):
        _look(candidate, observer, judge=suspect)
    if instance.attempts and candidate.usable and candidate.seen is not instance:
        _add_refusals(candidate, wanted)
    if compare and candidate.usable and is_ready(instance):
        _add_drift(candidate, wanted)
    return candidate


def _effects(instance: Instance, wanted: Wanted, properties: Properties) -> dict[str, Effect]:
    effects: dict[str, Effect] = {}
    for before in (instance.properties, *instance.attempts):
        for key in properties.keys() | before.keys():
            if same(before.get(key), properties.get(key)):
                continue
            effect = wanted.type.effect(key, before, properties)
            if before is not instance.properties and effect > Effect.REBUILD:
                effect = Effect.UPDATE  # That attempt may never have taken effect; `update` will see.
            elif effect is Effect.REFUSE and not is_known(properties.get(key)):
                effect = Effect.UPDATE  # It is refused later, if it does turn out to differ.
            if effect > effects.get(key, Effect.NONE):
                effects[key] = effect
    return effects


def _add_restore(candidate: Candidate, wanted: Wanted, wishes: Wishes) -> None:
    """Its contents have moved on, even if an earlier restore gave it these very properties."""
    if wishes.rolling_back or candidate.instance.restored_by == wishes.origin_id:
        return
    for key in wishes.restored.get(wanted.path, ()):
        before = {**candidate.properties, key: "its present contents"}
        candidate.effects.setdefault(key, wanted.type.effect(key, before, candidate.properties))
        candidate.restoring = True


def _ordered_replacement(candidate: Candidate, wanted: Wanted, wishes: Wishes) -> str | None:
    instance = candidate.instance
    if refusal := instance.refusal:
        asked = {key: candidate.properties.get(key) for key in refusal["properties"]}
        if same(asked, refusal["properties"]) or not is_known(asked):
            return str(refusal["reason"])
    if reason := ChangeRules.of(wanted.type).outgrown(instance, candidate.properties, wanted.metadata):
        return reason
    if (cause := wishes.displaced.get(instance.id)) and candidate.effect < Effect.REPLACE:
        return f"it stands on {cause}, which has to be deleted first"
    if wishes.rolling_back:
        return None
    if instance.unhealthy:
        return "it was marked unhealthy"
    if instance.id in wishes.replace:
        return "its replacement was asked for"
    if instance.made and instance.operation_id != wishes.origin_id:
        return ChangeRules.of(wanted.type).always_replaced(candidate.properties)
    return None


def _look(candidate: Candidate, observer: Observer, *, judge: bool) -> None:
    sighting = observer.sight(candidate.instance)
    if sighting.error:
        candidate.health, candidate.unfit = Health.UNREADABLE, sighting.error
    elif sighting.instance is None:
        candidate.health = Health.GONE
    elif sighting.instance is not candidate.instance:
        candidate.seen = sighting.instance
        kind = observer.setting.type_of(candidate.seen)
        if (
            judge
            and not (HealthChecks.of(kind).survives_error and candidate.seen.made)
            and (reason := HealthChecks.of(kind).broken(candidate.seen))
        ):
            candidate.health, candidate.unfit = Health.BROKEN, reason


def _add_refusals(candidate: Candidate, wanted: Wanted) -> None:
    """An update that was cut short may have done what cannot be undone, such as growing a volume."""
    live = wanted.type.live_properties(candidate.seen)
    actual = {**candidate.instance.properties, **live}
    for key in live.keys() & candidate.effects.keys():
        known = is_known(candidate.properties.get(key))
        if known and wanted.type.effect(key, actual, candidate.properties) is Effect.REFUSE:
            candidate.effects[key] = Effect.REFUSE


def _add_drift(candidate: Candidate, wanted: Wanted) -> None:
    """Drift is undone only where that can be done in place."""
    if candidate.seen is candidate.instance:
        return
    live = wanted.type.live_properties(candidate.seen)
    actual = {**candidate.instance.properties, **live}
    effects = {key: wanted.type.effect(key, actual, candidate.properties) for key in live}
    undoable = {key: effect for key, effect in effects.items() if Effect.NONE < effect <= Effect.REBUILD}
    candidate.drift = {key: live[key] for key in undoable}
    for key, effect in undoable.items():
        candidate.effects[key] = max(effect, candidate.effects.get(key, Effect.NONE))
