"""Completes a plan for its reviewer: all properties, the outputs, and hints of likely mistakes."""

import json
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence, Set
from contextlib import suppress
from dataclasses import replace
from functools import partial
from textwrap import shorten

from setpoint.engine.plan.candidates import Candidate
from setpoint.engine.plan.decision import Decision
from setpoint.engine.plan.differences import differences_of, shown_as_stored, shown_sides
from setpoint.engine.plan.pins import unpin
from setpoint.engine.plan.scope import Scope
from setpoint.engine.runtime.context import EngineContext
from setpoint.model.capabilities import Forecast
from setpoint.model.groups import GroupType
from setpoint.model.plans import Action, Change, OutputChange, Plan
from setpoint.model.problems import SetpointError
from setpoint.model.records import ResourceInstance
from setpoint.model.resource_type import REMOTE_TEMPLATE, ResourceType
from setpoint.model.values import MASK, Json, Unknown, Value, displayable, has_secret, is_known, reveal, same

_MOST_PAIRS = 10_000
_MOST_HINTS = 10


def with_details(
    engine: EngineContext, plan: Plan, decisions: Sequence[Decision], changed_by_hand: Mapping[str, set[str]]
) -> Plan:
    if not plan.changes:
        return plan
    stored, decided = engine.tree.paths(), {each.desired.path: each for each in decisions}

    def shown(properties: Mapping[str, Json]) -> dict[str, Json]:
        given = {
            key: value for key, value in properties.items() if value is not None and key != REMOTE_TEMPLATE
        }
        return dict(zip(given, engine.redactor.scrub_data(list(given.values()), short=False), strict=True))

    def complete(change: Change) -> Change:
        if change.action in (Action.DELETE, Action.RETAIN):
            leaving = stored.get(change.instance_id)
            return replace(change, before=shown(_as_stored(engine, leaving[1]))) if leaving else change
        if (decision := decided.get(change.resource)) is None:
            return change
        desired, subject = decision.desired, decision.subject
        if subject is None:
            return replace(change, after=shown(displayable(desired.marked)))
        by_hand = changed_by_hand.get(subject.instance.id, set())
        if decision.keeps and by_hand:
            by_hand = by_hand - set(_left_as_found(desired.type, subject))
        if decision.keeps and (found := dict(_undeclared_values(desired.type, subject))):
            earlier = dict(_undeclared_values(desired.type, replace(subject, seen=subject.instance)))
            by_hand = by_hand | {key for key in found if not same(found[key], earlier.get(key))}
            subject = replace(subject, drift={**subject.drift, **found})
            change = replace(change, differences=tuple(differences_of(desired, subject)))
        if decision.keeps and subject.instance.attempts and subject.seen is not subject.instance:
            # After an update that did not finish, only the cloud knows what the object has.
            live = desired.type.live_properties(subject.seen)
            drift = {key: value for key, value in live.items() if key in subject.effects}
            subject = replace(subject, drift={**drift, **subject.drift})
            stands = {**subject.instance.properties, **subject.drift}
            differences = (
                each
                for each in differences_of(desired, subject)
                if each.effect != "update"
                or not same(stands.get(each.property), subject.properties.get(each.property))
            )
            change = replace(change, differences=tuple(differences))
        keys = {**subject.instance.properties, **desired.properties}
        sides = list(shown_sides(desired, subject.instance, subject.drift, keys))
        undone = tuple(
            sorted(by_hand & _set_by(desired.type, subject.effects.keys()) if decision.keeps else by_hand)
        )
        note = f"; this overwrites the change made by hand to {', '.join(undone)}" if undone else ""
        if decision.keeps:
            changed = {key: subject.properties.get(key) for key in subject.effects}
            parts = Forecast.of(desired.type).overwrites(subject.seen, changed)
            note += "".join(f"; this overwrites {each}" for each in parts.values())
            undone = tuple(sorted({*undone, *parts}))
        before, after = (shown({side[0]: side[index] for side in sides}) for index in (1, 2))
        return replace(change, reason=change.reason + note, overwrites=undone, before=before, after=after)

    groups = {path for path, each in stored.values() if isinstance(engine.type_of(each), GroupType)}
    groups |= {path for path, each in decided.items() if isinstance(each.desired.type, GroupType)}
    plan = replace(plan, changes=tuple(map(complete, plan.changes)), groups=tuple(sorted(groups)))
    return replace(plan, warnings=(*plan.warnings, *_renames(plan, decided, stored)))


def _undeclared_values(type_: ResourceType, subject: Candidate) -> Iterator[tuple[str, Value]]:
    """What the object has for the properties that the template sets for the first time, and so replaces.

    Those are not drift, since nothing was asked of them.
    """
    new = {
        key: value
        for key in subject.effects
        if (value := subject.properties.get(key)) is not None
        and subject.instance.properties.get(key) in (None, "", [], {})
        and is_known(value)
        and not Forecast.of(type_).merges(key)
    }
    if not (new and subject.seen.made and subject.seen.observed):
        return
    live = type_.live_properties(replace(subject.seen, properties={**subject.instance.properties, **new}))
    for key in new.keys() & live.keys():
        found = live[key]
        if isinstance(found, dict) and isinstance(new[key], dict):  # Its other keys are kept.
            found = {name: each for name, each in found.items() if name in new[key] and each is not None}
        if found not in (None, "", [], {}, subject.instance.physical_name):
            yield key, found


def _left_as_found(type_: ResourceType, subject: Candidate) -> Iterator[str]:
    """The changes by hand that outlast an update: the very value that is asked for, and added entries."""
    for key, live in type_.live_properties(subject.seen).items():
        declared = subject.instance.properties.get(key)
        is_longer = (
            isinstance(live, list) and isinstance(declared, list) and live[: len(declared)] == declared
        )
        stays = is_longer and Forecast.of(type_).merges(key) and key not in subject.drift
        if stays or same(live, subject.properties.get(key)):
            yield key


def _set_by(type_: ResourceType, changed: Set[str]) -> set[str]:
    return {*changed, *(Forecast.of(type_).also_sets(changed) if changed else ())}


def _as_stored(engine: EngineContext, instance: ResourceInstance) -> dict[str, Json]:
    applied = unpin(engine.type_of(instance).properties, instance.properties, instance.pins)
    return {key: shown_as_stored(instance, key, value, value) for key, value in applied.items()}


def _renames(
    plan: Plan, decided: Mapping[str, Decision], stored: Mapping[str, tuple[str, ResourceInstance]]
) -> Iterator[str]:
    """A hint for each deletion beside the creation of something just like it, or with its type and name."""
    new: defaultdict[str, list[Decision]] = defaultdict(list)
    old: list[tuple[str, ResourceInstance]] = []
    for change in plan.changes:
        parent, _, name = change.resource.rpartition("/")
        # Only a numbered member has a path that can be told beforehand, and a group shrinks on purpose.
        if parent in plan.groups and not (change.action is Action.CREATE and name.isdigit()):
            continue
        if change.action is Action.CREATE and not change.instance_id and change.resource in decided:
            new[decided[change.resource].desired.type.name].append(decided[change.resource])
        elif (
            change.action is Action.DELETE and change.instance_id in stored and change.resource not in decided
        ):
            old.append(stored[change.instance_id])
    if sum(len(new[instance.kind]) for _, instance in old) > _MOST_PAIRS:
        return
    found: dict[str, tuple[str, str]] = {}
    old_names = {(instance.kind, name) for _, instance in old if (name := _name(instance.properties))}
    for path, instance in old:
        if (
            len(found) == _MOST_HINTS
            or not instance.made
            or path.startswith(tuple(f"{each}/" for each in found))
        ):
            continue
        name = _name(instance.properties)
        alike = [each for each in new[instance.kind] if name and _name(each.properties) == name] or [
            each
            for each in new[instance.kind]
            if (instance.kind, _name(each.properties)) not in old_names and _could_be(instance, each)
        ]
        # Among several, the one that keeps its name is likeliest to be the same.
        if match := min(alike, key=lambda each: each.desired.definition.name != instance.name, default=None):
            new[instance.kind].remove(match)
            likeness = "just like it" if _could_be(instance, match) else "with the same name"
            found[path] = match.desired.path, likeness
    paths = {path for path, _ in stored.values()}
    for path, (to, likeness) in found.items():
        parent = to.rpartition("/")[0]
        command = (
            f"setpoint move {plan.stack} {path} {to}{' -t FILE' if parent and parent not in paths else ''}"
        )
        yield (
            f"{path} is deleted and {to} is created {likeness}. If that is a rename, keep the object with "
            f"`moved: {{{path}: {to}}}` in the stacks file, or with `{command}`."
        )


def _name(properties: Mapping[str, Value]) -> str:
    name = properties.get("name")
    return name if isinstance(name, str) else ""


def _could_be(instance: ResourceInstance, decision: Decision) -> bool:
    """Whether the properties agree, as far as they are known. A name may well change with the resource's."""
    return instance.type_name == decision.desired.definition.type_name and all(
        key == "name" or not is_known(value) or same(instance.properties.get(key), value)
        for key, value in decision.properties.items()
    )


async def outputs_of(scope: Scope | None) -> dict[str, Value]:
    """A stack's outputs. One that cannot be computed is unknown."""
    values: dict[str, Value] = {}
    for name in scope.definition.outputs if scope else ():
        assert scope
        values[name] = Unknown("the stack", f"output {name}")
        with suppress(SetpointError):
            values[name] = await scope.observer.resolve(partial(scope.output, name))
    return values


def output_changes(
    engine: EngineContext, before: Mapping[str, Value], after: Mapping[str, Value]
) -> Iterator[OutputChange]:
    for name in {**after, **before}:
        old, new = before.get(name), after.get(name)
        if name in before and name in after and same(reveal(old), reveal(new)):
            continue
        action = Action.CREATE if name not in before else Action.UPDATE if name in after else Action.DELETE
        sides = [old if is_known(old) else None, new]
        if has_secret(old) != has_secret(new):  # The same value may be marked as secret on one side only.
            sides = [side if side is None or has_secret(side) else MASK for side in sides]
        yield OutputChange(name, action, *engine.redactor.scrub_data(displayable(sides), short=False))


def defaults_taken(before: Scope | None, after: Scope) -> Iterator[str]:
    """A warning for each parameter that was given last time, and now silently takes another value."""
    if before is None:
        return
    old, new = before.definition, after.definition
    for name in sorted((new.defaulted_parameters - old.defaulted_parameters) & old.parameters.keys()):
        was, now = old.parameters[name], new.parameters[name]
        if not same(reveal(was), reveal(now)):
            values = "" if has_secret([was, now]) else f": {_brief(was)} becomes {_brief(now)}"
            yield f"The parameter {name} is no longer given, so it falls back to its default{values}."


def _brief(value: Value) -> str:
    return shorten(json.dumps(displayable(value), ensure_ascii=False), 60, placeholder=" ...")
