"""Compares one stored instance with the desired state: whether it exists, is sound, and can be kept."""

import math
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from enum import Enum, auto

from setpoint.engine.plan.desired import DesiredState
from setpoint.engine.plan.pins import Pins, Resolver, pin
from setpoint.engine.plan.selection import Selection
from setpoint.engine.refresh.observer import Observer
from setpoint.engine.state.containers import is_container
from setpoint.engine.state.transitions import is_ready
from setpoint.model.capabilities import ChangeRules, HealthChecks
from setpoint.model.drift import ignored_properties
from setpoint.model.operations import Operation
from setpoint.model.records import ResourceInstance, Verb
from setpoint.model.resource_type import Effect
from setpoint.model.values import Json, Properties, Value, is_known, same


@dataclass(frozen=True)
class OperationOptions:
    """What planning needs to know of an operation, beyond its template. The fields are `Operation`'s."""

    replace: Collection[str] = ()
    """The ids of the instances whose replacement the user asked for."""
    converge: bool = False
    origin_id: str | None = None
    operation_id: str = ""
    rolling_back: bool = False
    adopted: Mapping[str, Json] | None = None
    restored: Mapping[str, Properties] = field(default_factory=dict)
    timeout_minutes: float = math.inf
    missing: Collection[str] = ()
    ignored_drift: Mapping[str, Sequence[str]] = field(default_factory=dict)
    selection: Selection | None = None
    """Only for a plan. An operation has the result, in `held`."""
    displaced: Mapping[str, str] = field(default_factory=dict)
    """By id, the dependants of an instance that is deleted first, each with that instance's path."""
    skips_unchanged: bool = False
    """Whether a nested stack that was given the same last time is skipped."""
    generated: Mapping[str, Json] = field(default_factory=dict)

    @classmethod
    def of(cls, operation: Operation) -> "OperationOptions":
        return cls(
            frozenset(operation.replace.values()),
            operation.converge,
            operation.origin_id,
            operation.id,
            operation.verb is Verb.ROLLBACK,
            operation.adopted,
            operation.restored,
            operation.timeout_minutes,
            frozenset(operation.missing),
            operation.ignored_drift,
            skips_unchanged=operation.follows_template and not operation.converge,
            generated=operation.generated,
        )

    def saved_secret(self, desired: DesiredState, properties: Properties) -> Mapping[str, Json]:
        """The `data` that a restore brings back. A secret that was made for other properties does not fit."""
        saved = None if self.rolling_back else self.generated.get(desired.path)
        if saved and saved["kind"] == desired.type.name and same(saved["properties"], dict(properties)):
            return dict(saved["data"])
        return {}

    def lacks_secret(self, instance: ResourceInstance, desired: DesiredState, properties: Properties) -> bool:
        saved = self.saved_secret(desired, properties)
        return any(instance.data.get(key) != value for key, value in saved.items())

    def made(self, instance: ResourceInstance) -> bool:
        """Whether this operation made the instance. Those of version 0.1 have no `command_id`."""
        return (instance.command_id or instance.operation_id) == self.operation_id


class Health(Enum):
    SOUND = auto()
    BROKEN = auto()
    GONE = auto()
    UNREADABLE = auto()


@dataclass(slots=True)
class Candidate:
    instance: ResourceInstance
    seen: ResourceInstance
    """The instance with the id and the state that were just read, if it was read."""
    health: Health = Health.SOUND
    unfit: str | None = None
    """Why it cannot be kept, whatever its properties."""
    properties: dict[str, Value] = field(default_factory=dict)
    """The desired properties, with names resolved by this instance's pins."""
    pins: Pins = field(default_factory=dict)
    effects: dict[str, Effect] = field(default_factory=dict)
    drift: Properties = field(default_factory=dict)
    not_undone: list[str] = field(default_factory=list)
    """The properties that a rollback leaves as they are."""
    filled_in: list[str] = field(default_factory=list)
    """The properties that `capture` left out, and whose new values are only recorded."""
    lost_parts: dict[str, list[str]] = field(default_factory=dict)
    """By property, what its update takes out of the object, where that rebuilds nothing."""
    restoring: bool = False
    forced_by: str | None = None
    """The property that asks for an update although it does not change."""

    @property
    def effect(self) -> Effect:
        return max(self.effects.values(), default=Effect.NONE)

    @property
    def usable(self) -> bool:
        return self.health is Health.SOUND and not self.unfit and self.effect <= Effect.REBUILD


def assess(
    instance: ResourceInstance,
    desired: DesiredState,
    observer: Observer,
    names: Resolver,
    options: OperationOptions,
    *,
    alone: bool,
) -> Candidate:
    candidate = Candidate(instance, instance)
    if instance.kind != desired.type.name:
        candidate.unfit = f"its type changes from {instance.kind} to {desired.type.name}"
    else:
        candidate.properties, candidate.pins = pin(
            desired.type.properties, desired.properties, names.standing(instance.pins), names.resolve
        )
        candidate.effects = _effects(instance, desired, candidate.properties)
        _fill_in(candidate, desired)
        _add_restore(candidate, desired, options)
        _add_forced_update(candidate, desired, options)
        candidate.unfit = _forced_replacement(candidate, desired, options)

    # An external object was never made to match the template, so it is compared before it is managed.
    compare = options.converge or instance.external
    suspect = compare or not is_ready(instance) or not alone or instance.id in options.missing
    if (suspect or candidate.effects or candidate.unfit) and not is_container(
        observer.engine.type_of(instance)
    ):
        _check_health(candidate, observer, judge=suspect)
    if candidate.effect is Effect.REFUSE and candidate.seen is not instance:
        _drop_refusals(candidate, desired)
    if candidate.usable and candidate.seen is not instance:
        _add_refusals(candidate, desired)
    if compare and candidate.usable and is_ready(instance):
        _add_drift(candidate, desired, ignored_properties(options.ignored_drift, desired.path))
    if candidate.usable:
        _add_lost_parts(candidate, desired)
    return candidate


def _effects(instance: ResourceInstance, desired: DesiredState, properties: Properties) -> dict[str, Effect]:
    effects: dict[str, Effect] = {}
    for before in (instance.properties, *instance.attempts):
        for key in properties.keys() | before.keys():
            if same(before.get(key), properties.get(key)):
                continue
            effect = desired.type.effect(key, before, properties)
            if before is not instance.properties and effect > Effect.REBUILD:
                effect = Effect.UPDATE  # That attempt may never have taken effect; `update` will see.
            elif effect is Effect.REFUSE and not is_known(properties.get(key)):
                effect = Effect.UPDATE  # It is refused later, if it does turn out to differ.
            if effect > effects.get(key, Effect.NONE):
                effects[key] = effect
    return effects


def _fill_in(candidate: Candidate, desired: DesiredState) -> None:
    """Setting or unsetting what `capture` left out is no reason to replace or rebuild the object."""
    instance, rules = candidate.instance, ChangeRules.of(desired.type)
    earlier = (instance.properties, *instance.attempts)
    for key in (*instance.unread, *instance.implicit):
        if any(rules.update_loss(key, before, candidate.properties) for before in earlier):
            continue  # The parts that it lists are real, so taking them out has to be as well.
        sides = instance.properties.get(key), candidate.properties.get(key)
        given = [each for each in sides if not desired.type.properties[key].asks_nothing(each)]
        is_true = key in instance.unread or all(same(each, instance.implicit[key]) for each in given)
        if len(given) < 2 and is_true and candidate.effects.get(key, Effect.NONE) > Effect.UPDATE:
            candidate.filled_in.append(key)
            del candidate.effects[key]


def _add_restore(candidate: Candidate, desired: DesiredState, options: OperationOptions) -> None:
    """Count restored properties as changed, even if equal: the data has changed since any earlier restore."""
    if options.rolling_back or candidate.instance.restored_by == options.origin_id:
        return
    for key in options.restored.get(desired.path, ()):
        before = {**candidate.properties, key: "its present contents"}
        candidate.effects.setdefault(key, desired.type.effect(key, before, candidate.properties))
        candidate.restoring = True


def _add_forced_update(candidate: Candidate, desired: DesiredState, options: OperationOptions) -> None:
    """Once in each operation, however often that is resumed or woken."""
    instance = candidate.instance
    if (key := ChangeRules.of(desired.type).always_updated(candidate.properties)) and instance.made:
        is_done = options.origin_id and options.origin_id in (instance.operation_id, instance.updated_by)
        if not (is_done or options.made(instance) or options.rolling_back or key in candidate.effects):
            candidate.effects[key], candidate.forced_by = Effect.UPDATE, key


def _forced_replacement(candidate: Candidate, desired: DesiredState, options: OperationOptions) -> str | None:
    instance = candidate.instance
    if refusal := instance.refusal:
        asked = {key: candidate.properties.get(key) for key in refusal["properties"]}
        if same(asked, refusal["properties"]) or not is_known(asked):
            return str(refusal["reason"])
    if reason := ChangeRules.of(desired.type).requires_replacement(
        instance, candidate.properties, desired.metadata
    ):
        return reason
    if (cause := options.displaced.get(instance.id)) and candidate.effect < Effect.REPLACE:
        return f"it depends on {cause}, which has to be deleted first"
    if options.rolling_back:
        return None
    if options.lacks_secret(instance, desired, candidate.properties):
        return "the snapshot has another secret"
    if instance.unhealthy:
        return "it was marked unhealthy"
    if instance.id in options.replace:
        return "its replacement was asked for"
    if instance.made and instance.operation_id != options.origin_id:
        return ChangeRules.of(desired.type).always_replaced(candidate.properties)
    return None


def _check_health(candidate: Candidate, observer: Observer, *, judge: bool) -> None:
    observation = observer.refresh(candidate.instance)
    if observation.of_another_user and is_ready(candidate.instance):
        return  # It counts as sound. A plan that has to delete it is blocked.
    if observation.error:
        candidate.health, candidate.unfit = Health.UNREADABLE, observation.error
    elif observation.instance is None:
        candidate.health = Health.GONE
    elif observation.instance is not candidate.instance:
        candidate.seen = observation.instance
        kind = observer.engine.type_of(candidate.seen)
        if (
            judge
            and not (HealthChecks.of(kind).survives_error and candidate.seen.made)
            and (reason := HealthChecks.of(kind).broken(candidate.seen))
            and not HealthChecks.of(kind).remedy(candidate.seen)
        ):
            candidate.health, candidate.unfit = Health.BROKEN, reason


def _drop_refusals(candidate: Candidate, desired: DesiredState) -> None:
    """Accept a value that the object has already, such as the size of a share that was shrunk by hand."""
    for key, value in desired.type.live_properties(candidate.seen).items():
        is_refused = candidate.effects.get(key) is Effect.REFUSE
        if is_refused and desired.type.properties[key].updatable and same(value, candidate.properties[key]):
            candidate.effects[key] = Effect.UPDATE


def _add_refusals(candidate: Candidate, desired: DesiredState) -> None:
    """Refuse changes that would undo what was done for good, by hand or by an interrupted update."""
    live = desired.type.live_properties(candidate.seen)
    actual = {**candidate.instance.properties, **live}
    for key in live.keys() & candidate.effects.keys():
        known = is_known(candidate.properties.get(key))
        if known and desired.type.effect(key, actual, candidate.properties) is Effect.REFUSE:
            candidate.effects[key] = Effect.REFUSE


def _add_lost_parts(candidate: Candidate, desired: DesiredState) -> None:
    """The properties tell only which parts may be lost. The object tells which will be."""
    instance, after, rules = candidate.instance, candidate.properties, ChangeRules.of(desired.type)
    earlier = (instance.properties, *instance.attempts, {**instance.properties, **candidate.drift})
    for key in candidate.effects:
        if lost := [
            part for each in earlier if (part := rules.actual_loss(candidate.seen, key, each, after))
        ]:
            candidate.effects[key], candidate.lost_parts[key] = Effect.REBUILD, lost
        elif any(rules.update_loss(key, each, after) for each in earlier):
            candidate.effects[key] = Effect.UPDATE


def _add_drift(candidate: Candidate, desired: DesiredState, ignored: Collection[str]) -> None:
    """Add the drift that can be undone in place to the candidate's changes."""
    if candidate.seen is candidate.instance:
        return
    live = desired.type.live_properties(candidate.seen)
    actual = {**candidate.instance.properties, **live}
    effects = {
        key: desired.type.effect(key, actual, candidate.properties) for key in live if key not in ignored
    }
    undoable = {key: effect for key, effect in effects.items() if Effect.NONE < effect <= Effect.REBUILD}
    candidate.drift = {key: live[key] for key in undoable}
    for key, effect in undoable.items():
        candidate.effects[key] = max(effect, candidate.effects.get(key, Effect.NONE))
