"""What to do about one resource. Planning and applying call the same pure function, `decide`."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from setpoint.engine.plan.candidates import Candidate, Health, OperationOptions, assess
from setpoint.engine.plan.clashes import clashes
from setpoint.engine.plan.desired import DesiredState
from setpoint.engine.plan.pins import Pins, Resolver, pin
from setpoint.engine.plan.policies import is_retained, loss_on_delete, with_safer_policy
from setpoint.engine.plan.rollback import irreversible
from setpoint.engine.refresh.observer import Observer
from setpoint.engine.state.containers import is_container
from setpoint.engine.state.protection import protection_of
from setpoint.engine.state.transitions import is_ready
from setpoint.model.capabilities import ChangeRules
from setpoint.model.plans import Action
from setpoint.model.problems import InvalidInput
from setpoint.model.records import ResourceInstance, Verb
from setpoint.model.resource_type import Effect
from setpoint.model.values import Value, is_known, same


@dataclass(slots=True)
class Decision:
    desired: DesiredState
    action: Action | None
    """None leaves it alone."""
    reason: str = ""
    properties: dict[str, Value] = field(default_factory=dict)
    pins: Pins = field(default_factory=dict)
    subject: Candidate | None = None
    """The instance that is kept, or the one that is replaced."""
    pending_row: ResourceInstance | None = None
    """The row of an earlier try at this same create, whose token and secrets are used again."""
    loses: str | None = None
    delete_first: bool = False
    gone: list[ResourceInstance] = field(default_factory=list)
    """Rows whose object no longer exists, or never did."""
    leftovers: list[ResourceInstance] = field(default_factory=list)
    """Other instances that exist. Those that were never finished go at once, the rest at the end."""
    unreadable: bool = False
    objection: str | None = None
    """Why the decision cannot be carried out."""

    @property
    def adopts(self) -> bool:
        """Whether an object that was external is managed from now on."""
        return bool(
            self.keeps and self.subject and self.subject.instance.external and not self.desired.external_id
        )

    @property
    def keeps(self) -> bool:
        return self.action in (None, Action.UPDATE, Action.RECOVER)

    @property
    def forbidden(self) -> Action | None:
        updates = self.action is Action.RECOVER and self.subject and self.subject.effects
        action = Action.UPDATE if updates else self.action
        return action if action in self.desired.definition.restricted_actions else None

    @property
    def restricted(self) -> str | None:
        """The message, if the environment's `restricted_actions` forbid the action."""
        if self.forbidden:
            return f"The environment's restricted_actions forbid {self.forbidden} ({self.reason})."
        return None


def decide(
    desired: DesiredState,
    instances: Sequence[ResourceInstance],
    observer: Observer,
    names: Resolver,
    options: OperationOptions,
) -> Decision:
    """Decide what to do about one resource. `instances` are its stored ones, the current one first."""
    if desired.external_id is not None:
        return _decide_external(desired, instances, observer, options)
    # A restored value stays until the instance is replaced, or the template changes that property.
    anew = desired.restoring(options.restored.get(desired.path, {}))
    standing = instances[0].restored.items() if instances else ()
    kept = {key: value for key, (declared, value) in standing if same(declared, desired.properties.get(key))}
    desired = anew if anew.restored else desired.restoring(kept)
    candidates = [
        assess(each, desired, observer, names, options, alone=len(instances) == 1) for each in instances
    ]
    for candidate in candidates:
        if candidate.health is Health.UNREADABLE:
            reason = f"it cannot be read, so nothing is done to it until it can: {candidate.unfit}"
            return Decision(
                desired, Action.RECOVER, reason, candidate.properties, subject=candidate, unreadable=True
            )
    if options.rolling_back:
        for candidate in candidates:
            guarded = protection_of(observer.engine.tree, candidate.instance) is not None
            _keep_irreversible(candidate, desired, options, protected=guarded)

    def preference(candidate: Candidate) -> tuple[bool, ...]:
        external = candidate.instance.external  # Taking it over would cost the resource its own object.
        being_undone = options.rolling_back and options.made(candidate.instance)
        differs = candidate.effect > Effect.NONE
        return external, being_undone, bool(candidate.not_undone), differs, candidate.effect is Effect.REBUILD

    if usable := [candidate for candidate in candidates if candidate.usable]:
        decision = _keep(desired, min(usable, key=preference), instances[0])
    else:
        decision = _make_anew(anew, candidates, observer, names, options)
    for candidate in candidates:
        if candidate is not decision.subject and candidate.instance is not decision.pending_row:
            (decision.gone if candidate.health is Health.GONE else decision.leftovers).append(
                candidate.instance
            )
    return decision


def _keep_irreversible(
    candidate: Candidate, desired: DesiredState, options: OperationOptions, *, protected: bool
) -> None:
    if candidate.health is Health.SOUND and not candidate.unfit:
        for key, value in list(irreversible(candidate, desired.type, options, protected=protected)):
            candidate.properties[key] = value
            candidate.not_undone.append(key)
            del candidate.effects[key]


def _keep(desired: DesiredState, kept: Candidate, current: ResourceInstance) -> Decision:
    instance, keys = kept.instance, sorted(kept.effects)
    reasons = [_describe(kept, keys)] if keys else []
    if kept.filled_in:
        reasons.append(f"{', '.join(kept.filled_in)} was not captured, so the new value is only recorded")
    action = Action.UPDATE if reasons else None
    if is_container(desired.type):
        action = action if instance is current else Action.RECOVER
        reasons = reasons if instance is current else ["an earlier instance matches, and is used again"]
    elif not is_ready(instance) or instance is not current:
        action = Action.RECOVER
        reasons.insert(0, _why_recovered(instance, current))
    elif not reasons and not same(instance.metadata, desired.metadata):
        action, reasons = Action.UPDATE, ["its metadata section changes"]
    if instance.external:
        action = action or Action.UPDATE
        reasons.insert(0, "its external_id is gone, so it is managed from now on, and deleted with the stack")
    rebuilds = kept.effect is Effect.REBUILD
    loses = (parts_lost(kept) or desired.type.loses_data(kept.seen) or "its contents") if rebuilds else None
    return Decision(desired, action, "; ".join(reasons), kept.properties, kept.pins, kept, loses=loses)


def parts_lost(kept: Candidate) -> str:
    """What an update takes out of the object. Empty if it loses nothing, or rebuilds the whole."""
    losses = (part for key in sorted(kept.effects) for part in kept.lost_parts.get(key, ()))
    return " and ".join(dict.fromkeys(losses))


def _why_recovered(instance: ResourceInstance, current: ResourceInstance) -> str:
    if instance is not current or instance.released:
        return "the instance that was being replaced matches, and is used again"
    step = {Verb.CREATE: "creation", Verb.DELETE: "deletion"}.get(instance.verb, "update")
    return f"its {step} did not finish, but it exists and is sound"


def _describe(candidate: Candidate, keys: Sequence[str]) -> str:
    def phrase(key: str) -> str:
        if key == candidate.forced_by:
            return f"{key} is set"
        if not is_known(candidate.properties.get(key)):
            return f"{key} may change"
        if same(candidate.instance.properties.get(key), candidate.properties.get(key)):
            return f"{key} has drifted" if key in candidate.drift else f"{key} is put back"
        return f"{key} changes"

    return ", ".join(map(phrase, keys))


def _make_anew(
    desired: DesiredState,
    candidates: Sequence[Candidate],
    observer: Observer,
    names: Resolver,
    options: OperationOptions,
) -> Decision:
    properties, pins = pin(desired.type.properties, desired.properties, {}, names.resolve)
    decision = Decision(desired, Action.CREATE, "it is new", properties, pins)
    for candidate in candidates:
        instance = candidate.instance
        if candidate.health is not Health.GONE:
            continue
        decision.reason = "it no longer exists" if instance.physical_id else "its creation did not finish"
        untouched = (
            instance.physical_id is None
            and instance.verb in (Verb.INIT, Verb.CREATE)
            and instance is candidates[0].instance
            and not options.lacks_secret(instance, desired, properties)
        )
        if untouched and instance.kind == desired.type.name and same(instance.properties, properties):
            decision.pending_row = instance

    standing = [candidate for candidate in candidates if candidate.health is not Health.GONE]
    if not standing:
        return decision
    old = next((candidate for candidate in standing if candidate.instance.made), standing[0])
    if old.effect is Effect.REFUSE and not old.unfit and old.instance.made:
        key = min(key for key, effect in old.effects.items() if effect is Effect.REFUSE)
        why = ChangeRules.of(desired.type).refusal(key, old.instance.properties, old.properties)
        problem = desired.definition.problem(
            f"{desired.path}: {why}.", [key], "Undo it, or have it replaced."
        )
        raise InvalidInput(replace(problem, code=("refused change", desired.path)))

    old_type, to_delete = (
        observer.engine.type_of(old.instance),
        with_safer_policy(old.instance, desired.definition),
    )
    decision.action, decision.subject = Action.REPLACE, old
    decision.reason = old.unfit or _describe(
        old, sorted(k for k, e in old.effects.items() if e >= Effect.REPLACE)
    )
    decision.loses = loss_on_delete(replace(old.seen, deletion_policy=to_delete.deletion_policy), old_type)
    if is_container(old_type):
        return decision
    in_the_way = clashes(desired.type, old.seen, properties)
    if not is_retained(to_delete):
        # An instance that never worked is deleted first, so that repeated failures do not pile up.
        decision.delete_first = in_the_way or not old.instance.made or old.instance.id in options.displaced
    elif in_the_way and not old_type.local and is_known(properties):
        decision.objection = "The old one is retained, and its successor cannot exist beside it. " + (
            "Repair it, or delete it yourself."
            if old.unfit and old.health is not Health.SOUND
            else "Give the successor values that do not clash, or update the stack without Retain first."
        )
    lacking = [key for key, written in old.instance.lacks.items() if same(written, properties.get(key))]
    if lacking and old.instance.id not in options.replace and not options.rolling_back:
        decision.objection = decision.objection or (
            f"Its successor would lack the {' and '.join(lacking)} that the capture could not write. "
            f"Put that in the template, or go on without it with --replace {desired.path}."
        )
    return decision


def _decide_external(
    desired: DesiredState,
    instances: Sequence[ResourceInstance],
    observer: Observer,
    options: OperationOptions,
) -> Decision:
    if is_container(desired.type):
        raise InvalidInput(
            desired.definition.problem(f"{desired.path}: a nested stack cannot have an external_id.")
        )
    held = next(
        (i for i in instances if i.physical_id == desired.external_id and i.kind == desired.type.name), None
    )
    decision = Decision(
        desired, Action.IMPORT, "it has an external_id, so it is only read", desired.properties
    )
    decision.leftovers = [instance for instance in instances if instance is not held]
    if held:
        decision.subject = Candidate(held, held, properties=held.properties)
        if held.external and is_ready(held) and held is instances[0]:
            decision.action, decision.properties, decision.pins = None, held.properties, held.pins
    if (decision.action or options.converge) and isinstance(desired.external_id, str):
        observation = observer.refresh(stand_in(desired, desired.external_id))
        if observation.instance is None:
            why = observation.error or f"there is no {desired.type.name} with this external_id."
            raise InvalidInput(desired.definition.problem(f"{desired.path}: {why}"))
    return decision


def stand_in(desired: DesiredState, physical_id: str) -> ResourceInstance:
    """A placeholder instance, with just enough to read an object that Setpoint did not make."""
    return ResourceInstance(
        id=desired.path,
        stack_id="",
        name=desired.definition.name,
        kind=desired.type.name,
        type_name=desired.definition.type_name,
        physical_id=physical_id,
        physical_name="",
        token="setpoint-none",
        properties={key: value if is_known(value) else None for key, value in desired.properties.items()},
        made=True,
        created_at=0,
    )
