"""The changed properties of a resource, as a plan may show them."""

from collections.abc import Iterable, Iterator, Sequence
from typing import cast

from setpoint.engine.plan.candidates import Candidate
from setpoint.engine.plan.desired import DesiredState
from setpoint.engine.plan.pins import unpin
from setpoint.engine.state.redaction import redactor_of
from setpoint.model.plans import Difference
from setpoint.model.records import ResourceInstance
from setpoint.model.resource_type import Effect
from setpoint.model.values import MASK, Json, Properties, displayable, is_known, same
from setpoint.template.resource import Resource


def differences_of(desired: DesiredState, candidate: Candidate) -> Iterator[Difference]:
    if not candidate.effects:
        return
    sides = shown_sides(desired, candidate.instance, candidate.drift, sorted(candidate.effects))
    for key, old, new in sides:
        known = is_known(candidate.properties.get(key))
        effect = Effect.UPDATE if key in candidate.lost_parts else min(candidate.effects[key], Effect.REPLACE)
        yield Difference(key, old, new, effect.name.lower(), known)


def shown_sides(
    desired: DesiredState, instance: ResourceInstance, drift: Properties, keys: Iterable[str]
) -> Iterator[tuple[str, Json, Json]]:
    """Each of these properties with its old and its new value."""
    before = unpin(desired.type.properties, {**instance.properties, **drift}, instance.pins)
    applied = unpin(desired.type.properties, instance.properties, instance.pins)
    # What a member treats as secret is masked in the old value too, even if it was not stored as secret.
    marked = cast(Resource, desired.definition).passed_on(dict(before))
    before = {key: value if key in instance.secret_keys else marked[key] for key, value in before.items()}
    for key in keys:
        old, new = displayable(before.get(key)), displayable(desired.properties.get(key))
        if key in desired.secret_keys or key in instance.secret_keys:
            old, new = (
                shown_as_stored(instance, key, applied.get(key), old),
                displayable(desired.marked.get(key)),
            )
            # A value that is secret on either side is masked on both.
            old, new = _masked_where(old, new), _masked_where(new, old)
            sources = [*desired.secrets, *instance.secrets]
            old, new = (_without(side, sources) for side in (old, new))
        elif key in drift:
            old = _without(old, instance.secrets)
        yield key, old, new


def shown_as_stored(instance: ResourceInstance, key: str, applied: Json, value: Json) -> Json:
    """Mask `value` as the stored property is masked. It is the `applied` value, or what the cloud has now."""
    if key not in instance.secret_keys:
        return value
    return _like(value, applied, instance.masked.get(key, MASK))


def _like(value: Json, applied: Json, masked: Json) -> Json:
    """Mask `value` where `applied` was masked. A changed secret is masked whole: it may be a new secret."""
    if same(value, applied):
        return masked
    if value is None or same(applied, masked):
        return value
    if all(isinstance(each, dict) for each in (value, applied, masked)):
        return {key: _like(item, applied.get(key), masked.get(key)) for key, item in value.items()}
    if all(isinstance(each, list) for each in (value, applied, masked)):
        known = {repr(item): shown for item, shown in zip(applied, masked, strict=False)}
        return [known.get(repr(item), MASK) for item in value]
    return MASK


def _masked_where(value: Json, other: Json) -> Json:
    if isinstance(value, dict) and isinstance(other, dict):
        return {key: _masked_where(item, other.get(key)) for key, item in value.items()}
    if isinstance(value, list) and isinstance(other, list) and len(value) == len(other):
        return list(map(_masked_where, value, other))
    return MASK if other == MASK and value is not None else value


def _without(value: Json, secrets: Sequence[str]) -> Json:
    return redactor_of(tuple(secrets)).scrub_data(value, short=False)
